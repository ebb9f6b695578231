"""Long recordings with Audacity label files: a line for each segment, with start, end and text.

https://manual.audacityteam.org/man/importing_and_exporting_labels.html
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from islands.core.errors import InputError
from recognizer.audio.files import is_audio_file
from recognizer.audio.segments import Segment
from recognizer.corpus.directory import heuristics
from recognizer.corpus.directory.pattern import remove_extension
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.manifests.entries import add_items
from recognizer.corpus.names import sample_evenly
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.text import read_lines

TIME = r"(\d{1,9}(?:[.,]\d+)?(?:[eE][-+]?\d{1,2})?)"
LABEL_LINE = re.compile(rf"(?=.*\t|\S*[.,]){TIME}\s+{TIME}(?:\s+(.*))?")
"""Integers that spaces separate are excluded: TIMIT's transcripts give sample indices so."""
LABEL_SUFFIX = re.compile(r"[-_ .]labels?$")
SPEAKER_CODE = re.compile(
    rf"(?<![^\W_])({heuristics.SPEAKER_LABEL}|[fmps]){heuristics.NUMBER_SUFFIX}", re.IGNORECASE
)


def list_directory(directory: Path, paths: Sequence[str], data: DataSettings) -> CorpusIndex | None:
    """List a directory in which at least half of the recordings have a label file.

    Args:
        directory: The source.
        paths: Its files.
        data: The globs to exclude.

    Returns:
        The index, or None if the directory has another format.

    Raises:
        InputError: A label file is invalid.
    """
    pairs, audio_paths = _pair_files(paths), list(filter(is_audio_file, paths))
    if 2 * len(pairs) < len(audio_paths):
        return None
    if not any(_is_label_file(directory / path) for path in sample_evenly(list(pairs.values()))):
        return None
    index = _create_index(directory, directory, pairs, data)
    index.unused |= {path: "no label file" for path in audio_paths if path not in pairs}
    return index


def list_file(path: Path, data: DataSettings) -> CorpusIndex | None:
    """List one recording, or return None if `path` is neither audio nor a label file.

    Raises:
        InputError: The other file of the pair is missing, or the labels are invalid.
    """
    if not (is_audio_file(path.name) or (path.suffix.lower() == ".txt" and _is_label_file(path))):
        return None
    names = sorted(file.name for file in path.parent.iterdir() if file.name[0] != ".")
    for audio_name, label_name in _pair_files(names).items():
        if path.name in (audio_name, label_name):
            return _create_index(path, path.parent, {audio_name: label_name}, data)
    missing = f"{path.stem}.txt" if is_audio_file(path.name) else f"{path.stem}.wav"
    raise InputError(
        f"{path} is one half of a recording with Audacity labels, but there is no {missing} beside "
        "it. Add that file, or name a directory of recordings, a manifest or a table."
    )


def _pair_files(paths: Sequence[str]) -> dict[str, str]:
    """Return the text file of each recording: of the same name, or its directory's only one."""
    text_paths = [path for path in paths if path.lower().endswith(".txt")]
    if not text_paths:
        return {}
    by_stem = {LABEL_SUFFIX.sub("", path[:-4].casefold()): path for path in text_paths}
    texts, recordings = defaultdict(list), defaultdict(list)
    for path in text_paths:
        texts[posixpath.dirname(path)].append(path)
    for path in filter(is_audio_file, paths):
        recordings[posixpath.dirname(path)].append(path)
    pairs = {}
    for parent, audio_paths in recordings.items():
        for path in audio_paths:
            key = path.casefold()
            if label_path := by_stem.get(remove_extension(key)) or by_stem.get(key):
                pairs[path] = label_path
            elif len(audio_paths) == len(texts[parent]) == 1:
                pairs[path] = texts[parent][0]
    return pairs


def _is_label_file(path: Path) -> bool:
    try:
        first_line = next(iter(read_lines(path).values()), "")
    except InputError:
        return False
    return LABEL_LINE.fullmatch(first_line) is not None


def _create_index(
    source: Path, directory: Path, pairs: dict[str, str], data: DataSettings
) -> CorpusIndex:
    index = CorpusIndex(source, directory, notes=["Read as recordings with Audacity labels."])
    items = []
    for audio_path, label_path in pairs.items():
        for number, line in read_lines(directory / label_path).items():
            if line.startswith("\\"):  # The frequency range of the previous label.
                continue
            if not (match := LABEL_LINE.fullmatch(line)):
                raise InputError(
                    f"{directory / label_path}, line {number}: {line!r:.60} is not a label. Give a "
                    "start and an end in seconds, and the word, separated by tabs."
                )
            start, end = (float(text.replace(",", ".")) for text in match.group(1, 2))
            segment = Segment(audio_path, start, end)
            if end <= start:
                index.faulty[segment.name] = "not a region: the label must span the word"
            elif not match[3]:
                index.faulty[segment.name] = "the label has no text"
            else:
                items.append(Item(audio_path, match[3], None, row=number, segment=segment))
    speakers = _infer_speakers(list(pairs), {item.word.casefold() for item in items})
    for item in items:
        item.speaker = speakers.get(item.path)
    return add_items(index, items, data)


def _infer_speakers(audio_paths: Sequence[str], words: set[str]) -> dict[str, str]:
    """Return each recording's speaker: a code, a given name, or the only other name on its path.

    The result is empty unless every path has exactly one.
    """
    stems = list(map(remove_extension, audio_paths))
    if all(codes := [SPEAKER_CODE.search(stem) for stem in stems]):
        return {path: code[0] for path, code in zip(audio_paths, codes, strict=True) if code}
    ignored = f"{heuristics.CONDITIONS}|{heuristics.CONDITION_LABEL}|part|track"
    tokens = [
        {
            t
            for t in re.findall(r"[^\W\d_]{2,}", s.casefold())
            if not heuristics.is_match(ignored, t)
        }
        - words
        for s in stems
    ]
    given_names = [
        {t for t in names if heuristics.is_match(heuristics.NAMES, t)} for names in tokens
    ]
    shared = set.intersection(*tokens)
    for candidates in given_names, [names - shared for names in tokens]:
        if all(len(names) == 1 for names in candidates):
            return {path: min(names) for path, names in zip(audio_paths, candidates, strict=True)}
    return {}
