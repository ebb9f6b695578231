"""The interface of a matcher."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from islands.core.arrays import Array, Floats, Genomes, Ints
from islands.problems.base import Metric
from islands.spaces import Space
from islands.spaces.base import FeatureSpace
from recognizer.dataset import Utterances

type Parameters = dict[str, Array]
"""The trained arrays of a model file, by name."""


class Baseline(NamedTuple):
    """A genome that was not searched for, reported for comparison."""

    space: Space
    genome: Array


class GenomeScorer(ABC):
    """The part of a matcher that the search needs."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Increment it whenever a score could change."""
    metrics: tuple[Metric, ...] = (Metric("fitness"), Metric("accuracy"))
    spaces: Sequence[Space]
    """The spaces whose genomes it can score, one of each kind."""

    @abstractmethod
    def score_genomes(self, space: Space, genomes: Genomes) -> Floats:
        """Return (count, metrics) for `genomes` of `space`. A tie between words is an error."""

    @abstractmethod
    def estimate_cost(self, space: Space) -> float:
        """Return the seconds to score one genome of `space`, estimated from array sizes."""

    def canonicalize_genomes(self, space: Space, genomes: Genomes) -> Genomes:
        """Return one form for all `genomes` of `space` that must score alike."""
        return space.canonicalize_genomes(genomes)

    def get_initial_genomes(self, space: Space) -> Genomes:
        """Return promising genomes of `space`, which a strategy may try first."""
        return np.empty((0, space.gene_count), space.dtype)

    def convert_genomes(self, source: Space, target: Space, genomes: Genomes) -> Genomes:
        """Return the genomes of `target` that are most like `genomes` of `source`."""
        assert isinstance(source, FeatureSpace) and isinstance(target, FeatureSpace)
        return target.create_from_importance(source.compute_importance(genomes))


class Matcher(GenomeScorer):
    """Scores genomes on precomputed frames, and trains the model that a genome describes.

    Args:
        search: The search speakers' utterances. Scores depend on no others.
        word_count: The size of the vocabulary.
        output_count: The number of rows of a projection; None for the matcher's default.

    Raises:
        InputError: The data exceeds the matcher's size limit.
    """

    front_end: ClassVar[str]
    """The default of `recognizer.features`."""
    word_arrays: ClassVar[tuple[str, ...]] = ()
    """The names of the parameters whose size is proportional to the vocabulary."""

    output_count: int | None = None
    """The resolved value of `recognizer.outputs`."""

    @abstractmethod
    def __init__(self, search: Utterances, word_count: int, output_count: int | None) -> None: ...

    @abstractmethod
    def get_baselines(self) -> dict[str, Baseline]:
        """Return the baselines by name. The first is the summary's `baseline`."""

    @abstractmethod
    def get_feature_indices(self, genome: Any) -> Ints:
        """Return the ascending indices of the input features that a decoded `genome` needs."""

    @abstractmethod
    def train_parameters(self, genome: Any, utterances: Utterances | None = None) -> Parameters:
        """Train the model of a genome.

        Args:
            genome: One genome, as `Space.decode_genomes` returns it.
            utterances: The training data; None for the search utterances. A frozen matcher
                ignores it.

        Returns:
            Parameters that take the features of `get_feature_indices(genome)` and no others.
        """

    @staticmethod
    @abstractmethod
    def score_words(parameters: Parameters, frames: Array) -> Floats:
        """Run a trained model.

        Args:
            parameters: The result of `train_parameters`.
            frames: (utterances, frames, used features).

        Returns:
            (utterances, words); higher is better.
        """
