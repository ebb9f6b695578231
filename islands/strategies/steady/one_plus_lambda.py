"""A self-adjusting (1+lambda) EA. It needs only `Space.mutate`, so it searches any space.

The mutation strength follows the one-fifth success rule (Doerr, Doerr and Lengler, 2019), and a
step's strength has a heavy tail (Doerr, Le, Makhmara and Nguyen, 2017).
"""

from dataclasses import dataclass, replace

import numpy as np

from islands.spaces.base import Space, get_genome_count
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.steady.member import SteadyStrategy
from islands.strategies.steady.operators.archive import sort_rows

MIN_STRENGTH = 1e-7
"""A continuous search that has converged to this strength starts again at 1."""
MAX_STRENGTH = 1e4


@dataclass(frozen=True)
class OnePlusLambdaState(State):
    """The mutation `strength`, and the merit that a child of the last step had to reach."""

    strength: float = 1.0
    parent_merit: float = -np.inf


class OnePlusLambda(SteadyStrategy[OnePlusLambdaState]):
    """Mutates the best genome of the archive. It moves on ties, and so crosses plateaus."""

    name = "one-plus-lambda"

    def start(self, space: Space) -> OnePlusLambdaState:
        """Return the state of an island of `space` without results."""
        return OnePlusLambdaState(Individuals.none(space))

    def update_state(
        self, state: OnePlusLambdaState, offspring: Individuals, context: Context
    ) -> OnePlusLambdaState:
        """Return `state` with the strength adapted to the success rate of `offspring`."""
        space, strength = context.space, state.strength
        if len(offspring):
            success_rate = np.mean(offspring.merit >= state.parent_merit)
            strength *= np.exp((success_rate - 0.2) * min(len(offspring) / 3, 2))
        if np.issubdtype(space.dtype, np.integer) or get_genome_count(space):
            strength = np.clip(strength, 1, max(1, space.gene_count / 8))
        elif not MIN_STRENGTH < strength < MAX_STRENGTH:
            strength = 1.0
        parent_merit = float(context.archive.merit.max())
        return replace(state, strength=float(strength), parent_merit=parent_merit)

    def propose(self, state: OnePlusLambdaState, context: Context) -> Proposal:
        """Return mutants of the best genome."""
        space, rng, count = context.space, context.rng, 2 * context.batch_size
        parents = context.archive[sort_rows(context.archive)[:1].repeat(count)]
        strength = state.strength * min(1 + rng.pareto(1.5), 8)
        return Proposal.of(space.mutate(parents.genomes, strength, rng), "mutation", parents.ids)
