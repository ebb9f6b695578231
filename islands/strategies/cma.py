"""Diagonal CMA-ES: Ros and Hansen, "A simple modification in CMA-ES achieving linear time and
space complexity" (2008).

It is implemented here because a checkpoint must hold the state as plain arrays, and the island must
own the random generator. The `cma` and `cmaes` libraries allow neither.
"""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from islands.core.arrays import Floats
from islands.spaces import Space
from islands.spaces.base import ContinuousSpace
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy

BLEND_COUNT = 24
MIN_STEP_RATIO, MAX_STEP_RATIO = 1e-12, 1e6
"""The search restarts when the step size, relative to the initial one, leaves this range."""


@dataclass(frozen=True)
class CmaState(State):
    """The sampling distribution and the two evolution paths. Arrays have the shape (genes,)."""

    mean: Floats
    step_size: float = field(metadata={"stored_name": "step"})
    variances: Floats
    step_path: Floats
    variance_path: Floats


class DiagonalCma(Strategy[CmaState]):
    """Starts from the best blend of the initial genomes, and moves its mean to a better migrant."""

    name = "cma"

    offspring: int = Field(16, ge=4, le=100_000)
    """The number of samples in a generation. The better half updates the distribution."""
    step: float = Field(0.1, gt=0)
    """The initial step size, as a multiple of the typical magnitude of a gene."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` is a `ContinuousSpace`."""
        return isinstance(space, ContinuousSpace)

    def start(self, space: Space) -> CmaState:
        """Return an isotropic distribution at the initial mean of `space`."""
        continuous, zeros = cast(ContinuousSpace, space), np.zeros(space.gene_count)
        mean, step_size = continuous.initial_mean, self.step * continuous.scale
        return CmaState(Individuals.none(space), mean, step_size, zeros + 1, zeros, zeros)

    def ask(self, state: CmaState, context: Context) -> Proposal:
        """Return the initial genomes, then their blends, then mirrored samples of `state`."""
        if context.generation == 0:
            genomes = np.concatenate([context.initial_genomes, state.mean[None]])
            return Proposal.of(genomes, "start").with_revisits()
        if _is_blend_generation(state, context.generation):
            return _create_blends(state.population, context.rng)
        noise = context.rng.standard_normal(((self.offspring + 1) // 2, len(state.mean)))
        mirrored_noise = np.concatenate([noise, -noise])[: self.offspring]
        samples = state.mean + state.step_size * np.sqrt(state.variances) * mirrored_noise
        return Proposal.of(samples, "mutation", *state.population.ids[:1]).with_revisits()

    def tell(self, state: CmaState, offspring: Individuals, context: Context) -> CmaState:
        """Return the distribution of `state`, adapted to the better half of `offspring`."""
        initial = self.start(context.space)
        if len(offspring):
            is_blend = _is_blend_generation(state, context.generation - 1)
            candidates = state.population + offspring if is_blend else offspring
            parents = candidates.best(self.offspring // 2)
            initial = replace(initial, population=parents, mean=parents.genomes[0])
            if is_blend or not len(state.population):
                return initial
            adapted = _adapt_distribution(state, parents)
        elif len(state.population):  # All samples were invalid: contract to a valid genome.
            initial = replace(
                initial, population=state.population, mean=state.population.genomes[0]
            )
            adapted = replace(state, mean=initial.mean, step_size=state.step_size / 2)
        else:  # No valid genome is known: widen the search.
            adapted = replace(state, step_size=state.step_size * 1.2)
        step_ratio = adapted.step_size * np.sqrt(adapted.variances.max()) / initial.step_size
        return adapted if MIN_STEP_RATIO < step_ratio < MAX_STEP_RATIO else initial

    def replace_population(self, state: CmaState, population: Individuals) -> CmaState:
        """Return `state` with `population`. A new best member becomes the mean."""
        ranked = population.best(len(population))
        if ranked.merit[0] > state.population.merit.max():
            return replace(state, population=ranked, mean=ranked.genomes[0])
        return replace(state, population=ranked)


def _is_blend_generation(state: CmaState, generation: int) -> bool:
    return generation == 1 and len(np.unique(state.population.ids)) > 1


def _create_blends(ranked: Individuals, rng: Generator) -> Proposal:
    """Return random linear combinations of the best of `ranked` and one other member."""
    others = ranked[rng.integers(1, len(ranked), BLEND_COUNT)]
    best_weights = rng.uniform(0.6, 1.6, (BLEND_COUNT, 1))
    other_weights = rng.uniform(0, 0.8, (BLEND_COUNT, 1)) ** 2
    blends = best_weights * ranked.genomes[0] + other_weights * others.genomes
    return Proposal.of(blends, "crossover", int(ranked.ids[0]), others.ids).with_revisits()


def _adapt_distribution(state: CmaState, parents: Individuals) -> CmaState:
    """Update the mean, the two paths, the variances and the step size from sorted `parents`."""
    n = len(state.mean)
    weights = np.log(len(parents) + 0.5) - np.log(np.arange(1, len(parents) + 1))
    weights /= weights.sum()
    mu_eff = 1 / (weights**2).sum()
    step_rate = (mu_eff + 2) / (n + mu_eff + 5)
    path_rate = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    damping = 1 + step_rate + 2 * max(0, np.sqrt((mu_eff - 1) / (n + 1)) - 1)
    rank_one_rate = (n + 2) / 3 * 2 / ((n + 1.3) ** 2 + mu_eff)
    rank_mu_rate = (n + 2) / 3 * 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)
    rank_mu_rate = min(0.9 - rank_one_rate, rank_mu_rate)

    steps = (parents.genomes - state.mean) / state.step_size
    mean_step = weights @ steps

    def update_path(path: Floats, rate: float, direction: Floats) -> Floats:
        return np.asarray((1 - rate) * path + np.sqrt(rate * (2 - rate) * mu_eff) * direction)

    step_path = update_path(state.step_path, step_rate, mean_step / np.sqrt(state.variances))
    variance_path = update_path(state.variance_path, path_rate, mean_step)
    variances = (1 - rank_one_rate - rank_mu_rate) * state.variances
    variances += rank_one_rate * variance_path**2 + rank_mu_rate * weights @ steps**2
    expected_norm = np.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
    log_change = step_rate / damping * (np.linalg.norm(step_path) / expected_norm - 1)
    step_size = float(state.step_size * np.exp(min(log_change, 1)))
    mean = state.mean + state.step_size * mean_step
    return CmaState(parents, mean, step_size, variances, step_path, variance_path)
