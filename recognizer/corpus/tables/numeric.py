"""Parses a table's columns as numbers. An invalid or ambiguous cell is an error."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.corpus.tables.table import SourceTable

NUMBER_LIKE = r"(?i)^([-+\u2212(]?[$€£]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[%$€£)]?|true|false)$"
AMBIGUOUS_NUMBER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
SAMPLE_SIZE = 1000


def is_numeric(cells: pl.Series) -> bool:
    """Return whether at least half of the nonempty `cells` look like numbers."""
    if cells.dtype != pl.String:
        return (cells.dtype.is_numeric() or cells.dtype == pl.Boolean) and cells.count() > 0
    sample = cells.gather_every(len(cells) // SAMPLE_SIZE + 1).str.strip_chars()
    filled = sample.filter(~sample.str.contains(r"(?i)^(|-|\?|#?n/?a|nan|null|none)$"))
    return bool(filled.len() and 2 * filled.str.contains(NUMBER_LIKE).sum() >= filled.len())


def read_numbers(table: SourceTable, columns: Sequence[str]) -> Array:
    """Return the `columns` of `table` as (rows, frames, columns).

    Raises:
        InputError: A value is not a finite number.
    """
    if table.frames is not None:
        indices = {name: index for index, name in enumerate(table.frame_feature_names)}
        values = table.frames[:, :, [indices[name] for name in columns]]
        if not np.isfinite(values).all():
            row, frame, index = np.argwhere(~np.isfinite(values))[0]
            raise InputError(
                f"{table.path}: utterance {row}, frame {frame}, feature {columns[index]!r} is "
                f"{values[row, frame, index]}. Every value must be a finite number."
            )
        return values
    _check_decimal_marks(
        table, [name for name in columns if table.columns[name].dtype == pl.String]
    )
    values = np.empty((len(table.row_numbers), 1, len(columns)), order="F")
    for index, name in enumerate(columns):
        values[:, 0, index] = _parse_column(table, name)
    return values


def _parse_column(table: SourceTable, name: str) -> Array:
    cells = table.columns[name]
    if cells.dtype == pl.String:
        spellings = {",": ".", "\N{MINUS SIGN}": "-", "true": "1", "false": "0"}
        cells = cells.str.replace_all(r"^\s+|\s+$|[\u00a0\u202f]", "")
        cells = cells.str.replace_many(spellings, ascii_case_insensitive=True)
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    if not (is_finite := np.isfinite(values)).all():
        index = int(is_finite.argmin())
        cell = table.columns[name][index]
        message = "empty" if cell in (None, "") else f"{cell!r} is not a plain, finite number"
        raise table.create_cell_error(
            index, name, f"{message}. Put a number there, delete the row, or --exclude the column."
        )
    return values


def _check_decimal_marks(table: SourceTable, columns: Sequence[str]) -> None:
    """If commas occur, refuse 1,234 and 1.234 unless other cells determine the decimal mark."""
    if not any(table.columns[name].str.contains(",", literal=True).any() for name in columns):
        return
    marks, ambiguous_cells = set(), {}
    for name in columns:
        cells = table.columns[name].str.strip_chars()
        is_ambiguous = cells.str.contains(AMBIGUOUS_NUMBER)
        for mark in ".,":
            has_mark = cells.str.contains(mark, literal=True)
            if (has_mark & ~is_ambiguous).any():
                marks.add(mark)
            elif has_mark.any():
                ambiguous_cells[mark] = name, has_mark.arg_true()[0]
    for mark, (name, index) in ambiguous_cells.items():
        if marks != {mark}:
            raise table.create_cell_error(
                index,
                name,
                f"in {table.columns[name][index]!r}, the {mark!r} may mark decimals or thousands. "
                "Save the table with decimal points and no thousands separators.",
            )
