"""Endpoint detection: the start and the end of the word in a recording."""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.spectra import (
    EPSILON,
    HOP_LENGTH,
    WINDOW_LENGTH,
    compute_power_spectra,
    create_mel_filters,
)
from recognizer.frontends.timing import filter_frames

BAND_COUNT = 12
NOISE_QUANTILE = 0.2
DYNAMIC_RANGE_DB = 45
"""A sound this far below the peak is never speech."""
LOW_THRESHOLD = 0.3
"""A sound lasts while its normalized level exceeds this value."""
HIGH_THRESHOLD = 0.4
"""A sound is part of the word only if its normalized level reaches this value."""
MAX_PAUSE_FRAMES = 30
MARGIN_FRAMES = 4


def find_endpoints(signal: Array) -> tuple[int, int]:
    """Return the (start, stop) sample indices of the word in `signal`; without one, all of it."""
    word = find_speech_frames(compute_power_spectra(signal))
    return word.start * HOP_LENGTH, min(len(signal), (word.stop - 1) * HOP_LENGTH + WINDOW_LENGTH)


def compute_speech_spectra(signal: Array) -> Array:
    """Return the (frames, bins) power spectra of `signal` between its endpoints."""
    power = compute_power_spectra(signal)
    return power[find_speech_frames(power)]


def find_speech_frames(power: Array, high_threshold: float = HIGH_THRESHOLD) -> slice:
    """Find the word: the loudest group of sounds that only short pauses separate.

    Args:
        power: (frames, bins) power spectra.
        high_threshold: The normalized level that a sound must reach.

    Returns:
        The word's frames with a margin, or all frames if there is no sound.
    """
    levels = _compute_normalized_levels(power)
    crossings = np.flatnonzero(np.diff(levels > LOW_THRESHOLD, prepend=False, append=False))
    sounds = np.array(
        [span for span in crossings.reshape(-1, 2) if levels[slice(*span)].max() > high_threshold]
    )
    if not len(sounds):
        return slice(0, len(power))
    pauses = np.flatnonzero(sounds[1:, 0] - sounds[:-1, 1] > MAX_PAUSE_FRAMES)
    groups = [(int(group[0, 0]), int(group[-1, 1])) for group in np.split(sounds, pauses + 1)]
    start, stop = max(groups, key=lambda group: np.sum(levels[slice(*group)] ** 3))
    return slice(max(0, start - MARGIN_FRAMES), min(len(power), stop + MARGIN_FRAMES))


def _compute_normalized_levels(power: Array) -> Array:
    """Return each frame's log level, scaled to 0 at the noise floor and 1 at the peak.

    Each band is relative to its own noise floor, so narrowband noise masks only its own bands.
    """
    raw_energies = power @ create_mel_filters(BAND_COUNT)
    # Zero padding must not lower the noise estimate.
    is_nonzero = raw_energies.sum(axis=1) > raw_energies.max() * 1e-8
    if not is_nonzero.any():
        return np.zeros(len(power))
    energies = filter_frames(raw_energies, np.array([1, 2, 3, 2, 1]) / 9)
    noise = np.quantile(energies[is_nonzero], NOISE_QUANTILE, axis=0)
    noise += energies.max() * 10 ** (-DYNAMIC_RANGE_DB / 10)
    levels = np.log(np.mean(energies / noise, axis=1) + EPSILON)
    floor = np.quantile(levels[is_nonzero], NOISE_QUANTILE)
    return np.asarray((levels - floor) / (levels.max() - floor + EPSILON))
