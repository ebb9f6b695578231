"""Mel-frequency cepstral coefficients, with their first and second deltas."""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.base import FrontEnd
from recognizer.frontends.endpoints import compute_speech_spectra
from recognizer.frontends.spectra import compute_cepstra, compute_log_mel
from recognizer.frontends.timing import compute_deltas, resample_by_spectral_change

BAND_COUNT = 24
COEFFICIENT_COUNT = 13


def extract_features(signal: Array) -> Array:
    """Return (FRAME_COUNT, 39) features of the word in the mono `signal`."""
    power = compute_speech_spectra(signal)
    static = compute_cepstra(compute_log_mel(power, BAND_COUNT), COEFFICIENT_COUNT)
    deltas = compute_deltas(static)
    frames = resample_by_spectral_change(np.hstack([static, deltas, compute_deltas(deltas)]), power)
    # Cepstral mean subtraction removes the microphone's frequency response.
    frames[:, :COEFFICIENT_COUNT] -= frames[:, :COEFFICIENT_COUNT].mean(axis=0)
    return frames.astype(np.float32)


FRONT_END = FrontEnd(
    name="mfcc",
    version=2,
    feature_names=tuple(
        f"{prefix}{index}" for prefix in ("c", "d", "dd") for index in range(COEFFICIENT_COUNT)
    ),
    extract_features=extract_features,
)
