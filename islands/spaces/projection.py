"""Real matrices that map input features to outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from islands.core.arrays import Floats, Genomes, Ints
from islands.core.errors import InputError
from islands.spaces.base import MAX_GENES, Space

MUTATION_DEVIATION = 0.1
"""The standard deviation of a mutation of strength 1, as a multiple of `scale`."""


class Projection(Space):
    """All real matrices of one shape. It is a `FeatureSpace` and a `ContinuousSpace`.

    Args:
        start: The initial matrix, of shape (outputs, inputs).
        when: In a dict space, the options of other parameters under which this one is active.

    Raises:
        InputError: `start` is not a finite matrix, or has too many entries.
    """

    kind = "projection"
    key_salt = 1
    dtype = np.float64

    def __init__(self, start: ArrayLike, when: Mapping[str, Any] | None = None) -> None:
        # Version 1 fingerprints hash the instance attributes: do not add or rename any.
        self.start: Floats = np.array(start, np.float64)
        if self.start.ndim != 2 or not 0 < self.start.size <= MAX_GENES:
            raise InputError(
                f"space.projection.start has the shape {self.start.shape}. "
                f"Use a matrix of (outputs, inputs) with at most {MAX_GENES:,} entries."
            )
        if not np.isfinite(self.start).all():
            raise InputError("space.projection.start contains NaN or infinity. Use finite numbers.")
        self.features = self.start.shape[1]
        self.scale = float(np.sqrt(np.mean(self.start**2))) or 1.0
        """The root mean square of the entries of `start`. Step sizes are multiples of it."""
        if when is not None:
            self.when = when

    @property
    def shape(self) -> tuple[int, ...]:
        """(outputs, inputs)."""
        return self.start.shape

    @property
    def initial_mean(self) -> Floats:
        """(genes,): `start` as a row."""
        return self.start.ravel()

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values."""
        return {"start": self.start.tolist()} | ({"when": self.when} if self.when else {})

    def sample(self, count: int, rng: Generator) -> Genomes:
        """Return `count` mutants of `start`, drawn from `rng`."""
        return self.mutate(np.tile(self.initial_mean, (count, 1)), 1, rng)

    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return `genomes` plus Gaussian noise from `rng`, proportional to `strength`."""
        return genomes + rng.normal(0, strength * MUTATION_DEVIATION * self.scale, genomes.shape)

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Return `genomes`, with a sample from `rng` for each zero or non-finite matrix."""
        repaired = genomes.astype(np.float64) + 0.0  # -0.0 becomes 0.0, so both have one key.
        is_invalid = ~(np.isfinite(repaired).all(axis=1) & repaired.any(axis=1))
        repaired[is_invalid] = self.sample(int(is_invalid.sum()), rng)
        return repaired

    def count_features(self, genomes: Genomes) -> Ints:
        """Return the number of nonzero columns in each of `genomes`."""
        return np.asarray(genomes.reshape(-1, *self.shape).any(axis=1).sum(axis=1))

    def compute_importance(self, genomes: Genomes) -> Floats:
        """Return the norm of each column of `genomes`, relative to its norm in `start`."""
        norms = np.linalg.norm(genomes.reshape(-1, *self.shape), axis=1)
        start_norms = np.linalg.norm(self.start, axis=0)
        return np.asarray(norms / np.where(start_norms > 0, start_norms, self.scale))

    def create_from_importance(self, importance: Floats) -> Genomes:
        """Return `start` with its columns scaled by each row of `importance`, at a mean of 1."""
        used_counts = np.maximum(np.count_nonzero(importance, axis=1, keepdims=True), 1)
        means = importance.sum(axis=1, keepdims=True) / used_counts
        scales = importance / np.where(means, means, 1)
        return np.asarray(self.start * scales[:, None, :]).reshape(-1, self.start.size)
