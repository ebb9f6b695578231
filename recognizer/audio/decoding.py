"""Decodes audio files of any format to mono samples."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.audio.clicks import suppress_clicks
from recognizer.audio.segments import Segment
from recognizer.audio.signals import MAX_WORD_SECONDS, downmix_channels, find_signal_fault
from recognizer.audio.truncation import is_truncated
from recognizer.frontends import SAMPLE_RATE

if TYPE_CHECKING:
    from av.container import InputContainer

# Only containers that hold their own audio: playlists refer to other files and URLs.
CONTAINERS = "wav,w64,flac,mp3,ogg,mov,matroska,nistsphere,aiff,au,caf,aac,amr,asf,wv"
END_TOLERANCE_SECONDS = 0.1
"""How far a segment's rounded end may exceed the end of its file."""


class AudioError(InputError):
    """The file at `path` contains no usable recording, for the reason `cause`."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}.")
        self.cause = cause


class AudioReadError(AudioError):
    """An I/O error, which does not follow from the file's content and may be transient."""


def read_audio(path: Path | str) -> Array:
    """Return `read_word(path)` without clicks: the input of the endpoint-based front ends."""
    return suppress_clicks(read_word(Path(path)))


def read_word(path: Path, sample_rate: int = SAMPLE_RATE) -> Array:
    """Decode a recording of one word. The content determines the format, not the extension.

    Args:
        path: The audio file.
        sample_rate: The rate of the result, in Hz.

    Returns:
        float32 mono samples.

    Raises:
        AudioError: The file is unreadable, truncated, silent, too short or too long.
    """
    samples = _read_samples(path, MAX_WORD_SECONDS, sample_rate, allow_truncated=False)
    return _validate_samples(path, samples, sample_rate, MAX_WORD_SECONDS)


def decode_audio(path: Path, max_seconds: float, sample_rate: int = SAMPLE_RATE) -> Array:
    """Decode the start of a recording of any length.

    Args:
        path: The audio file, which may be truncated.
        max_seconds: Decoding stops with the first one-second block that ends after this time.
        sample_rate: The rate of the result, in Hz.

    Returns:
        float32 mono samples.

    Raises:
        AudioError: The file is unreadable, silent or too short.
    """
    samples = _read_samples(path, max_seconds, sample_rate, allow_truncated=True)
    return _validate_samples(path, samples, sample_rate, math.inf)


def decode_segments(
    path: Path, segments: Iterable[Segment], sample_rate: int = SAMPLE_RATE
) -> Iterator[tuple[Segment, Array | AudioError]]:
    """Decode the `segments` of the file at `path` in one pass, at `sample_rate`.

    Yields:
        Each segment with its mono samples or its error, by ascending start.
    """
    buffer: deque[Array] = deque()
    buffer_start = buffer_stop = 0
    file_error = None
    with closing(decode_blocks(path, sample_rate, allow_truncated=False)) as blocks:
        for segment in sorted(segments, key=lambda segment: segment.start):
            start = round(segment.start * sample_rate)
            # Just enough to detect a segment that exceeds the limit.
            end = min(segment.end or math.inf, segment.start + MAX_WORD_SECONDS + 1)
            stop = round(end * sample_rate)
            try:
                while buffer_stop < stop and (block := next(blocks, None)) is not None:
                    buffer.append(block)
                    buffer_stop += len(block)
                    while buffer and buffer_start + len(buffer[0]) <= start:
                        buffer_start += len(buffer.popleft())
            except AudioError as error:
                file_error = error
            try:
                if file_error and buffer_stop < stop:
                    raise file_error
                _check_segment_end(path, segment, buffer_stop / sample_rate, end)
                samples = _join_blocks(buffer)[start - buffer_start : stop - buffer_start]
                yield segment, _validate_samples(path, samples, sample_rate, MAX_WORD_SECONDS)
            except AudioError as error:
                yield segment, error


def decode_blocks(path: Path, sample_rate: int, allow_truncated: bool) -> Generator[Array]:
    """Stream the file at `path` as (samples, channels) blocks of one second at `sample_rate`.

    Raises:
        AudioError: The file is unreadable, or it is truncated and `allow_truncated` is False.
    """
    import av

    with _open_container(path) as (file, container):
        resampler, length = av.AudioResampler("flt", rate=sample_rate, frame_size=sample_rate), 0
        for frame in chain(container.decode(audio=0), [None]):
            for block in resampler.resample(frame):
                length += block.samples
                yield block.to_ndarray().reshape(block.samples, -1)
        if not allow_truncated and is_truncated(file, container, length / sample_rate):
            raise AudioError(path, "truncated: shorter than its header declares")


def read_sample_rate(path: Path) -> int:
    """Return the sample rate that the file at `path` declares, in Hz.

    Raises:
        AudioError: The file is unreadable.
    """
    with _open_container(path) as (_, container):
        return int(container.streams.audio[0].cctx.sample_rate)


@contextmanager
def _open_container(path: Path) -> Iterator[tuple[BinaryIO, InputContainer]]:
    import av

    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    try:
        if path.stat().st_size == 0:  # Also pipes and devices, which might never end.
            raise AudioError(path, "empty")
        with path.open("rb") as file, av.open(file, "r", container_options=options) as container:
            yield file, container
    except AudioError:
        raise
    except av.FFmpegError, ValueError, IndexError:
        raise AudioError(path, "unreadable: damaged, or in no supported audio format") from None
    except OSError as error:
        raise AudioReadError(path, f"unreadable: {error.strerror}") from None


def _check_segment_end(path: Path, segment: Segment, decoded_seconds: float, end: float) -> None:
    if decoded_seconds + END_TOLERANCE_SECONDS < (end if segment.end else segment.start):
        cause = f"the segment ends after the file's {decoded_seconds:.2f} s (times are in seconds)"
        raise AudioError(path, cause)


def _validate_samples(path: Path, samples: Array, sample_rate: int, max_seconds: float) -> Array:
    signal = downmix_channels(samples)
    if fault := find_signal_fault(signal, sample_rate, max_seconds):
        raise AudioError(path, fault)
    return signal


def _read_samples(path: Path, max_seconds: float, sample_rate: int, allow_truncated: bool) -> Array:
    blocks, length = [], 0
    with closing(decode_blocks(path, sample_rate, allow_truncated)) as stream:
        for block in stream:
            blocks.append(block)
            length += len(block)
            if length > max_seconds * sample_rate:
                break
    return _join_blocks(blocks)


def _join_blocks(blocks: Iterable[Array]) -> Array:
    return np.concatenate(list(blocks) or [np.empty((0, 1), np.float32)])
