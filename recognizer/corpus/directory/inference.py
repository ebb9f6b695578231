"""Infers the pattern of a directory's paths.

Structure alone cannot distinguish word, speaker and take. The word or the speaker must match a
heuristic, the other must be the only remaining candidate, and every other field must be of a known
kind. Any other layout is refused, because a wrong guess would give a wrong result.
"""

import re
from functools import reduce
from pathlib import Path

from recognizer.corpus.directory.diagnostics import create_layout_error
from recognizer.corpus.directory.fields import DIGITS, MAJORITY, Field, PathLayout
from recognizer.corpus.directory.heuristics import (
    CONDITION_LABEL,
    CONDITIONS,
    SPEAKER_LABEL,
    SPEAKER_SUFFIXES,
    UNINFORMATIVE_NAME,
    FieldKind,
    is_match,
)


def infer_pattern(directory: Path, paths: list[str]) -> str:
    """Return the pattern of the relative `paths` of the recordings in `directory`.

    Raises:
        InputError: The layout is ambiguous.
    """
    layout = PathLayout.from_paths(paths)
    fields = _select_candidate_fields(layout)
    word = _find_word_field(layout, fields)
    speaker = None if word is None else _find_speaker_fields(layout, fields, word)
    if word is None or speaker is None:
        raise create_layout_error(directory, paths, layout, fields, word)
    return layout.create_pattern(word, *speaker)


def _select_candidate_fields(layout: PathLayout) -> list[Field]:
    """Return the fields that may be the word or the speaker, without redundant ones."""
    fields: list[Field] = []
    for field in sorted(layout.fields, key=lambda field: field.kind):
        is_redundant = any(
            field.determines_field(other) and other.determines_field(field) for other in fields
        )
        if field.constant is None and not is_redundant:
            fields.append(field)
    return [
        field
        for field in fields
        if field.kind not in (FieldKind.CONDITION, FieldKind.SERIAL)
        and not _is_last_number(layout, field)
    ]


def _is_last_number(layout: PathLayout, field: Field) -> bool:
    following_fields = layout.fields[field.index + 1 :]
    return (
        field.kind == FieldKind.NUMBER
        and not field.is_directory
        and all(map(_is_constant_text, following_fields))
    )


def _is_constant_text(field: Field) -> bool:
    """A constant number is excluded: it is the take in a corpus with one take."""
    return field.constant is not None and field.kind != FieldKind.NUMBER


def _filter_fields(fields: list[Field], *kinds: FieldKind) -> list[Field]:
    return [field for field in fields if field.kind in kinds]


def _get_single_field(fields: list[Field]) -> Field | None:
    return fields[0] if len(fields) == 1 else None


def _find_word_field(layout: PathLayout, fields: list[Field]) -> Field | None:
    if words := _filter_fields(fields, FieldKind.WORD):
        return _get_single_field(words)
    last = layout.fields[-1]
    speakers, unknown = (
        _filter_fields(fields, FieldKind.SPEAKER),
        _filter_fields(fields, FieldKind.TEXT, FieldKind.NUMBER),
    )
    if last.digits == DIGITS and layout.separators[-2:-1] in (
        (),
        ("/",),
    ):  # Ten words, or ten takes.
        return last if speakers and fields == speakers else None
    if not unknown:  # A corpus of one word.
        constants = [field for field in layout.fields[:-1] if field.constant and fields == speakers]
        return next(
            (f for f in constants if f.kind == FieldKind.WORD or f.constant in DIGITS), None
        )
    digit = _get_single_field([field for field in unknown if field.digits])
    if digit and _is_digit_vocabulary(layout, digit, bool(speakers)):
        return digit
    word = _get_single_field(unknown)
    if not word or word.kind != FieldKind.TEXT or not _has_no_condition_suffix(layout, word):
        return None
    if not _has_no_hidden_names(layout, [word, *speakers]):
        return None
    if speakers:
        return None if speakers[0].determines_field(word) else word
    return word if len(fields) == 1 and word.is_directory and not last.digits else None


def _is_digit_vocabulary(layout: PathLayout, digit: Field, has_speaker: bool) -> bool:
    """Return whether single digits are the words: all ten, or some in a known layout."""
    name = [field for field in layout.fields if not field.is_directory and field.constant != ""]
    if digit.digits == DIGITS:
        return True
    if len(name) == 3 and name[0].values == digit.values and name[2].kind == FieldKind.NUMBER:
        return has_speaker or "0" in digit.digits  # The Free Spoken Digit Dataset, AudioMNIST.
    ends_with_take = name[-1].kind in (FieldKind.NUMBER, FieldKind.CONDITION, FieldKind.SERIAL)
    return has_speaker and ends_with_take and name[-1].digits != DIGITS


def _has_no_hidden_names(layout: PathLayout, known: list[Field]) -> bool:
    """Return whether the serial fields contain only counters and the `known` fields."""
    return all(
        is_match(
            UNINFORMATIVE_NAME, reduce(lambda text, name: text.replace(name, ""), names, value)
        )
        for field in _filter_fields(layout.fields, FieldKind.SERIAL)
        for value, *names in zip(field.values, *(other.values for other in known), strict=True)
    )


def _has_no_condition_suffix(layout: PathLayout, field: Field) -> bool:
    """Return whether no take or condition is appended to the values, as in yes1 or anna_noisy."""
    suffix = rf"[-_ ]({CONDITIONS}|({CONDITION_LABEL})[-_ ]?\d+)$"
    if not field.is_directory and layout.fields[-1].kind not in (
        FieldKind.NUMBER,
        FieldKind.CONDITION,
    ):
        suffix += r"|[-_ (]*\d+\)?$"
    names = set(field.values)
    stems = {re.sub(suffix, "", name, flags=re.IGNORECASE) for name in names}
    return len(stems) == len(names) and not field.is_compound


def _find_speaker_fields(
    layout: PathLayout, fields: list[Field], word: Field
) -> list[Field] | None:
    """Return the fields that form the speaker: empty if there are none, None if ambiguous."""
    others = [field for field in fields if field is not word and not word.determines_field(field)]
    candidates = _filter_fields(others, FieldKind.SPEAKER) or [
        field
        for field in _filter_fields(others, FieldKind.TEXT, FieldKind.NUMBER)
        if not field.determines_field(word)
    ]
    if not candidates:
        return [
            field for field in _filter_fields(layout.fields, FieldKind.SPEAKER) if field.constant
        ][:1]
    speaker = max(candidates, key=lambda field: len(set(field.values)))
    if _is_speaker_candidate(layout, speaker) and _is_serial_number(layout, speaker, word):
        return _find_speaker_fields(
            layout, [field for field in fields if field is not speaker], word
        )
    if not _is_speaker_candidate(layout, speaker):
        return None
    remaining = [
        field
        for field in others
        if not speaker.determines_field(field, fraction=1)
        and not (field.kind == FieldKind.NUMBER and field.index > max(word.index, speaker.index))
    ]
    if all(field.kind == FieldKind.GROUP and field.index < speaker.index for field in remaining):
        return [*remaining, speaker]
    return None


def _is_serial_number(layout: PathLayout, field: Field, word: Field) -> bool:
    """Return whether `field` is an unlabelled number that only counts the files of each word."""
    if field.is_directory and field.index < word.index:
        return False
    neighbours = [
        other.constant or "" for other in layout.fields if abs(other.index - field.index) == 1
    ]
    if any(
        text in SPEAKER_SUFFIXES or is_match(f"({SPEAKER_LABEL})s?", text) for text in neighbours
    ):
        return False
    # The counter may restart in each split or session.
    conditions = [
        other.values
        for other in _filter_fields(layout.fields, FieldKind.CONDITION)
        if other.index < field.index
    ]
    key_count = len(set(zip(word.values, field.values, *conditions, strict=True)))
    number_count = sum(is_match(r"\d+|0000[0-9a-f]+", value) for value in field.values)
    return min(key_count, number_count) >= MAJORITY * len(field.values)


def _is_speaker_candidate(layout: PathLayout, field: Field) -> bool:
    """A bare number in a file name might be the take, and ten digits might be the words."""
    if field.kind == FieldKind.SPEAKER:
        return not field.is_compound
    if field.kind == FieldKind.NUMBER:
        return field.is_directory and field.digits != DIGITS
    return _has_no_condition_suffix(layout, field)
