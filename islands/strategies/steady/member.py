"""What all steady-state strategies share: the first samples, spare candidates and the archive."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from islands.spaces.base import ContinuousSpace, Space
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy
from islands.strategies.steady.operators.archive import get_capacity, select_rows, sort_rows

START_COUNT = 6
"""Genomes are sampled at random until this many have a score."""
POPULATION_SIZE = 8
MAX_DIVERSE_BATCH = 128
"""A Gaussian process selects at most this many genomes of a batch jointly, at a cubic cost."""


class SteadyStrategy[S: State](Strategy[S]):
    """A strategy that can step while any number of its candidates are pending.

    Subclasses implement `propose` and, if they have state, `update_state`. Both are called only
    once the archive holds `START_COUNT` scored genomes.
    """

    is_steady_state: ClassVar[bool] = True

    weight: float = Field(1.0, gt=0)
    """The relative share of evaluations that each such island gets while none is improving."""
    initial_weight: float | None = Field(None, gt=0)
    """The same for the first 150 or so evaluations of the run. Default: `weight`."""

    @abstractmethod
    def propose(self, state: S, context: Context) -> Proposal:
        """Return at least `context.batch_size` candidates if possible, best first."""

    def update_state(self, state: S, offspring: Individuals, context: Context) -> S:
        """Return the state after `offspring`: own results since the last step, possibly none."""
        return state

    def update_archive(
        self, archive: Individuals, scored: Individuals, space: Space
    ) -> Individuals:
        """Return the best and the latest of `archive` and `scored`, as many as `space` allows."""
        archive, capacity = archive + scored, get_capacity(space.gene_count)
        if len(archive) <= capacity:
            return archive
        return select_rows(archive, capacity * 7 // 8, capacity // 6)

    def tell(self, state: S, offspring: Individuals, context: Context) -> S:
        """Return `state` updated with its own `offspring` and with the archive."""
        state = replace(state, population=(state.population + offspring).best(POPULATION_SIZE))
        return self.update_state(state, offspring, context) if _has_started(context) else state

    def ask(self, state: S, context: Context) -> Proposal:
        """Return the candidates of `state`, then spares. At first they are random."""
        space, rng, count = context.space, context.rng, context.batch_size
        parts = []
        if _has_started(context):
            parts.append(self.propose(state, context))
            # Spares, in case the memo knows the candidates or `is_valid` rejects them.
            best = context.archive[sort_rows(context.archive)[:1].repeat(count + 1)]
            mutants = space.mutate(best.genomes, 1 + 3 * rng.random(), rng)
            parts.append(Proposal.of(mutants, "mutation", best.ids))
        elif isinstance(space, ContinuousSpace):
            parts.append(Proposal.of(space.initial_mean[None], "start"))
        parts.append(Proposal.of(space.sample(count + 1, rng), "start"))
        return Proposal.join(*parts).first_new(count)


def _has_started(context: Context) -> bool:
    return int(np.isfinite(context.archive.merit).sum()) >= START_COUNT


def get_next_id(context: Context) -> int:
    """Return a lower bound on the ids of this step's genomes, above those that are pending."""
    return int(context.archive.ids.max()) + len(context.pending) + 1
