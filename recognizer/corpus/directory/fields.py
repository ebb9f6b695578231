"""Splits paths into fields: each directory, and each token of the file name."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from recognizer.corpus.directory.heuristics import (
    KIND_PATTERNS,
    PREFIX_PATTERNS,
    SPEAKER_SUFFIXES,
    FieldKind,
    is_match,
)
from recognizer.corpus.directory.pattern import remove_extension

DIGITS = set("0123456789")
SEPARATORS = "_- .()[]"
MAJORITY = 0.95
"""The fraction of paths that must agree. The others may be misnamed."""


@dataclass(frozen=True, eq=False)
class Field:
    """One position in all paths of a layout.

    Attributes:
        index: Its position among the fields.
        values: Its text in each path.
        kind: What its values look like.
        is_directory: False for a token of the file name.
        constant: The value that the majority of the paths have, if there is one.
    """

    index: int
    values: tuple[str, ...]
    kind: FieldKind
    is_directory: bool
    constant: str | None

    @cached_property
    def digits(self) -> set[str]:
        """Its distinct values, if the majority are single digits."""
        digits = [value for value in self.values if value in DIGITS]
        return set(digits) if len(digits) >= MAJORITY * len(self.values) else set()

    @property
    def is_compound(self) -> bool:
        """Whether its values pair two names that each recur, as in yes_anna, yes_bob, no_anna."""
        names = set(self.values)
        splits = (re.split("[-_ ]", name, maxsplit=1) for name in names)
        pairs = [parts for parts in splits if len(parts) == 2]
        counts = [len(set(side)) for side in zip(*pairs, strict=True)]
        return len(pairs) > len(names) / 2 and all(1 < count <= len(pairs) / 2 for count in counts)

    @cached_property
    def placeholder(self) -> str:
        """Its text in a pattern, if it is neither the word nor the speaker."""
        if not self.is_directory and _is_numeric(self.values):
            return "{take}"
        return "*" if self.constant is None or re.search("[{}]", self.constant) else self.constant

    def determines_field(self, other: Field, fraction: float = MAJORITY) -> bool:
        """Return whether its value predicts that of `other` in `fraction` of the paths."""
        pairs = Counter(zip(self.values, other.values, strict=True))
        max_counts = {value: count for (value, _), count in reversed(pairs.most_common())}
        return sum(max_counts.values()) >= fraction * len(self.values)


@dataclass(frozen=True)
class PathLayout:
    """The `fields` that `paths` share, and the `separators` after each field."""

    fields: list[Field]
    separators: tuple[str, ...]
    paths: list[str]

    @classmethod
    def from_paths(cls, paths: list[str]) -> PathLayout:
        """Return the most common layout of `paths`. File names that share none stay unsplit."""
        depth = Counter(path.count("/") for path in paths).most_common(1)[0][0]
        paths = [path for path in paths if path.count("/") == depth]
        names = [remove_extension(path.rpartition("/")[2]) for path in paths]
        marks = [mark for mark in SEPARATORS if sum(mark in n for n in names) > len(names) * 2 / 3]
        splits = list(map(re.compile(f"([/{re.escape(''.join(marks))}]+)").split, names))
        separators, count = Counter(tuple(parts[1::2]) for parts in splits).most_common(1)[0]
        if count < len(paths) / 2:
            splits, separators = [[name] for name in names], ()
        rows = {
            path: path.split("/")[:-1] + parts[::2]
            for path, parts in zip(paths, splits, strict=True)
            if tuple(parts[1::2]) == separators
        }
        columns = list(zip(*rows.values(), strict=True))
        constants = [None, *map(_find_constant, columns), None]
        fields = []
        for index, values in enumerate(columns):
            previous, constant, following = constants[index : index + 3]
            kind = _classify_values(values, previous, following)
            fields.append(Field(index, values, kind, index < depth, constant))
        return cls(fields, (*"/" * depth, *separators, ""), list(rows))

    def create_pattern(self, word: Field, *speaker_fields: Field) -> str:
        """Return the pattern that reads `word` as the word, and `speaker_fields` as the speaker."""
        roles = {word: "{word}"} | dict.fromkeys(speaker_fields, "{speaker}")
        text = ""
        for field, separator in zip(self.fields, self.separators, strict=True):
            if not field.is_directory and all(role.is_directory for role in roles):
                return text + "*"
            text += roles.get(field, field.placeholder) + separator
        return text


def _is_numeric(values: tuple[str, ...]) -> bool:
    return sum(map(str.isdecimal, values)) >= MAJORITY * len(values)


def _find_constant(values: tuple[str, ...]) -> str | None:
    value, count = Counter(values).most_common(1)[0]
    return value if count >= MAJORITY * len(values) else None


def _classify_values(
    values: tuple[str, ...], previous: str | None, following: str | None
) -> FieldKind:
    """Return the kind of a field between the constants `previous` and `following`."""
    counts = Counter(values)
    if following in SPEAKER_SUFFIXES and (following == "nohash" or _is_numeric(values)):
        return FieldKind.SPEAKER
    match_counts = {
        kind: sum(count for value, count in counts.items() if is_match(pattern, value))
        for kind, pattern in KIND_PATTERNS.items()
    }
    kind = max(match_counts, key=match_counts.__getitem__)
    if match_counts[kind] < len(values) / 2:
        kind = FieldKind.TEXT
    if kind >= FieldKind.TEXT and previous:
        kind = next(
            (k for k, prefix in PREFIX_PATTERNS.items() if is_match(prefix, previous)), kind
        )
    is_mostly_unique = len(counts) > max(0.6 * len(values), 10)
    if is_mostly_unique and kind not in (FieldKind.WORD, FieldKind.CONDITION):
        return FieldKind.SERIAL
    return kind
