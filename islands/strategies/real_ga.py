"""The real-valued genetic algorithm that Spalanzani, Selouani and Kabré compare with their ES."""

import numpy as np
from pydantic import Field

from islands.spaces import Space
from islands.spaces.base import ContinuousSpace
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy
from islands.strategies.es import create_initial_proposal


class RealGenetic(Strategy[State]):
    """Binary tournaments, one-point crossover and sparse Gaussian mutation; the best survives."""

    name = "real-ga"

    population: int = Field(30, ge=2, le=100_000)
    """The number of individuals in a generation."""
    crossover: float = Field(0.6, ge=0, le=1)
    """The probability that a child has two parents."""
    mutation_rate: float = Field(0.05, gt=0, le=1)
    """The probability that a gene mutates."""
    mutation: float = Field(2.0, gt=0)
    """The mutation strength. For a projection, 1 is a tenth of a typical entry of `start`."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is a `ContinuousSpace`."""
        return isinstance(space, ContinuousSpace)

    def ask(self, state: State, context: Context) -> Proposal:
        """Return children to replace all members of `state` but the best."""
        if not len(state.population):
            return create_initial_proposal(self.population, context)
        space, rng, count = context.space, context.rng, self.population - 1
        ranked = state.population.best(self.population)
        winner_rows = rng.integers(0, len(ranked), (2, 2, count)).min(axis=0)
        first, second = ranked[winner_rows[0]], ranked[winner_rows[1]]
        is_crossed = rng.random(count) < self.crossover
        points = np.where(is_crossed, rng.integers(0, space.gene_count, count), space.gene_count)
        is_from_first = np.arange(space.gene_count) < points[:, None]
        children = np.where(is_from_first, first.genomes, second.genomes)
        is_mutated = rng.random(children.shape) < self.mutation_rate
        children = np.where(is_mutated, space.mutate(children, self.mutation, rng), children)
        return Proposal.join(
            Proposal.of(children, "crossover", first.ids, second.ids)[is_crossed],
            Proposal.of(children, "mutation", first.ids)[~is_crossed],
        ).with_revisits()

    def tell(self, state: State, offspring: Individuals, context: Context) -> State:
        """Return `offspring`, filled up to `population` with the best members of `state`."""
        return State(state.population.best(self.population - len(offspring)) + offspring)
