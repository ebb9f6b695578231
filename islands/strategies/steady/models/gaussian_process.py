"""A Gaussian process over any space, with categories, conditions and a length scale for each gene.

Rasmussen and Williams, Gaussian Processes for Machine Learning (2006), algorithm 2.1 and equation
5.9. The prior on length scales grows with the dimension, as in Hvarfner, Hellsten and Nardi (2024).
"""

import numpy as np

from islands.core.arrays import Floats, Genomes, Ints
from islands.spaces.base import BoundedSpace, Space
from islands.strategies.steady.operators.coordinates import (
    compute_matern,
    compute_squared_distances,
)

MAX_STEP = 0.3
"""The most that a hyperparameter, which is a logarithm, moves in one update."""
MAX_HYPERPARAMETER = 6
"""With shorter length scales, rounding errors in the distances would exceed the noise."""


class FeatureEncoder:
    """Maps genomes to vectors. A category becomes an indicator for each option in `genomes`."""

    def __init__(self, space: Space, genomes: Genomes) -> None:
        self.space = space
        if isinstance(space, BoundedSpace):
            categorical = np.flatnonzero(space.is_categorical & (space.level_counts > 2))
            options = [np.unique(genomes[:, gene]) for gene in categorical]
            self.numeric = np.setdiff1d(np.arange(space.gene_count), categorical)
            self.options = np.concatenate([[], *options])
            self.option_genes = categorical.repeat([len(values) for values in options])
            self.genes = np.concatenate([self.numeric, self.option_genes])
            """The gene that each feature belongs to."""
        else:
            self.genes, deviations = np.arange(space.gene_count), genomes.std(axis=0)
            self.offsets, self.scales = (
                genomes.mean(axis=0),
                4 * np.where(deviations, deviations, 1),
            )

    def encode_genomes(self, genomes: Genomes) -> Floats:
        """Return (count, features). The features of an inactive gene are 0."""
        if not isinstance(self.space, BoundedSpace):
            return np.asarray(
                (self.space.canonicalize_genomes(genomes) - self.offsets) / self.scales
            )
        numbers = self.space.encode_unit(genomes)[:, self.numeric] - 0.5
        indicators = 0.5 * (genomes[:, self.option_genes] == self.options)
        is_active = self.space.get_active_genes(genomes)[:, self.genes]
        return np.hstack([numbers, indicators]) * is_active


class GaussianProcess:
    """Matérn 5/2 regression of `losses` (count,) on `features` (count, features).

    `genes` is the gene of each feature. `hyperparameters` holds the logarithm of each gene's
    relevance and then of the noise, all relative to the prior's median.
    """

    def __init__(
        self, features: Floats, genes: Ints, losses: Floats, hyperparameters: Floats
    ) -> None:
        from scipy.linalg.lapack import dpotrf, dtrtri

        self.genes, self.hyperparameters = genes, hyperparameters
        self.scales = np.exp(hyperparameters[genes]) * 3.5 / np.sqrt(len(hyperparameters) - 1)
        self.noise = 0.003 * np.exp(2 * hyperparameters[-1]) + 1e-8
        self.points = features * self.scales
        self.distances = np.sqrt(compute_squared_distances(self.points, self.points))
        covariance = compute_matern(self.distances)
        np.fill_diagonal(covariance, 1 + self.noise)
        self.whitener = dtrtri(dpotrf(covariance, lower=True)[0], lower=True)[0]
        ones, whitened = self.whitener.sum(axis=1), self.whitener @ losses
        self.mean = ones @ whitened / (ones @ ones)
        whitened -= self.mean * ones
        self.deviation = np.sqrt(whitened @ whitened / len(losses)) or 1.0
        self.weights = whitened @ self.whitener

    def improve_hyperparameters(self) -> Floats:
        """Return `hyperparameters` after one bounded step up the posterior density."""
        weights, points = self.weights / self.deviation, self.points
        sensitivity = np.outer(weights, weights) - self.whitener.T @ self.whitener
        noise_gradient = self.noise * np.trace(sensitivity)
        sensitivity *= -(1 + self.distances) * np.exp(-self.distances) / 3
        gradients = sensitivity.sum(axis=1) @ points**2 - np.sum(points * (sensitivity @ points), 0)
        gradient = np.append(np.bincount(self.genes, gradients), noise_gradient)
        gradient -= self.hyperparameters * 0.7
        improved = self.hyperparameters + MAX_STEP * gradient / (2 + np.abs(gradient))
        return np.asarray(improved.clip(max=MAX_HYPERPARAMETER))

    def predict_losses(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean and standard deviation at `features`."""
        distances = np.sqrt(compute_squared_distances(features * self.scales, self.points))
        covariance = compute_matern(distances)
        explained = covariance @ self.whitener.T
        variances = (1 - np.einsum("ij,ij->i", explained, explained)).clip(min=1e-12)
        return self.mean + covariance @ self.weights, self.deviation * np.sqrt(variances)

    def select_batch(self, features: Floats, pending: Floats, count: int, best: float) -> Ints:
        """Return `count` rows of `features` by expected improvement on the loss `best`.

        Each `pending` point and each selected one counts as observed at its mean (the kriging
        believer of Ginsbourger, Le Riche and Carraro, 2010), so that the batch is diverse.
        """
        features = np.vstack([pending, features])
        points = features * self.scales
        cross = compute_matern(np.sqrt(compute_squared_distances(points, self.points)))
        means, explained = self.mean + cross @ self.weights, cross @ self.whitener.T
        covariance = compute_matern(np.sqrt(compute_squared_distances(points, points)))
        covariance -= explained @ explained.T
        variances = covariance.diagonal().copy()
        rows: list[int] = []
        updates = np.zeros((min(len(pending) + count, len(points)), len(points)))
        for step in range(len(updates)):
            row = step
            if step >= len(pending):
                deviations = self.deviation * np.sqrt(variances.clip(min=1e-12))
                scores = compute_expected_improvement(means, deviations, best)
                scores[rows] = -np.inf
                row = int(scores.argmax())
            rows.append(row)
            best = min(best, means[row])
            updates[step] = covariance[row] - updates[:step, row] @ updates[:step]
            updates[step] /= np.sqrt(max(variances[row], 0) + self.noise)
            variances -= updates[step] ** 2
        return np.array(rows[len(pending) :], np.int64) - len(pending)


def compute_expected_improvement(means: Floats, deviations: Floats, best: float) -> Floats:
    """Return the expected amount by which normal losses fall below `best`."""
    from scipy.special import ndtr

    z = (best - means) / deviations
    return np.asarray(deviations * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)))
