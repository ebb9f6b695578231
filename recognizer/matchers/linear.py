"""The base class of matchers whose genome is a linear map on the input features."""

from typing import ClassVar

import numpy as np

from islands.core.arrays import Array, Floats, Genomes, Ints, compile_kernel
from islands.spaces import Mask, Projection, Space, Weights
from recognizer.matchers.base import Baseline, Matcher


class LinearMatcher(Matcher):
    """A matcher of masks and weights (features,), and of projections (outputs, features).

    A subclass calls `set_basis` in its constructor.
    """

    is_scale_invariant: ClassVar[bool] = True
    """True if it is retrained for each genome, so that proportional weights score alike."""

    basis: Floats
    """(outputs, features): the initial projection."""

    def set_basis(self, basis: Floats) -> None:
        """Set the initial projection `basis`, and the spaces that its shape defines."""
        self.basis = basis
        self.output_count, feature_count = basis.shape
        self.spaces = (Mask(feature_count), Weights(feature_count), Projection(basis))

    def get_baseline_genomes(self) -> dict[str, Array]:
        """Return the weights or the matrix of each baseline, by name."""
        return {"all features": np.ones(self.basis.shape[1], np.uint8), "LDA": self.basis}

    def get_baselines(self) -> dict[str, Baseline]:
        return {
            name: Baseline(Weights(len(genome)) if genome.ndim == 1 else Projection(genome), genome)
            for name, genome in self.get_baseline_genomes().items()
        }

    @staticmethod
    def get_feature_indices(genome: Array) -> Ints:
        return np.flatnonzero(np.atleast_2d(genome).any(axis=0))

    def canonicalize_genomes(self, space: Space, genomes: Genomes) -> Genomes:
        if not (self.is_scale_invariant and isinstance(space, Weights) and space.top > 1):
            return genomes
        reduced = np.array(genomes, np.uint8, order="C")
        _divide_by_gcd(reduced)
        return reduced

    def get_initial_genomes(self, space: Space) -> Genomes:
        """Return the baselines that are members of `space`."""
        max_size = space.max_size if isinstance(space, Weights) else self.basis.shape[1]
        genomes = [
            genome.ravel()
            for genome in self.get_baseline_genomes().values()
            if genome.shape == space.shape and len(self.get_feature_indices(genome)) <= max_size
        ]
        return np.array(genomes, space.dtype).reshape(-1, space.gene_count)


@compile_kernel()
def _divide_by_gcd(genomes: Genomes) -> None:
    """Divide each row of `genomes` by its greatest common divisor, in place."""
    for row in range(len(genomes)):
        divisor = np.int64(0)
        for gene in range(genomes.shape[1]):
            remainder = np.int64(genomes[row, gene])
            while remainder:
                divisor, remainder = remainder, divisor % remainder
            if divisor == 1:
                break
        if divisor > 1:
            for gene in range(genomes.shape[1]):
                genomes[row, gene] //= divisor
