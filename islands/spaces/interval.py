"""What `Real` and `Integer` share: bounds, a shape, and the map to the unit cube."""

from collections.abc import Mapping, Sequence
from math import prod
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from islands.core.arrays import Array, Flags, Floats, Genomes
from islands.core.errors import InputError
from islands.spaces.base import MAX_GENES, Space
from islands.spaces.conditions import get_condition_settings, parse_condition


class Interval(Space):
    """Numbers from `low` to `high`, both included. A gene holds the value itself."""

    dtype = np.float64
    margin: ClassVar[float]
    """How far the unit interval extends past each bound, so that all integers get equal cells."""

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        log: bool = False,
        shape: int | Sequence[int] | None = None,
        when: Mapping[str, Any] | None = None,
    ) -> None:
        self.low, self.high = self._parse_bound("low", low), self._parse_bound("high", high)
        self._shape = self._parse_shape(shape)
        self._lows: Floats
        self._highs: Floats
        self._lows, self._highs = (
            np.broadcast_to(bound, self._shape).astype(float).ravel()
            for bound in (self.low, self.high)
        )
        name = type(self).__name__
        if not isinstance(log, bool | np.bool_):
            raise InputError(f"{name}: log is {log!r}. Use True or False.")
        if (self._lows > self._highs).any():
            raise InputError(f"{name}: low ({self.low}) is above high ({self.high}). Swap them.")
        if log and (self._lows <= 0).any():
            raise InputError(f"{name}: log=True needs low above 0, not {self.low}. Raise low.")
        self.log, self.when = bool(log), parse_condition(when)
        self._origin = self._transform(self._lows - self.margin)
        self._width = self._transform(self._highs + self.margin) - self._origin

    def _parse_bound(self, name: str, bound: Any) -> Any:
        """Return `bound` as a number or nested lists of numbers."""
        values = _to_numbers(bound)
        if values is None or not (np.abs(values) < 1e300).all():
            raise InputError(f"{type(self).__name__}: {name} is {bound!r}. Use a finite number.")
        return values.tolist()

    def _parse_shape(self, shape: Any) -> tuple[int, ...]:
        name, bound_shapes = type(self).__name__, (np.shape(self.low), np.shape(self.high))
        sizes = max(bound_shapes, key=len) if shape is None else shape
        sizes = sizes if isinstance(sizes, tuple | list) else (sizes,)
        is_valid = all(isinstance(size, Integral) and int(size) > 0 for size in sizes)
        if not is_valid or prod(map(int, sizes)) > MAX_GENES:
            raise InputError(
                f"{name}: shape is {sizes if shape is None else shape!r}. "
                f"Use positive integers, with at most {MAX_GENES:,} elements in all."
            )
        sizes = tuple(map(int, sizes))
        if any(found and found != sizes[-len(found) :] for found in bound_shapes):
            raise InputError(
                f"{name}: low and high have the shapes {bound_shapes[0]} and {bound_shapes[1]}. "
                f"Use numbers, or arrays of the shape {sizes}."
            )
        return sizes

    def _transform(self, values: Floats) -> Floats:
        return np.log(values) if self.log else values

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one genome."""
        return self._shape

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values."""
        shape = {"shape": list(self.shape)} if self.shape else {}
        bounds = {"low": self.low, "high": self.high, "log": self.log}
        return bounds | shape | get_condition_settings(self.when)

    def sample(self, count: int, rng: Generator) -> Genomes:
        """Return `count` genomes, drawn uniformly from `rng`."""
        return self.decode_unit(rng.random((count, self.gene_count)))

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Return the members of the space that are nearest to `genomes`."""
        return self._clip(np.where(np.isnan(genomes), self._lows, genomes))

    def _clip(self, values: Floats) -> Genomes:
        return np.asarray(values.clip(self._lows, self._highs) + 0.0)  # -0.0 gets the key of 0.0.

    def decode_genomes(self, genomes: Genomes) -> Array | list[Any]:
        """Return the value that the fitness receives for each of `genomes`."""
        return genomes.reshape(-1, *self.shape).copy() if self.shape else genomes[:, 0].tolist()

    def encode_values(self, values: Sequence[Any]) -> Genomes:
        """Return the genome of each of `values`. Raises InputError for one outside the space."""
        genomes = np.empty((len(values), self.gene_count))
        for genome, value in zip(genomes, values, strict=True):
            numbers = _to_numbers(value)
            if numbers is not None and numbers.shape == self.shape:
                genome[:] = numbers.ravel() + 0.0
                if np.array_equal(genome, self._clip(genome)):
                    continue
            expected = f"an array of shape {self.shape} with " if self.shape else ""
            raise InputError(
                f"{value!r} is outside the space. "
                f"Use {expected}{self.kind} values from {self.low} to {self.high}."
            )
        return genomes

    @property
    def is_categorical(self) -> Flags:
        """(genes,): whether the values of a gene have no order."""
        return np.zeros(self.gene_count, bool)

    def get_active_genes(self, genomes: Genomes) -> Flags:
        """Flag the genes of `genomes` that the fitness receives."""
        return np.ones(genomes.shape, bool)

    def encode_unit(self, genomes: Genomes) -> Floats:
        """Return `genomes` as points in the unit cube."""
        offsets = self._transform(genomes) - self._origin
        return np.asarray(offsets / np.where(self._width, self._width, 1)).clip(0, 1)

    def decode_unit(self, points: Floats) -> Genomes:
        """Return the genomes that are nearest to `points`."""
        values = self._origin + points.clip(0, 1) * self._width
        values = np.exp(values) if self.log else values
        # Rounding error must not move a point off its bound.
        values = np.where(points <= 0, self._lows, np.where(points >= 1, self._highs, values))
        return self._clip(values)


def _to_numbers(value: Any) -> Floats | None:
    """Return `value` as a float array, or None if it holds anything but numbers."""
    try:
        array = np.asarray(value)
    except ValueError:  # Nested lists of unequal lengths.
        return None
    return array.astype(float) if array.dtype.kind in "iuf" else None
