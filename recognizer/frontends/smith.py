"""A reconstruction of the front end in L. A. Smith's paper on genetic feature selection.

The original was proprietary. The paper gives the kinds of feature, their number and their range;
the bands, the compression and the three amplitude measures are ours.
"""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.base import FrontEnd
from recognizer.frontends.endpoints import compute_speech_spectra
from recognizer.frontends.spectra import EPSILON, FREQUENCIES_HZ
from recognizer.frontends.timing import compute_deltas, resample_by_spectral_change

BANDS_HZ = {"low": (100, 1500), "mid": (300, 2800), "high": (1000, 4000)}
LAGS = (1, 2, 3, 4)
COMPRESSION_EXPONENT = 0.2
AMPLITUDE_FEATURE_COUNT = 3
MAX_LEVEL = 15
LEVELS_PER_DEVIATION = 3


def compute_autocorrelations(spectra: Array, low_hz: float, high_hz: float) -> Array:
    """Return (frames, lags) normalized autocorrelations of one band of `spectra` (frames, bins).

    The band from `low_hz` to `high_hz` is shifted down to 0 Hz first.
    """
    is_in_band = (low_hz <= FREQUENCIES_HZ) & (high_hz >= FREQUENCIES_HZ)
    angles = np.pi * (FREQUENCIES_HZ[is_in_band] - low_hz) / (high_hz - low_hz)
    band = spectra[:, is_in_band]
    return np.asarray(band @ np.cos(np.outer(angles, LAGS)) / band.sum(axis=1, keepdims=True))


def extract_features(signal: Array) -> Array:
    """Return (FRAME_COUNT, 19) integers from 0 to `MAX_LEVEL` for the mono `signal`."""
    power = compute_speech_spectra(signal)
    spectra = (power + EPSILON) ** COMPRESSION_EXPONENT
    bands = [compute_autocorrelations(spectra, *edges) for edges in BANDS_HZ.values()]
    averages = np.mean(bands, axis=2).T
    amplitude = spectra.mean(axis=1)
    log_amplitude = np.log(amplitude)
    amplitudes = amplitude, log_amplitude, compute_deltas(log_amplitude, 3)
    features = np.column_stack([*bands, averages, averages.mean(axis=1), *amplitudes])
    frames = resample_by_spectral_change(features, power)
    deviations = frames.std(axis=0)
    # The spectral features share one scale, so that the noise of a constant one is not amplified.
    spectral_variance = np.mean(deviations[: len(bands) * len(LAGS)] ** 2)
    deviations[:-AMPLITUDE_FEATURE_COUNT] = np.sqrt(spectral_variance)
    standardized = (frames - frames.mean(axis=0)) / (deviations + 1e-6)
    levels = np.rint(MAX_LEVEL / 2 + LEVELS_PER_DEVIATION * standardized)
    return np.asarray(levels.clip(0, MAX_LEVEL), np.float32)


FRONT_END = FrontEnd(
    name="smith",
    version=2,
    feature_names=(
        *(f"{band}_r{lag}" for band in BANDS_HZ for lag in LAGS),
        *(f"{band}_average" for band in BANDS_HZ),
        "frame_average",
        "amplitude",
        "log_amplitude",
        "amplitude_slope",
    ),
    extract_features=extract_features,
)
