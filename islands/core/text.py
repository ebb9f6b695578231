"""Escaping of users' text for terminals and spreadsheets."""

import re

FORMULA_PREFIX = r"^(\s*[=+\-@])"
"""A spreadsheet evaluates a cell that matches this pattern, unless a quote precedes the match."""
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: object) -> str:
    """Return `text` with control and bidirectional characters as backslash escapes."""
    return CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], str(text))


def escape_formula(cell: str) -> str:
    """Return `cell` with a leading quote if a spreadsheet would evaluate it as a formula."""
    return re.sub(FORMULA_PREFIX, r"'\1", cell)
