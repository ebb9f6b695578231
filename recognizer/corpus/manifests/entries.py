"""The steps that all manifest formats share: locating audio files, and building the index."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from islands.core.errors import InputError
from recognizer.audio.files import is_excluded
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.names import sample_evenly
from recognizer.corpus.settings import DataSettings

SAMPLED_PATH_COUNT = 20
BASE_DIRECTORIES = ("", "clips", "..", "../..", "../../..")
"""Common Voice keeps its files in `clips`. Toolkits write paths relative to a recipe's root."""
ABSOLUTE_PATH = re.compile(r"([A-Za-z]:)?/")


def resolve_audio_paths(directory: Path, raw_paths: Sequence[str]) -> list[str]:
    """Locate the files that a manifest names.

    Args:
        directory: The manifest's directory.
        raw_paths: The paths as written.

    Returns:
        The paths relative to `directory`, under the first of `BASE_DIRECTORIES` that has some of
        the files. Absolute paths from another machine first lose a prefix that they all share.
    """
    paths = [posixpath.normpath(path.replace("\\", "/")) for path in raw_paths]
    prefix_lengths = [0]
    if paths and all(map(ABSOLUTE_PATH.match, paths)):
        shared_prefix = posixpath.commonprefix(paths)
        prefix_lengths += [match.end() for match in re.finditer("/", shared_prefix)]
    sample = sample_evenly(paths, SAMPLED_PATH_COUNT)
    for length in prefix_lengths:
        for base in BASE_DIRECTORIES:
            if has_existing_file(directory / base, [path[length:] for path in sample]):
                return [posixpath.join(base, path[length:]) for path in paths]
    return paths


def has_existing_file(directory: Path, paths: Sequence[str]) -> bool:
    """Return whether any of a sample of `paths`, relative to `directory`, exists."""
    return any((directory / path).exists() for path in sample_evenly(paths, SAMPLED_PATH_COUNT))


def add_items(index: CorpusIndex, items: Iterable[Item], data: DataSettings) -> CorpusIndex:
    """Add the entries of a manifest to an index, sorted by name.

    Args:
        index: Modified in place. It may already list faulty entries.
        items: The entries. Repeated ones count once.
        data: The globs to exclude.

    Returns:
        `index`.

    Raises:
        InputError: One clip has two labels, too many entries are faulty, or no word remains.
    """
    unique_items: dict[str, Item] = {}
    repeat_count = 0
    for item in items:
        if is_excluded(item.path, data.exclude):
            continue
        if item.segment:
            item.name = item.segment.name
        first = unique_items.setdefault(item.name, item)
        repeat_count += first is not item
        if (first.word, first.speaker, first.held_out) != (item.word, item.speaker, item.held_out):
            raise InputError(
                f"{index.source}: row {item.row} lists {item.name} with another word, speaker or "
                f"split than row {first.row}. List each recording once."
            )
    for name in sorted(unique_items):
        index.add_item(unique_items[name])
    index.check_fault_count(len(unique_items) + len(index.faulty), "Correct or remove them.")
    if not (index.items or index.negatives):
        raise InputError(f"{index.source} lists no recording of a word, or all are excluded.")
    if repeat_count:
        index.notes.append(f"Rows that repeat another are skipped: {repeat_count:,}.")
    return index
