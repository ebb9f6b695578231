"""Iterated local search on discrete genes (Lourenço, Martin and Stützle, 2003)."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.steady.member import SteadyStrategy, get_next_id
from islands.strategies.steady.models.gene_risks import HARMFUL_RISK, UNKNOWN_RISK, GeneRisks
from islands.strategies.steady.operators.archive import sort_rows
from islands.strategies.steady.operators.variation import (
    change_genes,
    sample_log_uniform,
    sample_sparse_genomes,
    select_genes,
)

MAX_GENES = 2_000
SPARSE_RESTART_RATE = 0.3
"""The other restarts perturb the best genome of the archive."""


@dataclass(frozen=True)
class LocalSearchState(State):
    """One descent, and the fields of `GeneRisks`.

    Attributes:
        current: The genome being improved. It is empty during a restart.
        idle_count: The results since `current` last improved.
        best_merit: The archive's best merit at the previous step.
        first_id: Offspring with lower ids belong to an earlier descent.
    """

    current: Individuals = field(repr=False)
    risks: Floats = field(repr=False)
    losses: Floats = field(repr=False)
    is_tested: Flags = field(repr=False)
    volatility: float = 0.3
    idle_count: int = 0
    best_merit: float = -np.inf
    first_id: int = 0

    def copy_risks(self) -> GeneRisks:
        """Return a copy of the per-gene fields that may be changed."""
        arrays = self.risks.copy(), self.losses.copy(), self.is_tested.copy()
        return GeneRisks(*arrays, self.volatility)


class LocalSearch(SteadyStrategy[LocalSearchState]):
    """Accepts the first neighbor that is no worse, and moves to any new best of the archive."""

    name = "local-search"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is discrete, with at most `MAX_GENES` genes."""
        is_short = space.gene_count <= MAX_GENES
        return isinstance(space, BoundedSpace) and bool(space.level_counts.all()) and is_short

    def start(self, space: Space) -> LocalSearchState:
        """Return the state of an island of `space` without results."""
        empty, zeros = Individuals.none(space), np.zeros(space.gene_count)
        return LocalSearchState(empty, empty, zeros + UNKNOWN_RISK, zeros, zeros > 0)

    def update_state(
        self, state: LocalSearchState, offspring: Individuals, context: Context
    ) -> LocalSearchState:
        """Return `state` after learning from `offspring`, or restarted at a local optimum."""
        results = offspring = offspring[offspring.ids >= state.first_id]
        best = context.archive.best(1)
        if best.merit[0] > state.best_merit and best.ids[0] not in offspring.ids:
            results += best
        state = replace(state, best_merit=float(best.merit[0]))
        if not len(state.current):
            return replace(state, current=results[np.isfinite(results.merit)].best(1))
        state = replace(state, idle_count=state.idle_count + len(offspring))
        state = _learn_from_results(state, results, context.archive)
        level_counts = cast(BoundedSpace, context.space).level_counts
        is_optimum = state.is_tested.all() and state.risks.min() > HARMFUL_RISK
        idle_limit = 3 * np.minimum(level_counts - 1, 4).sum() + 10
        if state.idle_count <= idle_limit and not (is_optimum and level_counts.max() == 2):
            return state
        return replace(
            state,
            current=state.current[:0],
            risks=state.risks.clip(min=UNKNOWN_RISK),
            is_tested=np.zeros_like(state.is_tested),
            idle_count=0,
            first_id=get_next_id(context),
        )

    def propose(self, state: LocalSearchState, context: Context) -> Proposal:
        """Return neighbors of the current genome, or genomes to restart from."""
        space, rng, size = cast(BoundedSpace, context.space), context.rng, len(state.risks)
        count = 2 * context.batch_size + 8
        if len(state.current):
            parents, origin = state.current[np.zeros(count, np.int64)], "mutation"
            differences = context.pending.reshape(-1, size) != state.current.genomes
            is_pending = differences[differences.sum(axis=1) == 1].any(axis=0)
            is_selected = state.copy_risks().select_groups(count, is_pending, rng)
        elif rng.random() < SPARSE_RESTART_RATE:
            return Proposal.of(sample_sparse_genomes(context), "restart")
        else:
            parents = context.archive[sort_rows(context.archive)[:1].repeat(count)]
            rate, origin = sample_log_uniform(3, max(3, size / 3), 1, rng) / size, "restart"
            is_selected = select_genes(space, parents.genomes, rate, rng)
        steps = sample_log_uniform(0.01, 0.5, count, rng) * rng.standard_normal((count, size))
        mutants = change_genes(space, parents.genomes, is_selected, steps, rng)
        return Proposal.of(mutants, origin, parents.ids)


def _learn_from_results(
    state: LocalSearchState, results: Individuals, archive: Individuals
) -> LocalSearchState:
    """Return `state` after `results`, and after the neighbors that the archive already holds."""
    genes, genome, merit = state.copy_risks(), state.current.genomes[0], state.current.merit[0]
    neighbors = archive[np.count_nonzero(archive.genomes != genome, axis=1) == 1]
    neighbors = neighbors[~np.isin(neighbors.ids, results.ids)]
    worse = neighbors[neighbors.merit < merit]
    harmful = (worse.genomes != genome).argmax(axis=1)
    genes.risks[harmful], genes.losses[harmful] = 1, merit - worse.merit
    genes.is_tested[harmful] = True
    results += neighbors[neighbors.merit > merit].best(1)
    results = results.best(len(results))
    for other, other_merit in zip(results.genomes[::-1], results.merit[::-1], strict=True):
        if len(changed := np.flatnonzero(other != genome)):
            genes.record_change(changed, float(other_merit - merit))
    if len(results) and results.merit[0] >= merit:
        is_improvement = bool(results.merit[0] > merit)
        genes.record_move(results.genomes[0] != genome, is_improvement)
        idle_count = 0 if is_improvement else state.idle_count
        state = replace(state, current=results[:1], idle_count=idle_count)
    return replace(state, **vars(genes))
