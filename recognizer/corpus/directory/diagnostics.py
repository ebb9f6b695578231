"""The error for an ambiguous layout, with patterns that are verified to work."""

import shlex
from itertools import permutations
from pathlib import Path

from islands.core.errors import InputError
from recognizer.corpus.directory.fields import Field, PathLayout
from recognizer.corpus.directory.heuristics import FieldKind
from recognizer.corpus.directory.labelling import label_paths
from recognizer.corpus.directory.pattern import Pattern
from recognizer.corpus.names import sample_evenly
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.split import drop_insufficient_speakers, split_items

MAX_SUGGESTION_COUNT = 6
PRECHECK_PATH_COUNT = 50


def create_layout_error(
    directory: Path, paths: list[str], layout: PathLayout, fields: list[Field], word: Field | None
) -> InputError:
    """Describe an ambiguous layout.

    Args:
        directory: The source.
        paths: All of its recordings.
        layout: Their most common layout.
        fields: The candidates for the word and the speaker.
        word: The word's field, if it is known.

    Returns:
        An error with example paths, and with patterns that each load the directory.
    """
    example = layout.paths[len(layout.paths) // 2]
    suggestions: list[str] = []
    for text in dict.fromkeys(_list_candidate_patterns(layout, fields, word)):
        if len(suggestions) < MAX_SUGGESTION_COUNT and _is_usable(directory, paths, text, example):
            labels = Pattern(text).parse_path(example)[0]
            suggestions.append(f"  --pattern {shlex.quote(text)}  ({labels})\n")
    advice = f"Give the pattern that reads {example} correctly:\n{''.join(suggestions)}Or list"
    return InputError(
        f"{directory}: cannot infer which part of a path is the word and which is the speaker:\n"
        + "".join(f"  {path}\n" for path in sample_evenly(layout.paths))
        + (advice if suggestions else "Write a --pattern, or list")
        + " the files in a manifest, with the columns path, word and speaker."
    )


def _list_candidate_patterns(
    layout: PathLayout, likely_fields: list[Field], word: Field | None
) -> list[str]:
    others = [f for f in layout.fields if f.constant is None and f not in likely_fields]
    fields = likely_fields + others
    pair_fields = (likely_fields if likely_fields[1:] else fields)[:3]
    roles: list[tuple[Field, ...]] = list(permutations(pair_fields, 2))
    if word:
        directories = [f for f in layout.fields if f in likely_fields and f.is_directory]
        roles = [role for role in roles if role[0] is word]
        roles.append((word, *(field for field in directories if field is not word)))
    roles = [role for role in roles if all(field.kind != FieldKind.SERIAL for field in role)]
    patterns = [
        layout.create_pattern(field).replace("{word}", separator.join(order))
        for field in fields
        if field.is_compound
        for separator in "_- "
        for order in permutations(["{word}", "{speaker}"])
    ]
    patterns += [layout.create_pattern(*role) for role in [*roles, *zip(fields[:1])]]
    if not all(value[-1:].isdigit() and not value.isdigit() for value in layout.fields[-1].values):
        return patterns
    return [f"{p}{{take}}" for p in patterns if p.endswith(("{word}", "{speaker}"))] + patterns


def _is_usable(directory: Path, paths: list[str], text: str, example: str) -> bool:
    """Return whether `--pattern text` parses `example`, and passes the checks of a launch."""
    try:
        pattern, data = Pattern(text), DataSettings()
        sample = sample_evenly(paths, PRECHECK_PATH_COUNT)
        if not pattern.parse_path(example) or any(pattern.parse_path(p)[1:] for p in sample):
            return False
        index = label_paths(directory, paths, pattern, is_inferred=False)
        index.merge_spellings()
        drop_insufficient_speakers(index, data)
        split_items(index, data)
    except InputError:
        return False
    return True
