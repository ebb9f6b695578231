"""The operators of the strategies that search continuous spaces."""

import numpy as np

from islands import Context, Individuals, Projection, State
from islands.strategies.cma import DiagonalCma
from islands.strategies.es import EvolutionStrategy
from islands.strategies.real_ga import RealGenetic

SPACE = Projection(np.ones((2, 5)))


def create_context(generation, initial_genomes=()):
    rng, initial_genomes = np.random.default_rng(generation), np.reshape(initial_genomes, (-1, 10))
    return Context(SPACE, rng, generation, 0, initial_genomes, Individuals.none(SPACE))


def create_individuals(genomes, merit, first_id=0):
    merit = np.array(merit, float)
    return Individuals(first_id + np.arange(len(merit)), np.array(genomes, float), merit, merit)


def test_the_papers_methods_start_from_the_initial_mean_and_ignore_initial_genomes():
    for strategy in (EvolutionStrategy(), RealGenetic()):
        genomes = strategy.ask(strategy.start(SPACE), create_context(0, np.full(10, 9.0))).genomes
        assert genomes[0].tolist() == [1] * 10
        assert abs(genomes - 1).max() < 1


def test_the_es_discards_even_better_parents():
    parents = State(create_individuals(np.ones((2, 10)), [9, 8]))
    children = create_individuals(np.ones((3, 10)), [1, 3, 2], first_id=2)
    state = EvolutionStrategy(population=2).tell(parents, children, create_context(1))
    assert state.population.ids.tolist() == [3, 4]


def test_the_es_mutates_every_entry_by_the_stated_deviation():
    strategy = EvolutionStrategy(offspring=500, mutation=4)
    children = strategy.ask(
        State(create_individuals(np.zeros((1, 10)), [0])), create_context(1)
    ).genomes
    assert np.allclose(children.std(axis=0), 0.4, rtol=0.15)


def test_the_ga_crosses_two_parents_at_one_point_and_keeps_the_best():
    strategy = RealGenetic(population=40, crossover=1, mutation_rate=1e-9)
    state = State(create_individuals(np.repeat(np.arange(40), 10).reshape(40, 10), np.arange(40)))
    children = strategy.ask(state, create_context(1))
    crossover_counts = np.count_nonzero(np.diff(children.genomes), axis=1)
    assert crossover_counts.max() == 1
    assert np.array_equal(children.genomes[:, -1], children.parents[:, 1])
    assert children.parents.mean() > 23  # Tournaments of two give 26, and uniform selection 19.5.
    next_state = strategy.tell(
        state, create_individuals(children.genomes, np.zeros(39), first_id=40), create_context(2)
    )
    assert next_state.population.ids.tolist() == [39, *range(40, 79)]


def test_cma_blends_initial_genomes_that_each_hold_a_component_of_the_optimum():
    initial_genomes = 10 * np.eye(2, 10)
    optimum, strategy = (
        1.3 * initial_genomes[0] + 0.4 * initial_genomes[1],
        DiagonalCma(offspring=6),
    )
    state = strategy.start(SPACE)
    for generation in range(2):
        genomes = strategy.ask(state, create_context(generation, initial_genomes)).genomes
        merit = -np.linalg.norm(genomes - optimum, axis=1)
        state = strategy.tell(
            state,
            create_individuals(genomes, merit, 9 * generation),
            create_context(generation + 1),
        )
    assert np.linalg.norm(state.mean - optimum) < 2.5  # The best initial genome is at distance 5.
