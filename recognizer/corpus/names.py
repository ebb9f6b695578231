"""Normalization of word and speaker names, and their formatting in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction


def format_names(names: Iterable[str], count: int = 5) -> str:
    """Return the first `count` of `names`, and the number of the others."""
    all_names = list(names)
    suffix = f" and {len(all_names) - count:,} more" if len(all_names) > count else ""
    return ", ".join(all_names[:count]) + suffix


def sample_evenly[T](values: Sequence[T], count: int = 5) -> list[T]:
    """Return up to `count` evenly spaced elements of `values`, with the first and the last."""
    indices = {round(step * (len(values) - 1) / (count - 1)) for step in range(count)}
    return [values[index] for index in sorted(indices)] if values else []


def escape_name(name: str) -> str:
    """Return `name` with control characters and undecodable file name bytes escaped."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], name)


def normalize_name(name: str) -> str:
    """Return `name` stripped, escaped and in Unicode form NFC."""
    return unicodedata.normalize("NFC", escape_name(name.strip()))


def normalize_speaker_id(name: str) -> str:
    """Return a key for `name` that is equal for `spk1` and `SPK_01`, and for `1` and `1.0`."""
    text = unicodedata.normalize("NFKD", name).casefold()
    text = re.sub(r"[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]", "", text).strip()
    if re.fullmatch(r"[-+]?\d+\.\d+|-\d+", text):
        return str(Fraction(text))
    # The terminator keeps adjacent numbers apart: 1_11 is not 11_1.
    text = re.sub(r"\d+", lambda number: f"{Decimal(number[0])}#", text)
    return re.sub(r"[\s_.,\-\u2010-\u2015]", "", text).removesuffix("#") or name


def find_canonical_spellings(names: Iterable[str], get_key: Callable[[str], str]) -> dict[str, str]:
    """Map each of `names` to the most frequent spelling for which `get_key` is equal."""
    spellings_by_key: dict[str, str] = {}
    spellings = {}
    for name, _ in Counter(names).most_common():
        normalized = normalize_name(name)
        spellings[name] = spellings_by_key.setdefault(get_key(normalized), normalized)
    return spellings
