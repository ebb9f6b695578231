"""Spaces as tables of settings: a `kind`, and the constructor's arguments."""

import inspect
from collections.abc import Mapping
from typing import Any

from islands.core.errors import InputError
from islands.core.imports import get_reference, resolve_reference
from islands.spaces.base import Space
from islands.spaces.conditions import get_condition_settings, parse_condition


def _get_builtin_spaces() -> dict[str, type[Space]]:
    from islands.spaces import SPACES  # Deferred, because Composite imports this module.

    return SPACES


def get_space_table(space: Space) -> dict[str, Any]:
    """Return the table for `create_space`. The `kind` of a user's class is `module:Class`."""
    is_builtin = type(space) in _get_builtin_spaces().values()
    kind = space.kind if is_builtin else get_reference(type(space))
    return {"kind": kind, **space.get_settings(), **get_condition_settings(space.when)}


def create_space(table: Mapping[str, Any]) -> Space:
    """Return the space that `table` describes. Any kind can have a `when` condition.

    Raises:
        InputError: The kind is unknown, or its arguments are missing, unknown or invalid.
    """
    arguments, builtin = dict(table), _get_builtin_spaces()
    kind, when = str(arguments.pop("kind", "")), parse_condition(arguments.pop("when", None))
    space_type = resolve_reference(kind) if ":" in kind else builtin.get(kind.lower())
    if not (isinstance(space_type, type) and issubclass(space_type, Space)):
        raise InputError(
            f"kind is {kind!r}. Use one of {', '.join(builtin)}, or a Space as module:Class."
        )
    signature = inspect.signature(space_type)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        names = ", ".join(signature.parameters)
        raise InputError(f"The {kind} space takes {names}: {error}.") from None
    space = space_type(**arguments)
    if when:
        space.when = when
    return space
