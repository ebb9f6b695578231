"""The columns of the three tables, and their values for batches of the memo."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from islands.core.arrays import Array
from islands.problems.measures import join_columns
from islands.search.batch import Batch
from islands.search.plan import SearchPlan
from islands.spaces import Composite
from islands.spaces.base import FeatureSpace
from islands.storage.format.parameters import create_parameter_array
from islands.strategies.base import Individuals, Proposal

INT, REAL, TEXT = pa.int64(), pa.float64(), pa.string()


def get_schema(table: str, plan: SearchPlan, measure_names: Sequence[str] = ()) -> pa.Schema:
    """Return the columns of `table` in a run of `plan` whose fitness added `measure_names`."""
    parameters = {}
    if isinstance(space := plan.spaces.get(Composite.kind), Composite):
        parameters["parameters"] = _create_parameter_column(space, []).type
    columns = {
        "memo": {"id": INT, "kind": TEXT, "genome": pa.list_(REAL)}
        | parameters
        | dict.fromkeys([*(metric.name for metric in plan.problem.metrics), *measure_names], REAL)
        | dict.fromkeys(["size", "island", "generation"], INT)
        | {"origin": TEXT, "parents": pa.list_(INT), "error": TEXT, "key": pa.uint64()}
        | {"feasible": pa.bool_(), "duration": REAL}
        | ({"seed": INT} if plan.settings.noisy else {}),
        "generations": dict.fromkeys(["island", "generation"], INT)
        | dict.fromkeys(["best", "mean", "worst"], REAL)
        | dict.fromkeys(["unique", "new", "evaluations"], INT)
        | {"members": pa.list_(INT)},
        "migrations": dict.fromkeys(["generation", "source", "target", "id", "converted_id"], INT)
        | {"source_kind": TEXT, "target_kind": TEXT, "accepted": pa.bool_()},
    }
    return pa.schema(columns[table].items())


def create_score_columns(plan: SearchPlan, batches: list[Batch]) -> dict[str, pa.Array]:
    """Return the memo columns that hold the results of `batches` of `plan`."""
    values, counts = np.concatenate([batch.values for batch in batches]), [*map(len, batches)]
    errors = {id: text for batch in batches for id, text in batch.errors.items()}
    ids = (id for batch in batches for id in range(batch.start_id, batch.stop_id))
    columns = join_columns([batch.measures for batch in batches], counts)
    columns |= {
        metric.name: column for metric, column in zip(plan.problem.metrics, values.T, strict=True)
    }
    columns["fitness"] = np.where(np.isfinite(values[:, 0]), values[:, 0], np.nan)
    return {name: pa.array(column, mask=np.isnan(column)) for name, column in columns.items()} | {
        "error": pa.array(map(errors.get, ids), TEXT) if errors else pa.nulls(len(values), TEXT),
        "feasible": pa.array(plan.ranking.is_feasible(values)),
    }


def create_memo_columns(plan: SearchPlan, batches: list[Batch]) -> dict[str, pa.Array]:
    """Return the memo rows of `batches` of `plan`, as an array for each column."""
    counts, kinds = [len(batch) for batch in batches], list(plan.spaces)
    ids = np.concatenate([np.arange(batch.start_id, batch.stop_id) for batch in batches])
    genes = np.concatenate(
        [batch.candidates.genomes.ravel() for batch in batches], dtype=np.float64
    )
    gene_counts = np.repeat([batch.candidates.genomes.shape[1] for batch in batches], counts)
    lineage = Proposal.join(*(_drop_genomes(batch.candidates) for batch in batches))
    has_parent = lineage.parents >= 0
    sizes = np.concatenate([_count_features(plan, batch) for batch in batches])
    columns = create_score_columns(plan, batches)
    if isinstance(space := plan.spaces.get(Composite.kind), Composite):
        columns["parameters"] = _create_parameter_column(space, batches)
    if (seeds := plan.get_seeds(ids)) is not None:
        columns["seed"] = pa.array(seeds)
    return columns | {
        "id": pa.array(ids),
        "kind": pa.array(kinds).take(np.repeat([kinds.index(b.kind) for b in batches], counts)),
        "genome": _create_list_array(gene_counts, genes),
        "size": pa.array(sizes, mask=sizes < 0),
        "island": pa.array(np.repeat([batch.island for batch in batches], counts)),
        "generation": pa.array(np.repeat([batch.generation for batch in batches], counts)),
        "origin": pa.array(lineage.origin_names).take(lineage.origins),
        "parents": _create_list_array(
            has_parent[:, 0].astype(int) + has_parent[:, 1], lineage.parents[has_parent]
        ),
        "key": pa.array(np.concatenate([batch.keys for batch in batches])),
    }


def _count_features(plan: SearchPlan, batch: Batch) -> Array:
    """Return each genome's size, or -1 if its space has no features."""
    if isinstance(space := plan.spaces[batch.kind], FeatureSpace):
        return space.count_features(batch.candidates.genomes)
    return np.full(len(batch), -1)


def _drop_genomes(rows: Proposal) -> Proposal:
    return Proposal(np.empty((len(rows), 0)), rows.parents, rows.origins, rows.origin_names)


def _create_list_array(lengths: Array, values: Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), values)


def _create_parameter_column(space: Composite, batches: list[Batch]) -> pa.Array:
    """Return the `parameters` of `batches`, null in those of another kind."""
    is_own = np.array([b.kind == space.kind for b in batches], bool).repeat([*map(len, batches)])
    genomes = [batch.candidates.genomes for batch in batches if batch.kind == space.kind]
    array = create_parameter_array(
        space, np.concatenate([Individuals.none(space).genomes, *genomes])
    )
    return array.take(pa.array(np.cumsum(is_own) - 1, mask=~is_own))
