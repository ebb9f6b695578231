"""Precomputed features: a table with a row for each utterance, or an .npz file of frames."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.corpus.builder import build_dataset, check_value_count
from recognizer.corpus.index import CorpusIndex
from recognizer.corpus.names import format_names
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.split import drop_insufficient_speakers, split_items
from recognizer.corpus.tables.duplicates import drop_duplicate_rows
from recognizer.corpus.tables.numeric import is_numeric, read_numbers
from recognizer.corpus.tables.table import SourceTable, normalize_column_name
from recognizer.dataset import Dataset, standardize_features
from recognizer.digests import compute_digest

MAX_FEATURE_COUNT = 20_000
ID_COLUMN = re.compile(
    r"(.+_)?id|index|idx|row|unnamed:_0|index_level_0|take|fold|label|class|target|speaker|group"
)
MIN_SERIAL_LENGTH = 10

type NamesByReason = dict[str, list[str]]


def list_rows(table: SourceTable, data: DataSettings) -> CorpusIndex:
    """Return the index of the feature `table`, with the labels that `data` selects.

    Raises:
        InputError: A label is missing or invalid.
    """
    items = table.create_items([f"row {number}" for number in table.row_numbers], data)
    word, speaker, _ = table.find_label_columns(data)
    note = f"Read as a table of features, with the class in {word!r}"
    note += f" and the speaker in {speaker!r}." if speaker else "."
    return CorpusIndex(table.path, None, items, notes=[note], is_split_optional=False)


def load_features(table: SourceTable, index: CorpusIndex, data: DataSettings) -> Dataset:
    """Split a table, then select and standardize its columns by the search rows alone.

    Args:
        table: The features.
        index: The result of `list_rows`. Modified in place.
        data: The settings of the split, and the columns to exclude.

    Returns:
        The dataset.

    Raises:
        InputError: A value is invalid, a limit is exceeded, or the split is impossible.
    """
    names, ignored = classify_columns(table, data)
    if len(names) > MAX_FEATURE_COUNT:
        raise InputError(
            f"{table.path} has {len(names):,} features, but the limit is {MAX_FEATURE_COUNT:,}."
        )
    values = read_numbers(table, names)
    check_value_count(table.path, values.size)
    drop_insufficient_speakers(index, data)
    duplicate_note = drop_duplicate_rows(index, values)
    try:
        split_items(index, data)
    except InputError as error:
        raise InputError(f"{error} {duplicate_note}".strip()) from None
    scalings = _fit_scalings(index, values, names, ignored)
    index.notes += [f"Columns ignored as {r}: {format_names(n)}." for r, n in ignored.items()]
    if not scalings:
        raise InputError(f"{table.path} has no column of features. {' '.join(index.notes)}")
    frames = np.empty((*values.shape[:2], len(scalings)), np.float32)
    for feature, (column, scaling) in enumerate(scalings.items()):
        frames[:, :, feature] = standardize_features(values[:, :, column], *np.array(scaling))
    offset, scale = np.transpose(list(scalings.values())).copy()
    features = tuple(names[column] for column in scalings)
    dataset = build_dataset(index, frames, features, {"table": compute_digest(frames, features)})
    return replace(dataset, offset=offset, scale=scale)


def classify_columns(table: SourceTable, data: DataSettings) -> tuple[list[str], NamesByReason]:
    """Return the candidate features of `table` under `data`, and the other columns by reason."""
    label_columns = table.find_label_columns(data)
    columns = defaultdict(list)
    for name in table.frame_feature_names or [n for n in table.columns if n not in label_columns]:
        key = normalize_column_name(name)
        if any(fnmatchcase(key, normalize_column_name(glob)) for glob in data.exclude):
            columns["excluded"].append(name)
        elif ID_COLUMN.fullmatch(key):
            columns["ids"].append(name)
        elif table.frames is None and not is_numeric(table.columns[name]):
            columns["not numbers"].append(name)
        else:
            columns["features"].append(name)
    return columns.pop("features", []), columns


def read_named_features(table: SourceTable, names: Sequence[str]) -> Array:
    """Return the unscaled features `names` of `table`: (rows, frames, features).

    Raises:
        InputError: A feature is missing, or a value is invalid.
    """
    fix = "The model was trained on it."
    if table.frames is None:
        return read_numbers(table, [table.require_column([name], fix) for name in names])
    if missing := set(names).difference(table.frame_feature_names):
        raise InputError(f"{table.path} has no feature {min(missing)!r}. {fix}")
    return read_numbers(table, names)


def _fit_scalings(
    index: CorpusIndex, values: Array, names: list[str], ignored: NamesByReason
) -> dict[int, tuple[Array, Array]]:
    """Return the mean and deviation of each usable column by index. Add the others to `ignored`."""
    search = [item for item in index.items if not item.held_out]
    rows = np.array([item.row for item in search])
    labels = np.unique([item.word for item in search], return_inverse=True)[1]
    scalings, label_like_names = {}, []
    for column_index, name in enumerate(names):
        column = values[rows, :, column_index].astype(np.float64)
        if reason := _get_exclusion_reason(column, len(values)):
            ignored[reason].append(name)
            continue
        scalings[column_index] = np.asarray(column.mean()), np.asarray(column.std())
        value_by_label = np.empty((labels.max() + 1, 1))
        value_by_label[labels] = column[:, :1]
        if (value_by_label[labels] == column).all():
            label_like_names.append(name)
    if label_like_names:
        index.notes.append(
            f"These columns have one value for each class: {format_names(label_like_names)}. "
            "If they are labels and not measurements, skip them with --exclude."
        )
    return scalings


def _get_exclusion_reason(column: Array, row_count: int) -> str | None:
    """Detect constants, and serial numbers, which would leak the class in a sorted table."""
    if column.min() == column.max():
        return "constant"
    if column.shape[1] > 1 or len(column) < MIN_SERIAL_LENGTH or (column % 1).any():
        return None
    numbers = column[:, 0].astype(np.float64)
    if len(np.unique(numbers)) == len(numbers):
        is_increasing = (np.diff(numbers) > 0).all()
        return "ids" if is_increasing or np.ptp(numbers) < row_count else None
    return None
