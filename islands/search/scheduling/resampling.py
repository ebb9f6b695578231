"""For a noisy fitness: which genomes are evaluated again, and which is the best so far."""

from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats, Genomes, Ints
from islands.strategies.base import INFEASIBLE_SCORE, Individuals

REPLICATE_ORIGIN = "replicate"
REPLICATES_PER_GENOME = 0.5
MAX_CONTENDERS = 64
MIN_EVALUATIONS = 3
"""Once any genome has this many evaluations, one with fewer cannot be the best."""
STANDARD_ERRORS = 2
"""Genomes are evaluated again by their mean plus this many, and chosen by their mean minus it."""


@dataclass
class Contenders:
    """The genomes of one kind with the best mean fitness.

    Attributes:
        ids: The id of each genome's first evaluation.
        genomes: (count, genes).
        means: The mean oriented fitness.
        scored_counts: The number of evaluations in each mean.
        allocated_counts: The same, including those that are pending or have failed.
        squared_error: The sum of squared deviations of all evaluations from their means.
        replicate_count: The degrees of freedom of `squared_error`.
        credit: The number of evaluations that are due.
    """

    ids: Ints
    genomes: Genomes
    means: Floats
    scored_counts: Ints
    allocated_counts: Ints
    squared_error: float = 0.0
    replicate_count: int = 0
    credit: float = 0.0

    @property
    def deviation(self) -> float:
        """The pooled standard deviation of one evaluation."""
        return float(np.sqrt(self.squared_error / max(1, self.replicate_count)))

    def add_genomes(self, scored: Individuals) -> None:
        """Add newly `scored` genomes, and drop the worst."""
        scored, columns = scored[scored.is_feasible], vars(self)
        ones = np.ones(len(scored), np.int64)
        additions = {"ids": scored.ids, "genomes": scored.genomes, "means": scored.fitness}
        additions |= {"scored_counts": ones, "allocated_counts": ones}
        merged = {name: np.concatenate([columns[name], new]) for name, new in additions.items()}
        lower_bounds = merged["means"] - self.deviation / np.sqrt(merged["scored_counts"])
        rows = np.sort(np.argsort(-lower_bounds, kind="stable")[:MAX_CONTENDERS])
        columns.update({name: column[rows] for name, column in merged.items()})

    def add_replicates(self, ids: Ints, fitness: Floats) -> None:
        """Update the means of the genomes `ids` with a further `fitness` each (Welford, 1962)."""
        for id, value in zip(ids, fitness, strict=True):
            for row in np.flatnonzero(self.ids == id) if np.isfinite(value) else ():
                if min(value, self.means[row]) <= INFEASIBLE_SCORE:  # Once infeasible, always so.
                    self.means[row] = min(value, self.means[row])
                    continue
                self.scored_counts[row] += 1
                difference = value - self.means[row]
                self.means[row] += difference / self.scored_counts[row]
                self.squared_error += float(difference * (value - self.means[row]))
                self.replicate_count += 1

    def select_replicates(self, credit: float) -> tuple[Ints, Ints]:
        """Spend `credit` further evaluations on the highest upper confidence bounds.

        Returns:
            The selected rows, and the index of each evaluation among its genome's.
        """
        rows, indices = [], []
        self.credit += credit if len(self.ids) else 0
        while self.credit >= 1:
            bounds = self.means + STANDARD_ERRORS * self.deviation / np.sqrt(self.allocated_counts)
            rows.append(row := int(bounds.argmax()))
            indices.append(int(self.allocated_counts[row]))
            self.allocated_counts[row] += 1
            self.credit -= 1
        return np.array(rows, np.int64), np.array(indices, np.int64)

    def find_best_row(self) -> int:
        """Return the row with the highest lower confidence bound."""
        bounds = self.means - STANDARD_ERRORS * self.deviation / np.sqrt(self.scored_counts)
        is_eligible = self.scored_counts >= min(MIN_EVALUATIONS, int(self.scored_counts.max()))
        return int(np.where(is_eligible, bounds, -np.inf).argmax())

    def apply_means(self, individuals: Individuals) -> Individuals:
        """Return `individuals` with the mean fitness of those that are contenders."""
        _, rows, own_rows = np.intersect1d(individuals.ids, self.ids, return_indices=True)
        fitness = individuals.fitness.copy()
        fitness[rows] = self.means[own_rows]
        merit = np.where(individuals.merit == individuals.fitness, fitness, individuals.merit)
        return Individuals(
            individuals.ids, individuals.genomes, fitness, merit, individuals.objectives
        )


def create_contenders(empty: Individuals) -> Contenders:
    """Return no contenders, with the array types of the `empty` population."""
    return Contenders(empty.ids, empty.genomes, empty.fitness, empty.ids, empty.ids)
