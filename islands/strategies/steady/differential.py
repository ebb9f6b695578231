"""Differential evolution on the best genomes of the archive."""

import numpy as np

from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.steady.member import SteadyStrategy
from islands.strategies.steady.operators.archive import sort_rows
from islands.strategies.steady.operators.variation import sample_ranks, select_genes

POPULATION_SIZE = 40


class DifferentialEvolution(SteadyStrategy[State]):
    """DE/current-to-pbest/1/bin (Zhang and Sanderson, 2009), with random F and CR."""

    name = "differential-evolution"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is bounded."""
        return isinstance(space, BoundedSpace)

    def propose(self, state: State, context: Context) -> Proposal:
        """Return trial vectors from the archive's best genomes."""
        population = context.archive[sort_rows(context.archive)[:POPULATION_SIZE]]
        return recombine_genomes(population, 2 * context.batch_size, context)


def recombine_genomes(population: Individuals, count: int, context: Context) -> Proposal:
    """Return `count` trial vectors from `population`, which is sorted best first."""
    space, rng = context.space, context.rng
    assert isinstance(space, BoundedSpace)
    points, genomes = space.encode_unit(population.genomes), population.genomes
    target, first, second = rng.integers(0, len(population), (3, count))
    elite = sample_ranks(len(population), count, rng)
    differences = points[elite] - points[target] + points[first] - points[second]
    mutants = space.decode_unit(points[target] + rng.uniform(0.4, 1, (count, 1)) * differences)
    mutants = np.where(space.is_categorical, genomes[elite], mutants)
    is_crossed = select_genes(space, genomes[target], rng.random((count, 1)), rng)
    trials = space.repair(np.where(is_crossed, mutants, genomes[target]), rng)
    return Proposal.of(trials, "crossover", population.ids[target], population.ids[elite])
