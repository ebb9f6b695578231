"""Audio that contains no word of the vocabulary, split so that held-out speakers stay held out."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from islands.core.errors import InputError
from recognizer.audio.files import list_files, select_audio_files
from recognizer.corpus.index import UNKNOWN_LABEL, CorpusIndex, Item
from recognizer.corpus.names import normalize_speaker_id
from recognizer.dataset import ClipSplit

MAX_SPEAKER_TOKEN_COUNT = 3


def list_negatives(path: Path, exclude: Sequence[str]) -> list[Item]:
    """List the audio of `data.negatives`.

    Args:
        path: An absolute path of a directory or of one file.
        exclude: Globs of files and directories to skip.

    Returns:
        Items that are named by their absolute paths.

    Raises:
        InputError: `path` does not exist, or contains no audio files.
    """
    if not path.exists():
        raise InputError(f"--negatives {path} does not exist. Name a directory of audio files.")
    names = select_audio_files(path, list_files(path, exclude)) if path.is_dir() else [""]
    return [Item(str(path / name), UNKNOWN_LABEL, None) for name in names]


def split_clips(index: CorpusIndex, items: Sequence[Item], root: Path | None) -> ClipSplit:
    """Assign audio without words to the sides of a split.

    Args:
        index: The source, after its split.
        items: Its negatives or its background noise.
        root: `data.negatives`, whose own path names no speaker.

    Returns:
        The clips. One is held out if its speaker is; without a speaker, if its path contains a
        held-out speaker's name, or if the source puts it into its test set.
    """
    speaker_sides = {item.speaker: bool(item.held_out) for item in index.items if item.speaker}
    sides = {normalize_speaker_id(speaker): side for speaker, side in speaker_sides.items()}
    has_held_out = any(item.held_out for item in index.items)

    def is_held_out(item: Item) -> bool:
        if item.speaker and (key := normalize_speaker_id(item.speaker)) in sides:
            return sides[key]
        text = item.speaker or item.path.removeprefix(str(root or ""))
        is_test_item = bool(item.held_out) and has_held_out
        return is_test_item or any(sides.get(key) for key in _iterate_speaker_keys(text))

    pairs = [(index.get_clip(item), is_held_out(item)) for item in items]
    return ClipSplit(*(tuple(clip for clip, side in pairs if side == s) for s in (False, True)))


def _iterate_speaker_keys(text: str) -> Iterator[str]:
    """Yield the speaker key of every short sequence of tokens in `text`."""
    tokens = re.findall(r"[^/_\-. ()]+[/_\-. ()]*", text)
    for start in range(len(tokens)):
        for stop in range(start + 1, min(start + MAX_SPEAKER_TOKEN_COUNT, len(tokens)) + 1):
            yield normalize_speaker_id("".join(tokens[start:stop]).rstrip("/_-. ()"))
