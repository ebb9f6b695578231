"""A Gaussian process over masks or weights, which predicts scores.

Rasmussen and Williams, Gaussian Processes for Machine Learning (2006), algorithm 2.1, with a length
scale for each gene (equation 5.9). Batches are selected as in Desautels, Krause and Burdick's
GP-BUCB (2014).
"""

import numpy as np

from islands.core.arrays import Array, Floats, Genomes, Ints

ROUGHNESS = 0.1
"""The weight of the exponential kernel, which models step functions such as an accuracy."""
NOISE_VARIANCE = 0.003
SQUARED_NORM_OFFSET = 30
"""Genomes with a far larger squared norm are compared by direction."""
NORM_WEIGHT = 0.3
"""The weight of a genome's log norm, relative to its direction."""
MAX_RELEVANCE_STEP = 0.15
"""The largest change of a gene's relevance in one update."""
MAX_EXPLORATION_BITS = 80
"""The exploration weight grows with the size of the space, up to this many bits."""


class Surrogate:
    """A fitted Gaussian process.

    Args:
        genomes: (count, genes), the training inputs.
        values: (count,), the training targets.
        relevance: (genes + 1,), the log inverse length scale of each gene and of the norm.
    """

    def __init__(self, genomes: Genomes, values: Floats, relevance: Floats) -> None:
        from scipy.linalg import cho_solve, cholesky

        points = _embed_genomes(genomes)
        self.center, self.relevance = points.mean(axis=0), relevance
        # Few samples show only a trend, so they get a longer length scale.
        scale_factor = min(max(160 / len(values), 1), 4)
        length_scale = np.sqrt(2 * scale_factor * points.var(axis=0).sum()) or 1
        self.length_scales = (length_scale / np.exp(relevance)).astype(np.float32)
        self.points = (points - self.center) / self.length_scales
        covariance = _compute_covariance(self.points, self.points).astype(float)
        np.fill_diagonal(covariance, 1 + NOISE_VARIANCE)
        factor = cholesky(covariance, lower=True, check_finite=False)
        values = values - values.mean()
        weights = cho_solve((factor, True), values, check_finite=False)
        # In units of the prior standard deviation, so that means and deviations can be added.
        weights /= np.sqrt(values @ weights / len(values)) or 1
        self.cholesky_factor, self.weights = factor.astype(np.float32), weights.astype(np.float32)
        bit_count = min(genomes.shape[1] * np.log2(1.0 + genomes.max()), MAX_EXPLORATION_BITS)
        self.exploration_weight = np.sqrt(bit_count) * np.log(len(values)) / 8  # As in GP-UCB.

    def update_relevance(self) -> Floats:
        """Return `relevance` after one bounded gradient step on the marginal likelihood.

        The prior is standard normal.
        """
        from scipy.linalg.lapack import spotri

        inverse, points = spotri(self.cholesky_factor, lower=True)[0], self.points
        pair_weights = np.outer(self.weights, self.weights) - inverse - inverse.T
        np.fill_diagonal(pair_weights, 0)
        pair_weights *= _compute_covariance_derivative(_compute_squared_distances(points, points))
        cross_terms = np.sum(points * (pair_weights @ points), axis=0)
        gradient = 2 * (pair_weights.sum(axis=1) @ points**2 - cross_terms) - self.relevance
        return np.asarray(self.relevance + MAX_RELEVANCE_STEP * gradient / (0.5 + np.abs(gradient)))

    def compute_acquisition(self, genomes: Genomes) -> Array:
        """Return (count,): an upper confidence bound on the value of each of `genomes`."""
        means, factors = self._compute_posterior(self._transform_genomes(genomes))
        return self._compute_upper_bound(means, 1 - np.einsum("ij,ij->j", factors, factors))

    def compute_gradients(self, genomes: Genomes) -> Array:
        """Return (count, genes): the gradient of the mean's smooth part at `genomes`.

        It is in units of each gene's length scale.
        """
        points = self._transform_genomes(genomes)
        weights = np.exp(-_compute_squared_distances(points, self.points)) * self.weights
        gradients = weights @ self.points - weights.sum(axis=1, keepdims=True) * points
        return np.asarray(gradients)[:, :-1]

    def select_batch(self, genomes: Genomes, count: int) -> Ints:
        """Return up to `count` rows of `genomes`. Each reduces the variance of similar rows."""
        points = self._transform_genomes(genomes)
        means, factors = self._compute_posterior(points)
        covariance = _compute_covariance(points, points) - factors.T @ factors
        variances = covariance.diagonal().copy()
        rows = np.empty(min(count, len(genomes)), np.int64)
        updates = np.zeros((len(rows), len(genomes)))
        for index in range(len(rows)):
            row = rows[index] = self._compute_upper_bound(means, variances).argmax()
            updates[index] = covariance[row] - updates[:index, row] @ updates[:index]
            updates[index] /= np.sqrt(max(variances[row], 0) + NOISE_VARIANCE)
            variances -= updates[index] ** 2
            means[row] = -np.inf
        return rows

    def _transform_genomes(self, genomes: Genomes) -> Array:
        return np.asarray((_embed_genomes(genomes) - self.center) / self.length_scales)

    def _compute_posterior(self, points: Array) -> tuple[Array, Array]:
        """Return the means, and `factors`: `factors.T @ factors` is the explained covariance."""
        from scipy.linalg import solve_triangular

        covariance = _compute_covariance(points, self.points)
        factors = solve_triangular(
            self.cholesky_factor, covariance.T, lower=True, check_finite=False
        )
        return covariance @ self.weights, factors

    def _compute_upper_bound(self, means: Array, variances: Array) -> Array:
        return np.asarray(means + self.exploration_weight * np.sqrt(variances.clip(0)))


def _embed_genomes(genomes: Genomes) -> Array:
    """Return (count, genes + 1): the direction and the log norm."""
    points = genomes.astype(np.float32)
    norms = np.sqrt(np.einsum("ij,ij->i", points, points) + SQUARED_NORM_OFFSET)[:, None]
    return np.hstack([points / norms, NORM_WEIGHT * np.log(norms)])


def _compute_squared_distances(rows: Array, columns: Array) -> Array:
    distances: Array = rows @ columns.T
    distances *= -2
    distances += np.einsum("ij,ij->i", columns, columns)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.asarray(np.abs(distances, out=distances))


def _compute_covariance(rows: Array, columns: Array) -> Array:
    squared_distances = _compute_squared_distances(rows, columns)
    exponential = np.exp(-np.sqrt(squared_distances))
    return np.asarray((1 - ROUGHNESS) * np.exp(-squared_distances) + ROUGHNESS * exponential)


def _compute_covariance_derivative(squared_distances: Array) -> Array:
    """Return the derivative with respect to the squared distance, regularized at 0."""
    distances = np.sqrt(squared_distances)
    exponential = np.exp(-distances) / (2 * distances + 1e-3)
    return np.asarray((ROUGHNESS - 1) * np.exp(-squared_distances) - ROUGHNESS * exponential)
