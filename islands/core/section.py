"""The base class of every table of settings, and the messages of its validation."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from islands.core.errors import InputError

ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
"""Annotates a setting whose choices are lowercase names, so that any letter case is accepted."""


class UnknownKeyError(ValueError):
    """`key` is not among the `known_keys` of its table."""

    def __init__(self, key: str, known_keys: Iterable[str]) -> None:
        super().__init__(f"{key} is not a setting")
        self.key, self.known_keys = key, list(known_keys)


class Section(BaseModel):
    """Frozen, validated settings. A field's docstring is its entry in the settings reference."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise UnknownKeyError(str(key), cls.model_fields)
        return values


def find_nearest_name(name: str, choices: Iterable[str]) -> str:
    """Return the one of `choices` that is spelled most like `name`."""
    return get_close_matches(name.lower(), list(choices), n=1, cutoff=0)[0]


def walk_sections(section: type[Section], prefix: str = "") -> Iterator[tuple[str, type[Section]]]:
    """Yield `section` and every section nested in it, each with the `prefix` of its dotted keys."""
    yield prefix, section
    for name, field in section.model_fields.items():
        is_mapping = get_origin(field.annotation) is dict
        for nested in () if is_mapping else (field.annotation, *get_args(field.annotation)):
            if isinstance(nested, type) and issubclass(nested, Section):
                yield from walk_sections(nested, f"{prefix}{name}.")


def validate_settings[S: Section](
    section: type[S], config: Mapping[str, Any], source: str = ""
) -> S:
    """Validate a config.

    Args:
        section: The type of the settings.
        config: Nested tables, as in a TOML file.
        source: The file to name in an error.

    Returns:
        The settings.

    Raises:
        InputError: A key is unknown, or a value is invalid.
    """
    try:
        return section.model_validate(dict(config))
    except ValidationError as error:
        message = _format_validation_error(error.errors()[0], section)
        raise InputError(f"{source}: {message}" if source else message) from None


def _format_validation_error(details: Any, section: type[Section]) -> str:
    key = ".".join(str(part) for part in details["loc"] if re.fullmatch(r"[\w -]+", str(part)))
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKeyError):
        return _format_unknown_key(cause, f"{key}." if key else "", section)
    rule = str(cause or details["msg"]).replace("Input should", "It should")
    rule = re.sub("be a valid dictionary.*", "be a table", rule)
    rule += "" if rule.endswith((".", "?")) else "."
    if not key:
        return rule
    if isinstance(details["input"], dict):
        return f"{key}: {rule}"
    return f"{key} is {details['input']!r:.80}. {rule}"


def _format_unknown_key(error: UnknownKeyError, prefix: str, section: type[Section]) -> str:
    """Suggest a close key of the same table, or else the nearest key of any table."""
    paths = {
        key: path + key for path, table in walk_sections(section) for key in table.model_fields
    }
    paths |= {key: prefix + key for key in error.known_keys}
    matches = get_close_matches(error.key.lower(), error.known_keys, n=1, cutoff=0.75)
    suggestion = paths[matches[0] if matches else find_nearest_name(error.key, paths)]
    return f"{prefix}{error.key} is not a setting. Did you mean {suggestion}?"
