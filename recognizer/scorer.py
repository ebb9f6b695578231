"""The part of the recognizer that workers receive. It holds no held-out data."""

from islands.core.arrays import Floats, Genomes
from islands.problems.base import Problem
from islands.spaces import Space
from recognizer.matchers.base import GenomeScorer


class Scorer(Problem):
    """Adapts a matcher to the `Problem` interface.

    Args:
        matcher: Defines the spaces, the metrics and the scores.
        digests: The problem's fingerprint.
    """

    search_metric = "accuracy"

    def __init__(self, matcher: GenomeScorer, digests: dict[str, str]) -> None:
        self.matcher = matcher
        self.digests = digests
        self.metrics = matcher.metrics
        self.spaces = matcher.spaces

    def score(self, space: Space, genomes: Genomes) -> Floats:
        return self.matcher.score_genomes(space, genomes)

    def fingerprint(self) -> dict[str, str]:
        return self.digests

    def estimate_cost(self, space: Space) -> float:
        return self.matcher.estimate_cost(space)

    def canonicalize_genomes(self, space: Space, genomes: Genomes) -> Genomes:
        return self.matcher.canonicalize_genomes(space, genomes)

    def can_convert(self, source: Space, target: Space) -> bool:
        return True

    def convert_genomes(self, source: Space, target: Space, genomes: Genomes) -> Genomes:
        return self.matcher.convert_genomes(source, target, genomes)

    def get_initial_genomes(self, space: Space) -> Genomes:
        return self.matcher.get_initial_genomes(space)
