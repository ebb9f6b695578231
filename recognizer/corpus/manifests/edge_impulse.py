"""An Edge Impulse export: `training/` and `testing/`, labelled by `info.labels` or by file names.

A file name is `{label}.{id}.wav`. The rest of it, such as a segment's `.s1`, names no speaker.
https://docs.edgeimpulse.com/tools/specifications/data-annotation/ei-labels
"""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from islands.core.errors import InputError
from recognizer.audio.files import is_audio_file
from recognizer.corpus.index import NOISE_LABELS, UNKNOWN_LABEL, CorpusIndex, Item
from recognizer.corpus.manifests.entries import add_items
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.text import read_text

LABELS_NAME = "info.labels"
IS_HELD_OUT = {"training": False, "testing": True}
SAMPLE_ID = re.compile(r"\.(?=[a-z]*\d)[0-9a-z]{7,10}\.")
RESERVED_LABELS = {"unknown": UNKNOWN_LABEL, "noise": NOISE_LABELS[0], "_noise": NOISE_LABELS[0]}
"""The labels that Edge Impulse's keyword projects give to audio without a keyword."""


class Label(msgspec.Struct):
    type: str = "label"
    label: str | int = ""


class Sample(msgspec.Struct):
    path: str
    category: str = ""
    label: Label | None = None
    metadata: dict[str, Any] | None = None


class LabelsFile(msgspec.Struct):
    files: list[Sample]


def list_directory(directory: Path, paths: Sequence[str], data: DataSettings) -> CorpusIndex | None:
    """List an export, or one of its two subdirectories.

    Args:
        directory: The source.
        paths: Its files.
        data: The globs to exclude, and in `group` the metadata key of the speaker.

    Returns:
        The index, or None if the directory has another format.

    Raises:
        InputError: `info.labels` is invalid, or too many files have no label.
    """
    audio_paths = list(filter(is_audio_file, paths))
    label_paths = [path for path in paths if f"/{path}".endswith(f"/{LABELS_NAME}")]
    if not (label_paths or _has_export_names(directory, audio_paths)):
        return None
    samples = {
        _normalize_path(posixpath.join(posixpath.dirname(path), sample.path)): sample
        for path in label_paths
        for sample in _read_samples(directory / path)
    }
    index = CorpusIndex(directory, directory, notes=["Read as an Edge Impulse export."])
    items = []
    for path in audio_paths:
        parent, name = f"/{path}".split("/")[-2:]
        sample = samples.get(_normalize_path(path), Sample(path))
        label = sample.label or Label(label=name.partition(".")[0])
        if label.type == "multi-label":
            index.faulty[path] = "has several labels: list its segments in a manifest"
        elif label.type != "label" or not (word := str(label.label).strip()):
            index.unused[path] = "unlabelled"
        else:
            held_out = IS_HELD_OUT.get(sample.category.lower(), IS_HELD_OUT.get(parent.lower()))
            speaker = str((sample.metadata or {}).get(data.group or "speaker") or "").strip()
            word = RESERVED_LABELS.get(word.lower(), word)
            items.append(Item(path, word, speaker or None, bool(held_out)))
    add_items(index, items, data)
    if unnamed := [item for item in index.items if not item.speaker]:
        if data.group:
            raise InputError(
                f"--group is {data.group!r}, but {LABELS_NAME} has no such metadata for "
                f"{unnamed[0].name}. Add it, or omit --group."
            )
        for item in index.items:
            item.speaker = None
    return index


def _normalize_path(path: str) -> str:
    """An archive or a file system may store a name in another Unicode form than the label file."""
    return unicodedata.normalize("NFC", posixpath.normpath(path))


def _has_export_names(directory: Path, audio_paths: Sequence[str]) -> bool:
    """Return whether all files are in `training` or `testing`, and most have a sample ID."""
    root_name = directory.absolute().name
    components = (f"{root_name}/{path}".split("/") for path in audio_paths)
    if not all(parts[-2].lower() in IS_HELD_OUT for parts in components):
        return False
    id_count = sum(bool(SAMPLE_ID.search(posixpath.basename(path))) for path in audio_paths)
    return id_count > len(audio_paths) / 2


def _read_samples(path: Path) -> list[Sample]:
    try:
        return msgspec.json.decode(read_text(path), type=LabelsFile).files
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a valid Edge Impulse label file: {error}.") from None
