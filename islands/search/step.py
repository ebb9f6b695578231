"""One step of one island: a pure function, so that any worker can run or repeat it."""

from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Array, Flags, Floats, Genomes, Ints
from islands.search.memo import compute_keys
from islands.search.plan import SearchPlan
from islands.strategies.base import Context, Individuals, Proposal, State

DEFAULT_BATCH_SIZE = 4
"""For a steady-state strategy among generational ones."""


@dataclass(frozen=True)
class StepInput:
    """The genomes to tell an island about, and the rest of its `Context`.

    Attributes:
        island: The island's index.
        generation: The generation to tell. It is -1 in the first step, which only asks.
        ids: The offspring, then the migrants.
        genomes: A row for each of `ids`.
        migrant_count: How many of `ids` are migrants.
        new_rows: The rows that are new to the run, in the order of their ids.
    """

    island: int
    generation: int
    ids: Ints
    genomes: Genomes
    migrant_count: int
    new_rows: Ints
    stalls: int
    archive: Individuals
    initial_genomes: Genomes


@dataclass(frozen=True)
class StepResult:
    """The island's new state, which migrants it accepted, and its proposal with the memo keys."""

    state: State
    is_accepted: Flags
    proposal: Proposal | None
    keys: Array


def run_step(
    plan: SearchPlan,
    step: StepInput,
    state: State,
    scores: Floats,
    batch_size: int = DEFAULT_BATCH_SIZE,
    pending: Genomes | None = None,
) -> StepResult:
    """Tell a strategy its scores, insert its migrants, and ask it for candidates.

    Args:
        plan: The run.
        step: What to tell.
        state: The island's state.
        scores: The oriented scores of `step.ids`.
        batch_size: How many genomes a steady-state strategy should request.
        pending: The genomes that other steps are waiting for.

    Returns:
        The result. Its proposal is repaired, or None if the island has finished.
    """
    spec, generation = plan.islands[step.island], step.generation + 1
    strategy, space, rng = spec.strategy, spec.space, plan.create_rng(step.island, generation)
    context = Context(
        space,
        rng,
        generation,
        step.stalls,
        step.initial_genomes,
        step.archive,
        spec.group_index,
        batch_size,
        step.genomes[:0] if pending is None else pending,
    )
    individuals = plan.ranking.create_individuals(step.ids, step.genomes, scores, strategy.rank_by)
    offspring_count = len(individuals) - step.migrant_count
    if step.generation >= 0 or strategy.is_steady_state:
        state = strategy.tell(state, individuals[:offspring_count], context)

    is_accepted = np.zeros(step.migrant_count, bool)
    if step.migrant_count and len(previous := state.population):
        migrants = individuals[offspring_count:]
        population = plan.settings.migration.insert_migrants(previous, migrants, rng)
        state = strategy.replace_population(state, population)
        ids, rows = np.unique(migrants.ids, return_index=True)
        is_accepted[rows] = np.isin(ids, state.population.ids) & ~np.isin(ids, previous.ids)

    proposal = None if generation == strategy.generations else strategy.ask(state, context)
    if proposal is None:
        return StepResult(state, is_accepted, None, np.empty(0, np.uint64))
    genomes = space.repair(proposal.genomes.reshape(len(proposal), space.gene_count), rng)
    keys = compute_keys(plan.problem, space, genomes)
    return StepResult(state, is_accepted, replace(proposal, genomes=genomes), keys)
