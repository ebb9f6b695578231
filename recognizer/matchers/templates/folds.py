"""Integer templates, and their cross-validation over speakers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from islands.core.arrays import Array, Floats, Ints, compile_kernel
from recognizer.matchers.templates.margins import MarginTable

CHUNK_SIZE = 128
MAX_CHUNK_VALUE_COUNT = 2**22


def split_rows(rows: Ints, value_count: int) -> list[Ints]:
    """Divide `rows` of `value_count` values each into chunks that take little memory."""
    size = min(CHUNK_SIZE, max(1, MAX_CHUNK_VALUE_COUNT // value_count))
    return np.split(rows, range(size, len(rows), size))


def compute_templates(levels: Array, labels: Ints, word_count: int) -> tuple[Array, Array]:
    """Compute each word's template.

    Args:
        levels: (utterances, frames, features), int8.
        labels: The word index of each utterance.
        word_count: The size of the vocabulary.

    Returns:
        The rounded means and standard deviations, each (words, frames, features).
    """
    moments = np.zeros((2, word_count, levels[0].size))
    _accumulate_moments(levels.reshape(len(levels), -1), labels, 0, len(labels), moments)
    counts = np.bincount(labels, minlength=word_count)
    templates = np.zeros(moments.shape, np.int8)
    _round_moments(moments, np.zeros_like(moments), counts, templates)
    means, deviations = templates.reshape(2, word_count, *levels.shape[1:])
    return means, deviations


def compute_distances(levels: Array, means: Array, deviations: Array) -> Array:
    """Return Smith's distance from `levels` to the templates `means` and `deviations`.

    The result is (utterances, words, features): it is summed over the frames only.
    """
    wide_levels = levels.astype(np.int16)
    distances = np.empty((len(levels), len(means), levels.shape[2]), np.int32)
    for word, (mean, deviation) in enumerate(zip(means, deviations, strict=True)):
        np.maximum(np.abs(wide_levels - mean) - deviation, 0).sum(axis=1, out=distances[:, word])
    return distances


def get_margin_dtype(frame_count: int) -> np.dtype:
    """Return the smallest integer type for a difference of distances over `frame_count` frames."""
    return np.min_scalar_type(-frame_count * 255)


@dataclass(frozen=True)
class Folds:
    """Utterances sorted by fold. Each fold is tested on templates from all the others.

    Attributes:
        labels: The word index of each utterance.
        starts: (folds + 1,): the index of each fold's first utterance.
        training_counts: (folds, words): the number of utterances in the other folds.
    """

    labels: Ints
    starts: Ints
    training_counts: Ints

    @classmethod
    def from_labels(cls, labels: Ints, folds: Ints, word_count: int) -> Folds:
        """Return the folds for `labels` below `word_count`. `folds` must ascend from 0."""
        counts = np.zeros((folds[-1] + 1, word_count), np.int64)
        np.add.at(counts, (folds, labels), 1)
        starts = np.searchsorted(folds, np.arange(len(counts) + 1))
        return cls(labels, starts, counts.sum(axis=0) - counts)

    def compute_margins(self, levels: Array) -> MarginTable:
        """Return the margin table of `levels` (utterances, frames, features)."""
        utterance_count, frame_count, feature_count = levels.shape
        word_count = self.training_counts.shape[1]
        dtype = get_margin_dtype(frame_count)
        table = MarginTable(utterance_count, word_count - 1, feature_count, dtype)
        slots = np.arange(word_count - 1)
        for start, stop, counts, templates in self._iterate_templates(levels):
            means, deviations = templates.reshape(2, word_count, frame_count, feature_count)
            testable_rows = start + np.flatnonzero(counts[self.labels[start:stop]])
            for rows in split_rows(testable_rows, word_count * feature_count):
                distances = compute_distances(levels[rows], means, deviations)
                labels, indices = self.labels[rows, None], np.arange(len(rows))[:, None]
                competitors = slots + (slots >= labels)
                margins = distances[indices, competitors] - distances[indices, labels]
                margins[counts[competitors] == 0] = 1  # A word without a template cannot win.
                table.set_margins(rows, margins)
        return table

    def count_correct(self, levels: Array, weights: Array | None = None) -> int:
        """Return how many of `levels` (utterances, frames, features) are classified correctly.

        `weights` (features,) are uint8, and equal by default.
        """
        cells = levels.reshape(len(levels), -1)
        cell_weights = None if weights is None else np.tile(weights, levels.shape[1])
        return sum(
            _count_correct(cells, cell_weights, self.labels, *fold)
            for fold in self._iterate_templates(cells)
        )

    def _iterate_templates(self, levels: Array) -> Iterator[tuple[int, int, Ints, Array]]:
        """Yield each fold's start, stop, training counts and (2, words, cells) templates."""
        cells = levels.reshape(len(levels), -1)
        total, excluded = np.zeros((2, 2, self.training_counts.shape[1], cells.shape[1]))
        templates = np.zeros(total.shape, np.int8)
        _accumulate_moments(cells, self.labels, 0, len(cells), total)
        bounds = pairwise(self.starts.tolist())
        for (start, stop), counts in zip(bounds, self.training_counts, strict=True):
            excluded.fill(0)
            _accumulate_moments(cells, self.labels, start, stop, excluded)
            _round_moments(total, excluded, counts, templates)
            yield start, stop, counts, templates


@compile_kernel()
def _accumulate_moments(
    levels: Array, labels: Ints, start: int, stop: int, moments: Floats
) -> None:
    """Add utterances to their words' sums and sums of squares, which are exact in float64."""
    for utterance in range(start, stop):
        sums, squares = moments[0, labels[utterance]], moments[1, labels[utterance]]
        for cell in range(len(sums)):
            level = np.float64(levels[utterance, cell])
            sums[cell] += level
            squares[cell] += level * level


@compile_kernel(error_model="numpy")
def _round_moments(total: Floats, excluded: Floats, counts: Ints, templates: Array) -> None:
    """Write the means and deviations of the moments `total - excluded`, rounded half to even."""
    for word in range(len(counts)):
        count = np.float64(max(counts[word], 1))
        for cell in range(total.shape[2]):
            sums = total[0, word, cell] - excluded[0, word, cell]
            squares = total[1, word, cell] - excluded[1, word, cell]
            templates[0, word, cell] = np.rint(sums / count)
            templates[1, word, cell] = np.rint(np.sqrt(count * squares - sums * sums) / count)


@compile_kernel(inline="always")
def _compute_distance(
    levels: Array, weights: Array | None, utterance: int, templates: Array, word: int
) -> np.int64:
    distance, weighted_distance = np.int32(0), np.int64(0)
    for cell in range(levels.shape[1]):
        level, mean = levels[utterance, cell], templates[0, word, cell]
        # The casts let the compiler use byte-wide vector instructions.
        difference = np.uint8(max(level, mean) - min(level, mean))
        deviation = np.uint8(templates[1, word, cell])
        excess = np.uint8(max(difference, deviation) - deviation)
        if weights is None:
            distance = np.int32(distance + excess)
        else:
            weighted_distance += np.uint16(excess * weights[cell])
    return distance + weighted_distance


@compile_kernel()
def _count_correct(
    levels: Array,
    weights: Array | None,
    labels: Ints,
    start: int,
    stop: int,
    counts: Ints,
    templates: Array,
) -> int:
    correct_count = 0
    for utterance in range(start, stop):
        word = labels[utterance]
        if not counts[word]:
            continue
        true_distance = _compute_distance(levels, weights, utterance, templates, word)
        for competitor in range(len(counts)):
            if counts[competitor] and competitor != word:
                distance = _compute_distance(levels, weights, utterance, templates, competitor)
                if distance <= true_distance:
                    break
        else:
            correct_count += 1
    return correct_count
