"""Integer weights, one for each feature, and masks, which are weights of 0 and 1."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import comb
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Flags, Floats, Genomes, Ints
from islands.core.errors import InputError
from islands.spaces.base import MAX_GENES, Space

MAX_GENOME_COUNT = 2**62


class Weights(Space):
    """An integer weight for each feature: a `FeatureSpace`, enumerable and bounded.

    Args:
        features: The number of features.
        top: The highest weight. The lowest is 0.
        max_size: The most weights above 0. At least one always is.
        keep: The indices of features whose weight is always above 0.
        when: In a dict space, the options of other parameters under which this one is active.

    Raises:
        InputError: An argument is not an integer in its range.
    """

    kind: ClassVar[str] = "weights"
    key_salt = 0
    dtype = np.uint8

    def __init__(
        self,
        features: int,
        top: int = 3,
        max_size: int | None = None,
        keep: Sequence[int] = (),
        when: Mapping[str, Any] | None = None,
    ) -> None:
        # Version 1 fingerprints hash the instance attributes: do not add or rename any.
        self.features = self._validate_integer("features", features, 1, MAX_GENES)
        self.top = self._validate_integer("top", top, 1, 255)
        last_index = self.features - 1
        self.keep = sorted({self._validate_integer("keep", index, 0, last_index) for index in keep})
        max_size = self.features if max_size is None else max_size
        max_size = self._validate_integer("max_size", max_size, max(1, len(self.keep)), MAX_GENES)
        self.max_size = min(max_size, self.features)
        if when is not None:
            self.when = when

    def _validate_integer(self, name: str, value: Any, minimum: int, maximum: int) -> int:
        if not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
            raise InputError(
                f"space.{self.kind}.{name} is {value!r}. "
                f"Use an integer from {minimum} to {maximum}."
            )
        return int(value)

    @property
    def shape(self) -> tuple[int, ...]:
        """(features,)."""
        return (self.features,)

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values."""
        settings = {name: getattr(self, name) for name in ("features", "top", "max_size", "keep")}
        return settings | ({"when": self.when} if self.when else {})

    def sample(self, count: int, rng: Generator) -> Genomes:
        """Return `count` genomes with uniform weights from `rng`, repaired."""
        return self.repair(rng.integers(0, self.top + 1, (count, self.features), np.uint8), rng)

    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return `genomes` with `strength` genes each, on average, redrawn from `rng`."""
        mutants = genomes.copy()
        genes = mutants.reshape(-1)
        mutation_count = round(min(strength * len(genomes), genes.size))
        indices = rng.integers(0, max(1, genes.size), mutation_count)
        offsets = rng.integers(1, self.top + 1, mutation_count)
        genes[indices] = (genes[indices] + offsets) % (self.top + 1)
        return self.repair(mutants, rng)

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Return `genomes` within the limits. The lowest weights are dropped; `rng` breaks ties."""
        if genomes.dtype != np.uint8:
            genomes = np.rint(genomes.astype(float)).clip(0, self.top).astype(np.uint8)
        repaired = np.minimum(genomes, np.uint8(self.top))
        repaired[:, self.keep] = np.maximum(repaired[:, self.keep], 1)
        sizes = self.count_features(repaired)
        empty_rows = np.flatnonzero(sizes == 0)
        repaired[empty_rows, rng.integers(0, self.features, len(empty_rows))] = 1
        if len(oversized_rows := np.flatnonzero(sizes > self.max_size)):
            priority = repaired[oversized_rows] + rng.random((len(oversized_rows), self.features))
            repaired[oversized_rows] *= self._select_features(priority)
        return repaired

    def _select_features(self, priority: Floats) -> Flags:
        """Flag `max_size` features in each row: `keep`, then those of highest `priority`."""
        priority = priority.copy()
        priority[:, self.keep] = np.inf
        is_selected = np.zeros(priority.shape, bool)
        order = np.argpartition(-priority, self.max_size - 1, axis=1)
        np.put_along_axis(is_selected, order[:, : self.max_size], True, axis=1)
        return is_selected

    def decode_genomes(self, genomes: Genomes) -> Array:
        """Return `genomes` as int64, so that arithmetic in a fitness does not overflow."""
        return genomes.astype(np.int64)

    def count_features(self, genomes: Genomes) -> Ints:
        """Return the number of nonzero weights in each of `genomes`."""
        return np.asarray(np.einsum("ij->i", genomes != 0, dtype=np.int32), np.int64)

    def compute_importance(self, genomes: Genomes) -> Floats:
        """Return the weights of `genomes` as floats."""
        return genomes.astype(np.float64)

    def create_from_importance(self, importance: Floats) -> Genomes:
        """Return each row of `importance` as weights, rescaled to `top` unless it already fits."""
        maxima = importance.max(axis=1, keepdims=True)
        fits = (maxima <= self.top) & (importance % 1 == 0).all(axis=1, keepdims=True)
        scaled = np.where(fits, importance, importance * self.top / np.where(maxima, maxima, 1))
        return np.asarray(np.floor(scaled + 0.5) * self._select_features(importance), np.uint8)

    @property
    def level_counts(self) -> Ints:
        """(features,): `top` + 1 for each."""
        return np.full(self.features, self.top + 1)

    @property
    def is_categorical(self) -> Flags:
        """(features,): weights are ordered, so none is."""
        return np.zeros(self.features, bool)

    def get_active_genes(self, genomes: Genomes) -> Flags:
        """Flag every gene of `genomes`."""
        return np.ones(genomes.shape, bool)

    def encode_unit(self, genomes: Genomes) -> Floats:
        """Return each weight as the center of its cell of the unit interval."""
        return np.asarray((genomes + 0.5) / (self.top + 1))

    def decode_unit(self, points: Floats) -> Genomes:
        """Return the weights whose cells hold `points`. They may need `repair`."""
        return (points * (self.top + 1)).clip(0, self.top).astype(np.uint8)

    @cached_property
    def _blocks(self) -> list[int]:
        """The index of the first genome with 0, 1, ... features beside `keep`, then the total.

        It is empty if the total exceeds `MAX_GENOME_COUNT`.
        """
        kept_count, offsets = len(self.keep), [0]
        for size in range(kept_count, self.max_size + 1):
            subset_count = comb(self.features - kept_count, size - kept_count)
            offsets.append(offsets[-1] + (subset_count * self.top**size if size else 0))
            if offsets[-1] > MAX_GENOME_COUNT:
                return []
        return offsets

    @property
    def genome_count(self) -> int | None:
        """The number of genomes, or None if it exceeds `MAX_GENOME_COUNT`."""
        return self._blocks[-1] if self._blocks else None

    def enumerate_genomes(self, start: int, stop: int) -> Genomes:
        """Return the genomes with indices from `start` up to `stop`, or up to the last.

        They are ordered by size, and within a size by the combinatorial number system.
        """
        indices = np.arange(start, min(stop, self._blocks[-1]))
        free_sizes = np.searchsorted(self._blocks, indices, side="right") - 1
        weighting_counts = self.top ** (free_sizes + len(self.keep))
        ranks, digits = np.divmod(indices - np.take(self._blocks, free_sizes), weighting_counts)
        free_features = np.setdiff1d(np.arange(self.features), self.keep)
        genomes = np.zeros((len(indices), self.features), np.uint8)
        for feature in self.keep:
            digits, digit = np.divmod(digits, self.top)
            genomes[:, feature] = digit + 1
        for size in range(free_sizes.max(initial=0), 0, -1):
            rows = np.flatnonzero(free_sizes >= size)
            binomials = np.array([comb(n, size) for n in range(len(free_features))])
            columns = np.searchsorted(binomials, ranks[rows], side="right") - 1
            ranks[rows] -= binomials[columns]
            digits[rows], digit = np.divmod(digits[rows], self.top)
            genomes[rows, free_features[columns]] = digit + 1
        return genomes


class Mask(Weights):
    """A non-empty subset of features. The fitness receives it as a boolean array.

    Args:
        features: The number of features.
        max_size: The most features in a subset.
        keep: The indices of features that every subset includes.
        when: In a dict space, the options of other parameters under which this one is active.

    Raises:
        InputError: An argument is not an integer in its range.
    """

    kind = "mask"

    def __init__(
        self,
        features: int,
        max_size: int | None = None,
        keep: Sequence[int] = (),
        when: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(features, 1, max_size, keep, when)

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values."""
        return {name: value for name, value in super().get_settings().items() if name != "top"}

    def decode_genomes(self, genomes: Genomes) -> Array:
        """Return `genomes` as booleans."""
        return genomes.astype(bool)
