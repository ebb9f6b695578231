"""The search distribution of CMA-ES and its update, as immutable arrays.

Hansen, "The CMA evolution strategy: a tutorial" (2016), with negative weights. Points that the
distribution did not generate are shortened as in Hansen, "Injecting external solutions into CMA-ES"
(2011). The `cma` and `cmaes` libraries keep state and randomness in objects that cannot be stored.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Floats

MAX_FULL_DIMENSION = 100
"""Above it only the variances adapt (Ros and Hansen, 2008), at a cost linear in the dimension."""


@dataclass(frozen=True)
class Distribution:
    """A Gaussian with covariance `step**2 * axes @ diag(scales**2) @ axes.T`."""

    mean: Floats
    step: float
    axes: Floats
    """Eigenvectors in columns. It is empty if the covariance is diagonal."""
    scales: Floats
    step_path: Floats
    covariance_path: Floats

    @classmethod
    def create(cls, mean: Floats, step: float) -> Self:
        """Return an isotropic distribution."""
        size, zeros = len(mean), np.zeros(len(mean))
        return cls(mean, step, np.eye(size * (size <= MAX_FULL_DIMENSION)), zeros + 1, zeros, zeros)

    def whiten_points(self, points: Floats) -> Floats:
        """Return `points` in coordinates where the distribution is standard normal."""
        offsets = points - self.mean
        return (offsets @ self.axes if self.axes.size else offsets) / (self.step * self.scales)

    def unwhiten_points(self, whitened: Floats) -> Floats:
        """The inverse of `whiten_points`."""
        return self.mean + self.step * self._rotate(whitened * self.scales)

    def sample_points(self, count: int, rng: Generator) -> Floats:
        """Return (count, dimension) independent samples."""
        return self.unwhiten_points(rng.standard_normal((count, len(self.mean))))

    def _rotate(self, vectors: Floats) -> Floats:
        return vectors @ self.axes.T if self.axes.size else vectors

    def adapt_to(self, ranked_points: Floats) -> Distribution:
        """Return the distribution after one generation of 4 or more points, best first."""
        count, n = ranked_points.shape
        raw_weights = np.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
        weights, negative = raw_weights.clip(min=0), raw_weights.clip(max=0)
        weights /= weights.sum()
        mass = 1 / (weights @ weights)
        step_rate, path_rate = (mass + 2) / (n + mass + 5), (4 + mass / n) / (n + 4 + 2 * mass / n)
        damping = 1 + step_rate + 2 * max(0, np.sqrt((mass - 1) / (n + 1)) - 1)
        speedup = 1 if self.axes.size else (n + 2) / 3
        rank_one = speedup * 2 / ((n + 1.3) ** 2 + mass)
        rank_mu = min(
            0.9 - rank_one, speedup * 2 * (mass - 1.75 + 1 / mass) / ((n + 2) ** 2 + mass)
        )
        negative_sum = min(1 + rank_one / rank_mu, (1 - rank_one - rank_mu) / (n * rank_mu))
        negative *= negative_sum / -negative.sum()

        whitened = self.whiten_points(ranked_points)
        lengths = np.linalg.norm(whitened, axis=1) + 1e-12
        limited = np.minimum(lengths, np.sqrt(n) + 2 * n / (n + 2))
        whitened *= (limited / lengths)[:, None]
        moves = self._rotate(whitened * self.scales)
        step_path = _extend_path(self.step_path, step_rate, mass, self._rotate(weights @ whitened))
        length_ratio = np.linalg.norm(step_path) / (
            np.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        )
        is_steady = length_ratio < 1.4 + 2 / (n + 1)
        path = _extend_path(self.covariance_path, path_rate, mass, is_steady * (weights @ moves))

        decay = 1 - rank_one - rank_mu * (1 - negative_sum)
        vectors = np.vstack([path, moves])
        factors = np.append(rank_one, rank_mu * (weights + negative * n / limited**2))
        if self.axes.size:
            covariance = decay * (self.axes * self.scales**2) @ self.axes.T
            variances, axes = np.linalg.eigh(covariance + (vectors.T * factors) @ vectors)
        else:
            variances, axes = decay * self.scales**2 + factors @ vectors**2, self.axes
        scales = np.sqrt(variances.clip(min=variances.max() * 1e-14))
        step = float(self.step * np.exp(min(step_rate / damping * (length_ratio - 1), 1)))
        mean = self.mean + self.step * (weights @ moves)
        return Distribution(mean, step, axes, scales, step_path, path)


def _extend_path(path: Floats, rate: float, mass: float, move: Floats) -> Floats:
    return np.asarray((1 - rate) * path + np.sqrt(rate * (2 - rate) * mass) * move)
