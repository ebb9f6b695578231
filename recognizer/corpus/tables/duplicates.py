"""Removes copies of table rows, which would be both trained on and tested."""

import hashlib

import numpy as np

from islands.core.arrays import Array
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.names import format_names

MIN_DISTINCT_FRACTION = 0.75


def drop_duplicate_rows(index: CorpusIndex, values: Array) -> str:
    """Keep the first of the rows with equal features and class, preferring search rows.

    Repeats within one speaker stay, because no split or fold separates them.

    Args:
        index: Modified in place.
        values: (rows, frames, features), indexed by `Item.row`.

    Returns:
        The note added to `index`, or "" if no row is dropped.
    """
    columns = [column for column in range(values.shape[2]) if _is_measurement(values[:, :, column])]
    hashes = _hash_rows(values, columns)
    originals: dict[tuple[bytes, str], Item] = {}
    reasons = {}
    for item in sorted(index.items, key=lambda item: bool(item.held_out)):
        original = originals.setdefault((hashes[item.row], item.word), item)
        if original is not item and (item.speaker is None or item.speaker != original.speaker):
            reasons[item.name] = f"a duplicate of {original.name}"
    class_count = len({word for _, word in originals})
    if not reasons or len(originals) == class_count or _is_dense(values, columns, len(set(hashes))):
        return ""
    index.remove_items(reasons)
    examples = format_names((f"{name} is {reason}" for name, reason in reasons.items()), 2)
    index.notes.append(f"Duplicate rows are skipped: {examples}.")
    return index.notes[-1]


def _is_measurement(column: Array) -> bool:
    """Return False for a constant, and for an ID or timestamp, which differs between copies."""
    if column.min() == column.max():
        return False
    if (column != column[:, :1]).any():
        return True
    numbers = column[:, 0].astype(np.float64)
    is_unique_integer = not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers)
    return not (is_unique_integer or (np.diff(numbers) > 0).all())


def _hash_rows(values: Array, columns: list[int]) -> list[bytes]:
    indices = np.array(columns, np.intp)
    # Adding 0 turns -0.0 into 0.0.
    return [hashlib.sha256((row[:, indices] + 0).tobytes()).digest() for row in values]


def _is_dense(values: Array, columns: list[int], distinct_count: int) -> bool:
    """Return whether the features have so few combinations that independent rows coincide.

    Many distinct rows then become equal when a quarter of the columns is ignored.
    """
    if values.shape[1] > 1:
        return not columns
    ignored_count = max(1, len(columns) // 4)
    return not columns or all(
        len(set(_hash_rows(values, subset))) < MIN_DISTINCT_FRACTION * distinct_count
        for subset in (columns[ignored_count:], columns[:-ignored_count])
    )
