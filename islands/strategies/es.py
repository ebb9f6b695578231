"""The (mu, lambda) evolution strategy of Spalanzani, Selouani and Kabré, "Evolutionary algorithms
for optimizing speech data projection"."""

from typing import cast

import numpy as np
from pydantic import Field

from islands.spaces import Space
from islands.spaces.base import ContinuousSpace
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy


class EvolutionStrategy(Strategy[State]):
    """Gaussian mutation from the space's initial mean. Only offspring become the next parents."""

    name = "es"

    population: int = Field(5, ge=1, le=100_000)
    """Mu: the number of parents."""
    offspring: int = Field(30, ge=1, le=100_000)
    """Lambda: the number of children in a generation."""
    mutation: float = Field(1.0, gt=0)
    """The mutation strength. For a projection, 1 is a tenth of a typical entry of `start`."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is a `ContinuousSpace`."""
        return isinstance(space, ContinuousSpace)

    def ask(self, state: State, context: Context) -> Proposal:
        """Return mutants of uniformly drawn members of `state`."""
        if not len(state.population):
            return create_initial_proposal(self.offspring, context)
        parents = state.population[context.rng.integers(0, len(state.population), self.offspring)]
        children = context.space.mutate(parents.genomes, self.mutation, context.rng)
        return Proposal.of(children, "mutation", parents.ids).with_revisits()

    def tell(self, state: State, offspring: Individuals, context: Context) -> State:
        """Return the best of `offspring`, or `state` if there are none."""
        return State(offspring.best(self.population)) if len(offspring) else state


def create_initial_proposal(count: int, context: Context) -> Proposal:
    """Return `count` candidates: the initial mean of `context.space`, then samples."""
    mean = cast(ContinuousSpace, context.space).initial_mean
    genomes = np.concatenate([mean[None], context.space.sample(count - 1, context.rng)])
    return Proposal.of(genomes, "start").with_revisits()
