"""Operators that generate candidates in any space."""

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Flags, Floats, Genomes, Ints
from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import Context
from islands.strategies.steady.operators.coordinates import compute_squared_distances

MAX_PERTURBED_GENES = 20
MIN_BALANCED_BITS = 8


def sample_log_uniform(low: float, high: float, count: int, rng: Generator) -> Floats:
    """Return a (count, 1) column of numbers from `low` to `high`."""
    return np.exp(rng.uniform(np.log(low), np.log(high), (count, 1)))


def sample_ranks(size: int, count: int, rng: Generator) -> Ints:
    """Return `count` indices below `size`, each with a probability of about 1 / (index + 1)."""
    return ((size + 1) ** rng.random(count) - 1).astype(np.int64).clip(max=size - 1)


def select_genes(space: BoundedSpace, genomes: Genomes, rates: Floats, rng: Generator) -> Flags:
    """Flag each active, variable gene with its row's probability in `rates`, and at least one."""
    is_variable = space.get_active_genes(genomes) & (space.level_counts != 1)
    draws = rng.random(genomes.shape)
    if (is_bit := space.level_counts == 2).sum() > MIN_BALANCED_BITS:
        # Both values change about equally often, or a sparse mask would only ever grow.
        is_set = genomes[:, is_bit] != 0
        density = is_set.mean(axis=1, keepdims=True)
        draws[:, is_bit] *= 2 * np.where(is_set, density, 1 - density)
    draws = np.where(is_variable, draws, np.inf)
    return np.asarray(draws <= np.maximum(draws.min(axis=1, keepdims=True), rates))


def change_genes(
    space: BoundedSpace, genomes: Genomes, is_selected: Flags, steps: Floats, rng: Generator
) -> Genomes:
    """Return `genomes` with another value in each selected gene.

    A number moves by its entry of `steps` on the unit scale, and by at least one level. A category
    is drawn again.
    """
    points = space.encode_unit(genomes)
    rows, genes = np.nonzero(is_selected)
    old, steps = points[rows, genes], np.broadcast_to(steps, genomes.shape)[rows, genes]
    levels = space.level_counts[genes]
    spacing = np.where(levels, 1 / np.maximum(levels, 1), 0)
    steps = np.copysign(np.maximum(np.abs(steps), spacing), steps)
    steps = np.where(old <= spacing, np.abs(steps), steps)
    steps = np.where(old >= 1 - spacing, -np.abs(steps), steps)
    other_category = (old + spacing * rng.integers(1, np.maximum(levels, 2))) % 1
    points[rows, genes] = np.where(space.is_categorical[genes], other_category, old + steps)
    # The other genes are copied, because encoding and decoding them would round them.
    return np.where(is_selected, space.decode_unit(points), genomes)


def perturb_genomes(space: Space, genomes: Genomes, rng: Generator) -> Genomes:
    """Return valid mutants of `genomes`, with steps of many lengths in few or many genes."""
    count = len(genomes)
    if not isinstance(space, BoundedSpace):
        parts = zip(np.array_split(genomes, 3), rng.permutation([0.3, 1, 3]), strict=True)
        mutants = [
            space.mutate(part, float(strength), rng) for part, strength in parts if len(part)
        ]
        return space.repair(np.concatenate(mutants), rng)
    gene_counts = sample_log_uniform(0.5, min(space.gene_count, MAX_PERTURBED_GENES), count, rng)
    is_selected = select_genes(space, genomes, gene_counts / space.gene_count, rng)
    steps = sample_log_uniform(0.01, 0.5, count, rng) * rng.standard_normal(genomes.shape)
    return space.repair(change_genes(space, genomes, is_selected, steps, rng), rng)


def sample_sparse_genomes(context: Context) -> Genomes:
    """Return random genomes, those first that are furthest from every genome of the archive.

    The pool is small, because the furthest of a large one lie in the corners of the space.
    """
    space = context.space
    genomes = space.sample(3 * context.batch_size + 1, context.rng)
    encode = space.encode_unit if isinstance(space, BoundedSpace) else lambda rows: rows
    distances = compute_squared_distances(encode(genomes), encode(context.archive.genomes))
    return genomes[np.argsort(-distances.min(axis=1), kind="stable")]
