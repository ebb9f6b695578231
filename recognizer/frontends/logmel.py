"""Log mel energies in a fixed window around the loudest syllable.

Loud noise masks a word's endpoints, but seldom its peak. This front end therefore centres a fixed
window on the peak, and truncates longer words. Each band's mean over the window is subtracted.
"""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.base import FrontEnd
from recognizer.frontends.spectra import (
    compute_log_mel,
    compute_mel_edges,
    compute_power_spectra,
    create_mel_filters,
)
from recognizer.frontends.timing import FRAME_COUNT

BAND_COUNT = 20
CENTRES_HZ = compute_mel_edges(BAND_COUNT)[1:-1]
POOL_SIZE = 2
"""The number of spectra that are averaged in a frame. The window is 0.64 s."""
SYLLABLE_WINDOW = np.hanning(27)


def extract_features(signal: Array) -> Array:
    """Return (FRAME_COUNT, BAND_COUNT) log mel energies of the mono `signal`."""
    power = compute_power_spectra(signal)
    window_length = FRAME_COUNT * POOL_SIZE
    indices = _find_peak_frame(power) + np.arange(window_length) - window_length // 2
    frames = compute_log_mel(power.take(indices, axis=0, mode="clip"), BAND_COUNT)
    frames = frames.reshape(FRAME_COUNT, POOL_SIZE, BAND_COUNT).mean(axis=1)
    return np.asarray(frames - frames.mean(axis=0), np.float32)


def _find_peak_frame(power: Array) -> int:
    """Return the centre of the loudest 0.25 s, after compensating the pre-emphasis."""
    loudness = ((power @ create_mel_filters(BAND_COUNT) / CENTRES_HZ**2) ** 0.25).sum(axis=1)
    smoothed = np.convolve(loudness, SYLLABLE_WINDOW)[len(SYLLABLE_WINDOW) // 2 :]
    return int(smoothed[: len(power)].argmax())


FRONT_END = FrontEnd(
    name="logmel",
    version=3,
    feature_names=tuple(f"mel_{centre:.0f}hz" for centre in CENTRES_HZ),
    extract_features=extract_features,
)
