"""Validation of the members of a dict space, and of the conditions among them."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from islands.core.arrays import Flags
from islands.core.errors import InputError
from islands.core.section import find_nearest_name
from islands.spaces.base import Space
from islands.spaces.choice import Choice
from islands.spaces.conditions import parse_condition
from islands.spaces.tables import create_space


def parse_member(name: Any, member: Any) -> Space:
    """Return the space of the parameter `name`, given as a space or as its table.

    Raises:
        InputError: `name` is no string, or `member` describes no space or another dict space.
    """
    if not isinstance(name, str) or not name:
        raise InputError(f"The space has a parameter named {name!r}. Use non-empty strings.")
    if isinstance(member, Mapping) and isinstance(member.get("kind"), str):
        try:
            member = create_space(member)
        except InputError as error:
            raise InputError(f"Parameter {name!r}: {error}") from None
    if not isinstance(member, Space) or member.kind == "parameters":
        raise InputError(
            f"Parameter {name!r} is {member!r}. Use a space such as Real(0, 1), Integer(1, 8) or "
            'Choice(["a", "b"]), or a table with a `kind`. Dict spaces cannot be nested.'
        )
    return member


def check_member_name(name: Any, members: Mapping[str, Space], location: str) -> None:
    """Raise an InputError that starts with `location` if `name` is not among `members`."""
    if name not in members:
        raise InputError(
            f"{location} names {name!r}, which is no parameter. "
            f"Did you mean {find_nearest_name(str(name), members)!r}?"
        )


def resolve_conditions(members: Mapping[str, Space]) -> dict[str, dict[str, Flags]]:
    """Returns, for each member, which options of each parent activate it. Parents come first.

    Raises:
        InputError: A condition names no `Choice` or none of its options, or is circular.
    """
    conditions: dict[str, dict[str, Flags]] = {name: {} for name in members}
    for name, member in members.items():
        location = f"`when` of parameter {name!r}"
        for parent, options in (parse_condition(member.when) or {}).items():
            check_member_name(parent, members, location)
            if not isinstance(choice := members[parent], Choice):
                raise InputError(f"{location} names {parent!r}. Name a Choice instead.")
            if isinstance(options[0], tuple) and options[0] not in choice.options:
                options = [*options[0], *options[1:]]  # The tuple lists several options.
            try:
                indices = [choice.get_index(option) for option in options]
            except InputError as error:
                raise InputError(f"{location}, on {parent!r}: {error}") from None
            conditions[name][parent] = np.isin(np.arange(len(choice.options)), indices)
    try:
        return {name: conditions[name] for name in TopologicalSorter(conditions).static_order()}
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"The `when` conditions form a cycle: {cycle}. Remove one.") from None
