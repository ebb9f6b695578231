"""Root cepstra and voicing, with their first and second deltas.

Compression by a tenth root instead of the logarithm gives less weight to low-energy bands, which
noise dominates.
"""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.base import FrontEnd
from recognizer.frontends.endpoints import LOW_THRESHOLD, NOISE_QUANTILE, find_speech_frames
from recognizer.frontends.spectra import (
    EPSILON,
    FREQUENCIES_HZ,
    PRE_EMPHASIS,
    SAMPLE_RATE,
    compute_cepstra,
    compute_power_spectra,
    create_mel_filters,
)
from recognizer.frontends.timing import FRAME_COUNT, compute_deltas, resample_frames

BAND_COUNT = 24
MIN_FREQUENCY_HZ = 50
COEFFICIENT_COUNT = 10
EXPONENT = 0.1
EMPHASIS_MAGNITUDE = np.abs(1 - PRE_EMPHASIS * np.exp(-2j * np.pi * FREQUENCIES_HZ / SAMPLE_RATE))
"""Dividing the power by this halves the pre-emphasis, which amplifies noise as much as speech."""
SPECTRAL_FLOOR = 0.2
"""The minimum fraction of a band's energy that remains after spectral subtraction."""
SPECTRUM_NORMALIZATION = 0.2
CEPSTRUM_NORMALIZATION = 0.4
"""A word's mean spectrum depends on both the microphone and the word, so it is only partly removed:
this power of the mean spectrum before compression, and this fraction of the mean cepstrum after."""
PITCH_LAGS = np.arange(22, 100)
"""In samples: 80 to 360 Hz."""
IS_VOICING_BIN = FREQUENCIES_HZ < 2000
PITCH_COSINES = np.cos(
    2 * np.pi * np.outer(FREQUENCIES_HZ[IS_VOICING_BIN], PITCH_LAGS) / SAMPLE_RATE
)


def extract_features(signal: Array) -> Array:
    """Return (FRAME_COUNT, 33) features of the word in the mono `signal`."""
    power = compute_power_spectra(signal)
    # Weak sounds are included, because the HMM's silence states absorb false detections.
    word = find_speech_frames(power, high_threshold=LOW_THRESHOLD)
    energies = power / EMPHASIS_MAGNITUDE @ create_mel_filters(BAND_COUNT, MIN_FREQUENCY_HZ)
    noise = np.quantile(energies, NOISE_QUANTILE, axis=0)
    energies = np.maximum(energies - noise, SPECTRAL_FLOOR * energies)[word] + EPSILON
    energies /= energies.mean(axis=0) ** SPECTRUM_NORMALIZATION
    compressed = (energies / energies.max() + 1e-8) ** EXPONENT / EXPONENT
    cepstra = compute_cepstra(compressed, COEFFICIENT_COUNT)
    cepstra -= CEPSTRUM_NORMALIZATION * cepstra.mean(axis=0)
    static = np.column_stack([cepstra, _compute_voicing(power[word])])
    deltas = compute_deltas(static)
    features = np.hstack([static, deltas, compute_deltas(deltas)])
    return resample_frames(features, np.ones(len(features)), FRAME_COUNT).astype(np.float32)


def _compute_voicing(power: Array) -> Array:
    """Return each frame's highest autocorrelation over `PITCH_LAGS`, from 0 to 1."""
    magnitudes = np.sqrt(power[:, IS_VOICING_BIN])
    return np.asarray((magnitudes @ PITCH_COSINES).max(axis=1) / (magnitudes.sum(axis=1) + EPSILON))


STATIC_NAMES = (*(f"c{index}" for index in range(COEFFICIENT_COUNT)), "voicing")
FRONT_END = FrontEnd(
    name="rootcep",
    version=2,
    feature_names=tuple(prefix + name for prefix in ("", "d_", "dd_") for name in STATIC_NAMES),
    extract_features=extract_features,
)
