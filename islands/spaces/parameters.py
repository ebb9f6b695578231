"""Bounded numeric parameters: scalars, or arrays of any shape."""

from typing import Any

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Floats, Genomes, Ints
from islands.core.errors import InputError
from islands.spaces.interval import Interval
from islands.spaces.weights import MAX_GENOME_COUNT

MAX_INTEGER = 2**50
"""Genes are float64, which must also hold the midpoints between integers."""
MUTATION_STEP = 0.1
"""The standard deviation of a mutation of strength 1, as a fraction of the range."""


class Real(Interval):
    """A real number from `low` to `high`, or an array of them.

    Args:
        low: The lower bound, or an array with one for each element.
        high: The upper bound, likewise.
        log: Whether to search on a logarithmic scale. It needs `low` above 0.
        shape: The fitness gets an array of this shape. Default: the shape of the bounds.
        when: In a dict space, the options of other parameters under which this one is active.

    Raises:
        InputError: The bounds, the shape or the condition are invalid.
    """

    kind = "real"
    key_salt = 3
    margin = 0.0

    @property
    def level_counts(self) -> Ints:
        """(genes,): how many values each gene takes; 0 if it is continuous."""
        return np.asarray(self._lows == self._highs, np.int64)

    @property
    def initial_mean(self) -> Floats:
        """(genes,): the center of the range."""
        return self.decode_unit(np.full(self.gene_count, 0.5))

    @property
    def scale(self) -> float:
        """The mean width of the range."""
        return float(np.mean(self._highs - self._lows)) or 1.0

    @property
    def genome_count(self) -> int | None:
        """The number of genomes, or None if they cannot be enumerated."""
        return 1 if self.level_counts.all() else None

    def enumerate_genomes(self, start: int, stop: int) -> Genomes:
        """Return the genomes with indices from `start` up to `stop`, or up to the last."""
        return self._lows[None][start:stop].copy()

    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return `genomes` plus a Gaussian step of length 0.1 * `strength` in the unit cube."""
        deviation = strength * MUTATION_STEP / np.sqrt(self.gene_count)
        return self.decode_unit(self.encode_unit(genomes) + rng.normal(0, deviation, genomes.shape))


class Integer(Interval):
    """An integer from `low` to `high`, both included, or an array of them.

    Args:
        low: The lower bound, or an array with one for each element.
        high: The upper bound, likewise.
        log: Whether to search on a logarithmic scale. It needs `low` above 0.
        shape: The fitness gets an array of this shape. Default: the shape of the bounds.
        when: In a dict space, the options of other parameters under which this one is active.

    Raises:
        InputError: The bounds, the shape or the condition are invalid.
    """

    kind = "integer"
    key_salt = 4
    margin = 0.5

    def _parse_bound(self, name: str, bound: Any) -> Any:
        values = np.asarray(super()._parse_bound(name, bound))
        if (values % 1).any() or (np.abs(values) > MAX_INTEGER).any():
            raise InputError(
                f"Integer: {name} is {bound!r}. Use an integer from -2**50 to 2**50, or use Real."
            )
        return values.astype(np.int64).tolist()

    def _clip(self, values: Floats) -> Genomes:
        return super()._clip(np.rint(values))

    @property
    def level_counts(self) -> Ints:
        """(genes,): how many values each gene takes; 0 if it is continuous."""
        return (self._highs - self._lows + 1).astype(np.int64)

    @property
    def genome_count(self) -> int | None:
        """The number of genomes, or None if they cannot be enumerated."""
        if np.log2(self.level_counts).sum() > np.log2(MAX_GENOME_COUNT):
            return None
        return int(self.level_counts.prod())

    def enumerate_genomes(self, start: int, stop: int) -> Genomes:
        """Return the genomes with indices from `start` up to `stop`, or up to the last."""
        ranks = np.arange(start, min(stop, self.genome_count or 0))
        strides = np.cumprod(self.level_counts) // self.level_counts
        return np.asarray(self._lows + ranks[:, None] // strides % self.level_counts)

    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return `genomes` with about `strength` genes, and at least one, moved by 1 or more."""
        is_mutated = rng.random(genomes.shape) < (strength - 1) / self.gene_count
        is_mutated[np.arange(len(genomes)), rng.integers(0, self.gene_count, len(genomes))] = True
        steps = rng.normal(0, MUTATION_STEP * strength, genomes.shape)
        steps = np.where(genomes == self._lows, np.abs(steps), steps)
        steps = np.where(genomes == self._highs, -np.abs(steps), steps)
        moved = self.decode_unit(self.encode_unit(genomes) + steps)
        moved = self._clip(np.where(moved == genomes, genomes + np.sign(steps), moved))
        return np.where(is_mutated, moved, genomes)

    def decode_genomes(self, genomes: Genomes) -> Array | list[Any]:
        """Return the value that the fitness receives for each of `genomes`."""
        return super().decode_genomes(genomes.astype(np.int64))
