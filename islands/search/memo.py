"""The memo's keys, and its index in memory. The genomes themselves are on disk."""

import numpy as np

from islands.core.arrays import Array, Floats, Genomes, Ints, compile_kernel
from islands.problems.base import Problem
from islands.spaces import Space


def compute_keys(problem: Problem, space: Space, genomes: Genomes) -> Array:
    """Return a 64-bit hash of the canonical form of each of `genomes` of `space` in `problem`.

    Keys are stored with each run, so this function is part of the run format.
    """
    if not len(genomes):
        return np.empty(0, np.uint64)
    canonical = problem.canonicalize_genomes(space, genomes)
    content = np.ascontiguousarray(canonical, space.dtype).view(np.uint8)
    word_count = -(-content.shape[1] // 8)
    words = np.zeros((len(genomes), word_count), np.uint64)
    words.view(np.uint8)[:, : content.shape[1]] = content
    words += mix_bits(
        np.arange(1, word_count + 1, dtype=np.uint64) + np.uint64(space.key_salt << 32)
    )
    return np.asarray(np.einsum("ij->i", mix_bits(words)))


def mix_bits(words: Array) -> Array:
    """Apply the finalizer of SplitMix64 to the uint64 `words` in place, and return them."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words


class Memo:
    """An open-addressing hash table from keys to consecutive ids, with the scores to rank by.

    Args:
        column_count: The number of oriented scores for each id. They are NaN until they are set.
    """

    def __init__(self, column_count: int) -> None:
        self.size = 0
        self.has_score = False
        self._keys = np.empty(0, np.uint64)
        self._scores = np.empty((0, column_count))
        self._slots = np.zeros(1, np.uint32)

    def allocate_ids(self, keys: Array, max_count: int | None = None) -> tuple[Ints, Ints]:
        """Give ids to the first `max_count` of `keys` that are new; by default to all new ones.

        Returns:
            The id of each key that was examined, and the indices of the new ones.
        """
        max_count = len(keys) if max_count is None else min(max_count, len(keys))
        self.reserve_capacity(self.size + max_count)
        ids, new_rows = _allocate_ids(self._slots, self._keys, self.size, np.array(keys), max_count)
        self._scores[self.size : self.size + len(new_rows)] = np.nan
        self.size += len(new_rows)
        return ids, new_rows

    def reserve_capacity(self, size: int) -> None:
        """Make the table large enough for `size` ids."""
        if size <= len(self._keys):
            return
        capacity = 1 << max(size - 1, 1023).bit_length()
        self._keys, self._scores = (
            _grow_array(old, capacity) for old in (self._keys, self._scores)
        )
        self._slots = np.zeros(2 * capacity, np.uint32)
        _fill_slots(self._slots, self._keys[: self.size])

    def set_scores(self, ids: Ints, scores: Floats) -> None:
        """Store the oriented `scores` (count, columns) of `ids`."""
        self._scores[ids] = scores
        self.has_score = self.has_score or bool(np.isfinite(scores[:, 0]).any())

    def get_scores(self, ids: Ints) -> Floats:
        """Return the oriented scores (count, columns) of `ids`."""
        return self._scores[ids]


def _grow_array(old: Array, capacity: int) -> Array:
    new = np.empty((capacity, *old.shape[1:]), old.dtype)  # Pages take memory only once written.
    new[: len(old)] = old
    return new


@compile_kernel(inline="always")
def _find_slot(slots: Array, keys: Array, key: np.uint64) -> int:
    """Return the slot that holds `key`, or the empty one where it belongs. Slots hold id + 1."""
    slot = int(key >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@compile_kernel()
def _fill_slots(slots: Array, keys: Array) -> None:
    for id in range(len(keys)):
        slots[_find_slot(slots, keys, keys[id])] = id + 1


@compile_kernel()
def _allocate_ids(
    slots: Array, keys: Array, size: int, requested: Array, max_count: int
) -> tuple[Ints, Ints]:
    ids, new_rows = np.empty(len(requested), np.int64), np.empty(max_count, np.int64)
    row = new_count = 0
    while row < len(requested) and new_count < max_count:
        slot = _find_slot(slots, keys, requested[row])
        if not slots[slot]:
            keys[size + new_count] = requested[row]
            new_rows[new_count] = row
            new_count += 1
            slots[slot] = size + new_count
        ids[row] = slots[slot] - 1
        row += 1
    return ids[:row], new_rows[:new_count]
