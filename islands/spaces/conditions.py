"""The options of a `Choice`, and the `when` conditions that refer to them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from islands.core.errors import InputError

type Condition = dict[str, list[Any]]
"""For each `Choice` by name, the options under which a parameter is active."""


def parse_option(option: Any) -> Any:
    """Return `option` as a plain value. A list becomes a tuple, and an empty table None.

    Raises:
        InputError: A run directory could not store the option.
    """
    if isinstance(option, np.generic):
        option = option.item()
    if isinstance(option, tuple | list):
        return tuple(map(parse_option, option))
    if option is None or (isinstance(option, dict) and not option):
        return None
    if type(option) not in (str, bool, int, float):
        raise InputError(
            f"The option {option!r} is of type {type(option).__name__}. Use text, numbers, "
            "booleans, None or tuples of them, and look other objects up by name in the fitness."
        )
    return option


def format_option(option: Any) -> Any:
    """Return `option` as a TOML value. TOML has no null, so None becomes an empty table."""
    if isinstance(option, tuple):
        return [format_option(item) for item in option]
    return {} if option is None else option


def parse_condition(when: Any) -> Condition | None:
    """Return `when` with a list of options for each name, or None if it is empty.

    Raises:
        InputError: `when` does not map names to an option or to a list of options.
    """
    if when is None:
        return None
    if not isinstance(when, Mapping) or not all(isinstance(name, str) for name in when):
        raise InputError(f'when is {when!r}. Use a dict such as {{"kernel": "poly"}}.')
    condition = {}
    for name, options in when.items():
        if isinstance(options, set | frozenset):
            options = sorted(options, key=repr)
        options = options if isinstance(options, list) else [options]
        if not options:
            raise InputError(f"when[{name!r}] is empty. List at least one option of {name}.")
        condition[name] = [parse_option(option) for option in options]
    return condition or None


def get_condition_settings(when: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the `when` entry of a space's settings, or an empty dict without a condition."""
    condition = parse_condition(when) or {}
    table = {name: [*map(format_option, options)] for name, options in condition.items()}
    return {"when": table} if table else {}
