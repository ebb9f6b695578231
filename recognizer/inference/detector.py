"""Finds words in audio of any length."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Array
from recognizer.audio.signals import Resampler, validate_samples
from recognizer.frontends.causal import FRAME_RATE, PCM_SCALE
from recognizer.inference.peaks import DEFAULT_MIN_MARGIN
from recognizer.inference.rejection import get_tdnn, validate_threshold
from recognizer.inference.stream import Event, Stream
from recognizer.matchers.tdnn.inference.tdnn import Tdnn

if TYPE_CHECKING:
    from recognizer.model import Model

BLOCK_LENGTH = 2**17
"""A longer chunk is processed in blocks of this many samples, which bounds the memory."""
MAX_AMPLITUDE = 2.0**31
"""In PCM units. Above this, a frame's energy could overflow float32."""


@dataclass(frozen=True)
class Detection:
    """A word in a stream.

    Attributes:
        start: The estimated start, in seconds from the start of the stream.
        end: The estimated end, likewise.
        word: A word of the model's vocabulary.
        confidence: From 0 to 1.
    """

    start: float
    end: float
    word: str
    confidence: float


class Detector:
    """Finds words in a stream, in constant memory. The result does not depend on the chunks.

    Args:
        model: A model of the matcher `tdnn`, the default for audio.
        sample_rate: The rate of the stream, in Hz. Default: the model's.
        threshold: The least confidence of a detection, from 0 to 1. The default is set for few
            false alarms.

    Raises:
        InputError: The model cannot detect, or an argument is out of range.
    """

    def __init__(
        self, model: Model, sample_rate: float | None = None, threshold: float | None = None
    ) -> None:
        self._tdnn, self._vocabulary = get_tdnn(model, "Detection"), model.vocabulary
        self.sample_rate = self._tdnn.sample_rate if sample_rate is None else sample_rate
        """The rate of the stream, in Hz."""
        default = compute_default_threshold(self._tdnn)
        self._threshold = default if threshold is None else validate_threshold(threshold)
        self._start_stream()

    @property
    def threshold(self) -> float:
        """The least confidence of a detection."""
        return self._threshold

    def process(self, chunk: ArrayLike) -> list[Detection]:
        """Consume the next samples of the stream.

        Args:
            chunk: (samples,) or (samples, channels), of any length: floats with a full scale of 1,
                or PCM integers.

        Returns:
            The words that have ended, in order.

        Raises:
            InputError: `chunk` has another shape or type, or is not finite. It is not consumed.
        """
        samples, events = validate_samples(chunk, "chunk"), []
        for start in range(0, len(samples), BLOCK_LENGTH):
            block = _convert_to_pcm(samples[start : start + BLOCK_LENGTH])
            events += self._stream.process_samples(self._resampler.resample_block(block))
        return self._create_detections(events)

    def flush(self) -> list[Detection]:
        """End the stream, and return its last words. Further samples start a new one at time 0."""
        events = self._stream.process_samples(self._resampler.flush()) + self._stream.flush()
        self._start_stream()
        return self._create_detections(events)

    def _start_stream(self) -> None:
        self._resampler = Resampler(self.sample_rate, self._tdnn.sample_rate)
        self._stream = Stream(self._tdnn, self._tdnn.calibration.compute_min_margin(self.threshold))

    def _create_detections(self, events: list[Event]) -> list[Detection]:
        return [
            Detection(
                start / FRAME_RATE,
                stop / FRAME_RATE,
                self._vocabulary[word],
                float(self._tdnn.calibration.compute_confidence(np.array(margin))),
            )
            for start, stop, word, margin in events
        ]


def compute_default_threshold(tdnn: Tdnn) -> float:
    """Return the confidence that separates `DEFAULT_MIN_MARGIN` from the margin below it."""
    return float(tdnn.calibration.compute_confidence(np.array(DEFAULT_MIN_MARGIN - 0.5)))


def _convert_to_pcm(samples: Array) -> Array:
    """Return float32 mono in 16-bit PCM units. The front end normalizes wider integers' level."""
    if samples.ndim == 2:
        mono = sum(channel.astype(np.float64) for channel in samples.T) / samples.shape[1]
    else:
        mono = samples.astype(np.float64)
    if samples.dtype.kind == "f":
        mono *= PCM_SCALE
    elif samples.dtype.kind == "u":
        mono -= 2.0 ** (8 * samples.itemsize - 1)
    if samples.itemsize == 1:
        mono *= 256
    return np.asarray(mono.clip(-MAX_AMPLITUDE, MAX_AMPLITUDE), np.float32)
