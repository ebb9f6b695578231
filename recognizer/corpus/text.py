"""Reads text files in the encodings that editors and spreadsheets write."""

import logging
import re
from pathlib import Path

from islands.core.errors import InputError

MAX_TEXT_BYTES = 500_000_000
ENCODINGS = ("utf-8", "windows-1252")
"""Tried in this order, after the encoding that a byte-order mark declares."""

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # It warns of empty files.


def read_text(path: Path) -> str:
    """Return the text of the file at `path`.

    Raises:
        InputError: The file is unreadable, too large, or not text.
    """
    from bs4.dammit import UnicodeDammit

    try:
        if (size := path.stat().st_size) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES:,} bytes. Use Parquet.")
        content = path.read_bytes() if size else b""
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    text = UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup
    if text is None or "\0" in text:
        raise InputError(
            f"{path} is not text in a known encoding, or contains NUL bytes. Save it as UTF-8."
        )
    return text


def read_lines(path: Path) -> dict[int, str]:
    """Return the stripped, nonempty lines of `read_text(path)`, by their numbers from 1."""
    lines = map(str.strip, re.split(r"\r\n?|\n", read_text(path)))
    return {number: line for number, line in enumerate(lines, 1) if line}
