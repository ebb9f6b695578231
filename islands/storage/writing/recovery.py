"""Reading a run's memo back, to resume it or to evaluate its failures again."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from islands.core.arrays import Array
from islands.search.batch import Batch
from islands.search.memo import Memo
from islands.search.plan import SearchPlan
from islands.search.state import SearchState
from islands.storage.format import columns, layout, tables
from islands.strategies.base import Proposal

ALLOCATION_CHUNK_SIZE = 2**20


def rebuild_memo(directory: Path, plan: SearchPlan, state: SearchState) -> Memo:
    """Return the index of every genome that the run of `plan` in `directory` and `state` have.

    Raises:
        InputError: A part is missing or corrupt.
    """
    if not (parts := layout.list_parts(directory, "memo")):
        raise layout.create_corruption_error(directory / "memo", "its parts are missing")
    memo = _restore_ids(parts, Memo(len(plan.ranking.names)), state)
    for batch in state.unrecorded_batches:
        rows = np.flatnonzero(batch.is_scored)
        memo.set_scores(batch.start_id + rows, plan.ranking.orient_scores(batch.values[rows]))
    metric_names = [metric.name for metric in plan.problem.metrics]
    for part in parts:
        table = tables.read_part(part, ["id", "error", *metric_names])
        values = np.stack([table[name].to_numpy() for name in metric_names], axis=1)
        # A null fitness without an error was infinitely bad, which means infeasible.
        is_infinite = np.isnan(values[:, 0]) & table["error"].is_null().to_numpy()
        values[is_infinite, 0] = -plan.ranking.fitness_sign * np.inf
        memo.set_scores(table["id"].to_numpy(), plan.ranking.orient_scores(values))
    # A checkpoint stores a pending batch twice: with its island, and among the unrecorded.
    unrecorded = {batch.start_id: batch for batch in state.unrecorded_batches}
    for island in state.islands:
        if len(island.batch):
            island.batch = unrecorded.get(island.batch.start_id, island.batch)
    state.pending_batches = [unrecorded.get(b.start_id, b) for b in state.pending_batches]
    return memo


def _restore_ids(parts: list[Path], memo: Memo, state: SearchState) -> Memo:
    """Allocate every key in the order of its id. An `Optimizer` records rows in another order."""
    pieces: list[tuple[Array, ...]] = [
        (np.arange(b.start_id, b.stop_id), b.keys) for b in state.unrecorded_batches
    ]
    pieces += [
        tuple(map(np.asarray, tables.read_part(part, ["id", "key"]).columns)) for part in parts
    ]
    row_count = sum(len(ids) for ids, _ in pieces[len(state.unrecorded_batches) :])
    if row_count != state.recorded_count:
        cause = f"it has {row_count} of {state.recorded_count} rows"
        raise layout.create_corruption_error(parts[0].parent, cause)
    keys = np.zeros(max(ids.max(initial=-1) for ids, _ in pieces) + 1, np.uint64)
    while pieces:
        ids, piece_keys = pieces.pop()
        keys[ids] = piece_keys
    memo.reserve_capacity(len(keys))
    for start in range(0, len(keys), ALLOCATION_CHUNK_SIZE):
        memo.allocate_ids(keys[start : start + ALLOCATION_CHUNK_SIZE])
    return memo


def read_failed_rows(directory: Path, plan: SearchPlan) -> dict[Path, list[Batch]]:
    """Return each failed row of the run of `plan` in `directory` as an unscored batch, by part."""
    batches: dict[Path, list[Batch]] = {}
    for part in layout.list_parts(directory, "memo"):
        if not pc.count(tables.read_part(part, ["error"])["error"]).as_py():
            continue
        table = tables.read_part(part)
        for row in table.filter(table["error"].is_valid()).to_pylist():
            genomes = np.array([row["genome"]], plan.spaces[row["kind"]].dtype)
            batch = Batch(
                start_id=row["id"],
                kind=row["kind"],
                island=row["island"],
                generation=row["generation"],
                candidates=Proposal.of(genomes, row["origin"]),
                keys=np.array([row["key"]], np.uint64),
                values=np.full((1, len(plan.problem.metrics)), np.nan),
                is_scored=np.zeros(1, bool),
            )
            batches.setdefault(part, []).append(batch)
    return batches


def update_failed_rows(
    directory: Path, plan: SearchPlan, state: SearchState, part: Path, batches: list[Batch]
) -> None:
    """Rewrite `part` of the run of `plan` in `directory` with its failed rows' new `batches`."""
    tables.add_memo_columns(directory, columns.get_schema("memo", plan, state.measure_names))
    table = tables.read_part(part)
    is_failed = table["error"].is_valid().combine_chunks()
    for name, replacements in columns.create_score_columns(plan, batches).items():
        column = pc.replace_with_mask(table[name].combine_chunks(), is_failed, replacements)
        table = table.set_column(table.column_names.index(name), name, column)
    tables.write_part(directory, "memo", int(part.stem), table.schema, [table])
