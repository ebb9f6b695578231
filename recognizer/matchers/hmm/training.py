"""Training of the state means: segmental k-means, then discriminative updates."""

import numpy as np

from islands.core.arrays import Array, Flags, Ints, compile_kernel
from recognizer.matchers.hmm.viterbi import compute_path_scores, find_best_paths

MAX_STATE_COUNT = 16
ALIGNMENT_ITERATIONS = 3
DISCRIMINATIVE_ITERATIONS = 3
LEARNING_RATE = 2
SIGMOID_WIDTH = 0.3
"""Utterances whose margin is below about this fraction of the mean margin drive the updates."""
PRIOR_FRAME_COUNT = 10
"""Damps the update of states that have few frames."""


def train_means(
    frames: Array, labels: Ints, word_count: int, max_state_count: int = MAX_STATE_COUNT
) -> Array:
    """Train the state means of all words.

    Args:
        frames: (utterances, frames, features), float32.
        labels: The word index of each utterance.
        word_count: The size of the vocabulary.
        max_state_count: The states of a word, unless that is more than half of the frames.

    Returns:
        (states * words + 1, features), in the layout of `viterbi`.
    """
    means, paths = align_states(frames, labels, word_count, max_state_count)
    is_known = np.bincount(labels, minlength=word_count) > 0
    if is_known.sum() > 1:
        frame_counts = np.bincount(paths.ravel(), minlength=len(means))
        rates = LEARNING_RATE / (frame_counts + PRIOR_FRAME_COUNT)
        for _ in range(DISCRIMINATIVE_ITERATIONS):
            means += rates[:, None] * _compute_update(frames, labels, means, is_known)
    return means


def fit_standardization(
    frames: Array, labels: Ints, word_count: int, max_state_count: int = MAX_STATE_COUNT
) -> tuple[Array, Array, Ints]:
    """Return each feature's mean and within-state deviation, and the state of each frame."""
    centres = frames.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
    deviations = frames.std(axis=(0, 1), dtype=np.float64).astype(np.float32)
    deviations[deviations == 0] = 1
    standardized = (frames - centres) / deviations
    means, paths = align_states(standardized, labels, word_count, max_state_count)
    within_state = (standardized - means[paths]).std(axis=(0, 1), dtype=np.float64)
    return centres, (deviations * np.maximum(within_state, 0.1)).astype(np.float32), paths


def align_states(
    frames: Array, labels: Ints, word_count: int, max_state_count: int = MAX_STATE_COUNT
) -> tuple[Array, Ints]:
    """Run segmental k-means from a uniform segmentation. The arguments are as in `train_means`.

    Returns:
        The means, and the (utterances, frames) row of the means that each frame is aligned to.
    """
    frame_count = frames.shape[1]
    state_count = min(max_state_count, (frame_count + 1) // 2)
    paths = np.arange(frame_count) * state_count // frame_count * word_count + labels[:, None]
    means = np.zeros((state_count * word_count + 1, frames.shape[2]), np.float32)
    means[-1] = frames[:, [0, -1]].mean(axis=(0, 1))
    for iteration in range(ALIGNMENT_ITERATIONS + 1):
        if iteration:
            paths = find_best_paths(frames, means, word_count, labels)
        counts = np.maximum(np.bincount(paths.ravel(), minlength=len(means)), 1)
        means += _sum_residuals(frames, paths, means, np.ones(len(frames))) / counts[:, None]
    return means, paths


def compute_score_margins(scores: Array, labels: Ints) -> tuple[Array, Ints]:
    """Return (margins, competitor_indices) for `scores` of shape (utterances, words).

    A margin is the score at `labels` minus the highest other score.
    """
    rows, competitor_scores = np.arange(len(labels)), scores.copy()
    competitor_scores[rows, labels] = -np.inf
    competitors = competitor_scores.argmax(axis=1)
    return scores[rows, labels] - competitor_scores[rows, competitors], competitors


def _compute_update(frames: Array, labels: Ints, means: Array, is_known: Flags) -> Array:
    """Move true states towards the utterances of low margin, and competitor states away."""
    word_count = len(is_known)
    scores = np.where(is_known, compute_path_scores(frames, means, word_count), -np.inf)
    margins, competitors = compute_score_margins(scores, labels)
    width = SIGMOID_WIDTH * np.abs(margins).mean() or 1
    weights = (1 - np.tanh(margins.astype(np.float64) / width / 2)) / 2
    true_sums, competitor_sums = (
        _sum_residuals(frames, find_best_paths(frames, means, word_count, words), means, weights)
        for words in (labels, competitors)
    )
    return np.asarray(true_sums - competitor_sums)


@compile_kernel()
def _sum_residuals(frames: Array, paths: Ints, means: Array, weights: Array) -> Array:
    """Return, for each state, the weighted sum of its frames' differences from its mean."""
    sums = np.zeros(means.shape)
    for utterance in range(len(frames)):
        for frame_index in range(frames.shape[1]):
            state, weight = paths[utterance, frame_index], weights[utterance]
            total, frame, mean = sums[state], frames[utterance, frame_index], means[state]
            for feature in range(len(mean)):
                total[feature] += weight * (frame[feature] - mean[feature])
    return sums
