"""A Common Voice release: `clips/` beside `train.tsv`, `dev.tsv` and `test.tsv`."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from islands.core.errors import InputError
from recognizer.corpus.index import CorpusIndex
from recognizer.corpus.manifests.entries import add_items
from recognizer.corpus.names import format_names
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.split import get_held_out_flags
from recognizer.corpus.text import read_lines

SPLIT_FILES = ("train.tsv", "dev.tsv", "test.tsv")
UNSPLIT_FILE = "validated.tsv"


def list_directory(directory: Path, paths: Sequence[str], data: DataSettings) -> CorpusIndex | None:
    """List the directory of one language, or a release that contains exactly one.

    Args:
        directory: The source.
        paths: Its files.
        data: The columns to read, and the globs to exclude.

    Returns:
        The index, or None if the directory has another format.

    Raises:
        InputError: There are several languages, or a file is invalid.
    """
    manifests = [
        path
        for path in paths
        if path.rpartition("/")[2] in (*SPLIT_FILES, UNSPLIT_FILE)
        and (directory / path).with_name("clips").is_dir()
    ]
    if not (languages := sorted(set(map(posixpath.dirname, manifests)))):
        return None
    if languages[1:]:
        raise InputError(
            f"{directory} contains several Common Voice languages: {format_names(languages)}. "
            f"Name one of them, such as {directory / languages[0]}."
        )
    from recognizer.corpus.manifests.tabular import read_manifest_items
    from recognizer.corpus.tables.readers import read_table
    from recognizer.corpus.tables.table import WORD_COLUMNS

    files = [directory / path for path in manifests]
    # A small language may have files that contain only the header.
    split_files = [file for file in files if file.name in SPLIT_FILES and len(read_lines(file)) > 1]
    files = split_files or [file for file in files if file.name == UNSPLIT_FILE]
    items = []
    for file, held_out in zip(files, get_held_out_flags([f.stem for f in files]), strict=True):
        for item in read_manifest_items(read_table(file, WORD_COLUMNS), data):
            item.held_out = held_out if split_files[1:] else None
            items.append(item)
    notes = [f"Read as a Common Voice release, from {format_names(file.name for file in files)}."]
    return add_items(CorpusIndex(directory, directory / languages[0], notes=notes), items, data)
