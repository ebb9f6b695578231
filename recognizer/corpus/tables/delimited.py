"""Reads CSV and TSV files, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np
import polars as pl

from islands.core.errors import InputError
from recognizer.corpus.tables.table import SourceTable, normalize_column_name
from recognizer.corpus.text import read_text

MAX_HEADER_ROW = 30
BATCH_CELL_COUNT = 1_000_000
QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')

type Row = tuple[int, list[str]]
"""A line number and the cells."""


def read_delimited(path: Path, header_keys: Collection[str]) -> SourceTable:
    """Return the table at `path`. A row with one of `header_keys` is preferred as the header.

    Raises:
        InputError: A column name is repeated, or a row is too long or has an unbalanced quote.
    """
    text = io.TextIOWrapper(io.BytesIO(read_text(path).encode()), "utf-8")
    delimiter = _detect_delimiter(text)
    rows = (row for row in _parse_rows(path, text, delimiter) if any(map(str.strip, row[1])))
    first_rows = list(islice(rows, MAX_HEADER_ROW)) or [(0, [])]
    ranks = [
        (any(normalize_column_name(c) in header_keys for c in cells), sum(map(bool, cells)) > 1)
        for _, cells in first_rows
    ]
    (header_number, header), *data_rows = first_rows[ranks.index(max(ranks)) :]
    names = [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}, row {header_number}: two columns are named {repeated[0]!r}.")
    width = len(names)
    schema = {str(index): pl.String for index in range(width)}
    remaining_rows = chain(data_rows, rows)
    row_numbers, batches = [], [pl.DataFrame(schema=schema)]
    while batch := list(islice(remaining_rows, BATCH_CELL_COUNT // (width + 1) + 1)):
        for number, cells in batch:
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}, row {number}: {len(cells)} cells under a header of {width}. "
                    f"Put quotes around cells that contain {delimiter!r}."
                )
            cells[:] = cells[:width] + [""] * (width - len(cells))
            row_numbers.append(number)
        batches.append(pl.DataFrame([cells for _, cells in batch], schema=schema, orient="row"))
    columns = (column.alias("") for column in pl.concat(batches))
    return SourceTable(
        path, dict(zip(names, columns, strict=True)), np.array(row_numbers, np.int64)
    )


def _detect_delimiter(text: io.TextIOWrapper) -> str:
    from clevercsv import Detector

    sample = "".join(islice(text, MAX_HEADER_ROW))
    dialect = Detector().detect(sample, delimiters=",;\t|") if sample.strip() else None
    return (dialect and dialect.delimiter) or ","


def _parse_rows(path: Path, text: io.TextIOWrapper, delimiter: str) -> Iterator[Row]:
    """Yield the rows of `text`. An unbalanced quote never merges rows."""
    text.seek(0)
    counts = [line.count(delimiter) for line in text if line.strip()]
    modal_count = max(frequencies := Counter(counts), key=frequencies.__getitem__, default=0)
    is_rectangular = len(set(dropwhile(lambda count: count != modal_count, counts))) == 1
    text.seek(0)
    if delimiter == "\t" and is_rectangular:  # No cell contains a tab or a line break.
        for line_number, line in enumerate(text, 1):
            yield line_number, [_unquote_cell(cell.strip()) for cell in line.split(delimiter)]
        return
    reader, first_line = csv.reader(text, delimiter=delimiter, skipinitialspace=True), 1
    for row in reader:
        if reader.line_num > first_line and modal_count:
            lines = delimiter.join(row).strip("\n").split("\n")
            if lines[1:] and all(line.count(delimiter) >= modal_count for line in lines if line):
                raise InputError(
                    f"{path}, row {first_line}: an unbalanced quotation mark merges it with the "
                    f"rows up to {reader.line_num}. Close or remove the quotation mark."
                )
        yield reader.line_num, row
        first_line = reader.line_num + 1


def _unquote_cell(cell: str) -> str:
    match = QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell
