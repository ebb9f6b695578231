"""Validates the arrays of a model file, because the compiled kernels check no bounds."""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.causal import BAND_COUNT, SAMPLE_RATES
from recognizer.matchers.tdnn.inference.cepstra import FEATURE_COUNT, WORD_FRAME_COUNT
from recognizer.matchers.tdnn.inference.network import SCORE_LIMIT, Layer
from recognizer.matchers.tdnn.inference.rescoring import MAX_FEATURE, NO_HMMS, WordHmms
from recognizer.matchers.tdnn.inference.tdnn import Tdnn


def check_arrays(arrays: dict[str, Array], word_count: int) -> None:
    """Verify that `arrays` are a network for `word_count` words.

    Raises:
        ValueError: They are not.
        KeyError: An array is missing.
    """
    try:
        tdnn = Tdnn.from_arrays(arrays)
        widths = [len(tdnn.bands), *(len(layer.biases) for layer in tdnn.layers)]
        is_valid = (
            tdnn.sample_rate in SAMPLE_RATES
            and tdnn.word_count == word_count > 1
            and tdnn.bands.dtype == np.uint8
            and tdnn.bands.max() < BAND_COUNT
            and len(tdnn.layers) > 0
            and widths[-1] % word_count == 0
            and all(map(_is_valid_layer, tdnn.layers, widths, widths[1:], strict=False))
            and (tdnn.hmms is NO_HMMS or _are_valid_hmms(tdnn.hmms, word_count))
        )
    except TypeError as error:
        raise ValueError("An array has the wrong rank.") from error
    if not is_valid:
        raise ValueError("The arrays' shapes or types are inconsistent.")


def _are_valid_hmms(hmms: WordHmms, word_count: int) -> bool:
    vectors, state_count = hmms[:4], hmms.count_states(word_count)
    return (
        [each.dtype for each in hmms[:5]] == [each.dtype for each in NO_HMMS[:5]]
        and {each.shape for each in vectors} == {hmms.codes.shape[1:]}
        and hmms.codes.shape == (state_count * word_count + 1, len(hmms.indices))
        and 1 <= state_count <= WORD_FRAME_COUNT
        and 1 <= len(hmms.indices) <= FEATURE_COUNT > hmms.indices.max()
        and 1 <= hmms.bits <= 8
        and hmms.codes.max() < 2**hmms.bits <= MAX_FEATURE // max(int(hmms.steps.max()), 1) + 1
        and 0 < hmms.penalty_multiplier < 2**31
        and 0 <= hmms.max_penalty < 2**15
    )


def _is_valid_layer(layer: Layer, input_count: int, output_count: int) -> bool:
    arrays = (layer.weights, layer.bits, layer.taps, layer.multipliers, layer.biases)
    return (
        [array.dtype for array in arrays] == [np.int16, np.uint8, np.int16, np.uint8, np.int8]
        and layer.weights.size > 0
        and layer.weights.shape[1:] == (input_count, output_count)
        and layer.bits.shape == layer.taps.shape[1:] == (input_count,)
        and layer.multipliers.shape == layer.biases.shape == (output_count,)
        and (not len(layer.taps) or (len(layer.weights), input_count) == (1, output_count))
        and all(1 <= bits <= 8 for bits in (layer.tap_bits, *layer.bits.tolist()))
        and 1 <= layer.shift <= 31
        and 0 <= layer.bias_shift <= 23
        and -SCORE_LIMIT <= layer.lower < layer.upper <= SCORE_LIMIT
    )
