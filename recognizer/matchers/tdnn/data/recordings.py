"""The user's audio without words, cut into pieces of bounded total length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array
from recognizer.audio.augmentation_clips import Word, crop_word
from recognizer.audio.clips import Clip, read_long_clip
from recognizer.audio.decoding import AudioError

MAX_CLIP_COUNT = 2_000
MAX_TOTAL_SECONDS = 1_800
PIECE_SECONDS = 2


def read_recordings(clips: Sequence[Clip], sample_rate: int) -> Iterator[Array]:
    """Yield the start of evenly spaced `clips`, and skip those that cannot be decoded."""
    selected = clips[:: len(clips) // MAX_CLIP_COUNT + 1]
    for clip in selected:
        with suppress(AudioError):
            max_seconds = max(PIECE_SECONDS, MAX_TOTAL_SECONDS / len(selected))
            yield read_long_clip(clip, max_seconds, sample_rate)


def read_negatives(clips: Sequence[Clip], sample_rate: int) -> list[Word]:
    """Return short `clips` cropped as words are, and long ones in pieces."""
    negatives = []
    for signal in read_recordings(clips, sample_rate):
        if (count := len(signal) // (PIECE_SECONDS * sample_rate)) < 2:
            negatives.append(crop_word(signal, sample_rate))
        else:
            negatives += [Word(piece, 0, len(piece)) for piece in np.array_split(signal, count)]
    return negatives


def sample_excerpts(
    signals: Sequence[Array], count: int, length: int, rng: Generator
) -> list[Array]:
    """Return at least `count` looped excerpts of `length`, in equal numbers from all `signals`."""
    sources = list(signals) * -(-count // max(1, len(signals)))
    return [s.take(rng.integers(len(s)) + np.arange(length), mode="wrap") for s in sources]
