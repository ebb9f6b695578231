"""A manifest table: a row for each recording, with its path, word, speaker and split.

NeMo's JSON Lines manifests and Common Voice's TSV files are such tables.
"""

import re

from recognizer.audio.files import is_audio_file
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.manifests.entries import (
    SAMPLED_PATH_COUNT,
    add_items,
    has_existing_file,
    resolve_audio_paths,
)
from recognizer.corpus.manifests.segment_columns import TIME_COLUMN, read_segments
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.tables.features import classify_columns
from recognizer.corpus.tables.table import PATH_COLUMNS, SourceTable, normalize_column_name

MIN_FEATURE_COUNT = 5
METADATA_COLUMN = re.compile(
    r"(.+_)?(votes?|age|gender|sex|duration|length|seconds|(file)?size|bytes|(sample|sampling|bit)_?"
    r"rate|sr|channels|bits|bit_depth|(num|n)_(samples|frames)|snr|year|date|timestamp|session|"
    r"rating|quality|verified)(_.+)?"
)


def is_manifest(table: SourceTable, data: DataSettings) -> bool:
    """Return whether `table`, read with `data`, lists recordings instead of features.

    A table of features may name files too, and a manifest may hold numeric metadata.
    """
    if table.frames is not None or not (column := find_path_column(table)):
        return False
    numeric_names = list(map(normalize_column_name, classify_columns(table, data)[0]))
    if not numeric_names or (data.label is None and table.find_column(PATH_COLUMNS)):
        return True
    metadata_count = sum(
        bool(METADATA_COLUMN.fullmatch(name) or TIME_COLUMN.fullmatch(name))
        for name in numeric_names
    )
    feature_count = len(numeric_names) - metadata_count
    paths = resolve_audio_paths(table.path.parent, table.read_names(column))
    files_exist = has_existing_file(table.path.parent, paths)
    if feature_count <= metadata_count and (files_exist or is_audio_file(paths[0])):
        return True
    return feature_count < MIN_FEATURE_COUNT and files_exist


def list_manifest(table: SourceTable, data: DataSettings) -> CorpusIndex:
    """Return the index of the manifest `table`, read with `data`.

    Raises:
        InputError: A column is missing, or a cell is invalid.
    """
    notes = ["Read as a manifest of recordings."]
    index = CorpusIndex(table.path, table.path.parent, notes=notes, is_split_optional=False)
    return add_items(index, read_manifest_items(table, data), data)


def read_manifest_items(table: SourceTable, data: DataSettings) -> list[Item]:
    """Return an item for each row of `table`, read with `data`. `Item.row` is the row's number.

    Raises:
        InputError: A column is missing, or a cell is invalid.
    """
    column = find_path_column(table) or table.require_column(PATH_COLUMNS, "It names each file.")
    paths = resolve_audio_paths(table.path.parent, table.read_names(column))
    items = table.create_items(paths, data)
    for item, segment in zip(items, read_segments(table, paths), strict=True):
        item.row, item.segment = int(table.row_numbers[item.row]), segment
    return items


def find_path_column(table: SourceTable) -> str | None:
    """Return the column of `table` with a name in `PATH_COLUMNS`, or the first of audio files."""
    audio_columns = (
        name
        for name, cells in table.columns.items()
        if all(is_audio_file(str(cell).strip()) for cell in cells.head(SAMPLED_PATH_COUNT))
        and cells.count() == len(cells)
    )
    return table.find_column(PATH_COLUMNS) or next(audio_columns, None)
