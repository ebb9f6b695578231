"""Spalanzani's recognizer: a network that is trained once on clean speech, and then frozen.

A. Spalanzani, S. A. Selouani and H. Kabré, "Evolutionary algorithms for optimizing speech data
projection". The network is trained on the principal components of clean frames. At inference, the
genome replaces the PCA matrix.
"""

import io
import warnings

import numpy as np

from islands.core.arrays import Array, Floats, Genomes, Ints
from islands.problems.base import Metric
from islands.spaces import Space
from recognizer import cache
from recognizer.dataset import Utterances
from recognizer.digests import compute_digest
from recognizer.matchers.base import Parameters
from recognizer.matchers.linear import LinearMatcher
from recognizer.matchers.projections import (
    compute_covariance,
    compute_principal_axes,
    fit_least_squares,
)

DEFAULT_OUTPUT_COUNT = 12
HIDDEN_UNIT_COUNT = 32
L2_PENALTY = 1.0
MAX_ITERATIONS = 2000


class NetworkMatcher(LinearMatcher):
    """One hidden ReLU layer over all projected frames of an utterance."""

    name = "network"
    version = 1
    front_end = "logmel"
    metrics = (Metric("fitness"), Metric("accuracy"), Metric("loss", "minimize"))
    is_scale_invariant = False
    word_arrays = ("output_weights", "output_biases")

    def __init__(self, search: Utterances, word_count: int, output_count: int | None) -> None:
        clean_frames = search.get_clean_frames()
        self.labels = search.words
        self.centres = clean_frames.mean(axis=(0, 1), dtype=np.float64).astype(np.float32)
        self.frames = search.frames - self.centres
        centred = clean_frames - self.centres
        covariance = compute_covariance(centred)
        self.set_basis(compute_principal_axes(covariance, output_count or DEFAULT_OUTPUT_COUNT)[1])
        projected = centred @ self.basis.T
        self.layers = _load_or_fit_layers(projected, search.words, word_count)
        has_noise = search.clean_frames is not None
        self.denoiser = fit_least_squares(self.frames, projected) if has_noise else None

    def get_baseline_genomes(self) -> dict[str, Array]:
        denoisers = {} if self.denoiser is None else {"least squares": self.denoiser}
        return {"plain PCA": self.basis, **denoisers}

    def score_genomes(self, space: Space, genomes: Genomes) -> Floats:
        return np.array([self._compute_metrics(genome.reshape(space.shape)) for genome in genomes])

    def estimate_cost(self, space: Space) -> float:
        mac_count = self.frames[0].size * len(self.basis) + self.layers["hidden_weights"].size
        return float(1e-4 + 3e-11 * len(self.frames) * mac_count)

    def train_parameters(self, genome: Array, utterances: Utterances | None = None) -> Parameters:
        indices = self.get_feature_indices(genome)
        matrix = self._create_matrix(genome)[:, indices]
        return {"centres": self.centres[indices], "matrix": matrix} | self.layers

    @staticmethod
    def score_words(parameters: Parameters, frames: Array) -> Floats:
        centred = frames - parameters["centres"]
        return _compute_logits(parameters, centred, parameters["matrix"]).astype(np.float64)

    def _compute_metrics(self, genome: Array) -> tuple[float, float, float]:
        """Return the fitness, which equals the accuracy, the accuracy and the cross-entropy."""
        logits = _compute_logits(self.layers, self.frames, self._create_matrix(genome))
        targets = np.arange(len(logits)), self.labels
        differences = logits - logits[targets][:, None]
        differences[targets] = -np.inf
        max_differences = differences.max(axis=1)
        shifts = np.maximum(max_differences, 0)
        competitor_sums = np.exp(differences - shifts[:, None]).sum(axis=1)
        losses = shifts + np.log(np.exp(-shifts) + competitor_sums)
        accuracy = float(np.mean(max_differences < 0))
        return accuracy, accuracy, float(losses.mean(dtype=np.float64))

    def _create_matrix(self, genome: Array) -> Array:
        return (self.basis * genome if genome.ndim == 1 else genome).astype(np.float32)


def _compute_logits(layers: Parameters, centred: Array, matrix: Array) -> Array:
    projected = centred.reshape(-1, matrix.shape[1]) @ np.ascontiguousarray(matrix.T)
    hidden = projected.reshape(len(centred), -1) @ layers["hidden_weights"]
    hidden += layers["hidden_biases"]
    np.maximum(hidden, 0, out=hidden)
    return np.asarray(hidden @ layers["output_weights"] + layers["output_biases"])


def _load_or_fit_layers(projected: Array, labels: Ints, word_count: int) -> Parameters:
    """Return the trained layers. Training takes seconds, so they are cached by content."""
    key = f"network {compute_digest(NetworkMatcher.version, projected, labels, word_count)}"
    if content := dict(cache.read_values([key])).get(key):
        return dict(np.load(io.BytesIO(content), allow_pickle=False))
    layers = _fit_layers(projected, labels, word_count)
    np.savez(file := io.BytesIO(), allow_pickle=False, **layers)
    cache.write_values({key: file.getvalue()})
    return layers


def _fit_layers(projected: Array, labels: Ints, word_count: int) -> Parameters:
    """Minimize the L2-penalized cross-entropy with L-BFGS."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    scale = projected.std() or 1
    network = MLPClassifier(
        (HIDDEN_UNIT_COUNT,),
        solver="lbfgs",
        alpha=L2_PENALTY,
        max_iter=MAX_ITERATIONS,
        random_state=0,
    )
    # More threads would change the rounding, and therefore the weights.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(projected.reshape(len(projected), -1) / scale, labels)
    # For two classes there is one output: the log odds of the second.
    columns = network.classes_[-network.n_outputs_ :]
    weights, biases = np.zeros((HIDDEN_UNIT_COUNT, word_count)), np.full(word_count, -np.inf)
    biases[network.classes_] = 0
    weights[:, columns], biases[columns] = network.coefs_[1], network.intercepts_[1]
    layers = {
        "hidden_weights": network.coefs_[0] / scale,
        "hidden_biases": network.intercepts_[0],
        "output_weights": weights,
        "output_biases": biases,
    }
    return {name: layer.astype(np.float32) for name, layer in layers.items()}
