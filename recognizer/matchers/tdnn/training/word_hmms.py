"""Trains the word HMMs of the second pass, and counts their cost."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Array, Ints
from recognizer.matchers.hmm.training import fit_standardization, train_means
from recognizer.matchers.hmm.viterbi import compute_path_scores
from recognizer.matchers.tdnn.data.examples import Augmentation, ExamplePool, ExampleSampler
from recognizer.matchers.tdnn.inference.cepstra import compute_roots, compute_word_features
from recognizer.matchers.tdnn.inference.network import WEIGHT_STEPS
from recognizer.matchers.tdnn.inference.rescoring import (
    FEATURE_SHIFT,
    MAX_FEATURE,
    NO_HMMS,
    PENALTY_SHIFT,
    WordHmms,
    count_hmm_macs,
)
from recognizer.matchers.tdnn.training.kernels import WEIGHT_DEVIATION

DEVIATION_UNITS = 16
"""A feature's deviation within a state, after scaling."""
MAX_MULTIPLIER = 2**15 - 1
EXAMPLES_PER_WORD, MAX_EXAMPLE_COUNT = 150, 10_000
MILD_AUGMENTATION = Augmentation(
    snr_offset_db=7.0, tempo_change=0.0, noise_probability=0.6, level_drift=0.0, response_db=3.0
)
"""Means blur under the network's augmentation, and lose several points."""
REFERENCE_PENALTY = 1024
MIN_MEAN_MARGIN = 2.0**10
BYTES_PER_FEATURE, HEADER_BYTES = 6, 5


class HmmShape(NamedTuple):
    """The structure of the word HMMs. A `feature_count` of 0 stands for none."""

    feature_count: int = 0
    state_count: int = 0
    bits: int = 0

    def count_bytes(self, word_count: int) -> int:
        """Return the size of all learned constants, packed as on a device."""
        code_bits = (self.state_count * word_count + 1) * self.feature_count * self.bits
        return (
            -(-code_bits // 8) + self.feature_count * BYTES_PER_FEATURE + HEADER_BYTES * any(self)
        )

    def count_macs(self, word_count: int) -> int:
        """Return the multiply-accumulates for one second of audio."""
        return count_hmm_macs(self.feature_count, self.state_count, word_count)


def train_word_hmms(shape: HmmShape, pool: ExamplePool) -> WordHmms:
    """Return the HMMs of `shape`, on the features that differ most between states.

    They have `REFERENCE_PENALTY`, until `weight_word_hmms` changes it.
    """
    if not shape.feature_count:
        return NO_HMMS
    word_count = pool.word_count
    frames, labels = _sample_features(pool)
    centres, scales, _ = fit_standardization(frames, labels, word_count, shape.state_count)
    ratios = frames.std(axis=(0, 1)) / scales
    indices = np.sort(np.argsort(-ratios, kind="stable")[: shape.feature_count])
    centres = np.rint(centres[indices]).astype(np.int16)
    multipliers = np.rint(2**FEATURE_SHIFT * DEVIATION_UNITS / scales[indices])
    multipliers = multipliers.clip(1, MAX_MULTIPLIER).astype(np.int16)
    frames = (frames.take(indices, axis=2) - centres) * multipliers / np.float32(2**FEATURE_SHIFT)
    means = train_means(frames, labels, word_count, shape.state_count)

    top_code = 2**shape.bits - 1
    steps = np.sqrt(np.mean(means**2, axis=0)) * WEIGHT_STEPS[shape.bits] / WEIGHT_DEVIATION
    steps = np.rint(steps).clip(1, MAX_FEATURE // top_code)
    codes = np.rint((means / steps + top_code) / 2).clip(0, top_code)
    rounded = ((2 * codes - top_code) * steps).astype(np.float32)
    scores = np.sort(compute_path_scores(frames, rounded, word_count), axis=1)
    mean_margin = max(2 * float(np.mean(scores[:, -1] - scores[:, -2])), MIN_MEAN_MARGIN)
    return WordHmms(
        indices.astype(np.uint8),
        centres,
        multipliers,
        steps.astype(np.uint8),
        codes.astype(np.uint8),
        shape.bits,
        penalty_multiplier=max(1, round(2**PENALTY_SHIFT * REFERENCE_PENALTY / mean_margin)),
        max_penalty=REFERENCE_PENALTY,
    )


def weight_word_hmms(hmms: WordHmms, max_penalty: int) -> WordHmms:
    """Return `hmms` for which a typical margin of theirs is worth `max_penalty` of path score."""
    if not hmms.max_penalty:
        return hmms
    multiplier = max(1, hmms.penalty_multiplier * max_penalty // hmms.max_penalty)
    return hmms._replace(penalty_multiplier=multiplier, max_penalty=max_penalty)


def _sample_features(pool: ExamplePool) -> tuple[Array, Ints]:
    """Return float32 results of `compute_word_features`, and their words."""
    sampler = ExampleSampler(pool, MILD_AUGMENTATION, np.random.default_rng(8))
    count = min(EXAMPLES_PER_WORD * pool.word_count, MAX_EXAMPLE_COUNT)
    energies, labels = sampler.sample_energies(count)
    features = [compute_word_features(compute_roots(each), pool.frame_count) for each in energies]
    return np.array(features, np.float32), labels
