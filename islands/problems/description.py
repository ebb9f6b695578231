"""What identifies one Python object, for its fingerprint."""

import copyreg
import hashlib
import inspect
import random
from collections.abc import ItemsView, KeysView, Mapping, Sized, ValuesView
from types import CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import numpy as np

from islands.core.imports import get_reference, is_user_module
from islands.problems.bytecode import describe_code, find_variables, get_closure_variables

PRIMITIVE_TYPES = frozenset({str, bytes, bool, int, float, complex, type(None), type(...), range})
MAX_LIST_MEMBERS = 32
GLOBAL_GENERATORS = [vars(random)["_inst"], vars(np.random.mtrand)["_rand"]]
"""Their state differs in each process, and libraries such as scipy.stats refer to them."""

type Description = tuple[list[Any], Mapping[Any, Any]]
"""The parts that identify a value, and the members that may get digests of their own."""


def describe_value(value: Any) -> Description:
    """Return the description of `value`, which is neither primitive nor a set."""
    if type(value) is dict:
        return [], value
    if type(value) in (list, tuple):
        if len(value) > MAX_LIST_MEMBERS:
            return ([ascii(value)] if set(map(type, value)) <= PRIMITIVE_TYPES else list(value)), {}
        return (list(value), {}) if type(value) is tuple else ([], dict(enumerate(value)))
    if type(value) in (np.ndarray, np.memmap):
        content = value.tolist() if value.dtype.hasobject else _digest_array(value)
        return [str(value.dtype), value.shape, content], {}
    if isinstance(value, CodeType | FunctionType | MethodType | ModuleType | type | property):
        return _describe_code_object(value)
    return _describe_instance(value)


def _digest_array(array: Any) -> bytes:
    return hashlib.sha256(np.ravel(array).view(np.uint8).data).digest()


def _describe_code_object(value: Any) -> Description:
    match value:
        case CodeType():
            return describe_code(value), {}
        case MethodType():
            return [value.__func__], {"self": value.__self__}
        case property():
            return [value.fget], {}
        case FunctionType() if is_user_module(value.__globals__.get("__name__", "__main__")):
            members: dict[str, Any] = {"(code)": value.__code__, "(attributes)": vars(value)}
            members["(defaults)"] = value.__defaults__, value.__kwdefaults__
            return [], members | find_variables(value)
        case FunctionType():  # A library's closure may wrap the user's function or data.
            return [get_reference(value)], get_closure_variables(value)
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    if not is_user_module(name):
        return [name, value.__name__], {}
    members = {key: member for key, member in vars(value).items() if _is_behavior(key, member)}
    return list(getattr(value, "__bases__", ())), members


def _is_behavior(name: str, member: Any) -> bool:
    """Return False for the metadata that Python adds to classes and modules."""
    is_metadata = name.startswith("__") and name.endswith("__") and not callable(member)
    return not (is_metadata or name.startswith(("__annotate", "__pydantic", "_abc_")))


def _describe_instance(value: Any) -> Description:
    value_type = type(value)
    if any(value is generator for generator in GLOBAL_GENERATORS):
        return [], {}
    if isinstance(value, KeysView | ValuesView | ItemsView | memoryview):
        return [list(value)], {}
    if isinstance(value, GeneratorType):
        return [value.gi_code], inspect.getgeneratorlocals(value)
    if not is_user_module(value_type.__module__):
        if value_type.__module__.startswith(("pandas", "polars")) and _is_table(value_type):
            return _describe_table(value), {}
        if hasattr(value, "__wrapped__"):  # Caches, compiled functions and static methods.
            return [value.__wrapped__], {}
    if isinstance(reduced := _reduce_object(value), str):
        return [reduced], {}
    _, arguments, state, list_items, dict_items = (*reduced, None, None, None)[:5]
    if is_user_module(value_type.__module__):  # Its own __getstate__ may omit attributes.
        state = object.__getstate__(value)
    members = {"(class)": value_type, "(arguments)": arguments}
    members |= {"(items)": (list(list_items or ()), dict(dict_items or ()))}
    return [], members | (state if type(state) is dict else {"(state)": state})


def _reduce_object(value: Any) -> Any:
    """Return the recipe by which pickle would rebuild `value`."""
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        return reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # Locks, files and connections have none.
        return (
            None,
            dict(value) if isinstance(value, Mapping) else (),
            getattr(value, "__dict__", None),
        )


def _is_table(value_type: type) -> bool:
    return hasattr(value_type, "to_numpy") and issubclass(value_type, Sized)


def _describe_table(table: Any) -> list[Any]:
    """Describe a pandas or polars frame, series or index by content, whatever its layout."""
    index = table.index if hasattr(type(table), "iloc") else None
    if hasattr(type(table), "columns"):
        return list(table.iter_columns() if index is None else (each for _, each in table.items()))
    # With a null, NumPy would round large integers to floats.
    has_nulls = hasattr(table, "has_nulls") and table.has_nulls()
    values = table.to_list() if has_nulls else np.array(table.to_numpy())
    labels = None if index is None else index.to_numpy()
    categories = getattr(table.dtype, "categories", None)
    return [getattr(table, "name", None), str(table.dtype), values, labels, categories]
