"""A causal front end: mel energies every 40 ms, normalised by running estimates.

Every step is a float32 addition, multiplication, division or square root in a fixed order, so a C
implementation without fused multiply-add reproduces each feature exactly.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from islands.core.arrays import Array, compile_kernel

NAME = "causal-mel"
VERSION = 1
SAMPLE_RATES = (8000, 16000)
FRAME_RATE = 25
WINDOW_MS = 32
BAND_COUNT = 24
LOWEST_HZ = 60
PCM_SCALE = 32768
FFT_BATCH_SIZE = 32

MEAN_RISE = np.float32(0.06)
MEAN_FALL = np.float32(0.15)
"""Smoothing coefficients of a band's running mean, for frames above and below that mean."""
MEAN_WEIGHT = np.float32(0.9)
LEVEL_DECAY = np.float32(0.99)
FEATURE_SCALE = np.float32(64 * BAND_COUNT)
FEATURE_LIMIT = np.float32(255)


@dataclass(frozen=True)
class FilterBank:
    """The constant tables of the front end at one sample rate."""

    sample_rate: int
    window: Array
    """(fft_size,), float32: a periodic Hann window."""
    twiddles: Array
    """(2, fft_size / 2), float32: the cosine and the negated sine of 2 pi k / fft_size."""
    edges: Array
    """(BAND_COUNT + 2,), int64: FFT bins. Band b is the triangle over edges[b : b + 3]."""

    @property
    def frame_step(self) -> int:
        """Samples between the starts of consecutive frames."""
        return self.sample_rate // FRAME_RATE

    @property
    def frame_length(self) -> int:
        """Samples that one frame reads: two windows, half a `frame_step` apart."""
        return self.frame_step // 2 + len(self.window)

    @property
    def band_names(self) -> tuple[str, ...]:
        """A name for each band, with its centre frequency."""
        centres = self.edges[1:-1] * self.sample_rate / len(self.window)
        return tuple(f"mel_{centre:.0f}hz" for centre in centres)

    def compute_energies(self, samples: Array) -> Array:
        """Return float32 (frames, BAND_COUNT) for the complete frames of `samples` (PCM units)."""
        frame_count = max(0, (len(samples) - self.frame_length) // self.frame_step + 1)
        energies = np.zeros((frame_count, BAND_COUNT), np.float32)
        samples = np.require(samples, np.float32, ["C", "W"])
        _fill_energies(samples, self.frame_step, self.window, self.twiddles, self.edges, energies)
        return energies


@cache
def get_filter_bank(sample_rate: int) -> FilterBank:
    """Return the tables for `sample_rate`, which is one of `SAMPLE_RATES`."""
    fft_size = sample_rate * WINDOW_MS // 1000
    angles = 2 * np.pi * np.arange(fft_size) / fft_size
    edges_hz = np.geomspace(700 + LOWEST_HZ, 700 + 0.485 * sample_rate, BAND_COUNT + 2) - 700
    return FilterBank(
        sample_rate,
        window=(0.5 - 0.5 * np.cos(angles)).astype(np.float32),
        twiddles=np.array([np.cos(angles), -np.sin(angles)])[:, : fft_size // 2].astype(np.float32),
        edges=np.rint(edges_hz * fft_size / sample_rate).astype(np.int64),
    )


def create_normalizer_state() -> Array:
    """Return the state before the first frame: each band's running mean, then the level."""
    return np.zeros(BAND_COUNT + 1, np.float32)


@compile_kernel(error_model="numpy")
def normalize_energies(energies: Array, state: Array, features: Array) -> None:
    """Write integer-valued `features` for (frames, BAND_COUNT) `energies`, and update `state`."""
    roots = np.empty(BAND_COUNT, np.float32)
    for frame in range(len(energies)):
        for band in range(BAND_COUNT):
            roots[band] = np.sqrt(np.sqrt(np.sqrt(energies[frame, band] + np.float32(1))))
        total = np.float32(0)
        for band in range(BAND_COUNT):
            total += roots[band]
        if state[BAND_COUNT] == 0:
            state[:BAND_COUNT] = roots
        state[BAND_COUNT] = max(total, state[BAND_COUNT] * LEVEL_DECAY)
        gain = FEATURE_SCALE / state[BAND_COUNT]
        for band in range(BAND_COUNT):
            difference = roots[band] - state[band]
            state[band] += difference * (MEAN_RISE if difference > 0 else MEAN_FALL)
            value = (roots[band] - MEAN_WEIGHT * state[band]) * gain
            value = min(max(value, -FEATURE_LIMIT), FEATURE_LIMIT)
            features[frame, band] = np.floor(value + np.float32(0.5))


@compile_kernel(error_model="numpy")
def _fill_energies(
    samples: Array, frame_step: int, window: Array, twiddles: Array, edges: Array, energies: Array
) -> None:
    """A frame's two windows are the real and imaginary input of one FFT.

    The powers of bins k and fft_size - k then add up to twice the sum of both power spectra.
    """
    fft_size = len(window)
    for first in range(0, len(energies), FFT_BATCH_SIZE):
        count = min(FFT_BATCH_SIZE, len(energies) - first)
        real = np.empty((fft_size, count), np.float32)
        imaginary = np.empty((fft_size, count), np.float32)
        for frame in range(count):
            early = samples[(first + frame) * frame_step :]
            late = early[frame_step // 2 :]
            for index in range(fft_size):
                real[index, frame] = early[index] * window[index]
                imaginary[index, frame] = late[index] * window[index]
        _transform_columns(real, imaginary, twiddles)
        sums = np.zeros((BAND_COUNT + 2, count), np.float32)
        for edge in range(BAND_COUNT + 1):
            for index in range(edges[edge], edges[edge + 1]):
                rising = np.float32(index - edges[edge]) / np.float32(edges[edge + 1] - edges[edge])
                low, high = (
                    _reverse_bits(index, fft_size),
                    _reverse_bits(fft_size - index, fft_size),
                )
                for frame in range(count):
                    a, b = real[low, frame], imaginary[low, frame]
                    c, d = real[high, frame], imaginary[high, frame]
                    power = (a * a + b * b) + (c * c + d * d)
                    sums[edge, frame] += power * (np.float32(1) - rising)
                    sums[edge + 1, frame] += power * rising
        for frame in range(count):
            for band in range(BAND_COUNT):
                energies[first + frame, band] = sums[band + 1, frame]


@compile_kernel()
def _transform_columns(real: Array, imaginary: Array, twiddles: Array) -> None:
    """In-place radix-2 FFT by decimation in frequency; the output rows are bit-reversed."""
    fft_size, count = real.shape
    half = fft_size // 2
    while half:
        stride = fft_size // (2 * half)
        for start in range(0, fft_size, 2 * half):
            for offset in range(half):
                cosine, sine = twiddles[0, offset * stride], twiddles[1, offset * stride]
                top_real, top_imaginary = real[start + offset], imaginary[start + offset]
                low_real = real[start + offset + half]
                low_imaginary = imaginary[start + offset + half]
                for column in range(count):
                    a, b = top_real[column], top_imaginary[column]
                    c, d = low_real[column], low_imaginary[column]
                    top_real[column], top_imaginary[column] = a + c, b + d
                    low_real[column] = (a - c) * cosine - (b - d) * sine
                    low_imaginary[column] = (a - c) * sine + (b - d) * cosine
        half //= 2


@compile_kernel()
def _reverse_bits(index: int, fft_size: int) -> int:
    result = 0
    while fft_size > 1:
        result, index, fft_size = 2 * result + (index & 1), index >> 1, fft_size >> 1
    return result
