"""The data of the report's figures, downsampled so that a run of any size plots quickly."""

import numpy as np
import polars as pl
from scipy.sparse.linalg import lsqr

from islands.core.arrays import Array, Floats
from islands.storage.reading.run import Run

MAX_POINTS = 500
MAX_GENES = 4_000_000
MAX_ISLANDS = 24


def aggregate_generations(run: Run) -> dict[str, pl.DataFrame]:
    """Return one row per generation for each island group of `run`."""
    best, worst = (pl.max, pl.min) if run.fitness_sign > 0 else (pl.min, pl.max)
    columns = best("best"), worst("worst"), pl.mean("mean", "unique", "new")
    rows = run.generations.group_by(_select_group(run), "generation").agg(*columns)
    return _partition_by_group(rows.sort("group", "generation").collect())


def compute_running_best(run: Run) -> dict[str, pl.DataFrame]:
    """Return each island group's best search `score` against its own count of `evaluations`."""
    columns, sign = run.memo.collect_schema(), run.fitness_sign
    metric = pl.col(
        run.manifest.search_metric if run.manifest.search_metric in columns else "fitness"
    )
    score = pl.when("feasible").then(metric) if "feasible" in columns else metric
    rows = run.memo.select(_select_group(run), score=score).with_columns(
        ((pl.col("score") * sign).cum_max() * sign).forward_fill().over("group"),
        evaluations=pl.int_range(1, pl.len() + 1).over("group"),
    )
    is_improvement = pl.col("score").ne_missing(pl.col("score").shift()).over("group")
    is_last = pl.col("evaluations") == pl.max("evaluations").over("group")
    return _partition_by_group(rows.filter(is_improvement | is_last).collect())


def sample_objectives(run: Run) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the objectives of a sample of the feasible rows of `run`, and of its Pareto front."""
    names = list(run.get_objectives())
    rows = run.scan_ranked().select(names).collect(), run.pareto_front.select(names)
    return _downsample_rows(rows[0]), _downsample_rows(rows[1])


def compute_importance(run: Run) -> tuple[str, Floats]:
    """Return the name of an importance measure, and its value for each feature of `run`."""
    rows = run.memo.drop_nulls("fitness").filter(pl.col("kind") != "projection")
    row_count = rows.select(pl.len()).collect().item()
    if row_count < 2:
        norms = np.linalg.norm(np.atleast_2d(run.best.genome), axis=0)
        return "norm of the feature's column in the best genome", norms
    stride = 1 + row_count * len(run.feature_names) // MAX_GENES
    sample = rows.filter(pl.col("id") % stride == 0).select("genome", "fitness")
    genomes, fitness = sample.collect(engine="streaming")
    weights = genomes.explode().to_numpy().reshape(len(fitness), -1)
    weights = weights / weights.max(axis=1, keepdims=True)
    centered_fitness = fitness.to_numpy() - fitness.to_numpy().mean()
    effects = lsqr(weights - weights.mean(axis=0), centered_fitness, damp=1, iter_lim=100)[0]
    return "fitness that the feature adds at full weight, by a linear fit to the memo", effects


def count_accepted_migrants(run: Run) -> tuple[list[str], Array]:
    """Return names and a (sources, targets) matrix: of islands or, if many, of their groups."""
    names = [island.group_name for island in run.manifest.islands]
    if len(names) <= MAX_ISLANDS:
        names = [f"{index} {name}" for index, name in enumerate(names)]
    unique_names = list(dict.fromkeys(names))
    name_indices = np.array([unique_names.index(name) for name in names])
    sources, targets = run.migrations.filter("accepted").select("source", "target").collect()
    counts = np.zeros((len(unique_names), len(unique_names)), int)
    np.add.at(counts, (name_indices[sources.to_numpy()], name_indices[targets.to_numpy()]), 1)
    return unique_names, counts


def _select_group(run: Run) -> pl.Expr:
    names = [island.group_name for island in run.manifest.islands]
    return pl.col("island").replace_strict(dict(enumerate(names))).alias("group")


def _partition_by_group(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    partitions = frame.partition_by("group", as_dict=True).items()
    return {str(name): _downsample_rows(rows) for (name,), rows in partitions}


def _downsample_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return rows[np.unique(np.linspace(0, len(rows) - 1, MAX_POINTS).astype(int))]
