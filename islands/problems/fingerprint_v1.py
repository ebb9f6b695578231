"""Fingerprint version 1, which runs of release 0.1.0 store.

A resume verifies it once, and then replaces it by the current version. Its digests must not change.
"""

import dis
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from islands.core.imports import get_reference, is_user_module

MAX_DEPTH = 40
PLAIN = (str, bytes, int, float, complex, type(None), type(...), range)


def compute_fingerprint_v1(function: Any) -> dict[str, str]:
    """A digest for the code, and one for each variable that it reads, by name.

    Comments and line numbers do not count. Nor do files that the function opens.
    """
    digests: dict[str, str] = {}
    seen: dict[int, Any] = {}
    waiting = [("fitness", function)]
    while waiting:
        name, value = waiting.pop(0)
        digest = hashlib.sha256(digests.get(name, "").encode())
        for piece in _pieces(value, waiting, seen, 0):
            digest.update(repr(piece).encode())
        digests[name] = digest.hexdigest()
    return digests


def _pieces(value: Any, named: list[Any], seen: dict[int, Any], depth: int) -> Iterator[Any]:
    """Yields what identifies `value`, and adds the variables that it refers to to `named`."""
    if isinstance(value, PLAIN):
        yield value
        return
    if depth > MAX_DEPTH:
        return
    parts: list[Any] = []
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        parts = [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
    elif isinstance(value, set | frozenset):
        parts = sorted(repr(list(_pieces(item, named, seen, depth + 1))) for item in value)
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_consts, value.co_names]
    elif isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, ModuleType):
        parts = [value.__name__]
    elif id(value) not in seen:
        seen[id(value)] = value  # Kept alive, so that no other object gets its id.
        parts = _parts(value, named)
    yield len(parts)
    for part in parts:
        yield from _pieces(part, named, seen, depth + 1)


def _parts(value: Any, named: list[Any]) -> list[Any]:
    if isinstance(value, Mapping):
        # Serializing an instance, as the current version does, adds this key to its class.
        return [item for item in value.items() if item[0] != "__slotnames__"]
    if isinstance(value, list):
        return value
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if hasattr(value, "__wrapped__") and not isinstance(value, FunctionType):
        return [value.__wrapped__]
    if isinstance(value, FunctionType | type):
        if not is_user_module(value.__module__):
            return [get_reference(value), getattr(value, "__wrapped__", None)]
        if isinstance(value, type):
            members = vars(value).items()
            return [*value.__bases__, *(m for n, m in members if n[0] != "_" or callable(m))]
        named += [(f"fitness's {name}", used) for name, used in _variables(value)]
        return [value.__code__, value.__defaults__, value.__kwdefaults__]
    if hasattr(value, "get_params"):  # Fitting changes an estimator, but not its parameters.
        named.append(("fitness's estimator", (type(value), value.get_params(deep=False))))
    if isinstance(value, property):
        return [value.fget]
    if is_user_module(type(value).__module__) and hasattr(value, "__dict__"):
        named += [(f"fitness's {name}", used) for name, used in vars(value).items()]
        return [type(value)]
    if hasattr(value, "columns") and hasattr(
        value, "to_numpy"
    ):  # A data frame, whatever its layout.
        return [(name, value[name].to_numpy()) for name in value.columns]
    try:
        recipe = value.__reduce_ex__(4)
        return [recipe if isinstance(recipe, str) else tuple(recipe[:3])]
    except Exception:  # Locks, files and connections hold nothing that a score depends on.
        return [get_reference(value)]


def _variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The closure's variables and the globals that a function reads."""
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents
    loads = list(_loads(code))
    for name in dict.fromkeys(name for operation, name in loads if "GLOBAL" in operation):
        if name in function.__globals__:
            yield name, (used := function.__globals__[name])
            if isinstance(used, ModuleType) and is_user_module(used.__name__):
                members = dict.fromkeys(member for _, member in loads if member in vars(used))
                yield from ((f"{name}.{member}", vars(used)[member]) for member in members)


def _loads(code: CodeType) -> Iterator[tuple[str, str]]:
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _loads(step.argval)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD"):
            yield step.opname, step.argval
