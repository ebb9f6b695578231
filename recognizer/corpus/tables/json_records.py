"""Reads JSON Lines, a JSON array of objects, or a JSON object of objects by ID."""

import json
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from islands.core.errors import InputError
from recognizer.corpus.tables.table import SourceTable
from recognizer.corpus.text import read_lines

DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def read_json_records(path: Path, header_keys: Collection[str]) -> SourceTable:
    """Return the table at `path`, with a row for each object. `header_keys` is not needed.

    Raises:
        InputError: The file is not valid JSON of these shapes.
    """
    rows = {number: _flatten_record(record) for number, record in _read_records(path).items()}
    columns = {
        name: pl.Series([row.get(name) for row in rows.values()], dtype=pl.String)
        for name in dict.fromkeys(chain.from_iterable(rows.values()))
    }
    return SourceTable(path, columns, np.array(list(rows), np.int64))


def _read_records(path: Path) -> dict[int, dict[str, Any]]:
    lines = read_lines(path)
    if not lines:
        return {}
    first_line, *other_lines = lines.values()
    if other_lines and first_line[0] + first_line[-1] == "{}" and other_lines[0][0] == "{":
        records = {number: _decode_json(path, line, number) for number, line in lines.items()}
    else:
        text = "\n".join(lines.get(number, "") for number in range(1, max(lines) + 1))
        document = _decode_json(path, text, 1)
        if isinstance(document, dict) and all(isinstance(v, dict) for v in document.values()):
            document = [{"ID": key} | record for key, record in document.items()]
        records = dict(enumerate(document if isinstance(document, list) else [document], 1))
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {number}: each row must be one JSON object.")
    return records


def _decode_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{path}, line {first_line}: the JSON is nested too deeply.") from None


def _flatten_record(record: dict[str, Any]) -> dict[str, str]:
    """Return the non-null values as text. SpeechBrain's {file, start, stop} gives three columns."""
    cells = dict(record)
    for name, value in record.items():
        if isinstance(value, dict) and "file" in value:
            cells |= {name: value["file"], "start": value.get("start"), "stop": value.get("stop")}
    return {name: str(value) for name, value in cells.items() if value is not None}
