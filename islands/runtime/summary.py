"""The result of a run: its best genomes, and the problem's assessment of them."""

from typing import TYPE_CHECKING, Any

import moocore
import msgspec
import numpy as np
import polars as pl

from islands.storage.format import layout
from islands.storage.format.schema import RUN_FORMAT, SummaryHeader
from islands.storage.reading.records import RANK, GenomeRecord, sort_rows
from islands.storage.reading.run import Run

if TYPE_CHECKING:
    from islands.search.plan import SearchPlan
    from islands.search.state import SearchState

MAX_FRONT_SIZE = 48
type Entry = dict[str, Any]


def write_summary(run: Run, plan: SearchPlan, state: SearchState, stop_reason: str) -> None:
    """Write `summary.json` for the `run` of `plan`, which ended in `state` for `stop_reason`."""
    header = _create_header(run)
    has_failed = (
        0 < header.failure_count == header.evaluation_count and stop_reason != "interrupted"
    )
    header.stop_reason = "failed" if has_failed else stop_reason
    header.search_seconds, header.duplicate_count = state.elapsed_seconds, state.duplicate_count
    description = {"data": None, "baseline": None} | plan.problem.describe_problem()
    summary = msgspec.to_builtins(header) | description | summarize_best_genomes(run, plan)
    if summary["best"] and stop_reason != "interrupted":
        space = plan.spaces[run.best.kind]
        details = plan.problem.assess_winner(space, run.best.genes.astype(space.dtype))
        summary |= details | {"best": summary["best"] | details.get("best", {})}
    layout.write_json(run.path, layout.SUMMARY, summary)


def get_current_summary(run: Run) -> dict[str, Any]:
    """Return the summary of `run` or, if it is live or was killed, what its memo gives of one."""
    if summary := run.summary:
        return summary
    header: dict[str, Any] = msgspec.to_builtins(_create_header(run))
    return header | {"data": None, "baseline": None} | summarize_best_genomes(run)


def summarize_best_genomes(run: Run, plan: SearchPlan | None = None) -> dict[str, Any]:
    """Return the best genome of `run`, that of each kind and group, the front, and the islands.

    With `plan`, its problem adds what the memo lacks, such as held-out scores.
    """
    group_names = dict(enumerate(island.group_name for island in run.manifest.islands))
    leaders = _find_leaders(run).with_columns(group=pl.col("island").replace_strict(group_names))
    kind_ids = _select_first(leaders, "kind")["id"].to_list()
    group_ids = dict(_select_first(leaders, "group").select("group", "id").rows())
    is_pareto = len(objectives := run.get_objectives()) > 1
    front_ids = (
        _downsample_ids(run.pareto_front) if is_pareto else _find_mask_front(run, plan, leaders)
    )
    records = run.get_records(dict.fromkeys([*kind_ids, *group_ids.values(), *front_ids]))
    entries = {record.id: _create_entry(run, plan, record) for record in records}
    best = entries[kind_ids[0]] if kind_ids else None
    for entry in entries.values():
        if entry is not best:
            entry.pop("confusion", None)
    front, sign = [entries[id] for id in front_ids], run.fitness_sign
    return {
        "objectives": objectives,
        "best": best,
        "kinds": [entries[id] for id in kind_ids],
        "groups": {group: entries[id] for group, id in group_ids.items()},
        "front": front,
        "enough": None if is_pareto else _find_sufficient_size(front, sign),
        "islands": _summarize_islands(run),
    }


def _summarize_islands(run: Run) -> list[Entry]:
    """Return each island's evaluations, and how many of them improved on all earlier ones."""
    is_improvement = pl.col(RANK) > pl.col(RANK).cum_max().shift(fill_value=-np.inf)
    improvements = run.scan_ranked().select("island", RANK).filter(is_improvement)
    counts = [
        dict(rows.group_by("island").len().collect().rows()) for rows in (run.memo, improvements)
    ]
    return [
        {"name": island.group_name, "strategy": island.strategy}
        | {"evaluations": counts[0].get(index, 0), "improvements": counts[1].get(index, 0)}
        for index, island in enumerate(run.manifest.islands)
    ]


def _downsample_ids(rows: pl.DataFrame) -> list[int]:
    indices = np.linspace(0, len(rows) - 1, min(len(rows), MAX_FRONT_SIZE)).round().astype(int)
    return rows["id"].gather(indices).to_list()


def _create_header(run: Run) -> SummaryHeader:
    errors = pl.col("error").drop_nulls()
    row = run.memo.select(pl.len(), errors.len().alias("failed"), errors.first()).collect().row(0)
    return SummaryHeader(RUN_FORMAT, row[0], 0.0, None, 0, row[1], row[2])


def _find_leaders(run: Run) -> pl.DataFrame:
    """Return the best row of each island and size, without its genome, best first."""
    rows, group = run.scan_ranked(), ["island", "size"]
    peaks = rows.group_by(group).agg(pl.max(RANK)).collect(engine="streaming")
    tied = rows.select("id", "kind", *group, RANK).join(
        peaks.lazy(), [*group, RANK], nulls_equal=True
    )
    first = tied.group_by("kind", *group, RANK).agg(pl.min("id"))
    return sort_rows(first).collect(engine="streaming")


def _select_first(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    return rows.unique(column, keep="first", maintain_order=True)


def _find_mask_front(run: Run, plan: SearchPlan | None, leaders: pl.DataFrame) -> list[int]:
    """Return the best mask of each size or, of very many sizes, a sample of the non-dominated."""
    masks = leaders.filter(kind="mask").select("id", "size", RANK)
    if {"mask", "weights"} <= set(run.manifest.shapes):
        masks = masks.vstack(_find_masks_stored_as_weights(run, plan).select(masks.columns))
    masks = _select_first(sort_rows(masks.lazy()).collect(), "size").sort("size")
    if len(masks) > MAX_FRONT_SIZE:
        points = masks.select("size", RANK).to_numpy()
        masks = masks.filter(moocore.is_nondominated(points, maximise=[False, True]))
    return _downsample_ids(masks)


def _find_masks_stored_as_weights(run: Run, plan: SearchPlan | None) -> pl.DataFrame:
    """A mask and the equivalent weights are one memo row, of the kind that was evaluated first."""
    genes = pl.col("genome")
    is_uniform = genes.list.sum() == genes.list.max() * pl.col("size")
    rows = run.scan_ranked().filter(pl.col("kind") == "weights", is_uniform)
    if plan is None:
        return rows.filter(genes.list.max() == 1).collect()
    from islands.search.memo import compute_keys  # It loads numba, which readers do not need.

    frame, space = rows.collect(engine="streaming"), plan.spaces["mask"]
    masks = (frame["genome"].list.to_array(space.gene_count).to_numpy() > 0).astype(np.uint8)
    keys = compute_keys(plan.problem, space, space.repair(masks, plan.create_rng(0, 0)))
    return frame.filter(keys == frame["key"].to_numpy())


def _create_entry(run: Run, plan: SearchPlan | None, record: GenomeRecord) -> Entry:
    entry: Entry = {
        "id": record.id,
        "kind": record.kind,
        "size": record.size,
        "fitness": record.fitness,
    }
    entry |= {"search": record.measures.get(run.manifest.search_metric, record.fitness)}
    entry |= {"held_out": None, "features": [], "measures": record.measures}
    if record.kind in run.manifest.spaces:
        entry["parameters"] = record.parameters
    else:
        genes, names = record.genes.reshape(run.manifest.shapes[record.kind]), run.feature_names
        used = np.flatnonzero(np.atleast_2d(genes).any(axis=0))
        entry["features"] = [names[index] for index in used if index < len(names)]
        if record.kind == "weights":
            entry["weights"] = genes[used].astype(int).tolist()
    if record.interval:
        entry |= {"interval": record.interval, "evaluations": record.evaluation_count}
    if plan:
        space = plan.spaces[record.kind]
        entry |= plan.problem.assess_genome(space, record.genes.astype(space.dtype))
    return entry


def _find_sufficient_size(front: list[Entry], sign: int) -> int | None:
    """Return the smallest size whose search score is within one standard error of the best."""
    if not front:
        return None
    best = max(front, key=lambda entry: sign * entry["search"])
    threshold = sign * best["search"] - (best.get("search_error") or 0)
    return next(int(entry["size"]) for entry in front if sign * entry["search"] >= threshold)
