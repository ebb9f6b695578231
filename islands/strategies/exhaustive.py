"""Exhaustive search, which proves the best genome of each size."""

from typing import cast

from pydantic import Field

from islands.core.errors import InputError
from islands.spaces import Space, Weights
from islands.spaces.base import EnumerableSpace, get_genome_count
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy

MAX_GENOME_COUNT = 2**31
POPULATION_SIZE = 8


class Exhaustive(Strategy[State]):
    """Evaluates every genome, smallest first. Its islands divide the space among them."""

    name = "exhaustive"
    stop_reason = "exhausted"

    offspring: int = Field(16_384, ge=1, le=1_000_000)
    """The number of genomes in a generation."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is an `EnumerableSpace`."""
        return isinstance(space, EnumerableSpace)

    @property
    def is_finite(self) -> bool:
        """True: the enumeration ends."""
        return True

    def start(self, space: Space) -> State:
        """Return an empty population of `space`.

        Raises:
            InputError: `space` has more than `MAX_GENOME_COUNT` genomes.
        """
        genome_count = get_genome_count(space)
        if genome_count is None or genome_count > MAX_GENOME_COUNT:
            limit = f"space.{space.kind}.max_size" if isinstance(space, Weights) else "its size"
            raise InputError(
                f"The {space.kind} space has more than {MAX_GENOME_COUNT:,} genomes, too many for "
                f"exhaustive search. Reduce {limit}, or use another strategy."
            )
        return super().start(space)

    def ask(self, state: State, context: Context) -> Proposal | None:
        """Return this island's next range of genomes, or None after the last."""
        start = (context.generation * self.count + context.group_index) * self.offspring
        space = cast(EnumerableSpace, context.space)
        genomes = space.enumerate_genomes(start, start + self.offspring)
        return Proposal.of(genomes, "listing") if len(genomes) else None

    def tell(self, state: State, offspring: Individuals, context: Context) -> State:
        """Return the best of `state` and `offspring`."""
        return State((state.population + offspring).best(POPULATION_SIZE))
