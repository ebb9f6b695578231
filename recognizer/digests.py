"""Content digests, for cache keys and fingerprints. Stored runs depend on their values."""

import hashlib
from pathlib import Path

import numpy as np

from islands.core.arrays import Array


def compute_digest(*parts: Array | object) -> str:
    """Return 32 hex digits that depend on `parts`: arrays, or values with a stable `repr`."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(f"{part!a}\n".encode())
    return state.hexdigest()[:32]


def compute_file_digest(path: Path) -> str:
    """Return the digest of the bytes at `path`. A pipe or device counts as an empty file.

    Raises:
        OSError: The file cannot be read.
    """
    if path.stat().st_size == 0:
        return compute_digest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
