"""Digests of a user's function, and of the code and data that it reaches.

Each variable, attribute and entry of a small container has its own digest, named by its path. An
entry that the function itself mutates, such as a call counter, can therefore be excluded alone.
"""

import hashlib
from collections import ChainMap, deque
from collections.abc import MutableMapping
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from islands.problems.description import PRIMITIVE_TYPES, Description, describe_value

MAX_ENTRIES = 10_000
"""The most digests for the data below one variable. Larger containers get a single digest."""
MAX_PATH_LENGTH = 500
"""Entries whose paths are equal up to this length share one digest."""

type Visited = MutableMapping[int, tuple[str, Any]]
"""By object id: the path where it was first seen, and the object, which keeps its id in use."""


def compute_fingerprint(root: Any, name: str, visited: Visited | None = None) -> dict[str, str]:
    """Digest `root` and all that it reaches, except files and the code of installed libraries.

    Args:
        root: A function or any other value.
        name: The prefix of every path.
        visited: Objects that an enclosing call has already digested.

    Returns:
        A digest for each path.
    """
    digests: dict[str, str] = {}
    visited = {} if visited is None else visited
    queue = deque([(name, root, MAX_ENTRIES)])
    while queue:
        path, value, max_entries = queue.popleft()
        digest, stack = hashlib.sha256(digests.get(path, "").encode()), [(value, max_entries)]
        while stack:
            value, max_entries = stack.pop()
            if type(value) in PRIMITIVE_TYPES:
                digest.update(ascii((value,)).encode())
            elif id(value) in visited:
                digest.update(ascii(["alias", visited[id(value)][0]]).encode())
            else:
                # Whether two equal values of these types are one object is up to the interpreter.
                if not isinstance(value, tuple | frozenset | CodeType | np.generic | np.dtype):
                    visited[id(value)] = path, value
                parts, members = (
                    _describe_set(value, visited)
                    if type(value) in (set, frozenset)
                    else describe_value(value)
                )
                max_entries = MAX_ENTRIES if isinstance(value, FunctionType | type) else max_entries
                if len(members) <= max_entries:
                    share = max_entries // max(1, len(members))
                    for index, (key, member) in enumerate(members.items()):
                        label = key if type(key) in PRIMITIVE_TYPES else index
                        queue.append((f"{path}.{label}"[:MAX_PATH_LENGTH], member, share))
                    stack += [(part, max_entries // len(parts)) for part in parts]
                    stack += [(key, 0) for key in members]
                else:
                    stack += [(part, 0) for part in (*parts, *members, *members.values())]
                digest.update(f"{type(value).__name__} {len(parts)} {len(members)}".encode())
        digests[path] = digest.hexdigest()[:32]
    return digests


def _describe_set(items: set[Any], visited: Visited) -> Description:
    """Sort by content, because the iteration order of a set differs between processes."""
    contents = (
        item
        if type(item) in PRIMITIVE_TYPES
        else compute_fingerprint(item, "", ChainMap({}, visited))
        for item in items
    )
    return sorted(map(ascii, contents)), {}
