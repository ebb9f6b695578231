"""Smith's recognizer: one template of means and standard deviations for each word.

L. A. Smith, "Selection of speech recognition features using a genetic algorithm". A word's
distance is the sum over frames and features of max(|level - mean| - deviation, 0). It is defined
in integer arithmetic: see docs/model.md.
"""

from math import prod

import numpy as np

from islands.core.arrays import Array, Floats, Genomes, compile_kernel
from islands.core.errors import InputError
from islands.spaces import Projection, Space
from recognizer.dataset import Utterances
from recognizer.matchers.base import Parameters
from recognizer.matchers.linear import LinearMatcher
from recognizer.matchers.projections import compute_covariance, fit_lda, is_wide
from recognizer.matchers.templates.folds import (
    Folds,
    compute_distances,
    compute_templates,
    get_margin_dtype,
    split_rows,
)
from recognizer.matchers.templates.margins import get_table_shape

DEFAULT_OUTPUT_COUNT = 8
MAX_FOLD_COUNT = 24
"""Up to this many speakers, cross-validation leaves out one speaker at a time."""
MAX_MARGIN_COUNT = 2 * 10**10
MAX_TABLE_BYTES = 2**28
"""A margin table that is larger than this and than the frames is not precomputed."""
MAX_LEVEL = 127
MIN_INPUT_DEVIATION = 9
"""The standard deviation of the quantized features is from this many levels to twice as many."""
OUTPUT_DEVIATION = 16
"""The standard deviation of a projection's outputs, in levels."""
MATRIX_SCALE = 1024
"""A matrix is rounded to multiples of 1 / MATRIX_SCALE."""
MAX_ROW_SUM = 2**24 / MAX_LEVEL / MATRIX_SCALE
"""Up to this L1 norm of a row, every partial sum of a projection is exact in float32."""


class TemplateMatcher(LinearMatcher):
    """Templates are trained for each genome, in the run's noise, without the tested speaker."""

    name = "templates"
    version = 2
    front_end = "smith"
    word_arrays = ("means", "deviations", "known")

    def __init__(self, search: Utterances, word_count: int, output_count: int | None) -> None:
        feature_count = search.frames.shape[2]
        if len(search) * word_count * feature_count > MAX_MARGIN_COUNT:
            raise InputError(
                f"{len(search):,} utterances x {word_count:,} words x {feature_count:,} features "
                f"is more than the {MAX_MARGIN_COUNT:,} that the templates matcher takes. "
                "Use fewer of them."
            )
        folds = np.unique(search.speakers, return_inverse=True)[1] % MAX_FOLD_COUNT
        order = np.argsort(folds, kind="stable")
        search = search[order]
        self.word_count = word_count
        self.folds = Folds.from_labels(search.words, folds[order], word_count)

        deviations = search.frames.std(axis=(0, 1), dtype=np.float64)
        deviation = np.sqrt(np.mean(deviations[deviations > 0] ** 2)) if deviations.any() else 1
        self.step = np.float32(2 ** np.floor(np.log2(deviation / MIN_INPUT_DEVIATION)))
        means = search.frames.mean(axis=(0, 1), dtype=np.float64)
        self.centres = (np.rint(means / self.step) * self.step).astype(np.float32)

        levels = _quantize_frames(search.frames, self.centres, self.step)
        self.margin_count = prod(get_table_shape(len(levels), word_count - 1, feature_count))
        table_bytes = self.margin_count * get_margin_dtype(levels.shape[1]).itemsize
        has_table = table_bytes <= max(MAX_TABLE_BYTES, search.frames.nbytes)
        self.margins = self.folds.compute_margins(levels) if has_table else None
        self.covariance = None if is_wide(levels) else compute_covariance(levels)
        lda = fit_lda(levels, search.words, output_count or DEFAULT_OUTPUT_COUNT)
        self.set_basis(lda * OUTPUT_DEVIATION)
        self.levels = levels.astype(np.float32)

    def score_genomes(self, space: Space, genomes: Genomes) -> Floats:
        if isinstance(space, Projection):
            counts = np.array([self._count_correct(g.reshape(space.shape)) for g in genomes])
        elif self.margins:
            counts = self.margins.count_correct(genomes)
        else:
            counts = np.array([*map(self._count_correct_weighted, genomes)])
        return np.repeat(counts[:, None] / len(self.levels), 2, axis=1)

    def estimate_cost(self, space: Space) -> float:
        if not isinstance(space, Projection):
            return 1e-7 + 2.5e-12 * self.margin_count
        utterance_count, frame_count, feature_count = self.levels.shape
        cell_count = utterance_count * frame_count * space.shape[0]
        return float(1e-4 + 4e-11 * cell_count * (feature_count + self.word_count))

    def train_parameters(self, genome: Array, utterances: Utterances | None = None) -> Parameters:
        indices = self.get_feature_indices(genome)
        parameters = {"centres": self.centres[indices], "step": np.array(self.step)}
        if genome.ndim == 1:
            parameters["weights"] = genome[indices].astype(np.uint8)
        else:
            parameters["matrix"] = self._quantize_matrix(genome)[:, indices]
        if utterances is None:
            levels, labels = self.levels[..., indices], self.folds.labels
        else:
            frames, labels = utterances.frames[..., indices], utterances.words
            levels = _quantize_frames(frames, self.centres[indices], self.step)
        inputs = _transform_levels(parameters, levels)
        means, deviations = compute_templates(inputs, labels, self.word_count)
        is_known = np.bincount(labels, minlength=self.word_count) > 0
        return parameters | {"means": means, "deviations": deviations, "known": is_known}

    @staticmethod
    def score_words(parameters: Parameters, frames: Array) -> Floats:
        levels = _quantize_frames(frames, parameters["centres"], parameters["step"])
        inputs = _transform_levels(parameters, levels)
        means, deviations = parameters["means"], parameters["deviations"]
        weights = parameters.get("weights", np.ones(inputs.shape[2])).astype(np.float64)
        distances = [
            compute_distances(inputs[rows], means, deviations) @ weights
            for rows in split_rows(np.arange(len(inputs)), len(means) * len(weights))
        ]
        return np.where(parameters["known"], 0 - np.concatenate(distances), -np.inf)

    def _count_correct_weighted(self, genome: Array) -> int:
        indices = np.flatnonzero(genome)
        levels, weights = self.levels.take(indices, axis=2), genome[indices].astype(np.uint8)
        is_uniform = (weights == weights[:1]).all()
        return self.folds.count_correct(levels.astype(np.int8), None if is_uniform else weights)

    def _count_correct(self, genome: Floats) -> int:
        return self.folds.count_correct(_project_levels(self.levels, self._quantize_matrix(genome)))

    def _quantize_matrix(self, genome: Floats) -> Array:
        """Return `genome` as integers, scaled so that its outputs have `OUTPUT_DEVIATION`."""
        matrix = genome / (np.abs(genome).max() or 1)
        if self.covariance is None:
            outputs = self.levels.reshape(-1, matrix.shape[1]) @ matrix.T
            variance = float(np.var(outputs, axis=0).sum())
        else:
            variance = abs(float(np.sum(matrix @ self.covariance * matrix)))
        deviation = np.sqrt(variance / len(matrix))
        row_sum = np.abs(matrix).sum(axis=1).max()
        row_sum_limit = MAX_ROW_SUM - matrix.shape[1] / MATRIX_SCALE
        divisor = max(deviation / OUTPUT_DEVIATION, row_sum / row_sum_limit) or 1
        return np.asarray(np.rint(matrix * MATRIX_SCALE / divisor), np.int32)


def _quantize_frames(frames: Array, centres: Array, step: Array | np.float32) -> Array:
    levels = np.rint((frames - centres) / step).clip(-MAX_LEVEL, MAX_LEVEL)
    return np.ascontiguousarray(levels, np.int8)


def _transform_levels(parameters: Parameters, levels: Array) -> Array:
    """Return the int8 inputs of the templates: `levels`, projected if there is a matrix."""
    if "matrix" not in parameters:
        return np.ascontiguousarray(levels, np.int8)
    return _project_levels(levels.astype(np.float32), parameters["matrix"])


def _project_levels(levels: Array, matrix: Array) -> Array:
    """Return int8 (utterances, frames, outputs) for float32 `levels`."""
    columns = (matrix.T / MATRIX_SCALE).astype(np.float32, order="C")
    sums = levels.reshape(-1, levels.shape[2]) @ columns
    projected = np.empty((*levels.shape[:2], len(matrix)), np.int8)
    _round_to_levels(sums.reshape(-1), projected.reshape(-1))
    return projected


@compile_kernel()
def _round_to_levels(sums: Array, levels: Array) -> None:
    limit = np.float32(MAX_LEVEL)
    for index in range(len(sums)):
        levels[index] = np.int32(min(max(np.rint(sums[index]), -limit), limit))
