"""Local models of a real function, and the minimization of a quadratic within a trust region."""

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.strategies.steady.operators.coordinates import (
    compute_matern,
    compute_squared_distances,
)

HYPERPARAMETER_BOUNDS = np.array([[-22.0, -1.5, -12.0], [4.0, 1.5, 0.0]])
"""Logarithms of the Matérn variance, of its length scale, and of the noise relative to it."""
SHIFT_GRID = np.geomspace(1, 1e-10, 120)


class LocalModel:
    """A quadratic plus a Matérn process around the origin: a Gaussian process with both kernels.

    Args:
        points: (count, dimension), in coordinates where the function is about isotropic.
        losses: (count,).
        hyperparameters: Within `HYPERPARAMETER_BOUNDS`.
    """

    def __init__(self, points: Floats, losses: Floats, hyperparameters: Floats) -> None:
        from scipy.linalg.lapack import dpotrf, dpotrs

        self.hyperparameters, self.best_point = hyperparameters, points[losses.argmin()]
        lengths = np.linalg.norm(points, axis=1)
        self.radius = np.median(lengths) or 1.0
        self.points, self.losses = points / self.radius, losses - np.median(losses)
        variance, _, noise = np.exp(hyperparameters)
        covariance = self._compute_covariance(self.points)
        diagonal = np.einsum("ii->i", covariance)
        # Distant points count as noisy, so that they do not distort the fit near the origin.
        diagonal += 1e-12 * diagonal + variance * (noise + 0.01 * (lengths / self.radius) ** 6)
        self.factor = dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        self.weights = dpotrs(self.factor, self.losses, lower=True)[0]
        fit = np.log(max(self.losses @ self.weights, 1e-300))
        self.log_likelihood = -len(losses) / 2 * fit - np.log(np.abs(self.factor.diagonal())).sum()

    def _compute_covariance(self, points: Floats) -> Floats:
        variance, length, _ = np.exp(self.hyperparameters)
        distances = np.sqrt(compute_squared_distances(points, self.points)) * (2 / length)
        return np.asarray((1 + points @ self.points.T) ** 2 + variance * compute_matern(distances))

    def predict_losses(self, points: Floats) -> Floats:
        """Return the posterior mean at `points`, up to a constant."""
        return np.asarray(self._compute_covariance(points / self.radius) @ self.weights)

    def compute_rank_correlation(self, rows: Ints) -> float:
        """Return Kendall's tau between the losses of `rows` and their leave-one-out predictions."""
        from scipy.linalg.lapack import dtrtrs

        columns = dtrtrs(self.factor, np.eye(len(self.losses))[:, rows], lower=True)[0]
        actual = self.losses[rows]
        predicted = actual - self.weights[rows] / np.einsum("ij,ij->j", columns, columns)
        agreements = np.sign(predicted[:, None] - predicted) * np.sign(actual[:, None] - actual)
        return float(np.nansum(agreements) / max(len(rows) * (len(rows) - 1), 1))

    def find_minimum(self, max_length: float) -> Floats:
        """Return (1, dimension): the minimum of the quadratic within `max_length` of the origin."""
        gradient = 2 * self.weights @ self.points
        hessian = 2 * (self.points.T * self.weights) @ self.points
        radii = np.array([max_length / self.radius])
        return np.asarray(self.radius * solve_trust_region(gradient, hessian, radii))


def fit_taylor_model(points: Floats, squares: Floats, losses: Floats) -> tuple[Floats, ...]:
    """Return the smallest quadratic that explains `losses` at `points` and is 0 at the origin.

    This is the least Frobenius norm update of Powell's NEWUOA (2006) as a regression, in which the
    Taylor remainder is noise that grows with the distance.

    Args:
        points: (count, dimension).
        squares: (count, dimension), the squared offsets along the axes of the space. Curvature
            along those axes is penalized less, so a separable function needs few points.
        losses: (count,).

    Returns:
        The gradient, a Hessian in the coordinates of `points`, and the second derivatives to add
        in the coordinates of `squares`.
    """
    from scipy.linalg.lapack import dposv

    linear_variance, separable_variance = 1000, 100
    products = points @ points.T
    squared_lengths = products.diagonal()
    covariance = products * (linear_variance + products * (1 + 0.03 * products))
    covariance += separable_variance * squares @ squares.T
    diagonal = np.einsum("ii->i", covariance)
    diagonal += 1e-11 * diagonal + squared_lengths**3 * (1e-3 + 1e-4 * squared_lengths) + 1e-14
    weights = dposv(covariance, losses)[1]
    gradient, hessian = linear_variance * weights @ points, 2 * (points.T * weights) @ points
    return gradient, hessian, 2 * separable_variance * weights @ squares


def solve_trust_region(gradient: Floats, hessian: Floats, radii: Floats) -> Floats:
    """Return, for each of `radii`, the step of at most that length that minimizes a quadratic."""
    magnitude = np.abs(gradient).max(initial=0)
    if not magnitude or not np.isfinite(hessian / magnitude).all():
        return np.zeros((len(radii), len(gradient)))
    curvatures, axes = np.linalg.eigh(hessian / magnitude)
    slopes = gradient / magnitude @ axes
    # A step grows as the shift of the curvatures falls (Moré and Sorensen, 1983).
    shifts = np.linalg.norm(slopes) / radii.min() * SHIFT_GRID
    steps = -slopes / (curvatures - min(curvatures[0], 0) + shifts[:, None])
    rows = np.searchsorted(np.linalg.norm(steps, axis=1), radii, side="right") - 1
    return np.asarray(steps[rows.clip(min=0)] @ axes.T)
