"""Local search that changes one gene of the best genome at a time, by steps of any length."""

import numpy as np

from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import Context, Proposal, State
from islands.strategies.steady.member import SteadyStrategy
from islands.strategies.steady.operators.archive import sort_rows
from islands.strategies.steady.operators.variation import (
    change_genes,
    sample_log_uniform,
    select_genes,
)


class CoordinateSearch(SteadyStrategy[State]):
    """Leaves local optima of functions whose genes act more or less independently."""

    name = "coordinate-search"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is bounded."""
        return isinstance(space, BoundedSpace)

    def propose(self, state: State, context: Context) -> Proposal:
        """Return copies of the best genome with one gene changed."""
        space, rng, count = context.space, context.rng, 2 * context.batch_size
        assert isinstance(space, BoundedSpace)
        best = context.archive[sort_rows(context.archive)[:1].repeat(count)]
        is_selected = select_genes(space, best.genomes, np.zeros((count, 1)), rng)
        steps = sample_log_uniform(0.03, 0.7, count, rng) * rng.choice([-1, 1], (count, 1))
        mutants = change_genes(space, best.genomes, is_selected, steps, rng)
        return Proposal.of(mutants, "mutation", best.ids)
