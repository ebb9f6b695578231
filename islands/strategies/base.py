"""The ask and tell protocol, and the values that pass through it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from islands.core.arrays import Array, Flags, Floats, Genomes, Ints
from islands.core.section import ANY_CASE, Section
from islands.spaces import Space

INFEASIBLE_SCORE = -1e290
"""An infeasible genome scores this times (1 + log1p(violation)), below every feasible one."""


@dataclass(frozen=True)
class Individuals:
    """Scored genomes. Higher scores are better, whatever the direction; a failure has -inf.

    Indexing selects rows, and `+` concatenates.

    Attributes:
        ids: (count,) memo ids.
        genomes: (count, genes).
        fitness: (count,).
        merit: (count,), the metric that this island ranks by.
        objectives: (count, objectives) if there are several objectives, else None.
    """

    ids: Ints
    genomes: Genomes
    fitness: Floats
    merit: Floats
    objectives: Floats | None = None

    @classmethod
    def none(cls, space: Space) -> Individuals:
        """Return an empty population of `space`."""
        genomes = np.empty((0, space.gene_count), space.dtype)
        return cls(np.empty(0, np.int64), genomes, np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Array | slice) -> Individuals:
        return Individuals(*(each[rows] for each in vars(self).values() if each is not None))

    def __add__(self, other: Individuals) -> Individuals:
        if not len(self) or not len(other):  # An empty one may lack `objectives`.
            return self if len(self) else other
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Individuals(*(np.concatenate(pair) for pair in pairs if pair[0] is not None))

    @property
    def is_feasible(self) -> Flags:
        """(count,): whether a genome has a score and meets every constraint."""
        return self.fitness > INFEASIBLE_SCORE

    def best(self, count: int) -> Individuals:
        """Return the `count` individuals of highest merit, best first. Ties keep their order."""
        return self[np.argsort(-self.merit, kind="stable")[:count]]


@dataclass(frozen=True)
class Proposal:
    """Candidates in order of preference. Build one with `of` and `join`.

    Attributes:
        genomes: (count, genes).
        parents: (count, 2) memo ids, -1 for none.
        origins: (count,) indices into `origin_names`.
        origin_names: Values for the memo's `origin` column.
        requested_count: Only the first so many new candidates are evaluated. None means all.
        includes_known: Whether `tell` also gets known candidates, with their stored scores.
    """

    genomes: Genomes
    parents: Ints
    origins: Array
    origin_names: Sequence[str]
    requested_count: int | None = None
    includes_known: bool = False

    @classmethod
    def of(cls, genomes: Genomes, origin: str, *parents: Ints | int) -> Proposal:
        """Return `genomes` as candidates of one `origin`, with the ids of up to two `parents`."""
        parent_ids = np.full((len(genomes), 2), -1, np.int64)
        for column, ids in enumerate(parents):
            parent_ids[:, column] = ids
        return cls(genomes, parent_ids, np.zeros(len(genomes), np.uint8), [origin])

    @classmethod
    def join(cls, *parts: Proposal) -> Proposal:
        """Return the candidates of all `parts`, in order."""
        names = list(dict.fromkeys(name for part in parts for name in part.origin_names))
        codes = [np.array([*map(names.index, part.origin_names)], np.uint8) for part in parts]
        return cls(
            np.concatenate([part.genomes for part in parts]),
            np.concatenate([part.parents for part in parts]),
            np.concatenate([code[part.origins] for code, part in zip(codes, parts, strict=True)]),
            names,
        )

    def __len__(self) -> int:
        return len(self.genomes)

    def __getitem__(self, rows: Array | slice) -> Proposal:
        return replace(
            self, genomes=self.genomes[rows], parents=self.parents[rows], origins=self.origins[rows]
        )

    def first_new(self, count: int) -> Proposal:
        """Return a proposal of which the first `count` new candidates are evaluated."""
        return replace(self, requested_count=count, includes_known=False)

    def with_revisits(self) -> Proposal:
        """Return a proposal whose candidates all reach `tell`, known ones with stored scores."""
        return replace(self, requested_count=None, includes_known=True)


@dataclass(frozen=True)
class Context:
    """What a strategy may know in one step. It never sees a budget or a clock.

    Attributes:
        space: The space that the island searches.
        rng: Derived from the seed, the island and the generation.
        generation: The generation that `ask` creates, from 0. `tell` gets the previous one.
        stalls: For how many consecutive steps there were fewer new genomes than requested.
        initial_genomes: In generation 0, an earlier run's best genomes and the problem's own.
        archive: What `Strategy.update_archive` has kept of the memo.
        group_index: This island's index among the `count` islands of its strategy.
        batch_size: For a steady-state strategy, how many new genomes to request.
        pending: For a steady-state strategy, the genomes whose scores are not known yet.
    """

    space: Space
    rng: Generator
    generation: int
    stalls: int
    initial_genomes: Genomes
    archive: Individuals
    group_index: int = 0
    batch_size: int = 1
    pending: Genomes = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True)
class State:
    """An island between steps. Subclasses add fields that hold numbers, text or arrays.

    A checkpoint stores a field under its name, or under its `metadata["stored_name"]`.

    Attributes:
        population: The members, which migration reads and replaces.
    """

    population: Individuals = field(repr=False)


class Strategy[S: State](Section):
    """A search algorithm, with its settings as fields. Methods return new values."""

    name: ClassVar[str] = "custom"
    stop_reason: ClassVar[str] = "completed"
    """The run's `stop_reason` when `ask` returns None."""
    is_steady_state: ClassVar[bool] = False
    """Whether `ask` can be called again before its previous candidates have scores."""

    kind: Annotated[str, ANY_CASE] = ""
    """The kind of space to search, such as `mask`. Default: the first that suits."""
    count: int = Field(1, ge=1, le=10_000)
    """The number of islands in this group."""
    generations: int | None = Field(None, ge=1)
    """These islands stop after this many generations."""
    rank_by: Annotated[str, ANY_CASE] = "fitness"
    """The metric that these islands select by, such as `accuracy` or `loss`."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` has the capabilities that this strategy requires."""
        return True

    @property
    def is_finite(self) -> bool:
        """Whether its islands finish by themselves, and so need no budget."""
        return self.generations is not None

    def start(self, space: Space) -> S:
        """Return the state before generation 0.

        Raises:
            InputError: The limits of `space` do not suit this strategy.
        """
        return cast(S, State(Individuals.none(space)))

    @abstractmethod
    def ask(self, state: S, context: Context) -> Proposal | None:
        """Return the next candidates for `state`, or None to finish. They will be repaired."""

    @abstractmethod
    def tell(self, state: S, offspring: Individuals, context: Context) -> S:
        """Return `state` updated with the evaluated `offspring`, which may be empty."""

    def replace_population(self, state: S, population: Individuals) -> S:
        """Return `state` with the `population` that migration has produced."""
        return replace(state, population=population)

    def update_archive(
        self, archive: Individuals, scored: Individuals, space: Space
    ) -> Individuals:
        """Return a bounded extract of `archive` and any island's newly `scored` genomes of `space`.

        It runs in the driver after every step, so keep it cheap. The default keeps nothing.
        """
        return archive
