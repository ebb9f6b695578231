"""The genetic algorithm of L. A. Smith, "Selection of speech recognition features using a genetic
algorithm", which follows Goldberg (1989)."""

from typing import cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from islands.core.arrays import Array, Floats, Genomes, Ints
from islands.spaces import Space, Weights
from islands.strategies.base import Context, Individuals, Proposal, State, Strategy
from islands.strategies.merit import rescale_infeasible_merits

OVERSAMPLING = 8
"""Without revisits, the number of candidates for each requested genome."""


class Smith(Strategy[State]):
    """Smith's GA, with the operators of the paper. Generations do not overlap."""

    name = "smith"

    population: int = Field(30, ge=2, le=100_000)
    """The number of individuals in a generation."""
    crossover: float = Field(0.5, ge=0, le=1)
    """The probability that a pair is crossed."""
    scaling: float = Field(2.0, gt=1)
    """The expected number of offspring of the best individual."""
    revisits: bool = True
    """Whether known genomes may enter the population, with their stored scores."""

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` holds masks or weights, which have a binary encoding."""
        return isinstance(space, Weights)

    def ask(self, state: State, context: Context) -> Proposal:
        """Return the next generation of `state`, or samples while it has no pair of parents."""
        space, rng, parents = context.space, context.rng, state.population
        if len(parents) < 2:
            genomes = space.sample(OVERSAMPLING * self.population, rng)
            return Proposal.of(genomes, "start").first_new(self.population)
        if self.revisits:
            return self._create_offspring(parents, context).with_revisits()
        batches = [self._create_offspring(parents, context) for _ in range(OVERSAMPLING)]
        children = Proposal.join(*batches)
        genomes = space.mutate(children.genomes, 1 + context.stalls, rng)
        mutants = Proposal.of(genomes, "mutation", *children.parents.T)
        return Proposal.join(children, mutants).first_new(self.population)

    def tell(self, state: State, offspring: Individuals, context: Context) -> State:
        """Return `offspring`, filled up to `population` with the best members of `state`."""
        return State(offspring + state.population.best(self.population - len(offspring)))

    def _create_offspring(self, parents: Individuals, context: Context) -> Proposal:
        rng, bit_count = context.rng, cast(Weights, context.space).top.bit_length()
        pair_count = (self.population + 1) // 2
        expected_counts = scale_fitness(parents.merit, self.scaling) * 2 * pair_count / len(parents)
        selected = parents[rng.permutation(select_by_stochastic_remainder(expected_counts, rng))]
        first, second = encode_bits(selected.genomes, bit_count).reshape(2, pair_count, -1)
        length = first.shape[1]
        is_crossed = rng.random(pair_count) < self.crossover
        points = np.where(is_crossed, rng.integers(1, max(length, 2), pair_count), 0)
        is_mutated = is_crossed & (first == second).all(axis=1)
        first, second = cross_strings(first, second, points)
        bit_indices = rng.integers(0, length, is_mutated.sum())
        second[is_mutated] = flip_bits(second[is_mutated], bit_indices)
        genomes = decode_bits(np.concatenate([first, second]), bit_count)
        has_mate = np.tile(is_crossed & ~is_mutated, 2)
        mate_ids = np.where(has_mate, np.roll(selected.ids, pair_count), -1)
        origins = np.concatenate([is_crossed, is_crossed.astype(int) + is_mutated]).astype(np.uint8)
        parent_ids = np.stack([selected.ids, mate_ids], axis=1)
        children = Proposal(genomes, parent_ids, origins, ["copy", "crossover", "mutation"])
        return children[: self.population]


def scale_fitness(fitness: Floats, multiplier: float) -> Floats:
    """Return the expected offspring counts, which are linear in `fitness`.

    They are 1 at the mean and `multiplier` at the best, or less if the worst would be negative.
    A failure counts as the worst.
    """
    fitness, is_scored = rescale_infeasible_merits(fitness), np.isfinite(fitness)
    fitness = np.where(is_scored, fitness, fitness[is_scored].min() if is_scored.any() else 0)
    deviations = fitness - fitness.mean()
    if not deviations.min() < 0 < deviations.max():
        return np.ones(len(fitness))
    slope = min((multiplier - 1) / deviations.max(), -1 / deviations.min())
    return np.asarray(np.maximum(1 + slope * deviations, 0))


def select_by_stochastic_remainder(expected_counts: Floats, rng: Generator) -> Ints:
    """Return each index as often as the integer part of its entry in `expected_counts`.

    The fractional part is the probability, drawn from `rng`, of one more copy.
    """
    integer_parts, fractions = np.divmod(expected_counts, 1)
    order = rng.permutation(len(expected_counts))
    ends = np.cumsum(fractions[order])
    # Evenly spaced pointers give each fraction its exact probability, and an exact total.
    pointers = rng.random() + np.arange(round(ends[-1]))
    drawn = order[np.searchsorted(ends, pointers, side="right").clip(max=len(ends) - 1)]
    return np.concatenate([np.repeat(np.arange(len(order)), integer_parts.astype(int)), drawn])


def cross_strings(first: Array, second: Array, points: Ints) -> tuple[Array, Array]:
    """Return the bit strings `first` and `second`, with the bits below `points` exchanged."""
    is_below = np.arange(first.shape[1]) < points[:, None]
    return np.where(is_below, second, first), np.where(is_below, first, second)


def flip_bits(strings: Array, bit_indices: Ints) -> Array:
    """Return `strings` with one bit of each inverted, at its entry in `bit_indices`."""
    return np.asarray(strings ^ (np.arange(strings.shape[1]) == bit_indices[:, None]))


def encode_bits(genomes: Genomes, bit_count: int) -> Array:
    """Return `genomes` as strings with `bit_count` bits for each gene.

    Index 0, the rightmost bit in the paper, is the lowest bit of gene 0.
    """
    bits = np.unpackbits(genomes[..., None], axis=-1, count=bit_count, bitorder="little")
    return bits.reshape(len(genomes), -1)


def decode_bits(strings: Array, bit_count: int) -> Genomes:
    """Return the genomes of `strings` with `bit_count` bits for each gene."""
    genes = strings.reshape(len(strings), -1, bit_count)
    return np.packbits(genes, axis=-1, bitorder="little")[..., 0]
