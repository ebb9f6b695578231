"""One writer for each run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from islands.core.errors import InputError
from islands.storage.format import layout


@contextmanager
def lock_run(directory: Path) -> Iterator[None]:
    """Hold the lock of a run `directory`. It is released if this process dies.

    On a file system without `flock`, the lock is a marker file with the owner's host and process.

    Raises:
        InputError: Another process holds it, or the directory cannot be written or locked.
    """
    try:
        (directory / layout.STATE).mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory / layout.LOCK, timeout=0.5).acquire()
    except Timeout:
        raise InputError(
            f"Another process is writing {directory}. Stop it, or watch it with "
            f"`islands show --follow`. If it was killed on another machine, delete {layout.LOCK} "
            "in that directory."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write and lock {directory}: {error.strerror}. Choose another --out."
        ) from None
    with lock:
        yield


def is_locked(directory: Path) -> bool:
    """Return whether a process is writing the run in `directory`."""
    try:
        with FileLock(directory / layout.LOCK, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)
