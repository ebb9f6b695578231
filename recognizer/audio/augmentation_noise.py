"""Synthetic background noise, so that robust training needs no noise recordings."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft

from islands.core.arrays import Array

SEGMENT_SECONDS = 4


def create_noise(speech: Sequence[Array], sample_rate: int, rng: Generator) -> Array:
    """Return `SEGMENT_SECONDS` of float32 noise of unit power, of a random type.

    Args:
        speech: Signals to build babble from.
        sample_rate: Of `speech` and of the result.
        rng: The only source of randomness.
    """
    length = SEGMENT_SECONDS * sample_rate
    stationary = _filter_randomly(rng.standard_normal(length, np.float32), 1.0, rng)
    match rng.choice(5, p=[0.2, 0.2, 0.3, 0.15, 0.15]):
        case 0:
            return stationary
        case 1:
            foreground = _filter_randomly(rng.standard_normal(length, np.float32), 1.0, rng)
            foreground *= _create_envelope(length, rng)
        case 2:
            foreground = _filter_randomly(_create_babble(speech, length, rng), 0.3, rng)
        case 3:
            foreground = _create_impacts(length, sample_rate, rng)
        case _:
            foreground = _create_tones(length, sample_rate, rng)
    background_gain = 10 ** (-rng.uniform(3, 30) / 20)
    return normalize_power(normalize_power(foreground) + background_gain * stationary)


def normalize_power(signal: Array) -> Array:
    """Return `signal` as float32 with a mean square of 1; silence stays silence."""
    return np.asarray(signal / (np.sqrt(np.mean(np.square(signal))) or 1), np.float32)


def _filter_randomly(signal: Array, strength: float, rng: Generator) -> Array:
    """Apply a random spectral slope and ripple, both in proportion to `strength`."""
    spectrum = fft.rfft(signal)
    octaves = np.log2(np.linspace(0, 1, len(spectrum)) + 0.02)
    ripple_db = np.interp(octaves, np.linspace(octaves[0], 0, 9), rng.normal(0, 5, 9))
    gains_db = strength * (rng.uniform(-7, 2) * octaves + ripple_db)
    return normalize_power(fft.irfft(spectrum * np.exp(0.115 * gains_db, dtype=np.float32)))


def _create_envelope(length: int, rng: Generator) -> Array:
    knot_count = int(SEGMENT_SECONDS * 2 ** rng.uniform(0, 4))
    knots = np.exp(rng.normal(0, rng.uniform(0.3, 1), knot_count))
    return np.asarray(np.interp(np.linspace(0, knot_count - 1, length), range(knot_count), knots))


def _create_babble(speech: Sequence[Array], length: int, rng: Generator) -> Array:
    """Overlapping talkers. Words are reversed, so that the noise holds no word of the corpus."""
    babble = np.zeros(length, np.float32)
    for index in rng.integers(len(speech), size=int(SEGMENT_SECONDS * 2 ** rng.uniform(2.3, 4.5))):
        word = normalize_power(speech[index][:length][::-1]) * rng.uniform(0.4, 1)
        start = rng.integers(length)
        babble[start : start + len(word)] += word[: length - start]
        babble[: max(0, start + len(word) - length)] += word[length - start :]
    return babble


def _create_impacts(length: int, sample_rate: int, rng: Generator) -> Array:
    """Bursts with a sharp onset and an exponential decay, such as clicks and clatter."""
    sources = [_filter_randomly(rng.standard_normal(length, np.float32), 1, rng) for _ in range(2)]
    impacts = np.zeros(length, np.float32)
    for start in rng.integers(length, size=rng.integers(6, 50)):
        decay_length = sample_rate * 10 ** rng.uniform(-2.5, -0.9)
        stop = min(length, start + int(5 * decay_length))
        envelope = np.exp(rng.normal(0, 0.7) - np.arange(stop - start) / decay_length)
        impacts[start:stop] += envelope * sources[rng.integers(2)][start:stop]
    return impacts


def _create_tones(length: int, sample_rate: int, rng: Generator) -> Array:
    """Harmonic notes and chirps, such as music, alarms and birds."""
    tones = np.zeros(length, np.float32)
    register_hz, note_seconds = 2 ** rng.uniform(7, 11.3), 10 ** rng.uniform(-1.1, 0)
    for start in rng.integers(length, size=int(1.5 * SEGMENT_SECONDS / note_seconds)):
        count = min(length - start, int(sample_rate * note_seconds * rng.uniform(0.5, 2)))
        progress = np.linspace(0, 1, count, dtype=np.float32)
        frequency = register_hz * 2 ** rng.uniform(-0.7, 0.7) / sample_rate
        glide = rng.normal(0, 0.1) * (rng.random() < 0.3)
        phase = 2 * np.pi * frequency * count * progress * (1 + glide * progress)
        envelope = np.exp(-rng.uniform(0, 4) * progress)
        for harmonic in range(1, min(5, int(0.5 / frequency) + 1)):
            amplitude = rng.random() ** 2 / harmonic
            tones[start : start + count] += amplitude * envelope * np.sin(harmonic * phase)
    return tones
