"""A Kaldi data directory: https://kaldi-asr.org/doc/data_prep.html.

Each line of its files is an ID, white space and a value. A command in `wav.scp` is never run.
"""

import math
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from islands.core.errors import InputError
from recognizer.audio.files import is_audio_file
from recognizer.audio.segments import Segment
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.manifests.entries import add_items, resolve_audio_paths
from recognizer.corpus.names import format_names
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.split import SPLIT_NAMES, get_held_out_flags
from recognizer.corpus.text import read_lines

RECORDINGS_NAME = "wav.scp"
DECODER_COMMAND = re.compile(
    r"cat|flac( -[cds]+| --(silent|decode|stdout))*|sph2pipe( -f (wav|rif)| -p)*"
    r"|sox( -[trbe] [\w-]+| -c 1)* -"
    r"|ffmpeg( -(i|y|nostdin)| -(f|ar|ab|acodec|loglevel|v) \w+| -ac 1)* (-|pipe:1)"
)
"""Commands, without their input file, that only convert its format. That file is read directly."""


def list_directory(directory: Path, paths: Sequence[str], data: DataSettings) -> CorpusIndex | None:
    """List one data directory, or its `train`, `dev` and `test` data directories.

    Args:
        directory: The source.
        paths: Its files.
        data: The globs to exclude.

    Returns:
        The index, or None if the directory has another format.

    Raises:
        InputError: A file is missing or invalid, or the data directories form no split.
    """
    suffix = f"/{RECORDINGS_NAME}"
    parts = [posixpath.dirname(path) for path in paths if f"/{path}".endswith(suffix)]
    if not parts:
        return None
    split_parts = [part for part in parts if posixpath.basename(part).lower() in SPLIT_NAMES]
    parts = [""] if "" in parts else split_parts or parts
    if parts[1:] and (not split_parts or len(set(map(posixpath.dirname, parts))) > 1):
        raise InputError(
            f"{directory} contains several Kaldi data directories: {format_names(parts)}. Name one."
        )
    files = format_names(posixpath.join(part, RECORDINGS_NAME) for part in parts)
    index = CorpusIndex(directory, directory, notes=[f"Read as Kaldi data, from {files}."])
    flags = get_held_out_flags([posixpath.basename(part).lower() for part in parts])
    items = []
    for part, held_out in zip(parts, flags, strict=True):
        for item in _read_items(index, part):
            item.held_out = held_out if parts[1:] else None
            items.append(item)
    # Kaldi's convention for unknown speakers is a speaker for each utterance.
    if any(not item.speaker for item in items) or len({i.speaker for i in items}) == len(items):
        for item in items:
            item.speaker = None
    return add_items(index, items, data)


def _read_items(index: CorpusIndex, part: str) -> list[Item]:
    """Return the utterances of the data directory `part`, and add the faulty ones to `index`."""
    directory = index.source / part
    recordings = _read_recordings(index.source, part)
    words = _read_mapping(directory / "text")
    speakers, segments = (
        _read_mapping(path) if path.exists() else None
        for path in (directory / "utt2spk", directory / "segments")
    )
    items = []
    for row, key in enumerate(words | (segments or recordings), 1):
        recording_id, times = _parse_segment(directory, key, (segments or {}).get(key))
        if not words.get(key):
            index.faulty[key] = "no word in text"
        elif speakers and not speakers.get(key):
            index.faulty[key] = "no speaker in utt2spk"
        elif segments and not times:
            index.faulty[key] = "no line in segments"
        elif recording_id not in recordings:
            index.faulty[key] = f"no recording {recording_id} in {RECORDINGS_NAME}"
        elif not (path := recordings[recording_id]):
            index.faulty[key] = f"{RECORDINGS_NAME} has a command, which is never run: name a file"
        else:
            speaker, segment = speakers[key] if speakers else None, times and Segment(path, *times)
            items.append(Item(path, " ".join(words[key].split()), speaker, None, row, segment))
    return items


def _read_recordings(source: Path, part: str) -> dict[str, str]:
    """Return each recording's path relative to `source`; empty for an unsupported command."""
    entries = _read_mapping(source / part / RECORDINGS_NAME)
    raw_paths = {key: path for key, value in entries.items() if (path := _parse_entry(value))}
    paths = resolve_audio_paths(source / part, list(raw_paths.values()))
    paths = [posixpath.normpath(posixpath.join(part, path)) for path in paths]
    return dict.fromkeys(entries, "") | dict(zip(raw_paths, paths, strict=True))


def _parse_entry(value: str) -> str | None:
    if not value.endswith("|"):
        return value.strip("\"'")
    try:
        program, *arguments = shlex.split(value[:-1])
    except ValueError:
        return None
    paths = [argument for argument in arguments if is_audio_file(argument)]
    command = " ".join([posixpath.basename(program), *(a for a in arguments if a not in paths)])
    return paths[0] if len(paths) == 1 and DECODER_COMMAND.fullmatch(command) else None


def _parse_segment(
    directory: Path, key: str, value: str | None
) -> tuple[str, tuple[float, float | None] | None]:
    """Return the recording ID and the (start, end) of an utterance. An end of -1 is the file's."""
    if value is None:
        return key, None
    try:
        recording_id, *texts = value.split()
        start, end = (float(text.replace(",", ".")) for text in texts)
    except ValueError:
        start = end = math.nan
    if not (0 <= start < end < math.inf or (0 <= start < math.inf and end == -1)):
        raise InputError(
            f"{directory / 'segments'}: {key} has {value!r}. Give a recording ID, a start and a "
            "later end, in seconds."
        )
    return recording_id, (start, None if end == -1 else end)


def _read_mapping(path: Path) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for number, line in read_lines(path).items():
        key, value, *_ = *line.split(maxsplit=1), ""
        if mapping.setdefault(key, value) != value:
            raise InputError(f"{path}, line {number}: the ID {key} is repeated. List it once.")
    return mapping
