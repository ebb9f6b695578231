"""Applies a pattern to paths, and detects misnamed files."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from islands.core.errors import InputError
from recognizer.corpus.directory.pattern import Labels, Pattern
from recognizer.corpus.index import CorpusIndex, Item

MAX_TYPO_COUNT = 20
MIN_FREQUENT_SPEAKER_FILES = 8


def label_paths(
    directory: Path, paths: Sequence[str], pattern: Pattern, is_inferred: bool
) -> CorpusIndex:
    """Create the index of recordings from their paths.

    Args:
        directory: The source.
        paths: The relative paths of the recordings.
        pattern: Locates the labels in a path.
        is_inferred: Whether to resolve ambiguous paths by the other paths, instead of refusing.

    Returns:
        The index.

    Raises:
        InputError: A path is ambiguous, or too many do not match.
    """
    matches = {path: pattern.parse_path(path) for path in paths}
    index = CorpusIndex(directory, directory)
    if is_inferred:
        _resolve_ambiguous_matches(matches)
        index.notes.append(f"Paths are read as '{pattern.text}'.")
    for path, options in matches.items():
        if len(options) == 1:
            index.items.append(Item(path, *options[0]))
        elif not options:
            index.faulty[path] = f"misnamed: does not match '{pattern.text}'"
        elif is_inferred:
            index.faulty[path] = f"misnamed: may be {options[0]} or {options[1]}"
        else:
            raise InputError(
                f"{directory}: '{pattern.text}' matches {path} in two ways: as {options[0]}, and "
                f"as {options[1]}. Make the pattern more specific ({{take}} is a number, ? one "
                "character), or list the files in a manifest."
            )
    index.faulty |= _find_misspelt_speakers(index.items)
    index.items = [item for item in index.items if item.name not in index.faulty]
    index.check_fault_count(
        len(paths),
        "Give a --pattern for the whole path below the directory, skip files with --exclude, "
        "or list them in a manifest.",
    )
    index.notes += _describe_merged_directories(index.items)
    return index


def _resolve_ambiguous_matches(matches: dict[str, list[Labels]]) -> None:
    """For names such as 0_mary_ann_1, keep the matches whose labels occur in unambiguous paths."""
    unique = [options[0] for options in matches.values() if len(options) == 1]
    words, speakers = {labels.word for labels in unique}, {labels.speaker for labels in unique}
    for path, options in matches.items():
        if options[1:]:
            scores = [(word in words) + (speaker in speakers) for word, speaker in options]
            matches[path] = [o for o, s in zip(options, scores, strict=True) if s == max(scores)]


def _find_misspelt_speakers(items: list[Item]) -> dict[str, str]:
    """Return the files whose speaker is probably a typo, which would put a voice on both sides."""
    file_counts = Counter(item.speaker for item in items if item.speaker)
    singletons = [item for item in items if file_counts[item.speaker or ""] == 1]
    if len(singletons) > MAX_TYPO_COUNT:
        return {}
    frequent = [name for name, count in file_counts.items() if count >= MIN_FREQUENT_SPEAKER_FILES]
    return {
        item.name: f"misnamed: the only file of {item.speaker}, who may be {name}"
        for item in singletons
        for name in get_close_matches(item.speaker or "", frequent, n=1, cutoff=0.8)
        if _remove_digits(name) != _remove_digits(item.speaker or "")
    }


def _remove_digits(name: str) -> str:
    return re.sub(r"\d", "", unicodedata.normalize("NFC", name)).casefold()


def _describe_merged_directories(items: list[Item]) -> list[str]:
    """Return a note if directories with different parents count as one speaker."""
    directories = defaultdict(set)
    for item in items:
        components = item.name.split("/")[:-1]
        if item.speaker in components:
            prefix = components[: components.index(item.speaker) + 1]
            directories[item.speaker].add("/".join("*" if c == item.word else c for c in prefix))
    return [
        f"Directories with one name, such as {' and '.join(sorted(paths)[:2])}, count as one "
        "speaker. If they are different people, write {speaker} for both levels in --pattern."
        for paths in directories.values()
        if len(paths) > 1
    ][:1]
