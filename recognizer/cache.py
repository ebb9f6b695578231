"""A size-limited key-value store in the user's cache directory. If unusable, it acts as empty."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from islands.core.errors import InputError

LIMIT_VARIABLE = "ISLANDS_CACHE_MB"
DEFAULT_LIMIT_MB = 2000
EVICTION_BATCH_SIZE = 16
SCHEMA = """
    DROP TABLE IF EXISTS features;  -- Release 0.1.0's table, which has no access times.
    CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, access_time INTEGER, value BLOB);
    CREATE INDEX IF NOT EXISTS entries_by_access_time ON entries (access_time);
"""


def read_values(keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each of `keys` that is stored, with its value, and mark it as recently used."""
    with _open_database() as database:
        hits = []
        for key in keys:
            query = "SELECT value FROM entries WHERE key = ?"
            for (value,) in database.execute(query, (key,)).fetchall():
                hits.append((time.time_ns(), key))
                yield key, value
        with database:
            database.executemany("UPDATE entries SET access_time = ? WHERE key = ?", hits)


def write_values(values: dict[str, bytes]) -> None:
    """Store `values`, then evict the least recently used entries that exceed the size limit.

    Raises:
        InputError: The environment variable of the limit is not a number.
    """
    max_bytes = _get_max_bytes()
    rows = [(key, time.time_ns(), value) for key, value in values.items()]
    with _open_database() as database, database:
        database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
        while _count_used_bytes(database) > max_bytes:
            oldest = f"SELECT rowid FROM entries ORDER BY access_time LIMIT {EVICTION_BATCH_SIZE}"
            if not database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
                break


def _get_max_bytes() -> int:
    text = os.environ.get(LIMIT_VARIABLE, "").strip() or str(DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise InputError(f"{LIMIT_VARIABLE} is {text!r}. Set it to a whole number of megabytes.")
    return int(text) * 10**6


def _count_used_bytes(database: sqlite3.Connection) -> int:
    page_count, free_count, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((page_count - free_count) * page_size)


@contextmanager
def _open_database() -> Iterator[sqlite3.Connection]:
    path = user_cache_path("islands") / "features.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = _connect_database(str(path))
    except (OSError, sqlite3.Error) as error:
        _remove_if_damaged(path, error)
        database = _connect_database(":memory:")
    try:
        yield database
    except sqlite3.Error as error:
        _remove_if_damaged(path, error)
    finally:
        database.close()


def _remove_if_damaged(path: Path, error: Exception) -> None:
    if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        with suppress(OSError):
            path.unlink()


def _connect_database(name: str) -> sqlite3.Connection:
    database = sqlite3.connect(name, timeout=2)
    database.executescript(f"PRAGMA auto_vacuum = FULL; {SCHEMA}")
    return database
