"""SpeechBrain manifests: a JSON object of examples by ID, or a CSV file with an `ID` column.

They differ from a plain manifest in two ways. A path may start with a placeholder such as
`{data_root}` or `$data_root`, and `start` and `stop` count samples instead of seconds.
"""

import re
from dataclasses import replace
from functools import cache

import polars as pl

from recognizer.audio.decoding import AudioError, read_sample_rate
from recognizer.audio.signals import MAX_WORD_SECONDS
from recognizer.corpus.manifests.entries import resolve_audio_paths
from recognizer.corpus.manifests.segment_columns import TIME_COLUMN
from recognizer.corpus.manifests.tabular import find_path_column
from recognizer.corpus.tables.table import SourceTable, normalize_column_name

PLACEHOLDER = re.compile(r"^(\{\w+\}|\$\w+)[/\\]*")
SAMPLE_INDEX = re.compile(r"\d{1,15}(\.0+)?")


def convert_speechbrain_table(table: SourceTable) -> SourceTable:
    """Return `table` as a plain manifest, or unchanged if it is not a SpeechBrain manifest.

    Raises:
        InputError: A path is empty.
    """
    is_json = table.path.suffix.lower() == ".json"
    if not (table.find_column(["ID"]) and (is_json or table.find_column(["wav"]))):
        return table
    if not (path_column := find_path_column(table)):
        return table
    raw_paths = [PLACEHOLDER.sub("", path) for path in table.read_names(path_column)]
    paths = resolve_audio_paths(table.path.parent, raw_paths)
    columns = table.columns | {path_column: pl.Series(paths)}
    if (ranges := _read_sample_ranges(table)) is None:
        return replace(table, columns=columns)

    @cache
    def get_sample_rate(path: str) -> int:
        try:
            return read_sample_rate(table.path.parent / path)
        except AudioError:
            return 1  # Any value: the extraction reports the file.

    starts, durations = [], []
    for path, (start, stop) in zip(paths, ranges, strict=True):
        starts.append(f"{start / get_sample_rate(path):.9f}")
        # A stop that is missing or equal to start means the end of the file.
        durations.append("" if stop == start else f"{(stop - start) / get_sample_rate(path):.9f}")
    columns = {
        n: c for n, c in columns.items() if not TIME_COLUMN.fullmatch(normalize_column_name(n))
    }
    times = {"start": pl.Series(starts), "duration": pl.Series(durations)}
    return replace(table, columns=columns | times)


def _read_sample_ranges(table: SourceTable) -> list[tuple[int, int]] | None:
    """Return each row's (start, stop), or None if the table has no such columns in samples."""
    names = table.find_column(["start"]), table.find_column(["stop"])
    if not any(names) or table.find_column(["end"]):
        return None
    cells = [table.columns[name] if name else [None] * len(table.row_numbers) for name in names]
    ranges = []
    for start_cell, stop_cell in zip(*cells, strict=True):
        start_text = str(start_cell or "").strip() or "0"
        texts = start_text, str(stop_cell or "").strip() or start_text
        if not all(map(SAMPLE_INDEX.fullmatch, texts)):
            return None
        start, stop = (int(float(text)) for text in texts)
        if stop != start and stop - start <= MAX_WORD_SECONDS:  # Too short to be samples.
            return None
        ranges.append((start, stop))
    return ranges
