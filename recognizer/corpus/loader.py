"""Selects the reader of a source. The libraries for tables are imported only when needed."""

import os
from collections.abc import Sequence
from glob import escape
from pathlib import Path
from typing import TYPE_CHECKING

from islands.core.arrays import Array
from islands.core.errors import InputError
from islands.core.section import find_nearest_name
from recognizer.audio.files import list_files
from recognizer.audio.noise import Noise
from recognizer.audio.settings import NoiseSettings
from recognizer.corpus.directory.scan import list_directory
from recognizer.corpus.extraction.extractor import Extractor, ProgressCallback, ignore_progress
from recognizer.corpus.extraction.recordings import load_recordings
from recognizer.corpus.extraction.tasks import TaskMapper, map_locally
from recognizer.corpus.index import CorpusIndex
from recognizer.corpus.manifests import audacity, common_voice, edge_impulse, kaldi
from recognizer.corpus.negatives import list_negatives
from recognizer.corpus.settings import DataSettings
from recognizer.dataset import Dataset
from recognizer.demo import DEMO_DIRECTORY, DEMO_NOTE
from recognizer.frontends import FRONT_ENDS

if TYPE_CHECKING:
    from recognizer.corpus.tables.table import SourceTable

DIRECTORY_FORMATS = (kaldi, common_voice, edge_impulse, audacity)
"""Each module's `list_directory` returns None for a directory of another format."""


def load_dataset(
    source: Path | None,
    data: DataSettings,
    noise: NoiseSettings,
    front_end: str,
    progress: ProgressCallback = ignore_progress,
    map_tasks: TaskMapper = map_locally,
) -> Dataset:
    """List, split and decode a source.

    Args:
        source: A directory of recordings, a manifest or a feature table. None is the demo corpus.
        data: How to read and split it.
        noise: The noise to add to recordings.
        front_end: The name of the front end for recordings.
        progress: Called with the number of processed recordings and their total.
        map_tasks: Runs the decoding and the feature extraction.

    Returns:
        The dataset.

    Raises:
        InputError: The source cannot be used with these settings.
    """
    if front_end not in FRONT_ENDS:
        nearest_name = find_nearest_name(front_end, FRONT_ENDS)
        raise InputError(f"{front_end!r} is not a front end. Did you mean {nearest_name!r}?")
    extractor = Extractor(front_end, Noise.from_settings(noise))
    index, table = _open_source(source or DEMO_DIRECTORY, data)
    if table is None:
        return load_recordings(index, data, extractor, progress, map_tasks)
    if extractor.noise:
        raise InputError(f"--noise needs recordings, but {source} is a table of features.")
    from recognizer.corpus.tables.features import load_features

    return load_features(table, index, data)


def list_source(source: Path | None, data: DataSettings) -> CorpusIndex:
    """List the labelled items of a source, with no split, minimum counts or decoding.

    Args:
        source: As for `load_dataset`.
        data: How to read it.

    Returns:
        The index. For a feature table, `Item.row` indexes the result of `read_feature_rows`.

    Raises:
        InputError: The source cannot be read with these settings.
    """
    return _open_source(source or DEMO_DIRECTORY, data)[0]


def is_feature_table(source: Path | None, data: DataSettings) -> bool:
    """Return whether `source`, read with `data`, holds features instead of recordings.

    Raises:
        InputError: `source` is a file that cannot be read.
    """
    return source is not None and source.is_file() and _open_source(source, data)[1] is not None


def read_feature_rows(path: Path | str, feature_names: Sequence[str]) -> Array:
    """Return the unscaled `feature_names` of the table at `path`: (rows, frames, features).

    Raises:
        InputError: The file is not a table, or a feature is missing or not finite.
    """
    from recognizer.corpus.tables.features import read_named_features
    from recognizer.corpus.tables.readers import read_table

    return read_named_features(read_table(Path(path), feature_names), feature_names)


def _open_source(path: Path, data: DataSettings) -> tuple[CorpusIndex, SourceTable | None]:
    """Return the index of `path`, with its table if it holds precomputed features."""
    if not os.access(path, os.R_OK):
        raise InputError(
            f"{path} does not exist, or is not readable. "
            "Name a directory of recordings, a manifest or a table."
        )
    index, table = (_list_directory(path, data), None) if path.is_dir() else _list_file(path, data)
    if data.negatives:
        if table:
            raise InputError(f"--negatives needs recordings, but {path} is a table of features.")
        index.negatives += list_negatives(data.negatives, data.exclude)
    index.merge_spellings()
    return index, table


def _list_directory(directory: Path, data: DataSettings) -> CorpusIndex:
    exclude = list(data.exclude)
    if data.negatives and directory.absolute() in data.negatives.parents:
        exclude.append(escape(data.negatives.relative_to(directory.absolute()).as_posix()))
    paths = list_files(directory, exclude)
    if data.layout == "auto" and not data.pattern:
        for module in DIRECTORY_FORMATS:
            index: CorpusIndex | None = module.list_directory(directory, paths, data)
            if index:
                return index
    if data.label or data.group:
        raise InputError(
            f"--label and --group name columns, but {directory} is a directory. Use --pattern."
        )
    index = list_directory(directory, paths, data)
    if directory.resolve() == DEMO_DIRECTORY.resolve():
        index.notes = [DEMO_NOTE]
    return index


def _list_file(path: Path, data: DataSettings) -> tuple[CorpusIndex, SourceTable | None]:
    if data.pattern:
        raise InputError(f"--pattern parses the paths in a directory, but {path} is a file.")
    if path.name in (kaldi.RECORDINGS_NAME, edge_impulse.LABELS_NAME):
        return _list_directory(path.parent, data), None
    if index := audacity.list_file(path, data):
        return index, None
    from recognizer.corpus.manifests.speechbrain import convert_speechbrain_table
    from recognizer.corpus.manifests.tabular import is_manifest, list_manifest
    from recognizer.corpus.tables.features import list_rows
    from recognizer.corpus.tables.readers import read_table
    from recognizer.corpus.tables.table import WORD_COLUMNS

    table = read_table(path, [data.label] if data.label else WORD_COLUMNS)
    if is_manifest(manifest := convert_speechbrain_table(table), data):
        return list_manifest(manifest, data), None
    return list_rows(table, data), table
