"""The constants of the generated C, and its memory footprint."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends import causal
from recognizer.inference import context, peaks, stream
from recognizer.matchers.tdnn.inference import cepstra, decoder, network, rescoring
from recognizer.matchers.tdnn.inference.tdnn import MAX_MARGIN, Tdnn

MODULE_CONSTANTS: dict[ModuleType, str] = {
    causal: "BAND_COUNT MEAN_RISE MEAN_FALL MEAN_WEIGHT LEVEL_DECAY FEATURE_SCALE FEATURE_LIMIT",
    network: "DEPTHWISE_SHIFT",
    decoder: "NO_PATH",
    cepstra: "ROOT_SCALE MAX_ROOT WORD_FRAME_COUNT COEFFICIENT_COUNT FLOOR_DIVISOR LEVEL_UNITS "
    "RANGE_SIXTEENTHS SPEECH_SIXTEENTHS MAX_GAP_FRAMES FRACTION_UNITS NORMALIZED_TOTAL "
    "CEPSTRUM_SHIFT MEAN_MULTIPLIER MEAN_SHIFT",
    rescoring: "CANDIDATE_COUNT FEATURE_SHIFT MAX_FEATURE PENALTY_SHIFT UNREACHABLE",
    context: "HISTORY_FRAMES FIRST_VOICED_BAND STOP_VOICED_BAND LEVEL_SCALE LOUD_SIXTEENTHS "
    "PAUSE_FRAMES ONSET_FRAMES TAIL_FRAMES EXCESS_WEIGHT DEVIATION_WEIGHT TAIL_WEIGHT "
    "MAX_ONSET_INDEX ISOLATION_FRAMES MAX_ISOLATED_SCORE",
    peaks: "SCORE_OFFSET HOLD_FRAMES START_LAG_FRAMES END_LAG_FRAMES",
    stream: "FLUSH_FRAMES",
}
"""The Python constants that become macros of the same name."""
CODE_BYTES, RESCORING_CODE_BYTES = 8200, 1400
"""Measured by tests/benchmarks/device.py, with the parts of libm and libgcc that it links."""
STACK_BYTES = 768
"""With the static data of newlib's libm."""
LAYER_SPEC_BYTES = 36
POINTER_BYTES = 4
SCALAR_FIELD_COUNT = 7
"""The four-byte fields of `islands_detector` that are not arrays."""


@dataclass(frozen=True)
class Footprint:
    """The resources of the generated detector on a 32-bit microcontroller.

    Attributes:
        constant_bytes: The flash for weights, tables and words.
        code_bytes: The approximate flash for code, on a Cortex-M4F.
        state_bytes: The size of an `islands_detector`.
        stack_bytes: An upper bound of the stack that a call uses.
        macs: The multiply-accumulates for one second of audio.
    """

    constant_bytes: int
    code_bytes: int
    state_bytes: int
    stack_bytes: int
    macs: int


def collect_dimensions(tdnn: Tdnn) -> dict[str, int]:
    """Return the sizes that the header of `tdnn` needs."""
    bank = causal.get_filter_bank(tdnn.sample_rate)
    return {
        "sample_rate": tdnn.sample_rate,
        "frame_rate": causal.FRAME_RATE,
        "frame_step": bank.frame_step,
        "frame_length": bank.frame_length,
        "fft_size": len(bank.window),
        "band_count": causal.BAND_COUNT,
        "level_count": context.HISTORY_FRAMES,
        "root_frame_count": tdnn.root_frame_count,
        "word_count": tdnn.word_count,
        "state_count": tdnn.create_paths().shape[1],
        "max_width": max(max(layer.weights.shape[1:]) for layer in tdnn.layers),
        "history_size": sum((layer.history_length + 1) * len(layer.bits) for layer in tdnn.layers),
    }


def collect_macros(tdnn: Tdnn) -> dict[str, Any]:
    """Return the value of each private macro of the C for `tdnn`."""
    dimensions = collect_dimensions(tdnn)
    return {
        **{
            name.upper(): dimensions[name]
            for name in ("frame_length", "fft_size", "state_count", "root_frame_count")
        },
        "HMM_FEATURE_COUNT": len(tdnn.hmms.indices),
        "HMM_STATE_COUNT": tdnn.hmms.count_states(tdnn.word_count),
        "HMM_BITS": tdnn.hmms.bits,
        "PENALTY_MULTIPLIER": tdnn.hmms.penalty_multiplier,
        "MAX_PENALTY": tdnn.hmms.max_penalty,
        "MAX_PATH_FRAMES": tdnn.max_frames,
        "MAX_MARGIN": MAX_MARGIN,
        "WORD_FRAMES": context.estimate_word_frames(tdnn.max_frames),
        "CONFIDENCE_SLOPE": float(tdnn.calibration.slope),
        "CONFIDENCE_INTERCEPT": float(tdnn.calibration.intercept),
        **{
            name: getattr(module, name)
            for module, names in MODULE_CONSTANTS.items()
            for name in names.split()
        },
    }


def collect_arrays(tdnn: Tdnn) -> dict[str, Array]:
    """Return the constant vectors of the C for `tdnn`, by name."""
    bank = causal.get_filter_bank(tdnn.sample_rate)
    arrays = {
        "window": bank.window,
        "cosines": bank.twiddles[0],
        "sines": bank.twiddles[1],
        "band_edges": bank.edges.astype(np.uint16),
        "input_bands": tdnn.bands.astype(np.uint8),
        "weight_steps": network.WEIGHT_STEPS.astype(np.uint8),
    }
    for index, layer in enumerate(tdnn.layers):
        bits = np.pad(layer.bits, (0, len(layer.bits) % 2)).astype(np.uint8)
        arrays[f"weights_{index}"] = _pad_codes(
            network.pack_weights(layer.weights, layer.bits[None, :, None])
        )
        arrays[f"bit_widths_{index}"] = bits[::2] | bits[1::2] << 4
        arrays[f"multipliers_{index}"] = layer.multipliers
        arrays[f"biases_{index}"] = layer.biases
        if layer.taps.size:
            arrays[f"taps_{index}"] = _pad_codes(network.pack_weights(layer.taps, layer.tap_bits))
    if tdnn.has_hmms:
        arrays |= {
            "cepstrum_cosines": cepstra.COSINES.astype(np.int8).ravel(),
            "hmm_indices": (hmms := tdnn.hmms).indices,
            "hmm_centres": hmms.centres,
            "hmm_multipliers": hmms.multipliers,
            "hmm_steps": hmms.steps,
            "hmm_codes": _pad_codes(network.pack_codes(hmms.codes, hmms.bits)),
        }
    return arrays


def compute_footprint(tdnn: Tdnn, vocabulary: tuple[str, ...]) -> Footprint:
    """Return the resources of the C for `tdnn` and its `vocabulary`."""
    size = collect_dimensions(tdnn)
    path_count = tdnn.word_count * size["state_count"]
    shared_count = size["max_width"] + path_count
    float_count = size["band_count"] + 2 * size["fft_size"]
    int32_count = shared_count + size["level_count"] + tdnn.word_count + SCALAR_FIELD_COUNT
    int16_count = shared_count + size["frame_length"] + size["history_size"]
    if tdnn.has_hmms:
        int32_count += tdnn.word_count + 1
        int16_count += tdnn.root_frame_count * size["band_count"]
    hmm_size = len(tdnn.hmms.indices), tdnn.hmms.count_states(tdnn.word_count), tdnn.word_count
    word_bytes = sum(len(word.encode(errors="replace")) + 1 + POINTER_BYTES for word in vocabulary)
    array_bytes = sum(array.nbytes for array in collect_arrays(tdnn).values())
    frame_macs = sum(each.weights.size + each.taps.size + len(each.biases) for each in tdnn.layers)
    return Footprint(
        constant_bytes=array_bytes + word_bytes + LAYER_SPEC_BYTES * len(tdnn.layers),
        code_bytes=CODE_BYTES + tdnn.has_hmms * RESCORING_CODE_BYTES,
        state_bytes=4 * (float_count + int32_count + (int16_count + 1) // 2),
        stack_bytes=STACK_BYTES,
        macs=causal.FRAME_RATE * frame_macs + rescoring.count_hmm_macs(*hmm_size),
    )


def _pad_codes(packed: bytes) -> Array:
    """The C reads two bytes for each code, so the packed bytes get one of padding."""
    return np.frombuffer(packed + b"\0", np.uint8)
