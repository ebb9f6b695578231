"""Short-time power spectra, mel filter banks and cepstra."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from islands.core.arrays import Array

SAMPLE_RATE = 8000
WINDOW_LENGTH = 200
"""In samples: 25 ms."""
HOP_LENGTH = 80
"""In samples: 10 ms."""
FFT_SIZE = 256
FREQUENCIES_HZ = np.arange(FFT_SIZE // 2 + 1) * SAMPLE_RATE / FFT_SIZE
PRE_EMPHASIS = 0.97
EPSILON = 1e-12
"""Keeps the logarithm of digital silence finite."""


def compute_power_spectra(signal: Array) -> Array:
    """Return (frames, bins), with at least one frame, independent of `signal`'s gain and offset."""
    samples = np.asarray(signal, np.float64)
    samples = np.diff(samples, prepend=samples[:1]) + (1 - PRE_EMPHASIS) * (
        samples - samples.sum() / max(len(samples), 1)
    )
    samples /= np.abs(samples).max(initial=0) or 1
    samples = np.pad(samples, (0, max(0, WINDOW_LENGTH - len(samples))))
    frames = sliding_window_view(samples, WINDOW_LENGTH)[::HOP_LENGTH] * np.hamming(WINDOW_LENGTH)
    spectra = np.fft.rfft(frames, FFT_SIZE)
    return np.asarray(spectra.real**2 + spectra.imag**2)


def compute_mel_edges(band_count: int, min_hz: int = 100) -> Array:
    """Return `band_count` + 2 frequencies from `min_hz` to 3,900 Hz, evenly spaced in mel."""
    return np.geomspace(700 + min_hz, 700 + 3900, band_count + 2) - 700


@cache
def create_mel_filters(band_count: int, min_hz: int = 100) -> Array:
    """Return (bins, band_count) triangular filters from `min_hz`. Each sums to 1."""
    edges = compute_mel_edges(band_count, min_hz)
    filters = np.stack(
        [np.interp(FREQUENCIES_HZ, edges[i : i + 3], (0, 1, 0)) for i in range(band_count)], axis=1
    )
    return np.asarray(filters / filters.sum(axis=0))


def compute_log_mel(power: Array, band_count: int, range_db: float = 50) -> Array:
    """Return (frames, band_count) log energies of `power`, floored `range_db` below the peak."""
    energies = power @ create_mel_filters(band_count)
    return np.asarray(np.log(energies + energies.max() * 10 ** (-range_db / 10) + EPSILON))


def compute_cepstra(log_energies: Array, count: int) -> Array:
    """Return the first `count` DCT-II coefficients of each frame of `log_energies`."""
    band_count = log_energies.shape[-1]
    cosines = np.cos(np.pi * np.outer(np.arange(band_count) + 0.5, np.arange(count)) / band_count)
    return np.asarray(log_energies @ cosines * np.sqrt(2 / band_count))
