"""An elitist genetic algorithm without revisits, for cheap fitness functions and large batches."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from islands.spaces import Composite, Space, Weights
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy

OVERSAMPLING = 1.25
"""The number of candidates for each requested genome, because some are duplicates."""


@dataclass(frozen=True)
class GeneticState(State):
    """A population, sorted best first, and the mean number of genes that a mutation changes."""

    mutation_strength: float = field(default=1.0, metadata={"stored_name": "mutations"})


class Genetic(Strategy[GeneticState]):
    """Binary tournaments, uniform crossover, and mutation that increases with duplicates."""

    name = "ga"

    population: int = Field(64, ge=2, le=1_000_000)
    """The number of survivors."""
    offspring: int = Field(64, ge=1, le=1_000_000)
    """The number of new genomes in a generation."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` holds masks, weights or named parameters."""
        return isinstance(space, Weights | Composite)

    def start(self, space: Space) -> GeneticState:
        """Return an empty population of `space`."""
        return GeneticState(Individuals.none(space))

    def ask(self, state: GeneticState, context: Context) -> Proposal:
        """Return children of the population of `state`, or samples while it is empty."""
        space, rng, parents = context.space, context.rng, state.population
        count = int(self.offspring * OVERSAMPLING) + 8
        if not len(parents):
            genomes = np.concatenate([context.initial_genomes, space.sample(count, rng)])
            return Proposal.of(genomes, "start").first_new(self.offspring)
        # The population is sorted, so the lower of two indices wins a tournament.
        first_rows, second_rows = np.minimum(*rng.integers(0, len(parents), (2, 2, count)))
        children = parents.genomes.take(first_rows, axis=0)
        random_bytes = np.frombuffer(rng.bytes(children.size // 8 + 1), np.uint8)
        is_from_second = np.unpackbits(random_bytes, count=children.size).reshape(children.shape)
        genes = children.view(f"u{children.itemsize}")  # Bit operations are faster than np.where.
        genes ^= (
            genes ^ parents.genomes.take(second_rows, axis=0).view(genes.dtype)
        ) * is_from_second
        children = space.mutate(children, state.mutation_strength, rng)
        parent_ids = parents.ids[first_rows], parents.ids[second_rows]
        return Proposal.of(children, "crossover", *parent_ids).first_new(self.offspring)

    def tell(self, state: GeneticState, offspring: Individuals, context: Context) -> GeneticState:
        """Return the best of `state` and `offspring`. Too few offspring increase the mutation."""
        strength = state.mutation_strength * (1.3 if len(offspring) < self.offspring else 0.95)
        # Offspring come first and so win ties, which lets the population drift over a plateau.
        survivors = (offspring + state.population).best(self.population)
        return GeneticState(survivors, min(max(strength, 1.0), context.space.gene_count))

    def replace_population(self, state: GeneticState, population: Individuals) -> GeneticState:
        """Return `state` with `population`, sorted."""
        return GeneticState(population.best(self.population), state.mutation_strength)
