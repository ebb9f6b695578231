"""Random perturbations of speech waveforms: speed, reverberation and microphone response."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from islands.core.arrays import Array

MAX_SPEED_CHANGE = 0.15
REVERBERATION_PROBABILITY = 0.5
RT60_SECONDS = (0.15, 0.9)
DIRECT_TO_REVERBERANT_DB = (-9.0, 9.0)
TAIL_SECONDS = 0.4
"""Silence appended to a signal, to hold its reverberation."""


def create_impulse_response(sample_rate: int, rng: Generator) -> Array:
    """Return a synthetic room: a direct path, early reflections and an exponential tail."""
    times = np.arange(int(TAIL_SECONDS * sample_rate)) / sample_rate
    decay = np.float32(-6.9 / rng.uniform(*RT60_SECONDS)) * times.astype(np.float32)
    noise = rng.standard_normal(len(times), np.float32)
    low = np.convolve(noise, np.full(4, 0.25, np.float32), "same")
    # High frequencies decay faster than low ones.
    response = low * np.exp(decay) + (noise - low) * np.exp(decay * rng.uniform(1, 2))
    response[rng.integers(sample_rate // 400, sample_rate // 25, 6)] += rng.normal(0, 6, 6)
    response[: sample_rate // 400] = 0
    response *= 10 ** (-rng.uniform(*DIRECT_TO_REVERBERANT_DB) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(response, np.float32)


def perturb_speech(signal: Array, sample_rate: int, rng: Generator) -> tuple[Array, float]:
    """Resample `signal` to a random speed and, at random, reverberate it.

    Returns:
        The float32 signal, at least `TAIL_SECONDS` longer, and its speed factor.
    """
    speed = np.exp(rng.uniform(-MAX_SPEED_CHANGE, MAX_SPEED_CHANGE))
    length = fft.next_fast_len(int(len(signal) / speed + TAIL_SECONDS * sample_rate), real=True)
    input_length = fft.next_fast_len(int(length * speed))
    spectrum = np.zeros(length // 2 + 1, np.complex64)
    source = fft.rfft(signal, input_length)[: len(spectrum)]
    spectrum[: len(source)] = source
    if rng.random() < REVERBERATION_PROBABILITY:
        spectrum *= fft.rfft(create_impulse_response(sample_rate, rng), length)
    return fft.irfft(spectrum, length), input_length / length


def create_band_gains(count: int, band_count: int, deviation_db: float, rng: Generator) -> Array:
    """Return float32 (count, band_count) power gains: smooth random frequency responses."""
    orders = np.arange(1, 6)
    cosines = np.cos(np.pi * np.outer(orders, np.linspace(0, 1, band_count)))
    gains_db = deviation_db * (rng.standard_normal((count, len(orders))) / orders) @ cosines
    return np.asarray(10 ** (gains_db / 10), np.float32)
