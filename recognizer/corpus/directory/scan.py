"""Lists a directory of recordings whose paths contain their labels."""

from collections.abc import Sequence
from pathlib import Path

from recognizer.audio.files import find_reserved_directory, select_audio_files
from recognizer.corpus.directory.inference import infer_pattern
from recognizer.corpus.directory.labelling import label_paths
from recognizer.corpus.directory.pattern import Pattern
from recognizer.corpus.directory.splits import apply_source_split
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.settings import DataSettings


def list_directory(directory: Path, paths: Sequence[str], data: DataSettings) -> CorpusIndex:
    """Label recordings by `data.pattern`, or else by the pattern inferred from their paths.

    Args:
        directory: The source.
        paths: Its files, as `list_files` returns them.
        data: How to read it.

    Returns:
        The index.

    Raises:
        InputError: There are no recordings, or their layout is ambiguous.
    """
    labels = {path: find_reserved_directory(path) for path in select_audio_files(directory, paths)}
    word_paths = select_audio_files(directory, [path for path in labels if not labels[path]])
    pattern = Pattern(data.pattern or infer_pattern(directory, word_paths))
    index = label_paths(directory, word_paths, pattern, is_inferred=not data.pattern)
    for path, label in labels.items():
        if label:
            matches = pattern.parse_path(path)
            index.add_item(Item(path, label, matches[0].speaker if len(matches) == 1 else None))
    if data.layout == "auto":
        apply_source_split(index, paths)
    return index
