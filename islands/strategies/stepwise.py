"""Add-on and knock-out: the greedy methods with which Smith compares his GA."""

from typing import ClassVar, cast

import numpy as np

from islands.core.errors import InputError
from islands.spaces import Mask, Space
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy


class Stepwise(Strategy[State]):
    """Each generation tries every change of one gene to `target_value`, and keeps the best."""

    target_value: ClassVar[int]

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` holds masks."""
        return isinstance(space, Mask)

    @property
    def is_finite(self) -> bool:
        """True: there is at most one generation for each size."""
        return True

    def ask(self, state: State, context: Context) -> Proposal | None:
        """Return the neighbours of the mask of `state`, or None if no valid one is left."""
        space = cast(Mask, context.space)
        if len(state.population):
            mask, parent_id = state.population.genomes[0], int(state.population.ids[0])
        else:
            mask, parent_id = np.full(space.features, 1 - self.target_value, np.uint8), -1
            mask[space.keep] = 1
            first_step_generation = int(mask.any())  # An empty mask cannot be evaluated.
            if context.generation < first_step_generation:
                return Proposal.of(mask[None], "start").with_revisits()
            if context.generation > first_step_generation:  # All neighbours were invalid.
                return None
        genes = np.setdiff1d(np.flatnonzero(mask != self.target_value), space.keep)
        next_size = int(mask.sum()) + (1 if self.target_value else -1)
        if not len(genes) or not 1 <= next_size <= space.max_size:
            return None
        genomes = np.tile(mask, (len(genes), 1))
        genomes[np.arange(len(genes)), genes] = self.target_value
        return Proposal.of(genomes, self.name, parent_id).with_revisits()

    def tell(self, state: State, offspring: Individuals, context: Context) -> State:
        """Return the best of `offspring` as the only member."""
        return State(offspring.best(1))

    def replace_population(self, state: State, population: Individuals) -> State:
        """Return `state`: a migrant in `population` would break the sequence of sizes."""
        return state


class AddOn(Stepwise):
    """Starts with no features, and adds the best one in each generation, up to `max_size`."""

    name = "add-on"
    target_value = 1


class KnockOut(Stepwise):
    """Starts with all features, and removes the least useful one in each generation."""

    name = "knock-out"
    target_value = 0

    def start(self, space: Space) -> State:
        """Return an empty population of `space`.

        Raises:
            InputError: `space` excludes the mask of all features.
        """
        if (max_size := cast(Mask, space).max_size) < space.gene_count:
            raise InputError(
                f"knock-out starts with all {space.gene_count} features, but space.mask.max_size "
                f"is {max_size}. Remove max_size, or use add-on."
            )
        return super().start(space)
