"""Genomes between their allocation and the memo's table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Array, Flags, Floats, Ints
from islands.problems.base import Metric
from islands.strategies.base import Proposal


@dataclass(frozen=True)
class Scores:
    """The results of some evaluations.

    Attributes:
        values: (count, metrics), NaN where an evaluation failed.
        errors: The reason for each failure, by row.
        measures: (count,) for each further column, such as `duration`.
    """

    values: Floats
    errors: dict[int, str] = field(default_factory=dict)
    measures: dict[str, Floats] = field(default_factory=dict)


def create_failure(metric_count: int, reason: str) -> Scores:
    """Return the scores, `metric_count` wide, of one evaluation that failed for `reason`."""
    return Scores(np.full((1, metric_count), np.nan), {0: reason})


@dataclass
class Batch:
    """The new genomes of one step. Their ids are consecutive.

    Attributes:
        start_id: The first id.
        kind: The kind of their space.
        island: The index of the island that proposed them.
        generation: That island's generation.
        candidates: The genomes, with their parents and origins.
        keys: (count,) memo keys.
        values: (count, metrics).
        is_scored: (count,) whether a row's evaluation has ended.
        errors: The reason for each failure, by id.
        measures: (count,) for each further column, such as `duration`.
        replicate_count: How many of the last rows evaluate an earlier genome again.
    """

    start_id: int
    kind: str
    island: int
    generation: int
    candidates: Proposal
    keys: Array
    values: Floats
    is_scored: Flags
    errors: dict[int, str] = field(default_factory=dict)
    measures: dict[str, Floats] = field(default_factory=dict)
    replicate_count: int = 0

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def stop_id(self) -> int:
        """One more than the last id."""
        return self.start_id + len(self)

    def set_scores(self, rows: Ints, scores: Scores) -> None:
        """Store `scores` at the indices `rows`."""
        self.values[rows], self.is_scored[rows] = scores.values, True
        for name, column in scores.measures.items():
            if name not in self.measures:
                self.measures[name] = np.full(len(self), np.nan)
            self.measures[name][rows] = column
        self.errors |= {self.start_id + int(rows[at]): text for at, text in scores.errors.items()}

    def get_measures(self, row: int, metrics: Sequence[Metric]) -> dict[str, float]:
        """Return the values of `row` by name: those of `metrics`, and the further columns."""
        values = {
            metric.name: float(value)
            for metric, value in zip(metrics, self.values[row], strict=True)
        }
        return values | {name: float(column[row]) for name, column in self.measures.items()}

    def slice_ids(self, start_id: int, stop_id: int) -> Batch:
        """Return the part with ids from `start_id` up to `stop_id`."""
        rows = slice(start_id - self.start_id, stop_id - self.start_id)
        return replace(
            self,
            start_id=start_id,
            candidates=self.candidates[rows],
            keys=self.keys[rows],
            values=self.values[rows],
            is_scored=self.is_scored[rows],
            measures={name: column[rows] for name, column in self.measures.items()},
            replicate_count=max(0, stop_id - max(start_id, self.stop_id - self.replicate_count)),
            errors={id: text for id, text in self.errors.items() if start_id <= id < stop_id},
        )
