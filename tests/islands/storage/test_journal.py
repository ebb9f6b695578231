import numpy as np
import pytest

from islands.search.batch import Scores
from islands.storage.writing.journal import Journal, read_journal


@pytest.fixture
def journal_path(tmp_path):
    """A journal of three entries of equal length, with the keys 1, 2 and 3."""
    journal = Journal(path := tmp_path / "journal")
    for key in (1, 2, 3):
        journal.append_scores(np.array([key], np.uint64), Scores(np.array([[key / 2]]), {}))
    journal.close()
    return path


def read_scores(path):
    return {keys.item(): scores.values.item() for keys, scores in read_journal(path)}


def test_a_last_entry_that_is_truncated_at_any_byte_is_skipped(journal_path):
    content = journal_path.read_bytes()
    assert read_scores(journal_path) == {1: 0.5, 2: 1.0, 3: 1.5}
    for length in range(2 * len(content) // 3, len(content)):
        journal_path.write_bytes(content[:length])
        assert read_scores(journal_path) == {1: 0.5, 2: 1.0}


def test_a_corrupt_middle_entry_raises(journal_path):
    content = bytearray(journal_path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    journal_path.write_bytes(content)
    with pytest.raises(ValueError, match="checksum"):
        read_journal(journal_path)
