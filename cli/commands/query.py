"""`query`: run SQL on the tables of a run."""

import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs

from cli.output.terminal import console, escape_lines
from islands.core.text import FORMULA_PREFIX, escape_formula
from islands.storage.reading.run import Run

MAX_TABLE_ROWS = 200


def print_query_result(run_directory: Path, sql: str, as_csv: bool) -> None:
    """Print the result of `sql` on the run in `run_directory`, as a table or as CSV."""
    result = Run(run_directory).query(sql)
    if not as_csv:
        _print_table(result)
    elif sys.stdout.isatty():
        print(escape_lines(_convert_for_csv(result).write_csv()), end="")
    else:
        _convert_for_csv(result).write_csv(sys.stdout)


def _print_table(frame: pl.DataFrame) -> None:
    with pl.Config(
        tbl_rows=MAX_TABLE_ROWS,
        tbl_cols=-1,
        tbl_width_chars=console.width,
        tbl_hide_column_data_types=True,
        fmt_str_lengths=60,
    ):
        print(escape_lines(str(frame)))


def _convert_for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` with formulas escaped, lists joined by spaces, and structs as JSON."""
    # polars reads a column name such as `^a.*$` as a selector, so expressions see only indices.
    names, frame.columns = frame.columns, [str(index) for index in range(frame.width)]
    frame = frame.with_columns(cs.string().str.replace(FORMULA_PREFIX, "'$1"))
    frame = frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join(" "))
    frame = frame.with_columns(cs.struct().struct.json_encode())
    frame.columns = [escape_formula(name) for name in names]
    return frame
