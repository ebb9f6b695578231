"""Python values as C literals."""

import re
import textwrap

import numpy as np

from islands.core.arrays import Array

INDENT = " " * 4


def format_literal(value: float | np.generic) -> str:
    """Return a literal of exactly `value`: a `float` for float32, else a `double` or an integer."""
    return f"{value!s}f" if isinstance(value, np.float32) else str(value)


def format_string_literal(text: str) -> str:
    """Return `text` as a UTF-8 literal. Octal escapes rule out comments and trigraphs in it."""
    content = text.encode(errors="backslashreplace")
    escaped = re.sub(rb"[^\w -]", lambda match: b"\\%03o" % ord(match[0]), content)
    return f'"{escaped.decode()}"'


def format_initializer(array: Array) -> str:
    """Return the elements of the vector `array`, separated by commas and wrapped."""
    text = ", ".join(map(format_literal, array))
    return textwrap.fill(
        text, 100, initial_indent=INDENT, subsequent_indent=INDENT, break_on_hyphens=False
    )


def get_element_type(array: Array) -> str:
    """Return the C type of the elements of a float32 or integer `array`."""
    return "float" if array.dtype == np.float32 else f"{array.dtype}_t"
