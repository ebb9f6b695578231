"""The publisher's split of a directory: Speech Commands' lists, or train and test directories."""

import posixpath
from collections.abc import Sequence

from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.split import SPLIT_NAMES, get_held_out_flags
from recognizer.corpus.text import read_lines

LIST_NAMES = ("testing_list.txt", "validation_list.txt")
"""The first one that exists lists the held-out files, relative to its own directory."""


def apply_source_split(index: CorpusIndex, paths: Sequence[str]) -> None:
    """Set `held_out` on the items of `index`, if the source with the files `paths` has a split."""
    items = [*index.items, *index.negatives, *index.background_noise]
    if listed_keys := _read_held_out_list(index, paths):
        flags = [_get_path_key(item.path) in listed_keys for item in items]
    else:
        names = [_find_split_directory(item) for item in items]
        if not all(names[: len(index.items)]):
            return
        flags = get_held_out_flags(names)
    if len(set(flags[: len(index.items)])) == 2:
        for item, flag in zip(items, flags, strict=True):
            item.held_out = flag


def _read_held_out_list(index: CorpusIndex, paths: Sequence[str]) -> set[str]:
    for name in LIST_NAMES:
        if list_paths := [path for path in paths if f"/{path.lower()}".endswith(f"/{name}")]:
            return {
                _get_path_key(posixpath.join(posixpath.dirname(path), line.strip("\"',; ")))
                for path in list_paths
                for line in read_lines(index.source / path).values()
            }
    return set()


def _get_path_key(path: str) -> str:
    """Drop the extension too, so that a list still applies after a conversion to another format."""
    return posixpath.splitext(posixpath.normpath(path.replace("\\", "/")))[0].casefold()


def _find_split_directory(item: Item) -> str:
    """Return the split name on the path of `item`, unless it is only its word or speaker."""
    components = item.path.casefold().split("/")[:-1]
    for label in filter(None, (item.word, item.speaker)):
        if label.casefold() in components:
            components.reverse()
            components.remove(label.casefold())
            components.reverse()
    return next((name for name in components if name in SPLIT_NAMES), "")
