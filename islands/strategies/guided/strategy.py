"""An evolutionary search that evaluates only the candidates that models of the memo rank best.

A Gaussian process selects among many children, and at first also among random genomes (origin
`explorer`). While the best score does not improve, most of each batch comes from a model of gene
interactions, which finds other local optima (origin `scout`).
"""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from pydantic import Field

from islands.core.arrays import Flags, Floats, Ints
from islands.spaces import Space, Weights
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy
from islands.strategies.guided import candidates, ranking
from islands.strategies.guided.linkage import LinkageModel
from islands.strategies.guided.surrogate import Surrogate

POPULATION_SIZE = 12
MAX_BATCH_SIZE = 64
MAX_ARCHIVE_ROWS = 2400
MAX_ARCHIVE_BYTES = 2_000_000
MIN_SURROGATE_ROWS, MAX_SURROGATE_ROWS = 6, 800
"""The range of the number of scored genomes that the surrogate is fitted to."""
MIN_RELEVANCE_ROWS, MAX_RELEVANCE_ROWS = 12, 400
"""The range of the number of scored genomes that the relevance is learned from."""
MAX_GLOBAL_SEARCH_GENES = 256
"""Longer genomes get local search only, because one local search uses up their budget."""
MAX_EXPLORATION_ROWS = 600
"""Half of each batch explores until the archive has this many genomes."""
MAX_LINKAGE_FRACTION = 0.85
"""The largest fraction of a batch that comes from the linkage model."""


@dataclass(frozen=True)
class GuidedState(State):
    """A population and the learned structure of both models.

    Attributes:
        terms: (terms, genes), the sets of interacting genes of the `LinkageModel`.
        relevance: (genes + 1,), the log inverse length scales of the `Surrogate`.
    """

    terms: Flags = field(repr=False)
    relevance: Floats = field(repr=False)


class Guided(Strategy[GuidedState]):
    """Needs few evaluations: a model of all islands' scores selects the candidates."""

    name = "guided"

    count: int = Field(2, ge=1, le=10_000)
    """The number of islands in this group. The batch size of each grows from 2 to 64."""
    front: bool = False
    """Whether to improve the best genome of every size, not only the best of all."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` holds masks or weights."""
        return isinstance(space, Weights)

    def start(self, space: Space) -> GuidedState:
        """Return an empty population of `space`, with no terms and equal relevance."""
        terms, relevance = np.empty((0, space.gene_count), bool), np.zeros(space.gene_count + 1)
        return GuidedState(Individuals.none(space), terms, relevance)

    def ask(self, state: GuidedState, context: Context) -> Proposal:
        """Return local and global candidates for `state`, or samples until a model can be fit."""
        space, batch_size = context.space, _compute_batch_size(context.generation)
        if not len(state.population) or _count_scored(context.archive) < MIN_SURROGATE_ROWS:
            initial = context.initial_genomes[context.group_index :: self.count]
            genomes = np.concatenate([initial, space.sample(8 * batch_size, context.rng)])
            return Proposal.of(genomes, "start").first_new(max(batch_size, len(initial)))
        members = state.population[self._sort_rows(state.population, space)]
        surrogate = self._fit_surrogate(state, context, MAX_SURROGATE_ROWS)
        distant = Proposal.of(members.genomes[:0], "explorer")
        if global_count := self._count_linkage_candidates(context):
            model = self._fit_linkage_model(state, context)
            distant = candidates.create_linkage_candidates(members, model, global_count, context)
        elif self._uses_global_search(space) and len(context.archive) < MAX_EXPLORATION_ROWS:
            global_count = batch_size // 2
            distant = candidates.create_exploration_candidates(surrogate, global_count, context)
        local_count = batch_size - global_count
        local = candidates.create_offspring(members, surrogate, local_count, context, self.front)
        proposal = Proposal.join(local[:local_count], distant, local[local_count:])
        return proposal.first_new(batch_size)

    def tell(self, state: GuidedState, offspring: Individuals, context: Context) -> GuidedState:
        """Return the best of `state` and `offspring`, with both models updated from the archive."""
        terms, relevance = state.terms, state.relevance
        if self._count_linkage_candidates(context):
            terms = self._fit_linkage_model(state, context).select_terms()
        if _count_scored(context.archive) >= MIN_RELEVANCE_ROWS:
            relevance = self._fit_surrogate(state, context, MAX_RELEVANCE_ROWS).update_relevance()
        survivors = self._select_survivors(state.population + offspring, context.space)
        return GuidedState(survivors, terms, relevance)

    def replace_population(self, state: GuidedState, population: Individuals) -> GuidedState:
        """Return `state` with `population`. With `front`, migrants displace no member."""
        if self.front:  # The worst members are the best of the small sizes.
            migrants = population[~np.isin(population.ids, state.population.ids)]
            population = state.population + migrants
        return replace(state, population=population)

    def update_archive(
        self, archive: Individuals, scored: Individuals, space: Space
    ) -> Individuals:
        """Return the best and the latest of `archive` and `scored`, as many as `space` allows."""
        row_count = min(max(MAX_ARCHIVE_BYTES // space.gene_count, 32), MAX_ARCHIVE_ROWS)
        return self._truncate_archive(archive + scored, row_count, space)

    def _uses_global_search(self, space: Space) -> bool:
        return not self.front and space.gene_count <= MAX_GLOBAL_SEARCH_GENES

    def _count_linkage_candidates(self, context: Context) -> int:
        """Return 0 until the age of the best is about twice its neighbour count, then more."""
        archive, space = context.archive, cast(Weights, context.space)
        if not self._uses_global_search(space) or not _count_scored(archive):
            return 0
        best_age = len(archive) - archive.merit.argmax()
        stagnation_limit = 100 + 2 * space.features * min(space.top, 4)
        ramp = np.clip(best_age / stagnation_limit - 1, 0, 1)
        return int(_compute_batch_size(context.generation) * MAX_LINKAGE_FRACTION * ramp)

    def _fit_surrogate(self, state: GuidedState, context: Context, row_count: int) -> Surrogate:
        archive = self._truncate_archive(context.archive, row_count, context.space)
        values = ranking.transform_regrets(self._compute_regrets(archive, context.space))
        return Surrogate(archive.genomes, values, state.relevance)

    def _fit_linkage_model(self, state: GuidedState, context: Context) -> LinkageModel:
        archive, space = context.archive, cast(Weights, context.space)
        values = -self._compute_regrets(archive, space)
        return LinkageModel(state.terms, archive.genomes, values, space.top)

    def _sort_rows(self, individuals: Individuals, space: Space) -> Ints:
        sort_rows = ranking.sort_by_front if self.front else ranking.sort_by_merit
        return sort_rows(individuals.merit, _get_sizes(individuals, space))

    def _compute_regrets(self, archive: Individuals, space: Space) -> Floats:
        return ranking.compute_regrets(archive.merit, _get_sizes(archive, space), self.front)

    def _select_survivors(self, individuals: Individuals, space: Space) -> Individuals:
        scored = individuals[np.isfinite(individuals.merit)]
        class_count = len(np.unique(ranking.compute_size_classes(_get_sizes(scored, space))))
        survivor_count = POPULATION_SIZE + self.front * 3 * class_count
        return scored[self._sort_rows(scored, space)[:survivor_count]]

    def _truncate_archive(self, archive: Individuals, row_count: int, space: Space) -> Individuals:
        """Return the best and the latest of `archive`, `row_count` in all, in their order."""
        if len(archive) <= row_count:
            return archive
        priority, elite_count = np.arange(len(archive)), min(row_count, MAX_SURROGATE_ROWS) // 2
        priority[self._sort_rows(archive, space)[:elite_count]] = len(archive)
        return archive[np.sort(np.argsort(priority, kind="stable")[-row_count:])]


def _get_sizes(individuals: Individuals, space: Space) -> Ints:
    return cast(Weights, space).count_features(individuals.genomes)


def _count_scored(individuals: Individuals) -> int:
    return int(np.isfinite(individuals.merit).sum())


def _compute_batch_size(generation: int) -> int:
    """Return about 3% of the island's evaluations so far: each result adds less information."""
    return min(int(2 * 1.03 ** min(generation, 1000)), MAX_BATCH_SIZE)
