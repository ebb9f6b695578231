"""CMA-ES with restarts, whose generations run on a model of the archive while that is accurate.

The model's rank correlation sets how many evaluations a generation costs, as in Loshchilov,
Schoenauer and Sebag's s*ACM-ES (2012) and Hansen's lq-CMA-ES (2019). Each restart doubles the
population (Auger and Hansen, 2005).
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Floats
from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.steady.member import SteadyStrategy, get_next_id
from islands.strategies.steady.models.distribution import Distribution
from islands.strategies.steady.models.regression import HYPERPARAMETER_BOUNDS, LocalModel
from islands.strategies.steady.operators.archive import compute_losses
from islands.strategies.steady.operators.coordinates import (
    clip_points,
    decode_points,
    encode_points,
    is_numeric,
)
from islands.strategies.steady.operators.variation import sample_sparse_genomes

MAX_MODEL_GENES = 60
MAX_MODEL_ROWS = 330
TEST_ROWS = 20
"""The model is tested on this many of the latest genomes near the mean."""
POPULATION_FACTOR = 2.6
"""With a model, the population is this many times the usual one."""
MAX_MODEL_GENERATIONS = 8
"""The most generations that run on one fit of the model."""
CORRELATION_RANGE = (0.2, 0.88)
"""Over this range, the cost of a generation falls from the population size to 1 evaluation."""
INJECTION_CORRELATION = 0.75
"""Above it the best known point joins each generation. On rugged functions it would be a trap."""
MAX_BOUNDED_STEP = 0.35
"""Wider samples would mostly be clipped, which keeps the step size growing."""
STEP_RANGE = (1e-11, 1e9)
"""The search restarts when its largest standard deviation leaves this range."""


@dataclass(frozen=True)
class CmaEsState(State):
    """One run of CMA-ES, between two restarts.

    Attributes:
        distribution: The fields of a `Distribution`. It is empty before the first update.
        unused: Results that wait for a full generation.
        hyperparameters: As `LocalModel` takes them.
        correlation: The model's latest rank correlation.
        due_generations: The fraction of a generation on the model that results have paid for.
        best_merit: The best merit of this run, which `idle_count` results have not raised.
        first_id: Offspring with lower ids belong to an earlier run.
    """

    distribution: dict[str, Any] = field(repr=False)
    unused: Individuals = field(repr=False)
    hyperparameters: Floats
    population_size: int
    correlation: float = 0.0
    due_generations: float = 0.0
    best_merit: float = -np.inf
    idle_count: int = 0
    first_id: int = 0

    @property
    def generation_cost(self) -> float:
        """How many evaluations one generation takes."""
        exponent = np.interp(self.correlation, CORRELATION_RANGE, (1, 0))
        return float(self.population_size**exponent)


class CmaEs(SteadyStrategy[CmaEsState]):
    """Searches rugged and ill-conditioned functions, starting from the archive's best genome."""

    name = "cma-es"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether every gene of `space` is an ordered number."""
        return is_numeric(space)

    def start(self, space: Space) -> CmaEsState:
        """Return the state of an island of `space` without results."""
        empty, has_model = Individuals.none(space), space.gene_count <= MAX_MODEL_GENES
        size = int((POPULATION_FACTOR if has_model else 1) * (4 + 3 * np.log(space.gene_count)))
        return CmaEsState(empty, {}, empty, np.array([-2.0, 0, -6]), size)

    def update_state(
        self, state: CmaEsState, offspring: Individuals, context: Context
    ) -> CmaEsState:
        """Return `state` with the distribution adapted to `offspring`, or restarted."""
        space = context.space
        if not state.distribution:
            return _center_state(state, context.archive.best(1).genomes, context)
        if not len(offspring := offspring[offspring.ids >= state.first_id]):
            return state
        best_merit = float(offspring.merit.max(initial=state.best_merit))
        # A gain that is tiny beside the spread of the samples is drift on a plateau.
        tolerance = 0.02 * (best_merit - float(np.median(offspring.merit)))
        has_improved = best_merit > state.best_merit + (tolerance if tolerance < 1e280 else 0)
        idle_count = 0 if has_improved else state.idle_count + len(offspring)
        state = replace(state, best_merit=best_merit, idle_count=idle_count)
        state, is_flat = _adapt_distribution(state, offspring, context)
        step = state.distribution["step"] * state.distribution["scales"].max()
        is_stalled = idle_count > 10 * state.population_size + 10 * space.gene_count
        if STEP_RANGE[0] < step < STEP_RANGE[1] and not is_stalled and not is_flat:
            return state
        restarted = replace(self.start(space), population=state.population)
        size = min(2 * state.population_size, 16 * restarted.population_size)
        restarted = replace(restarted, population_size=size)
        return _center_state(restarted, sample_sparse_genomes(context), context)

    def propose(self, state: CmaEsState, context: Context) -> Proposal:
        """Return samples of the distribution, preselected by the model if it is accurate."""
        space, rng, count = context.space, context.rng, context.batch_size
        distribution = Distribution(**state.distribution)
        oversampling = min(state.population_size / state.generation_cost, 2)
        points = clip_points(space, distribution.sample_points(int(count * oversampling) + 1, rng))
        if oversampling > 1:
            whitened, rows = _get_training_data(distribution, context)
            model = LocalModel(whitened, compute_losses(rows), state.hyperparameters)
            if rng.random() < 0.3 * count:
                minimum = model.find_minimum(3 * np.sqrt(space.gene_count))
                minimum = clip_points(space, distribution.unwhiten_points(minimum))
                points = np.vstack([points, minimum])
            points = points[np.argsort(model.predict_losses(distribution.whiten_points(points)))]
        elif space.gene_count > MAX_MODEL_GENES:  # There the mean is far better than its samples.
            points = np.vstack([distribution.mean, points])
        return Proposal.of(decode_points(space, points), "mutation", *state.population.ids[:1])


def _center_state(state: CmaEsState, genomes: Floats, context: Context) -> CmaEsState:
    """Return `state` with a new distribution around the first of `genomes`."""
    step = min(0.2, 0.9 / context.space.gene_count**0.5)
    step /= 1 if isinstance(context.space, BoundedSpace) else 2
    distribution = Distribution.create(encode_points(context.space, genomes[:1])[0], step)
    return replace(state, distribution=vars(distribution), first_id=get_next_id(context))


def _get_training_data(distribution: Distribution, context: Context) -> tuple[Floats, Individuals]:
    """Return the whitened points and the rows of the archive near the mean, in arrival order."""
    size = context.space.gene_count
    whitened = distribution.whiten_points(encode_points(context.space, context.archive.genomes))
    count = min(int(0.65 * (size + 1) * (size + 2)) + 40, MAX_MODEL_ROWS)
    rows = np.argsort(np.einsum("ij,ij->i", whitened, whitened))
    if size > 3:  # One row from each grid cell, or a local search's cluster would fill the model.
        cell_hashes = np.rint(whitened[rows]) @ np.sqrt(np.arange(size) + np.pi)
        rows = rows[np.sort(np.unique(cell_hashes, return_index=True)[1])]
    rows = np.sort(rows[:count])
    return whitened[rows], context.archive[rows]


def _adapt_distribution(
    state: CmaEsState, offspring: Individuals, context: Context
) -> tuple[CmaEsState, bool]:
    """Return `state` after the generations that are due, and whether the merit is flat nearby."""
    distribution, is_flat = Distribution(**state.distribution), False
    if context.space.gene_count <= MAX_MODEL_GENES:
        whitened, rows = _get_training_data(distribution, context)
        model = _select_model(whitened, compute_losses(rows), state.hyperparameters, context.rng)
        nearest = np.argsort(np.linalg.norm(whitened, axis=1))[: max(TEST_ROWS, len(rows) // 2)]
        latest = np.sort(nearest)[-TEST_ROWS:]
        correlation, merits = model.compute_rank_correlation(latest), rows.merit[latest]
        state = replace(state, hyperparameters=model.hyperparameters, correlation=correlation)
        is_flat = len(merits) == TEST_ROWS and np.allclose(merits, merits[0], rtol=1e-12, atol=0)
    unused, due = state.unused + offspring, 0.0
    if state.generation_cost < state.population_size:
        unused, due = unused[:0], state.due_generations + len(offspring) / state.generation_cost
        distribution = _adapt_to_model(state, model, min(int(due), MAX_MODEL_GENERATIONS), context)
    elif len(unused) >= state.population_size:
        unused, distribution = unused[:0], _adapt_to_results(distribution, unused, context)
    if isinstance(context.space, BoundedSpace):
        step = min(distribution.step, MAX_BOUNDED_STEP / distribution.scales.max())
        distribution = replace(distribution, step=float(step))
    state = replace(state, distribution=vars(distribution), unused=unused, due_generations=due % 1)
    return state, is_flat


def _select_model(
    points: Floats, losses: Floats, hyperparameters: Floats, rng: Generator
) -> LocalModel:
    """Return the likelier of the models with `hyperparameters` and with a random change of them."""
    changed = (hyperparameters + rng.normal(0, [2, 0.3, 1.5])).clip(*HYPERPARAMETER_BOUNDS)
    models = [LocalModel(points, losses, each) for each in (hyperparameters, changed)]
    return max(models, key=lambda model: model.log_likelihood)


def _adapt_to_model(
    state: CmaEsState, model: LocalModel, generation_count: int, context: Context
) -> Distribution:
    """Return the distribution of `state` after generations that `model` ranks."""
    fitted = distribution = Distribution(**state.distribution)
    for _ in range(generation_count):
        points = distribution.sample_points(state.population_size, context.rng)
        points = clip_points(context.space, points)
        if state.correlation > INJECTION_CORRELATION:
            points[0] = fitted.unwhiten_points(model.best_point)
        order = np.argsort(model.predict_losses(fitted.whiten_points(points)))
        distribution = distribution.adapt_to(points[order])
    return distribution


def _adapt_to_results(
    distribution: Distribution, results: Individuals, context: Context
) -> Distribution:
    """Return `distribution` after a generation of `results`, and of any newer best genome."""
    best = context.archive.best(1)
    if best.ids[0] > results.ids.min() and best.ids[0] not in results.ids:
        results += best
    points = encode_points(context.space, results.best(len(results)).genomes)
    if context.space.gene_count > MAX_MODEL_GENES:  # Evaluated means would shrink the step size.
        points = points[np.mean(distribution.whiten_points(points) ** 2, axis=1) > 0.25]
    return distribution.adapt_to(points) if len(points) >= 4 else distribution
