"""Clips: references to the audio of single utterances, and their batched decoding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from islands.core.arrays import Array
from recognizer.audio.decoding import (
    AudioError,
    decode_audio,
    decode_segments,
    read_sample_rate,
    read_word,
)
from recognizer.audio.segments import Segment
from recognizer.audio.signals import MAX_WORD_SECONDS

MAX_PROBE_COUNT = 50


@dataclass(frozen=True, slots=True)
class Clip:
    """The audio file at `path`, or one `segment` of it."""

    path: Path
    segment: Segment | None = None


def decode_clips(
    clips: Sequence[Clip], sample_rate: int
) -> Iterator[tuple[int, Array | AudioError]]:
    """Decode `clips` at `sample_rate`, with one pass over each file that has segments.

    Yields:
        Each clip's index with its float32 mono samples or its error, in no fixed order.
    """
    segment_indices: dict[Path, dict[Segment, list[int]]] = {}
    for index, clip in enumerate(clips):
        if clip.segment:
            segment_indices.setdefault(clip.path, {}).setdefault(clip.segment, []).append(index)
            continue
        try:
            yield index, read_word(clip.path, sample_rate)
        except AudioError as error:
            yield index, error
    for path, indices in segment_indices.items():
        for segment, result in decode_segments(path, indices, sample_rate):
            yield from ((index, result) for index in indices[segment])


def read_signals(clips: Sequence[Clip], sample_rate: int) -> Iterator[Array]:
    """Yield the float32 mono samples of each of `clips` at `sample_rate`, in order.

    Raises:
        AudioError: A clip cannot be decoded.
    """
    pending, next_index = {}, 0
    for index, result in decode_clips(clips, sample_rate):
        if isinstance(result, AudioError):
            raise result
        pending[index] = result
        while next_index in pending:
            yield pending.pop(next_index)
            next_index += 1


def read_long_clip(clip: Clip, max_seconds: float, sample_rate: int) -> Array:
    """Decode a clip that may exceed the length of a word, such as background noise.

    Args:
        clip: The audio.
        max_seconds: The rest of the clip is ignored.
        sample_rate: The rate of the result, in Hz.

    Returns:
        float32 mono samples. Of a segment, at most `MAX_WORD_SECONDS`.

    Raises:
        AudioError: The clip is unreadable, silent or too short.
    """
    if not (segment := clip.segment):
        return decode_audio(clip.path, max_seconds, sample_rate)[: int(max_seconds * sample_rate)]
    max_end = segment.start + min(max_seconds, MAX_WORD_SECONDS - 1)
    segment = segment._replace(end=segment.end and min(segment.end, max_end))
    return next(read_signals([Clip(clip.path, segment)], sample_rate))


def estimate_sample_rate(clips: Sequence[Clip]) -> int:
    """Return the median sample rate in Hz of evenly spaced files among `clips`.

    Raises:
        AudioError: A file is unreadable.
    """
    step = -(-len(clips) // MAX_PROBE_COUNT)
    return median_low(read_sample_rate(clip.path) for clip in clips[::step])
