"""Detects audio files that end before the length that their header declares."""

import os
import struct
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from av.container import InputContainer


class ChunkLayout(NamedTuple):
    """How a container arranges its chunks."""

    first_offset: int
    header_format: str
    alignment: int
    size_includes_header: bool = False


# For these, FFmpeg derives the duration from the file size and does not expose the declared one.
CHUNK_LAYOUTS = {
    b"RIFF": ChunkLayout(12, "<4sI", 2),
    b"RF64": ChunkLayout(12, "<4sI", 2),
    b"riff": ChunkLayout(40, "<4s12xQ", 8, size_includes_header=True),  # Wave64
    b"caff": ChunkLayout(8, ">4sQ", 1),
}
MIN_PLACEHOLDER_SIZE = 0x7FFF0000
"""Streaming writers declare a size near 2**31, 2**32 or 2**64."""
SIZE_TOLERANCE_BYTES = 64
"""Some writers count the file header in the data size."""
DURATION_TOLERANCE_SECONDS = {
    **dict.fromkeys(("aiff", "au", "flac", "nistsphere", "wv"), 0.01),
    **dict.fromkeys(("mp3", "matroska"), 0.1),
    "mov": 0.3,
}
"""By demuxer. A lossy codec's declared duration may include its delay and padding."""


def is_truncated(file: BinaryIO, container: InputContainer, decoded_seconds: float) -> bool:
    """Return whether `file`, fully read by `container`, declares over `decoded_seconds`."""
    demuxer, stream = container.format.name.split(",")[0], container.streams.audio[0]
    if demuxer not in DURATION_TOLERANCE_SECONDS:
        return _count_missing_bytes(file) > SIZE_TOLERANCE_BYTES
    if demuxer == "mp3" and not stream.start_time:  # No Xing header: the duration is an estimate.
        return False
    if stream.duration and stream.time_base:
        declared_seconds = float(stream.duration * stream.time_base)
    elif container.duration and len(container.streams) == 1:
        declared_seconds = (container.duration - max(container.start_time or 0, 0)) / 1e6
    else:
        return False
    is_placeholder = declared_seconds * (stream.cctx.bit_rate or 0) / 8 >= MIN_PLACEHOLDER_SIZE / 2
    missing_seconds = declared_seconds - decoded_seconds
    return not is_placeholder and missing_seconds > DURATION_TOLERANCE_SECONDS[demuxer]


def _count_missing_bytes(file: BinaryIO) -> int:
    """Return how far the data chunk extends past the end of `file`; 0 if that is unknown."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if not (layout := CHUNK_LAYOUTS.get(file.read(4))):
        return 0
    offset, header, rf64_size = layout.first_offset, struct.Struct(layout.header_format), None
    while offset + header.size <= file_size:
        file.seek(offset)
        chunk_id, size = header.unpack(file.read(header.size))
        if layout.size_includes_header:
            size = max(size - header.size, 0)
        offset += header.size
        if chunk_id == b"ds64":
            rf64_size = int.from_bytes(file.read(16)[8:], "little")
        elif chunk_id == b"data":
            size = size if rf64_size is None else rf64_size
            return offset + size - file_size if size < MIN_PLACEHOLDER_SIZE else 0
        offset += size + -size % layout.alignment
    return 0
