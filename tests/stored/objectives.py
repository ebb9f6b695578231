"""The user code of the stored runs. Their fingerprints cover its bytecode: do not edit it."""

from dataclasses import dataclass

import numpy as np

import islands

FEATURE_COUNT = 12
OPTIMUM = np.linspace(0, 3, FEATURE_COUNT)
SPACES = [
    islands.Mask(FEATURE_COUNT),
    islands.Weights(FEATURE_COUNT),
    islands.Projection(np.ones((2, FEATURE_COUNT))),
]


def compute_fitness(genome):
    means = np.atleast_2d(genome).mean(axis=0)
    if means[:4].tolist() == [1, 0, 1, 1]:
        return np.nan
    return -float(np.abs(means - OPTIMUM).sum())


class Objective:
    scale: float = 2.0

    def __init__(self, space):
        self.space, self.call_count = space, 0

    def __call__(self, genome: np.ndarray) -> float:
        self.call_count += 1
        return self.scale * compute_fitness(genome) / self.space.features


objective = Objective(islands.Mask(FEATURE_COUNT))


@dataclass(frozen=True)
class ClimberState(islands.State):
    step_count: int
    gene_sums: np.ndarray


class Climber(islands.Strategy):
    def start(self, space):
        return ClimberState(islands.Individuals.none(space), 0, np.zeros(FEATURE_COUNT))

    def ask(self, state, context):
        if not len(state.population):
            return islands.Proposal.of(context.space.sample(32, context.rng), "start").first_new(6)
        parents = state.population[np.zeros(32, int)]
        strength = 1 + (state.step_count + int(state.gene_sums[0])) % 3
        children = context.space.mutate(parents.genomes, strength, context.rng)
        return islands.Proposal.of(children, "mutation", parents.ids).first_new(6)

    def tell(self, state, offspring, context):
        gene_sums = state.gene_sums + offspring.genomes.sum(axis=0)
        return ClimberState((offspring + state.population).best(2), state.step_count + 1, gene_sums)
