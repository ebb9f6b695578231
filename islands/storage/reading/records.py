"""One genome of a run, and how the memo's rows are ranked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from islands.core.arrays import Floats
from islands.problems.measures import RESERVED_NAMES
from islands.search.scheduling.resampling import MIN_EVALUATIONS, REPLICATE_ORIGIN, STANDARD_ERRORS

RANK, COUNT, DEVIATION, FREEDOM = "(rank)", "(count)", "(deviation)", "(freedom)"
"""Columns that ranking adds. No measure can have these names."""


@dataclass(frozen=True)
class GenomeRecord:
    """One genome of the memo.

    Attributes:
        id: Its memo id; under `noisy=True`, that of its first evaluation.
        kind: The kind of its space.
        genome: The argument that the fitness received.
        fitness: The value that the fitness returned; under `noisy=True`, the mean.
        size: The number of input features that it needs, if its space has features.
        genes: Its row in the memo's `genome` column.
        measures: The other values that the fitness returned, by name.
        evaluation_count: The number of evaluations in `fitness`.
        interval: Under `noisy=True`, the 95% confidence interval of `fitness`.
    """

    id: int
    kind: str
    genome: Any
    fitness: float
    size: int | None
    genes: Floats = field(repr=False)
    measures: dict[str, float] = field(default_factory=dict)
    evaluation_count: int = 1
    interval: tuple[float, float] | None = None

    @property
    def parameters(self) -> Any:
        """The same as `genome`: for a dict of spaces, the dict that the fitness received."""
        return self.genome


def rank_rows(memo: pl.LazyFrame, sign: int) -> pl.LazyFrame:
    """Return the feasible rows of `memo`, with a `RANK` that is the fitness times `sign`."""
    is_feasible = (
        pl.col("feasible")
        if "feasible" in memo.collect_schema()
        else pl.col("fitness").is_not_null()
    )
    return memo.filter(is_feasible).with_columns((sign * pl.col("fitness")).alias(RANK))


def rank_means(memo: pl.LazyFrame, sign: int, measure_names: list[str]) -> pl.LazyFrame:
    """Return a row for each genome of a noisy `memo` that was feasible in all its evaluations.

    It has the means of `measure_names`, and a `RANK` that is the lower confidence bound of the
    fitness times `sign`, under the deviation pooled over all genomes.
    """
    is_replicate, fitness, count = (
        pl.col("origin") == REPLICATE_ORIGIN,
        pl.col("fitness"),
        pl.col(COUNT),
    )
    first_id = (
        pl.when(is_replicate).then(pl.col("parents").list.first()).otherwise("id").alias("id")
    )
    means = (
        memo.filter(pl.col("error").is_null())
        .group_by(first_id)
        .agg(
            pl.mean("fitness", *measure_names),
            pl.col("feasible").all(),
            pl.len().cast(pl.Int64).alias(COUNT),
            ((fitness - fitness.mean()) ** 2).sum().alias(DEVIATION),
        )
    )
    freedom = (count - 1).sum()
    means = (
        means.filter("feasible")
        .sort("id")
        .with_columns((pl.col(DEVIATION).sum() / freedom.clip(1)).sqrt(), freedom.alias(FREEDOM))
    )
    bound = sign * fitness - STANDARD_ERRORS * pl.col(DEVIATION) / count.sqrt()
    rank = (
        pl.when(count >= count.max().clip(upper_bound=MIN_EVALUATIONS))
        .then(bound)
        .otherwise(-float("inf"))
    )
    # Computed once, because the rounding of a sum varies between executions of a query.
    means = means.with_columns(rank.alias(RANK)).collect().lazy()
    rows = memo.drop("fitness", "feasible", *measure_names).join(means, "id")
    return rows.select(*memo.collect_schema(), RANK, COUNT, DEVIATION, FREEDOM)


def select_nondominated(rows: pl.LazyFrame, objectives: dict[str, str]) -> pl.LazyFrame:
    """Return the `rows` that no other dominates, given the direction of each of `objectives`."""
    import moocore

    ids, *columns = rows.select("id", *objectives).collect()
    if len(ids):
        maximise = [direction == "maximize" for direction in objectives.values()]
        points = pl.DataFrame(columns).to_numpy()
        ids = ids.filter(moocore.is_nondominated(points, maximise=maximise, keep_weakly=True))
    return rows.filter(pl.col("id").is_in(ids.to_list()))


def select_measures(names: Iterable[str]) -> list[str]:
    """Return those column `names` that hold a measure of the problem."""
    return [name for name in names if name not in RESERVED_NAMES and not name.startswith("(")]


def sort_rows(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Return ranked `rows` with the best first. Ties go to the smaller size, then the lower id."""
    return rows.sort(RANK, "size", "id", descending=[True, False, False])


def compute_interval(row: dict[str, Any]) -> tuple[float, float] | None:
    """Return Student's 95% interval for the mean fitness in a `row` of `rank_means`."""
    if not row.get(FREEDOM):
        return None
    from scipy.special import stdtrit

    half_width = float(stdtrit(row[FREEDOM], 0.975) * row[DEVIATION] / row[COUNT] ** 0.5)
    return row["fitness"] - half_width, row["fitness"] + half_width
