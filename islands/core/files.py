"""Atomic file writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(
    path: Path, temporary_path: Path | None = None, sync: bool = True
) -> Iterator[Path]:
    """Replace `path` completely or not at all.

    Args:
        path: The destination.
        temporary_path: Where to write first, on the same file system. Default: beside `path`.
        sync: Whether to flush the content to disk before the rename.

    Yields:
        The path to write to.
    """
    temporary_path = temporary_path or path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield temporary_path
        if sync:
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
