"""The genetic algorithms of pymoo, DEAP and pygmo, behind one signature.

Each takes (fitness, space, seed, population) and searches until the fitness raises.
"""

import random

import numpy as np


class SearchFinished(Exception):
    """The peer's time has passed."""


def run_pymoo(fitness, space, seed, population):
    """Uniform crossover, one mutated gene a child, duplicates eliminated."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.repair.rounding import RoundingRepair
    from pymoo.operators.sampling.rnd import BinaryRandomSampling, IntegerRandomSampling
    from pymoo.optimize import minimize

    class NegatedProblem(Problem):
        def _evaluate(self, genomes, out):
            out["F"] = -fitness(genomes)

    if space.top == 1:
        sampling, mutation = BinaryRandomSampling(), BitflipMutation()
    else:  # A low eta, or rounding would undo most mutations.
        sampling = IntegerRandomSampling()
        mutation = PM(prob=1.0, eta=1.0, vtype=float, repair=RoundingRepair())
    algorithm = GA(population, sampling, crossover=UniformCrossover(), mutation=mutation)
    problem = NegatedProblem(n_var=space.features, xl=0, xu=space.top)
    minimize(problem, algorithm, ("n_eval", fitness.budget), seed=seed)


def run_deap(fitness, space, seed, population):
    """`eaSimple` with two-point crossover and tournaments of 3."""
    from deap import algorithms, base, tools

    class Fitness(base.Fitness):
        weights = (1.0,)

    class Genome(list):
        def __init__(self, genes):
            super().__init__(genes)
            self.fitness = Fitness()

    def clone(genome):
        duplicate = Genome(genome)
        duplicate.fitness.wvalues = genome.fitness.wvalues
        return duplicate

    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("clone", clone)
    toolbox.register("evaluate", fitness)
    toolbox.register("map", lambda _, genomes: fitness(genomes)[:, None] if genomes else [])
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=space.top, indpb=2 / space.features)
    toolbox.register("select", tools.selTournament, tournsize=3)
    initial_genomes = space.sample(population, np.random.default_rng(seed)).tolist()
    algorithms.eaSimple(
        list(map(Genome, initial_genomes)), toolbox, 0.7, 0.4, fitness.budget, verbose=False
    )


def run_pygmo(logged_fitness, space, seed, population):
    """`sga` with its default crossover and selection, and uniform mutation."""
    import pygmo

    class NegatedProblem:
        def fitness(self, genome):
            return -logged_fitness([genome])

        def get_bounds(self):
            return [0] * space.features, [space.top] * space.features

        def get_nix(self):
            return space.features

    algorithm = pygmo.sga(
        logged_fitness.budget, m=2 / space.features, mutation="uniform", seed=seed
    )
    pygmo.algorithm(algorithm).evolve(pygmo.population(NegatedProblem(), population, seed=seed))
