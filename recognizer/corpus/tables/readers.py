"""Reads a tabular file by its extension: delimited text, JSON, Parquet or .npz."""

import csv
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from islands.core.errors import InputError
from recognizer.corpus.builder import check_value_count
from recognizer.corpus.tables.delimited import read_delimited
from recognizer.corpus.tables.json_records import read_json_records
from recognizer.corpus.tables.table import SourceTable, normalize_column_name

MAX_ROW_COUNT = 2_000_000
FORMAT_ERRORS = (
    csv.Error,
    pa.ArrowException,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_table(path: Path, expected_columns: Collection[str]) -> SourceTable:
    """Read a manifest or a feature table.

    Args:
        path: The file.
        expected_columns: Names that distinguish the header from a title above it.

    Returns:
        The table.

    Raises:
        InputError: The file is unreadable, empty, too large, or of an unknown type.
    """
    if not (reader := READERS.get(path.suffix.lower())):
        raise InputError(
            f"{path} is not a directory of recordings, a manifest or a table. "
            f"The supported extensions are {', '.join(READERS)}."
        )
    try:
        table = reader(path, set(map(normalize_column_name, expected_columns)))
    except InputError:
        raise
    except (OSError, ValueError, *FORMAT_ERRORS) as error:
        raise InputError(f"{path} cannot be read: {str(error).splitlines()[0]}") from None
    _check_row_count(path, len(table.row_numbers))
    return table


def _check_row_count(path: Path, count: int) -> None:
    if not 0 < count <= MAX_ROW_COUNT:
        raise InputError(f"{path} has {count:,} rows of data, but needs 1 to {MAX_ROW_COUNT:,}.")


def _read_parquet(path: Path, header_keys: Collection[str]) -> SourceTable:
    with path.open("rb") as file:  # Given a path, the libraries expand `~`, globs and URLs.
        parquet = pq.ParquetFile(file)
        _check_row_count(path, parquet.metadata.num_rows)
        check_value_count(path, parquet.metadata.num_rows * len(parquet.schema_arrow))
        table = parquet.read()
    arrays = zip(table.column_names, table.columns, strict=True)
    columns = {name: pl.Series("", array) for name, array in arrays}
    is_filled = np.zeros(table.num_rows, bool)
    for column in columns.values():
        is_filled |= column.is_not_null().to_numpy()
        if is_filled.all():
            return SourceTable(path, columns, np.arange(table.num_rows) + 1)
    mask = pl.Series(is_filled)
    columns = {name: column.filter(mask) for name, column in columns.items()}
    return SourceTable(path, columns, np.flatnonzero(is_filled) + 1)


def _read_npz(path: Path, header_keys: Collection[str]) -> SourceTable:
    with zipfile.ZipFile(path) as archive:
        check_value_count(path, sum(member.file_size for member in archive.infolist()) // 8)
    with np.load(path, allow_pickle=False) as file:
        try:
            arrays = {name: np.asarray(file[name]) for name in file}
        except ValueError:
            raise InputError(
                f"{path} is damaged, or holds Python objects, which are not safe to load. Save "
                "labels with .astype(str), and give every utterance the same number of frames."
            ) from None
    candidates = [a for a in arrays.values() if a.ndim in (2, 3) and a.dtype.kind in "biuf"]
    if len(candidates) != 1 or not candidates[0].size:
        raise InputError(
            f"{path} must hold one array of numbers shaped (utterances, frames, features), but has "
            + (", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "nothing")
        )
    row_count, feature_count = len(candidates[0]), candidates[0].shape[-1]
    default_names = np.array([f"f{index}" for index in range(feature_count)])
    names = tuple(arrays.pop("feature_names", default_names).astype(str).ravel().tolist())
    if not len(set(names)) == len(names) == feature_count:
        raise InputError(f"{path}: feature_names must hold {feature_count} different names.")
    columns = {n: pl.Series(a.astype(str)) for n, a in arrays.items() if a.shape == (row_count,)}
    frames = candidates[0].reshape(row_count, -1, feature_count)
    return SourceTable(path, columns, np.arange(row_count), frames, names)


READERS: dict[str, Callable[[Path, Collection[str]], SourceTable]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json_records),
    ".parquet": _read_parquet,
    ".npz": _read_npz,
}
