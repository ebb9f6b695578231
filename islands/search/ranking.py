"""From a problem's metrics to scores of which higher is always better."""

from collections.abc import Iterable, Sequence

import numpy as np

from islands.core.arrays import Flags, Floats, Genomes, Ints
from islands.problems.base import Metric
from islands.strategies.base import INFEASIBLE_SCORE, Individuals

MAX_VIOLATION = 1e300


class Ranking:
    """Orients scores, feasibility first.

    Args:
        metrics: The problem's metrics, `fitness` first.
        ranked_names: The metrics that islands select by.
    """

    def __init__(self, metrics: Sequence[Metric], ranked_names: Iterable[str] = ()) -> None:
        objective_names = [metric.name for metric in metrics if metric.role == "objective"]
        objective_names = objective_names if len(objective_names) > 1 else []
        self.names = list(dict.fromkeys(["fitness", *ranked_names, *objective_names]))
        """The columns of oriented scores."""
        self.objective_count = max(1, len(objective_names))
        self.fitness_sign = metrics[0].sign
        self._objective_columns = list(map(self.names.index, objective_names))
        self._columns = list(map([metric.name for metric in metrics].index, self.names))
        self._signs = np.array([metrics[column].sign for column in self._columns], float)
        self._bounds = [
            (column, sign, bound)
            for column, metric in enumerate(metrics)
            for sign, bound in ((-1, metric.lower), (1, metric.upper))
            if bound is not None
        ]

    def orient_scores(self, values: Floats) -> Floats:
        """Return (count, names) for `values` (count, metrics). A failure gets -inf."""
        scores = values[:, self._columns] * self._signs
        violations = np.where(scores[:, 0] == -np.inf, MAX_VIOLATION, 0)
        for column, sign, bound in self._bounds:
            excess = sign * (values[:, column] - bound) / (abs(bound) or 1)
            violations += np.where(excess > 0, excess, 0).clip(max=MAX_VIOLATION)
        if (infeasible := violations > 0).any():
            scores[infeasible] = INFEASIBLE_SCORE * (1 + np.log1p(violations[infeasible, None]))
        return np.where(np.isnan(scores), -np.inf, scores)

    def is_feasible(self, values: Floats) -> Flags:
        """Return which rows of `values` (count, metrics) have a score and meet all constraints."""
        return self.orient_scores(values)[:, 0] > INFEASIBLE_SCORE

    def create_individuals(
        self, ids: Ints, genomes: Genomes, scores: Floats, rank_by: str
    ) -> Individuals:
        """Return `genomes` with their `ids` and oriented `scores`, and `rank_by` as the merit."""
        objectives = scores[:, self._objective_columns] if self._objective_columns else None
        merit = scores[:, self.names.index(rank_by)]
        return Individuals(ids, genomes, scores[:, 0], merit, objectives)
