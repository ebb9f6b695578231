"""The three Parquet tables: how their parts are read and written."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from islands.search.batch import Batch
from islands.search.plan import SearchPlan
from islands.storage.format import layout
from islands.storage.format.columns import create_memo_columns, get_schema

GENES_PER_ROW_GROUP = 2_000_000
DICTIONARY_COLUMNS = [
    "kind",
    "genome.list.element",
    "size",
    "island",
    "generation",
    "origin",
    "error",
]


def import_optional_modules() -> None:
    """Trigger pyarrow's lazy import of pandas, which must not happen on the writer thread.

    There it would show a half-initialized module to a fitness that inspects `sys.modules`.
    """
    pa.array(np.zeros(1))


def append_rows(
    directory: Path,
    plan: SearchPlan,
    table: str,
    number: int,
    rows: Iterable[Any],
    measure_names: Sequence[str],
) -> None:
    """Write `rows`, which are batches for the memo and else dicts, as part `number` of `table`."""
    schema = get_schema(table, plan, measure_names)
    if table == "memo":
        add_memo_columns(directory, schema)
        groups = (
            _create_table(create_memo_columns(plan, each), schema) for each in _group_batches(rows)
        )
        write_part(directory, table, number, schema, groups)
    else:
        write_part(directory, table, number, schema, [pa.Table.from_pylist(list(rows), schema)])


def write_part(
    directory: Path, table: str, number: int, schema: pa.Schema, groups: Iterable[pa.Table]
) -> None:
    """Atomically write the row `groups` of `schema` as part `number` of `table` in `directory`."""
    options = {
        "compression": "lz4",
        "use_dictionary": DICTIONARY_COLUMNS,
        "write_statistics": [field.name for field in schema if pa.types.is_primitive(field.type)],
    }
    with (
        layout.stage_file(directory, f"{table}/{number:08d}.parquet") as path,
        pq.ParquetWriter(path, schema, **options) as writer,
    ):
        for group in groups:
            writer.write_table(group)


def add_memo_columns(directory: Path, schema: pa.Schema) -> None:
    """Rewrite the memo parts in `directory` that lack a column of `schema`, so that all match.

    A fitness names its measures only when it returns them, and run format 1 has fewer columns.
    """
    parts = layout.list_parts(directory, "memo")
    if pq.read_schema(parts[0]).names == schema.names:
        return
    for part in reversed(parts):  # The first part is the last to change, so a crash is noticed.
        with pq.ParquetFile(part) as file:
            groups = (file.read_row_group(index) for index in range(file.num_row_groups))
            columns = (
                {"feasible": group["fitness"].is_valid()}
                | dict(zip(group.column_names, group.columns, strict=True))
                for group in groups
            )
            write_part(
                directory,
                "memo",
                int(part.stem),
                schema,
                (_create_table(c, schema) for c in columns),
            )


def read_part(path: Path, columns: list[str] | None = None) -> pa.Table:
    """Return the `columns` of the part at `path`; by default all.

    Raises:
        InputError: The file is corrupt.
    """
    try:
        return pq.ParquetFile(path).read(columns)
    except (pa.ArrowException, OSError) as error:
        raise layout.create_corruption_error(path, "it is not a complete Parquet file") from error


def _create_table(columns: dict[str, Any], schema: pa.Schema) -> pa.Table:
    nulls = {f.name: pa.nulls(len(columns["id"]), f.type) for f in schema if f.name not in columns}
    return pa.table(columns | nulls, schema)


def _group_batches(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    """Yield groups that are small enough to hold as float64."""
    group, gene_count = [], 0
    for batch in batches:
        group.append(batch)
        if (gene_count := gene_count + batch.candidates.genomes.size) >= GENES_PER_ROW_GROUP:
            yield group
            group, gene_count = [], 0
    if group:
        yield group
