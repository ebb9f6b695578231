"""The base class of search spaces, and the optional capabilities that strategies can require."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Flags, Floats, Genomes, Ints
from islands.core.errors import InputError

MAX_GENES = 1_000_000


class Space(ABC):
    """A set of genomes, each encoded as a row of numbers of one fixed length.

    A subclass defines `shape`, `sample` and `mutate`. Methods take batches of shape
    (count, gene_count), and never change their arguments.
    """

    kind: ClassVar[str] = "custom"
    """The value of the memo's `kind` column. A run has one space of each kind."""
    key_salt: ClassVar[int] = 2
    """Equal rows of two spaces are one memo entry only if their salts are equal."""
    dtype: ClassVar[Any] = np.float64
    when: Mapping[str, Any] | None = None
    """Inside a dict of spaces: the choices under which this parameter is active."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one genome."""

    @property
    def gene_count(self) -> int:
        """The length of one row."""
        return prod(self.shape)

    @abstractmethod
    def sample(self, count: int, rng: Generator) -> Genomes:
        """Return `count` random genomes, drawn from `rng`."""

    @abstractmethod
    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return changed copies of `genomes`, drawn from `rng`. A `strength` of 1 is small."""

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Return the members of the space that are nearest to `genomes`. `rng` breaks ties."""
        return genomes.astype(self.dtype)

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values, for `islands resume`."""
        return {}

    def decode_genomes(self, genomes: Genomes) -> Array | list[Any]:
        """Return the argument that the fitness receives for each of `genomes`, as a copy."""
        return genomes.reshape(-1, *self.shape).copy()

    def encode_values(self, values: Sequence[Any]) -> Genomes:
        """Return the genome of each of `values`: the inverse of `decode_genomes`.

        Raises:
            InputError: A value is not a member of the space.
        """
        try:
            rows = np.array(values, np.float64).reshape(len(values), self.gene_count)
        except TypeError, ValueError:
            raise InputError(f"{values!r:.80} must hold arrays of shape {self.shape}.") from None
        genomes = self.repair(rows, np.random.default_rng(0))
        for value, is_member in zip(values, (genomes == rows).all(axis=1), strict=True):
            if not is_member:
                raise InputError(f"{value!r:.80} is outside the limits of the {self.kind} space.")
        return genomes

    def canonicalize_genomes(self, genomes: Genomes) -> Genomes:
        """Return one form for all `genomes` that decode alike. Only memo keys use it."""
        return genomes


@runtime_checkable
class FeatureSpace(Protocol):
    """A space whose genomes are linear maps on a problem's input features."""

    features: int
    """The number of input features."""

    def count_features(self, genomes: Genomes) -> Ints:
        """Return how many input features each of `genomes` needs."""

    def compute_importance(self, genomes: Genomes) -> Floats:
        """Return (count, features): the non-negative weight of each input in `genomes`."""

    def create_from_importance(self, importance: Floats) -> Genomes:
        """Return the genomes that weigh the inputs most like the rows of `importance`."""


@runtime_checkable
class EnumerableSpace(Protocol):
    """A space whose genomes can be listed in a fixed order."""

    @property
    def genome_count(self) -> int | None:
        """The number of genomes, or None if there are too many to enumerate."""

    def enumerate_genomes(self, start: int, stop: int) -> Genomes:
        """Return the genomes with indices from `start` up to `stop`, or up to the last."""


@runtime_checkable
class ContinuousSpace(Protocol):
    """A space of real vectors with a starting point."""

    @property
    def initial_mean(self) -> Floats:
        """(genes,): where a search starts."""

    @property
    def scale(self) -> float:
        """The typical magnitude of a gene. Step sizes are multiples of it."""


@runtime_checkable
class BoundedSpace(Protocol):
    """A space that maps to the unit cube, with one axis for each gene."""

    @property
    def level_counts(self) -> Ints:
        """(genes,): how many values each gene takes; 0 if it is continuous."""

    @property
    def is_categorical(self) -> Flags:
        """(genes,): whether the values of a gene have no order."""

    def encode_unit(self, genomes: Genomes) -> Floats:
        """Return `genomes` as points in the unit cube."""

    def decode_unit(self, points: Floats) -> Genomes:
        """Return the genomes that are nearest to `points`."""

    def get_active_genes(self, genomes: Genomes) -> Flags:
        """Return (count, genes): which genes of `genomes` the fitness receives."""


def get_genome_count(space: Space) -> int | None:
    """Return the number of genomes in `space`, or None if they cannot be enumerated."""
    return space.genome_count if isinstance(space, EnumerableSpace) else None
