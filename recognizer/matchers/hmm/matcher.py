"""Whole-word hidden Markov models: a chain of state means for each word, and one shared metric.

The genome is that distance metric. A projection maps both the standardized frames and the means,
and a weight multiplies its feature's term in the squared distance.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Array, Flags, Floats, Genomes, Ints
from islands.core.errors import InputError
from islands.spaces import Space
from recognizer.dataset import Utterances
from recognizer.matchers.base import Parameters
from recognizer.matchers.hmm.training import compute_score_margins, fit_standardization, train_means
from recognizer.matchers.hmm.viterbi import compute_path_scores, multiply_matrices
from recognizer.matchers.linear import LinearMatcher
from recognizer.matchers.projections import compute_principal_axes, fit_lda

DEFAULT_OUTPUT_COUNT = 48
FOLD_COUNT_RANGE = (3, 24)
FOLD_WORK_BUDGET = 10**9
"""The target of folds x utterances x words x frames x features: a larger corpus has fewer folds."""
MAX_WORK = 5 * 10**10
TRAINING_THREAD_COUNT = 3
SIGMOID_WIDTH = 0.25
"""The width of the smoothed error count, relative to the mean absolute margin."""
REGULARIZATION = 0.3
"""The relative penalty on errors per unit of squared distance from an anchor, for one speaker."""


class WordModels(NamedTuple):
    """State means in standardized features, and which words had training data."""

    means: Array
    is_known: Flags


class Fold(NamedTuple):
    """Standardized test utterances, with the models of the other folds."""

    frames: Array
    labels: Ints
    models: WordModels


class HmmMatcher(LinearMatcher):
    """`fitness` is a smoothed accuracy, penalized by the distance from the initial metrics."""

    name = "hmm"
    version = 3
    front_end = "rootcep"
    word_arrays = ("means", "known")

    def __init__(self, search: Utterances, word_count: int, output_count: int | None) -> None:
        self.work = search.frames.size * word_count
        if self.work > MAX_WORK:
            raise InputError(
                f"Utterances x frames x features x words is {self.work:,}, more than the "
                f"{MAX_WORK:,} that the hmm matcher takes. Use fewer of them."
            )
        self.word_count, self.utterance_count = word_count, len(search)
        self._fit_basis(search, output_count)

        speakers, speaker_indices = np.unique(search.speakers, return_inverse=True)
        self.regularization = REGULARIZATION / len(speakers)
        folds = speaker_indices % np.clip(FOLD_WORK_BUDGET // self.work, *FOLD_COUNT_RANGE)
        # The means do not depend on the genome, so they are trained only once.
        with ThreadPoolExecutor(TRAINING_THREAD_COUNT) as pool:
            search_models = pool.submit(self._train_models, search)
            results = pool.map(lambda i: self._create_fold(search, folds == i), np.unique(folds))
            self.folds = [fold for fold in results if fold]
        self.search_models = search_models.result()

    def get_baseline_genomes(self) -> dict[str, Array]:
        return super().get_baseline_genomes() | {"LDA": self.lda}

    def score_genomes(self, space: Space, genomes: Genomes) -> Floats:
        scores = [self._compute_metrics(_create_matrix(g.reshape(space.shape))) for g in genomes]
        return np.array(scores).reshape(len(genomes), len(self.metrics))

    def estimate_cost(self, space: Space) -> float:
        return 5e-5 * (1 + len(self.folds)) + 3.5e-10 * self.work

    def train_parameters(self, genome: Array, utterances: Utterances | None = None) -> Parameters:
        indices, matrix = self.get_feature_indices(genome), _create_matrix(genome)
        models = self.search_models if utterances is None else self._train_models(utterances)
        return {
            "centres": self.centres[indices],
            "matrix": (matrix / self.scales)[:, indices],
            "means": models.means @ matrix.T,
            "known": models.is_known,
        }

    @staticmethod
    def score_words(parameters: Parameters, frames: Array) -> Floats:
        is_known, centred = parameters["known"], frames - parameters["centres"]
        projected = multiply_matrices(centred, parameters["matrix"].T).astype(np.float32)
        norms = np.sum(np.square(projected, dtype=np.float64), axis=(1, 2))[:, None]
        distances = norms - 2 * compute_path_scores(projected, parameters["means"], len(is_known))
        return np.where(is_known, -distances / frames.shape[1], -np.inf)

    def _fit_basis(self, search: Utterances, output_count: int | None) -> None:
        """Fit the standardization, the LDA over states, and the initial projection."""
        frames, labels = _get_training_examples(search)
        self.centres, self.scales, paths = fit_standardization(frames, labels, self.word_count)
        rows = self._standardize_frames(frames).reshape(paths.size, 1, -1)
        identity = np.eye(rows.shape[2])
        output_count = output_count or min(DEFAULT_OUTPUT_COUNT, len(identity))
        self.lda = fit_lda(rows, paths.ravel(), output_count)
        # The mean of the LDA and identity metrics generalizes to new speakers better than either.
        metric = _compute_gram_matrix(_create_matrix(self.lda)) + identity
        eigenvalues, axes = compute_principal_axes(metric, len(self.lda))
        self.set_basis(np.sqrt(eigenvalues)[:, None] * axes)
        self.anchors = [identity, _compute_gram_matrix(_create_matrix(self.basis))]

    def _standardize_frames(self, frames: Array) -> Array:
        return np.asarray((frames - self.centres) / self.scales, np.float32)

    def _train_models(self, utterances: Utterances) -> WordModels:
        frames, labels = _get_training_examples(utterances)
        means = train_means(self._standardize_frames(frames), labels, self.word_count)
        return WordModels(means, np.bincount(labels, minlength=self.word_count) > 0)

    def _create_fold(self, search: Utterances, is_in_fold: Flags) -> Fold | None:
        """Return the fold without the words that no other fold has; None if that is empty."""
        test = search[is_in_fold & np.isin(search.words, search.words[~is_in_fold])]
        if not len(test):
            return None
        models = self._train_models(search[~is_in_fold])
        return Fold(self._standardize_frames(test.frames), test.words, models)

    def _compute_metrics(self, matrix: Array) -> tuple[float, float]:
        fold_margins = [np.empty(0)]
        for frames, labels, (means, is_known) in self.folds:
            projected = multiply_matrices(frames, matrix.T)
            scores = compute_path_scores(projected, means @ matrix.T, self.word_count)
            scores = np.where(is_known, scores, -np.inf)
            fold_margins.append(compute_score_margins(scores, labels)[0])
        margins = np.concatenate(fold_margins)
        magnitudes = np.abs(margins[np.isfinite(margins)])
        width = SIGMOID_WIDTH * magnitudes.sum() / max(len(magnitudes), 1) or 1
        smoothed_accuracy = np.sum(1 + np.tanh(margins / width / 2)) / 2 / self.utterance_count
        metric = _compute_gram_matrix(matrix)
        distance = min(np.sum((metric - anchor) ** 2) for anchor in self.anchors)
        fitness = 1 - (1 - smoothed_accuracy) * (1 + self.regularization * distance)
        return fitness, np.sum(margins > 0) / self.utterance_count


def _get_training_examples(utterances: Utterances) -> tuple[Array, Ints]:
    """Return (frames, labels). In a run with noise, both the clean and the noisy frames."""
    if utterances.clean_frames is None:
        return utterances.frames, utterances.words
    frames = np.concatenate([utterances.clean_frames, utterances.frames])
    return frames, np.tile(utterances.words, 2)


def _create_matrix(genome: Array) -> Array:
    """Return the (outputs, features) matrix of `genome`, scaled to a Frobenius norm of 1."""
    matrix = genome / (np.abs(genome).max() or 1)
    if genome.ndim == 1:
        matrix = np.diag(np.sqrt(matrix))[LinearMatcher.get_feature_indices(genome)]
    return np.asarray(matrix / (np.linalg.norm(matrix) or 1), np.float32)


def _compute_gram_matrix(matrix: Array) -> Array:
    """Return the (features, features) metric: rotation-invariant, identity for equal weights."""
    return np.asarray(matrix.T @ matrix * matrix.shape[1], np.float64)
