"""The two models of the `guided` strategy, each as a steady-state island of its own."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.spaces import Space, Weights
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.guided import candidates, ranking
from islands.strategies.guided.linkage import LinkageModel
from islands.strategies.guided.strategy import (
    MAX_GLOBAL_SEARCH_GENES,
    MIN_RELEVANCE_ROWS,
    POPULATION_SIZE,
)
from islands.strategies.guided.surrogate import Surrogate
from islands.strategies.steady.member import MAX_DIVERSE_BATCH, SteadyStrategy
from islands.strategies.steady.operators.archive import select_rows

SURROGATE_ROWS = 320
RELEVANCE_ROWS = 200
EXPLORATION_RATE = 0.3
"""The share of steps that start from random genomes, until the surrogate's rows are filled."""
TERM_UPDATE_INTERVAL = 25
"""The terms of the linkage model are selected again after this many evaluations of the run."""


@dataclass(frozen=True)
class GuidedGaState(State):
    """What the island has learned of its model. The archive holds the training data."""

    relevance: Floats = field(repr=False)
    """As `Surrogate` takes it."""


class GuidedGa(SteadyStrategy[GuidedGaState]):
    """A genetic algorithm on the archive's best, whose children a Gaussian process selects."""

    name = "guided-ga"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` holds masks or weights of a length that suits the model."""
        return isinstance(space, Weights)

    def start(self, space: Space) -> GuidedGaState:
        """Return the state of an island of `space` without results."""
        return GuidedGaState(Individuals.none(space), np.zeros(space.gene_count + 1))

    def update_state(
        self, state: GuidedGaState, offspring: Individuals, context: Context
    ) -> GuidedGaState:
        """Return `state` with the structure of its model fitted to the archive."""
        if len(context.archive) < MIN_RELEVANCE_ROWS:
            return state
        relevance = _fit_surrogate(state, context, RELEVANCE_ROWS).update_relevance()
        return replace(state, relevance=relevance)

    def propose(self, state: GuidedGaState, context: Context) -> Proposal:
        """Return the candidates that the model ranks best."""
        model = _fit_surrogate(state, context, SURROGATE_ROWS)
        count = min(context.batch_size, MAX_DIVERSE_BATCH)
        is_early = len(context.archive) < SURROGATE_ROWS
        is_short = context.space.gene_count <= MAX_GLOBAL_SEARCH_GENES
        if is_early and is_short and context.rng.random() < EXPLORATION_RATE:
            return candidates.create_exploration_candidates(model, count + 2, context)
        return candidates.create_offspring(_get_elites(context), model, count, context, False)


@dataclass(frozen=True)
class LinkageState(State):
    """The `terms` of a `LinkageModel`, and the archive's last id when they were selected."""

    terms: Flags = field(repr=False)
    updated_id: int = 0


class Linkage(SteadyStrategy[LinkageState]):
    """Learns which genes interact, and evaluates the optima of that model."""

    name = "linkage"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` holds masks or weights of a length that suits the model."""
        return isinstance(space, Weights) and space.gene_count <= MAX_GLOBAL_SEARCH_GENES

    def start(self, space: Space) -> LinkageState:
        """Return the state of an island of `space` without results."""
        return LinkageState(Individuals.none(space), np.eye(space.gene_count, dtype=bool))

    def update_state(
        self, state: LinkageState, offspring: Individuals, context: Context
    ) -> LinkageState:
        """Return `state` with the structure of its model fitted to the archive."""
        last_id = int(context.archive.ids.max())
        if last_id < state.updated_id + TERM_UPDATE_INTERVAL:
            return state
        terms = _fit_linkage_model(state, context).select_terms()
        return replace(state, terms=terms if len(terms) else state.terms, updated_id=last_id)

    def propose(self, state: LinkageState, context: Context) -> Proposal:
        """Return the candidates that the model ranks best."""
        model, count = _fit_linkage_model(state, context), context.batch_size
        proposal = candidates.create_linkage_candidates(_get_elites(context), model, count, context)
        # A small batch would hold only optima, and the model needs other genomes to learn from.
        return proposal[1:] if count < 4 and context.rng.random() > count / 3 else proposal


def _get_elites(context: Context) -> Individuals:
    archive, space = context.archive, cast(Weights, context.space)
    order = ranking.sort_by_merit(archive.merit, space.count_features(archive.genomes))
    return archive[order[:POPULATION_SIZE]]


def _compute_regrets(rows: Individuals, space: Space) -> Floats:
    sizes = cast(Weights, space).count_features(rows.genomes)
    return ranking.compute_regrets(rows.merit, sizes, by_size=False)


def _fit_surrogate(state: GuidedGaState, context: Context, row_count: int) -> Surrogate:
    rows = select_rows(context.archive, row_count, row_count // 2)
    values = ranking.transform_regrets(_compute_regrets(rows, context.space))
    return Surrogate(rows.genomes, values, state.relevance)


def _fit_linkage_model(state: LinkageState, context: Context) -> LinkageModel:
    archive, space = context.archive, cast(Weights, context.space)
    return LinkageModel(state.terms, archive.genomes, -_compute_regrets(archive, space), space.top)
