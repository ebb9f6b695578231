"""Candidates that are optimized on a model, in order of preference."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Genomes, Ints
from islands.spaces import Weights
from islands.strategies.base import Context, Individuals, Proposal
from islands.strategies.guided.linkage import LinkageModel
from islands.strategies.guided.ranking import sort_by_front, sort_by_merit
from islands.strategies.guided.surrogate import Surrogate

ROUND_COUNT = 3
"""The number of generations on a model for each evaluated generation."""
RESTART_COUNT = 48
"""The number of random genomes from which a global search on a model starts."""


def create_offspring(
    members: Individuals, model: Surrogate, count: int, context: Context, by_size: bool
) -> Proposal:
    """Return a diverse batch of children of `members`, followed by spare candidates.

    Args:
        members: The parents. Earlier rows are selected more often.
        model: Directs the mutations and ranks the children.
        count: The size of the batch.
        context: The step's context.
        by_size: Whether to interleave all sizes, whatever their acquisition values.
    """
    space, rng, pool_size = cast(Weights, context.space), context.rng, 48 + 4 * count
    first, second = (
        members[(rng.random(pool_size) ** 2 * len(members)).astype(int)] for _ in range(2)
    )
    if by_size:
        children = Proposal.of(first.genomes, "mutation", first.ids)
    else:
        genomes = np.where(rng.random(first.genomes.shape) < 0.5, first.genomes, second.genomes)
        children = Proposal.of(genomes, "crossover", first.ids, second.ids)
    sort_rows = sort_by_front if by_size else sort_by_merit
    pool, acquisition = children[:0], np.empty(0)
    for _ in range(ROUND_COUNT):
        children = replace(children, genomes=_mutate_by_gradient(children.genomes, model, context))
        pool = Proposal.join(pool, children)
        acquisition = np.append(acquisition, model.compute_acquisition(children.genomes))
        order = sort_rows(acquisition, space.count_features(pool.genomes))
        children = pool[order[: pool_size // 4].repeat(4)]
    rows = _find_new_rows(pool.genomes, context.archive.genomes)
    pool = pool[rows[sort_rows(acquisition[rows], space.count_features(pool.genomes[rows]))]]
    if by_size:
        return pool
    batch_rows = model.select_batch(pool.genomes[: 16 + 4 * count], 2 * count)
    return pool[np.append(batch_rows, np.delete(np.arange(len(pool)), batch_rows))]


def create_exploration_candidates(model: Surrogate, count: int, context: Context) -> Proposal:
    """Return up to `count` random genomes, improved on `model`, against premature convergence."""
    genomes = context.space.sample(RESTART_COUNT, context.rng)
    for _ in range(ROUND_COUNT):
        genomes = _mutate_by_gradient(genomes, model, context)
    genomes = genomes[_find_new_rows(genomes, context.archive.genomes)]
    return Proposal.of(genomes[model.select_batch(genomes, count)], "explorer")


def create_linkage_candidates(
    members: Individuals, model: LinkageModel, count: int, context: Context
) -> Proposal:
    """Return the best local optima of `model`, then partly optimized genomes to train it on.

    Args:
        members: Sorted best first. The search starts from the first two and from samples.
        model: The model to optimize.
        count: The size of the batch. Spare candidates follow it.
        context: The step's context.
    """
    space, rng = cast(Weights, context.space), context.rng
    optima = np.empty((0, space.features), np.uint8)
    starts = np.concatenate([members.genomes[:2], space.sample(RESTART_COUNT, rng)])
    for _ in range(ROUND_COUNT):
        ends = model.run_hill_climbing(starts, np.full(len(starts), space.features), rng)
        optima = np.concatenate([optima, space.repair(ends, rng)])
        optima = optima[np.argsort(-model.predict_values(optima), kind="stable")]
        optima = optima[_find_new_rows(optima, optima[:0])]
        elites = optima[: RESTART_COUNT // 2].repeat(2, axis=0)
        starts = space.mutate(elites, space.features / 4, rng)
    optima = optima[_find_new_rows(optima, context.archive.genomes)[: 1 + count // 4]]
    step_counts = rng.integers(0, space.features // 3 + 1, 2 * count)
    samples = model.run_hill_climbing(space.sample(len(step_counts), rng), step_counts, rng)
    return Proposal.of(np.concatenate([optima, samples]), "scout")


def _mutate_by_gradient(genomes: Genomes, model: Surrogate, context: Context) -> Genomes:
    """Change from one gene to an eighth of them, mostly those with a high predicted gain."""
    space, rng, count = cast(Weights, context.space), context.rng, len(genomes)
    alternatives = _sample_alternatives(genomes, space.top, rng)
    gradients = model.compute_gradients(genomes)
    gradients /= np.sqrt((gradients**2).mean(axis=1, keepdims=True)) + 1e-30
    gradients += rng.standard_normal((count, 1), np.float32)  # A bias to add or to remove features.
    gains = np.where(alternatives > genomes, gradients, -gradients)
    # The gradient is unreliable for a feature that few known genomes use: add an exploration bonus.
    use_counts = (context.archive.genomes != 0).sum(axis=0, dtype=np.uint16).astype(np.float32)
    gains += 8 * rng.random((count, 1), np.float32) * (genomes == 0) / (1 + use_counts) ** 1.5
    noise_scales = (1 + context.stalls) * rng.random((count, 1), np.float32)
    gains += noise_scales * rng.standard_normal(gains.shape, np.float32)
    max_changes = min(2 + min(space.features / 8, space.max_size) + context.stalls, space.features)
    change_counts = (max_changes ** rng.random(count)).astype(int)
    thresholds = np.sort(gains, axis=1)[np.arange(count), -change_counts]
    return space.repair(np.where(gains >= thresholds[:, None], alternatives, genomes), rng)


def _sample_alternatives(genomes: Genomes, top: int, rng: Generator) -> Genomes:
    """Return another value from 0 to `top` for every gene, at a log-uniform distance."""
    if top == 1:
        return 1 - genomes
    steps = ((top + 1) ** rng.random(genomes.shape)).astype(np.int16)
    is_increased = (genomes == 0) | (genomes < top) & (rng.random(genomes.shape) < 0.5)
    return np.asarray((genomes + np.where(is_increased, steps, -steps)).clip(0, top), np.uint8)


def _find_new_rows(genomes: Genomes, known_genomes: Genomes) -> Ints:
    """Return the first row of each of `genomes` that is not among `known_genomes`."""
    first_rows = dict.fromkeys((genome.tobytes() for genome in known_genomes), -1)
    keys = enumerate(genome.tobytes() for genome in genomes)
    return np.array([row for row, key in keys if first_rows.setdefault(key, row) == row], np.int64)
