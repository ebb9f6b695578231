"""Scores that arrived after the last checkpoint, so that a crash repeats only work in flight."""

from contextlib import suppress
from pathlib import Path

import msgpack
import numpy as np

from islands.core.arrays import Array, Ints
from islands.problems.measures import join_columns
from islands.search.batch import Scores
from islands.storage.format.codec import decode_value, encode_value, has_valid_checksum
from islands.storage.format.schema import JOURNAL_ENTRY

type JournalEntry = tuple[Array, Scores]
"""Memo keys and their scores."""


class Journal:
    """Appends scores to a new file at `path`."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")

    def append_scores(self, keys: Array, scores: Scores) -> None:
        """Write the `scores` of the genomes with these memo `keys`."""
        self._file.write(msgpack.packb(encode_value((keys, scores))))
        self._file.flush()

    def close(self) -> None:
        """Close the file."""
        with suppress(OSError):  # `append_scores` has reported a full disk.
            self._file.close()


def read_journal(path: Path) -> list[JournalEntry]:
    """Return the entries of the journal at `path`, without a last one that a crash truncated.

    Raises:
        ValueError: An earlier entry is corrupt, or an entry does not match the schema.
    """
    with path.open("rb") as file:
        frames = [
            each for each in msgpack.Unpacker(file, max_buffer_size=0) if isinstance(each, bytes)
        ]
    if frames and not has_valid_checksum(frames[-1]):
        frames.pop()
    return [decode_value(frame, JOURNAL_ENTRY) for frame in frames]


class RecoveredScores:
    """The scores of journal `entries`, `metric_count` wide, until their genomes have ids again."""

    def __init__(self, entries: list[JournalEntry], metric_count: int) -> None:
        keys = np.concatenate([np.empty(0, np.uint64), *(keys for keys, _ in entries)])
        values = np.concatenate([np.empty((0, metric_count)), *(s.values for _, s in entries)])
        self._keys, order = np.unique(keys, return_index=True)
        self._values, self._is_unclaimed = values[order], np.ones(len(order), bool)
        measures = join_columns([s.measures for _, s in entries], [len(k) for k, _ in entries])
        self._measures = {name: column[order] for name, column in measures.items()}
        self._errors = {int(k[row]): text for k, s in entries for row, text in s.errors.items()}

    def claim_scores(self, keys: Array) -> tuple[Ints, Scores]:
        """Return the indices of those `keys` that have scores, and the scores."""
        indices = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        rows = np.flatnonzero(self._keys[indices] == keys) if len(self._keys) else indices[:0]
        self._is_unclaimed[indices[rows]] = False
        return rows, self._get_scores(indices[rows])

    def get_unclaimed(self) -> JournalEntry:
        """Return the scores that no batch has claimed yet."""
        return self._keys[self._is_unclaimed], self._get_scores(np.flatnonzero(self._is_unclaimed))

    def _get_scores(self, indices: Ints) -> Scores:
        failed_rows = np.flatnonzero(np.isnan(self._values[indices, 0])).tolist()
        errors = {row: self._errors[int(self._keys[indices[row]])] for row in failed_rows}
        measures = {name: column[indices] for name, column in self._measures.items()}
        return Scores(self._values[indices], errors, measures)
