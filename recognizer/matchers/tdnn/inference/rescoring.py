"""The second pass: word HMMs rescore the network's best words, once the word has ended.

They are the HMMs of the matcher `hmm`, in integers. Their errors differ from the network's.
"""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Array, compile_kernel
from recognizer.frontends.causal import BAND_COUNT
from recognizer.matchers.tdnn.inference.cepstra import (
    COEFFICIENT_COUNT,
    WORD_FRAME_COUNT,
    compute_word_features,
)

CANDIDATE_COUNT = 4
FEATURE_SHIFT = 11
MAX_FEATURE = 255
PENALTY_SHIFT = 16
UNREACHABLE = 2**30


class WordHmms(NamedTuple):
    """A chain of state means for each word. Without features, there is no second pass."""

    indices: Array
    """(features,), uint8: the columns of `compute_word_features` that are used."""
    centres: Array
    """(features,), int16."""
    multipliers: Array
    """(features,), int16: scale each centred feature, with `FEATURE_SHIFT` fractional bits."""
    steps: Array
    """(features,), uint8: a mean is (2 * code - (2 ** bits - 1)) * step."""
    codes: Array
    """(states * words + 1, features), uint8: all first states, all second, ..., then silence."""
    bits: int
    penalty_multiplier: int
    """Path score for a unit of distance, with `PENALTY_SHIFT` fractional bits."""
    max_penalty: int

    def count_states(self, word_count: int) -> int:
        """Return the length of each word's chain."""
        return len(self.codes) // word_count


NO_HMMS = WordHmms(
    indices=np.empty(0, np.uint8),
    centres=np.empty(0, np.int16),
    multipliers=np.empty(0, np.int16),
    steps=np.empty(0, np.uint8),
    codes=np.empty((0, 0), np.uint8),
    bits=0,
    penalty_multiplier=0,
    max_penalty=0,
)


def count_hmm_macs(feature_count: int, state_count: int, word_count: int) -> int:
    """Return the multiply-accumulates of one second pass, which a second of audio counts."""
    decoded_count = min(word_count, CANDIDATE_COUNT) * (state_count + 3)
    cepstrum_macs = BAND_COUNT * (COEFFICIENT_COUNT + 3) * (feature_count > 0)
    return WORD_FRAME_COUNT * (cepstrum_macs + decoded_count * feature_count)


@compile_kernel()
def rescore_words(
    scores: Array, min_score: int, roots: Array, search_frames: int, hmms: WordHmms
) -> None:
    """Lower each of `scores` by how much worse its word's HMM fits than the best one.

    Only the best `CANDIDATE_COUNT` words above `min_score` are decoded. The others get the
    greatest penalty. `roots` and `search_frames` are as for `compute_word_features`.
    """
    features = _scale_features(compute_word_features(roots, search_frames), hmms)
    distances = np.full(len(scores), UNREACHABLE)
    for _ in range(CANDIDATE_COUNT):
        word, best_score = -1, min_score
        for index in range(len(scores)):
            if distances[index] == UNREACHABLE and scores[index] > best_score:
                word, best_score = index, scores[index]
        if word >= 0:
            distances[word] = _compute_distance(features, hmms, word, len(scores))
    least = distances.min()
    for word in range(len(scores)):
        penalty = (distances[word] - least) * hmms.penalty_multiplier >> PENALTY_SHIFT
        scores[word] -= min(penalty, hmms.max_penalty)


@compile_kernel()
def _scale_features(features: Array, hmms: WordHmms) -> Array:
    """Return the columns of (frames, FEATURE_COUNT) `features` that `hmms` use, in their units."""
    scaled = np.empty((len(features), len(hmms.indices)), np.int32)
    for frame in range(len(features)):
        for column, index in enumerate(hmms.indices):
            value = np.int64(features[frame, index] - hmms.centres[column])
            value *= hmms.multipliers[column]
            scaled[frame, column] = min(max(value >> FEATURE_SHIFT, -MAX_FEATURE), MAX_FEATURE)
    return scaled


@compile_kernel()
def _compute_distance(features: Array, hmms: WordHmms, word: int, word_count: int) -> int:
    """Return the least sum of squares along silence, the states of `word`, and silence.

    A path may skip one state at a time, but not the last.
    """
    silence = len(hmms.codes) - 1
    last = silence // word_count + 1
    means = np.empty((last + 1, len(hmms.steps)), np.int32)
    for state in range(last + 1):
        codes = hmms.codes[(state - 1) * word_count + word if 0 < state < last else silence]
        for column in range(len(codes)):
            level = 2 * np.int64(codes[column]) + 1 - (1 << hmms.bits)
            means[state, column] = level * hmms.steps[column]
    paths = np.full(last + 1, UNREACHABLE)
    paths[0] = 0
    for frame in range(WORD_FRAME_COUNT):
        for state in range(last, -1, -1):
            total = min(paths[state], paths[max(state - 1, 0)])
            if 1 < state < last:
                total = min(total, paths[state - 2])
            for column in range(means.shape[1]):
                total += (features[frame, column] - means[state, column]) ** 2
            paths[state] = total
    return int(min(paths[last], paths[last - 1]))
