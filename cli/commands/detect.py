"""`detect`: print the words in a recording of any length, or in PCM on standard input."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cli.output.terminal import print_fields
from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer import Detection, Detector, Model
from recognizer.audio.decoding import AudioError, decode_blocks
from recognizer.audio.signals import downmix_channels

STANDARD_INPUT = "-"
READ_BYTES = 2**16


def detect_words(
    model_path: Path, file: str, threshold: float | None, sample_rate: int | None
) -> None:
    """Print each word as soon as it ends.

    Args:
        model_path: The model file.
        file: A recording, or "-" for raw 16-bit little-endian mono PCM on standard input.
        threshold: The least confidence of a detection. Default: the model's.
        sample_rate: The rate of standard input, in Hz. Default: the model's.

    Raises:
        InputError: The model cannot detect, the audio is unreadable, or an option is invalid.
    """
    is_piped = file == STANDARD_INPUT
    if sample_rate is not None and not is_piped:
        raise InputError(
            f"--rate {sample_rate} describes raw PCM on standard input, but {file} declares its "
            "own rate. Remove --rate or, for a raw file, use - and redirect it."
        )
    detector = Detector(model := Model.load(model_path), sample_rate, threshold)
    if is_piped and sys.stdin.isatty():
        raise InputError(
            "Standard input is a terminal. Pipe audio into it, such as from: "
            f"arecord -t raw -f S16_LE -c 1 -r {detector.sample_rate}"
        )
    for chunk in _read_standard_input() if is_piped else _read_file(Path(file), model.sample_rate):
        _print_detections(detector.process(chunk))
    _print_detections(detector.flush())


def _read_standard_input() -> Iterator[Array]:
    """Yield whatever has arrived. A read may end within a sample."""
    pending = b""
    while content := os.read(sys.stdin.fileno(), READ_BYTES):
        pending += content
        yield np.frombuffer(pending, "<i2", len(pending) // 2)
        pending = pending[len(pending) // 2 * 2 :]


def _read_file(path: Path, sample_rate: int) -> Iterator[Array]:
    for block in decode_blocks(path, sample_rate, allow_truncated=True):
        if not np.isfinite(block).all():
            raise AudioError(path, "unreadable: some samples are not numbers")
        yield downmix_channels(block)


def _print_detections(detections: list[Detection]) -> None:
    for each in detections:
        print_fields(f"{each.start:.2f}", f"{each.end:.2f}", each.word, f"{each.confidence:.3f}")
