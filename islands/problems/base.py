"""What the search needs from the thing that it optimizes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from islands.core.arrays import Flags, Floats, Genomes, Ints
from islands.spaces.base import FeatureSpace, Space

type Direction = Literal["maximize", "minimize"]


@dataclass(frozen=True)
class Metric:
    """A score column of the memo.

    Attributes:
        name: The column's name.
        direction: Whether higher or lower values are better.
        role: Several objectives give a Pareto front. With none, `fitness` is the objective.
        lower: A genome with a lower value is infeasible.
        upper: A genome with a higher value is infeasible.
    """

    name: str
    direction: Direction = "maximize"
    role: Literal["objective", "constraint", "diagnostic"] = "diagnostic"
    lower: float | None = None
    upper: float | None = None

    @property
    def sign(self) -> int:
        """The factor that makes higher values better."""
        return 1 if self.direction == "maximize" else -1


class Problem(ABC):
    """Scores batches of genomes. A subclass sets `spaces`, and defines the abstract methods."""

    spaces: Sequence[Space]
    """The spaces whose genomes it can score, one of each kind."""
    metrics: tuple[Metric, ...] = (Metric("fitness"),)
    """The memo's score columns, `fitness` first."""
    search_metric = "fitness"
    """The metric that the summary reports as a genome's `search` score."""
    feature_names: Sequence[str] = ()
    is_batched = True
    """False if `score` must get one genome at a time."""
    shares_arrays = True
    """True gives workers read-only views of its arrays in shared memory. False gives copies."""

    @abstractmethod
    def score(self, space: Space, genomes: Genomes) -> Floats:
        """Return (count, metrics) for `genomes` of `space`. No row may depend on another."""

    @abstractmethod
    def fingerprint(self) -> dict[str, str]:
        """Return a digest of each input that scores depend on, by the name to use in errors."""

    def compute_measures(
        self, space: Space, genomes: Genomes, seeds: Ints | None
    ) -> tuple[Floats, dict[str, Floats]]:
        """Return `score(space, genomes)`, and further columns. A noisy run gives `seeds`."""
        return self.score(space, genomes), {}

    def find_valid_genomes(self, space: Space, genomes: Genomes) -> Flags | None:
        """Return which `genomes` of `space` may be evaluated, or None if all may. Keep it cheap."""
        return None

    def compute_fingerprint_v1(self) -> dict[str, str]:
        """Return `fingerprint()` as release 0.1.0 computed it, to verify the runs that it wrote."""
        return self.fingerprint()

    def check_start_run(self, fingerprint: dict[str, str], summary: dict[str, Any]) -> str | None:
        """Return why the run with this `fingerprint` and `summary` must not seed the search."""
        return None

    def canonicalize_genomes(self, space: Space, genomes: Genomes) -> Genomes:
        """Return one form for all `genomes` of `space` that must score alike, for memo keys."""
        return space.canonicalize_genomes(genomes)

    def can_convert(self, source: Space, target: Space) -> bool:
        """Return whether genomes can migrate from `source` to a `target` of another kind."""
        return (
            isinstance(source, FeatureSpace)
            and isinstance(target, FeatureSpace)
            and source.features == target.features
        )

    def convert_genomes(self, source: Space, target: Space, genomes: Genomes) -> Genomes:
        """Return the genomes of `target` that are most like `genomes` of `source`."""
        assert isinstance(source, FeatureSpace) and isinstance(target, FeatureSpace)
        return target.create_from_importance(source.compute_importance(genomes))

    def estimate_cost(self, space: Space) -> float:
        """Return the seconds for one genome of `space`. It orders steps, so never measure it."""
        return 0.01

    def get_initial_genomes(self, space: Space) -> Genomes:
        """Return promising genomes of `space`, which a strategy may try first."""
        return np.empty((0, space.gene_count), space.dtype)

    def get_worker_problem(self) -> Problem:
        """Return the part of this problem that workers need to score and canonicalize genomes."""
        return self

    def describe_problem(self) -> dict[str, Any]:
        """Return JSON values for the summary, such as `data` and `baseline`, after the search."""
        return {}

    def assess_genome(self, space: Space, genome: Genomes) -> dict[str, Any]:
        """Return JSON values on a `genome` of `space`, such as `held_out`, after the search."""
        return {}

    def assess_winner(self, space: Space, genome: Genomes) -> dict[str, Any]:
        """Return summary keys that depend on the best `genome`. The key `best` extends its entry.

        It may be slow, so an interrupted run skips it.
        """
        return {}

    def get_settings(self) -> dict[str, Any]:
        """Return the tables of `config.toml` that build this problem again."""
        return {"fitness": f"{type(self).__module__}:<{type(self).__name__}>"}

    def get_files(self) -> dict[str, bytes]:
        """Return the content of files to keep in the run directory, by name."""
        return {}
