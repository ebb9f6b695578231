"""Removes loud, isolated clicks, which endpoint detection would take for the word."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from islands.core.arrays import Array
from recognizer.frontends.endpoints import find_endpoints

BLOCK_LENGTH = 40
"""In samples: 5 ms. The other lengths are in blocks."""
SUSTAIN_LENGTH = 25
"""A sound is sustained if it fills more than half of this window."""
MAX_CLICK_LENGTH = 12
MAX_DECAY_LENGTH = 30
GAP_LENGTH = 16
"""The minimum quiet interval on each side of a click."""
MAX_ENDPOINT_SHIFT = 400
"""In samples."""
CLICK_RATIO = 2
QUIET_RATIO = 0.25
"""The amplitudes of a click and of its gaps, relative to the loudest sustained sound."""
MAX_VOWEL_RATIO = 15
"""A stressed short vowel can exceed the loudest sustained sound by this factor."""
PITCH_LAGS = slice(22, 100)
VOICED_CORRELATION = 0.35
ONSET_FRACTION, PRECEDING_FRACTION = 0.7, 0.08
"""Within two blocks, a click rises from the second fraction of its peak to the first."""


def suppress_clicks(signal: Array) -> Array:
    """Replace each click in mono `signal` with background. Without one, return `signal`."""
    block_count = len(signal) // BLOCK_LENGTH
    if block_count < 2 * SUSTAIN_LENGTH:
        return signal
    blocks = signal[: block_count * BLOCK_LENGTH].reshape(block_count, BLOCK_LENGTH)
    levels = np.sqrt(np.mean(np.square(blocks - np.median(signal), dtype=np.float64), axis=1))
    sustained_levels = np.median(sliding_window_view(levels, SUSTAIN_LENGTH), axis=1)
    speech_level, quietest_start = sustained_levels.max(), int(sustained_levels.argmin())
    clicks = _find_clicks(blocks, levels, speech_level)
    if not clicks or sustained_levels[quietest_start] >= QUIET_RATIO * speech_level:
        return signal
    window = quietest_start + np.arange(SUSTAIN_LENGTH)
    background = blocks[window[levels[window] <= sustained_levels[quietest_start]]].ravel()
    is_background = levels <= 2 * sustained_levels[quietest_start]
    cleaned = signal.copy()
    for start, stop in clicks:
        decay = is_background[stop : stop + MAX_DECAY_LENGTH]
        stop += int(decay.argmax()) if decay.any() else min(len(decay), GAP_LENGTH // 2)
        samples = cleaned[max(start - 1, 0) * BLOCK_LENGTH : (stop + 1) * BLOCK_LENGTH]
        samples[:] = np.resize(background, len(samples))
    # A click that does not move the endpoints is harmless.
    shift = np.subtract(find_endpoints(cleaned), find_endpoints(signal))
    return cleaned if np.abs(shift).max() > MAX_ENDPOINT_SHIFT else signal


def _find_clicks(blocks: Array, levels: Array, speech_level: float) -> list[tuple[int, int]]:
    """Return the block ranges of the short, loud sounds that have a gap on both sides."""
    active = np.flatnonzero(levels > QUIET_RATIO * speech_level)
    clicks = []
    for sound in np.split(active, np.flatnonzero(np.diff(active) > GAP_LENGTH) + 1):
        if not 0 < len(sound) < len(active) - MAX_CLICK_LENGTH:  # No word would remain.
            continue
        start, stop, peak = int(sound[0]), int(sound[-1]) + 1, levels[sound].max()
        if (
            stop - start <= MAX_DECAY_LENGTH
            and np.count_nonzero(levels[sound] > QUIET_RATIO * peak) <= MAX_CLICK_LENGTH
            and peak > CLICK_RATIO * speech_level
            and _has_abrupt_onset(levels, sound)
            and (
                peak > MAX_VOWEL_RATIO * speech_level or not _is_voiced(blocks[start:stop].ravel())
            )
        ):
            clicks.append((start, stop))
    return clicks


def _is_voiced(samples: Array) -> bool:
    centred = samples - samples.mean(dtype=np.float64)
    autocorrelation = np.correlate(centred, centred, "full")[len(centred) - 1 :]
    return bool(autocorrelation[PITCH_LAGS].max() > VOICED_CORRELATION * autocorrelation[0])


def _has_abrupt_onset(levels: Array, sound: Array) -> bool:
    """Whether the level jumps to its peak. That of a short vowel rises over several periods."""
    peak = levels[sound].max()
    onset = sound[np.argmax(levels[sound] >= ONSET_FRACTION * peak)]
    preceding = levels[max(onset - GAP_LENGTH, 0) : max(onset - 1, 0)]
    return bool(preceding.max(initial=0) < PRECEDING_FRACTION * peak)
