"""Converts and validates in-memory signals of any sample rate and channel count."""

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.frontends import SAMPLE_RATE

if TYPE_CHECKING:
    from av import AudioFrame

MIN_WORD_SECONDS = 0.05
MAX_WORD_SECONDS = 30
SILENCE_THRESHOLD = 1e-4
"""Peak to peak: three steps of 16-bit audio, which is what dither spans."""
SILENT = "silent"
INVERTED_CORRELATION = -0.5
MAX_CHANNEL_COUNT = 32
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1_000, 768_000


def downmix_channels(samples: Array) -> Array:
    """Average `samples` (samples, channels), after inverting channels of opposite polarity."""
    if samples.shape[1] > 1 and len(samples) > 1 and np.isfinite(samples).all():
        covariance = np.cov(samples, rowvar=False)
        deviations = np.sqrt(covariance.diagonal())
        loudest = deviations.argmax()
        is_inverted = covariance[loudest] < INVERTED_CORRELATION * deviations * deviations[loudest]
        samples = np.where(is_inverted, -samples, samples)
    return np.asarray(samples.mean(axis=1))


def find_signal_fault(
    signal: Array, sample_rate: int, max_seconds: float = MAX_WORD_SECONDS
) -> str | None:
    """Return why mono `signal` at `sample_rate` is unusable or over `max_seconds`, or None."""
    if len(signal) < MIN_WORD_SECONDS * sample_rate:
        return f"empty: under {MIN_WORD_SECONDS * 1000:.0f} ms of audio"
    if not np.isfinite(signal).all():
        return "unreadable: some samples are not numbers"
    if np.ptp(signal) < SILENCE_THRESHOLD:
        return SILENT
    if len(signal) > max_seconds * sample_rate:
        return f"longer than the limit of {max_seconds} s for one word"
    return None


def convert_signal(signal: ArrayLike, sample_rate: float, target_rate: int = SAMPLE_RATE) -> Array:
    """Convert a caller's array as `read_word` converts a file.

    Args:
        signal: Integers or floats: (samples,), (samples, channels) or (channels, samples).
        sample_rate: The rate of `signal`, in Hz.
        target_rate: The rate of the result, in Hz.

    Returns:
        float32 mono samples.

    Raises:
        InputError: An argument is invalid, or `signal` is silent, too short or too long.
    """
    resampler, samples = Resampler(sample_rate, target_rate), _convert_to_array(signal, "signal")
    if samples.ndim == 2 and len(samples) < samples.shape[1]:
        samples = samples.T
    samples = validate_samples(samples, "signal").astype(np.float32)
    mono = samples if samples.ndim == 1 else downmix_channels(samples)
    mono = np.concatenate([resampler.resample_block(mono), resampler.flush()])
    if fault := find_signal_fault(mono, target_rate):
        raise InputError(f"signal at sample_rate={sample_rate} is {fault}.")
    return mono


def validate_samples(samples: ArrayLike, name: str) -> Array:
    """Return `samples` as an array of shape (samples,) or (samples, channels), in its own dtype.

    Raises:
        InputError: The shape, dtype or values are invalid. The message calls the argument `name`.
    """
    array = _convert_to_array(samples, name)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} has dtype {array.dtype}, but samples must be integers or floats.")
    if array.ndim not in (1, 2) or (
        array.ndim == 2 and array.size and array.shape[1] > MAX_CHANNEL_COUNT
    ):
        raise InputError(
            f"{name} has shape {array.shape}, but must be (samples,) or (samples, channels), "
            f"with at most {MAX_CHANNEL_COUNT} channels."
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} contains NaN or infinity, but samples must be finite.")
    return array if array.size else array.ravel()


def _convert_to_array(samples: ArrayLike, name: str) -> Array:
    try:
        return np.asarray(samples)
    except ValueError:
        raise InputError(f"{name} must be an array, but its rows differ in length.") from None


class Resampler:
    """Converts a float32 mono stream from `sample_rate` to `target_rate`, both in Hz.

    Raises:
        InputError: `sample_rate` is out of range.
    """

    def __init__(self, sample_rate: float, target_rate: int) -> None:
        import av

        if (
            not isinstance(sample_rate, Real)
            or not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE
        ):
            raise InputError(
                f"sample_rate is {sample_rate!r}, but must be {MIN_SAMPLE_RATE:,} to "
                f"{MAX_SAMPLE_RATE:,} Hz."
            )
        self._sample_rate: int = round(sample_rate)
        self._resampler: av.AudioResampler = av.AudioResampler("flt", rate=target_rate)

    def resample_block(self, samples: Array) -> Array:
        """Consume `samples`, and return the output that they complete."""
        import av

        if not len(samples) or self._sample_rate == self._resampler.rate:
            return samples
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = self._sample_rate
        return _join_frames(self._resampler.resample(frame))

    def flush(self) -> Array:
        """Return the rest of the output at the end of the stream."""
        return _join_frames(self._resampler.resample(None))


def _join_frames(frames: list[AudioFrame]) -> Array:
    return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)])
