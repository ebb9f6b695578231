"""The columns of a manifest that select a segment of each file."""

import re
from collections.abc import Sequence

from islands.core.errors import InputError
from recognizer.audio.segments import Segment
from recognizer.corpus.tables.table import SourceTable, normalize_column_name

TIME_COLUMN = re.compile(
    r"(?:(?:segment|seg|word|time|t)_?)?(?P<role>start|begin|onset|offset|end|stop|duration|dur)"
    r"(?:_?time)?_?[(\[]?(?P<unit>s|secs?|seconds|ms|msec|milliseconds|samples?|frames?)?[)\]]?"
)
ROLE_ALIASES = {"begin": "start", "onset": "start", "stop": "end", "dur": "duration"}
TIME_VALUE = re.compile(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)


def read_segments(table: SourceTable, paths: Sequence[str]) -> list[Segment | None]:
    """Return the segment of each row of `table` with its file in `paths`; None for all of it.

    Raises:
        InputError: A time is invalid, or a segment does not end after its start.
    """
    columns = _find_time_columns(table)
    if columns.keys() <= {"duration"}:  # A duration alone describes the file.
        return [None] * len(paths)
    starts, ends, durations = (
        _read_seconds(table, *columns[role]) if role in columns else [None] * len(paths)
        for role in ("start", "end", "duration")
    )
    segments: list[Segment | None] = []
    for index, (path, start, end) in enumerate(zip(paths, starts, ends, strict=True)):
        if {"start", "end"} <= columns.keys() and (start is None) != (end is None):
            column = columns["start" if start is None else "end"][0]
            raise table.create_cell_error(
                index, column, "empty. Give both times of a segment, or neither."
            )
        role = "duration" if end is None else "end"
        if end is None and (duration := durations[index]) is not None:
            end = (start or 0) + duration
        if end is not None and end <= (start or 0):
            message = f"the segment ends at {end:g} s, but must end after {start or 0:g} s."
            raise table.create_cell_error(index, columns[role][0], message)
        segments.append(Segment(path, start or 0.0, end) if start or end else None)
    return segments


def _find_time_columns(table: SourceTable) -> dict[str, tuple[str, str]]:
    """Return the column name and unit of the roles `start`, `end` and `duration`."""
    columns: dict[str, tuple[str, str]] = {}
    for name in table.columns:
        if match := TIME_COLUMN.fullmatch(normalize_column_name(name)):
            role = ROLE_ALIASES.get(match["role"], match["role"])
            columns.setdefault(role, (name, match["unit"] or "s"))
    if offset := columns.pop("offset", None):  # Beside an onset, the offset is the end.
        columns.setdefault("end" if "start" in columns else "start", offset)
    return columns


def _read_seconds(table: SourceTable, column: str, unit: str) -> list[float | None]:
    if unit.startswith(("sample", "frame")):
        raise InputError(
            f"{table.path}: the segment column {column!r} is in an unsupported unit. "
            "Give seconds, in columns named start and end."
        )
    seconds: list[float | None] = []
    for index, cell in enumerate(table.columns[column]):
        text = "" if cell is None else str(cell).strip().replace(",", ".")
        if text and not TIME_VALUE.fullmatch(text):
            message = f"{cell!r} is not a segment time. Give seconds, or rename the column."
            raise table.create_cell_error(index, column, message)
        parts = reversed(text.split(":")) if text else ()
        value = sum(float(part) * 60**power for power, part in enumerate(parts))
        seconds.append(value / (1000 if unit.startswith("m") else 1) if text else None)
    return seconds
