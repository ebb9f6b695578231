"""The input of the word HMMs: cepstra of a word that has ended, in integers.

Unlike the network's features, they are normalised by the whole word's duration, level and spectrum.
"""

import numpy as np

from islands.core.arrays import Array, compile_kernel
from recognizer.frontends.causal import BAND_COUNT

ROOT_SCALE = np.float32(256)
MAX_ROOT = np.float32(2**15 - 1)
WORD_FRAME_COUNT = 32
COEFFICIENT_COUNT = 10
"""Higher coefficients resolve the harmonics of high voices, and so describe the speaker."""
FEATURE_COUNT = 3 * COEFFICIENT_COUNT
"""The coefficients, and their first and second differences."""
FLOOR_DIVISOR = 5
"""The noise floor of a sequence is its lowest quantile of this many."""
RANGE_SIXTEENTHS = 4
"""Roots below this share of the highest one, which is 48 dB less energy, are never speech."""
SPEECH_SIXTEENTHS = 5
"""A frame is speech above this share of the way from the floor to the word's peak."""
MAX_GAP_FRAMES = 6
LEVEL_UNITS, FRACTION_UNITS, NORMALIZED_TOTAL, CEPSTRUM_SHIFT = 64, 32, 192, 4
"""Fixed-point scales, at which every intermediate value fits int32."""
MEAN_MULTIPLIER, MEAN_SHIFT = 13, 10
"""Remove 0.4 of the mean cepstrum, which depends on both the microphone and the word."""
COSINES = np.rint(
    64 * np.cos(np.pi * np.outer(range(COEFFICIENT_COUNT), np.arange(0.5, BAND_COUNT)) / BAND_COUNT)
).astype(np.int64)


@compile_kernel()
def compute_roots(energies: Array) -> Array:
    """Return the scaled eighth roots of float32 mel `energies`, as int16."""
    roots = ROOT_SCALE * np.sqrt(np.sqrt(np.sqrt(energies + np.float32(1))))
    return np.minimum(roots, MAX_ROOT).astype(np.int16)


@compile_kernel()
def compute_word_features(roots: Array, search_frames: int) -> Array:
    """Describe the loudest sound that peaks within the last `search_frames` of `roots`.

    Args:
        roots: (frames, BAND_COUNT) from `compute_roots`, oldest first; not empty.
        search_frames: At least 1.

    Returns:
        int32 (WORD_FRAME_COUNT, FEATURE_COUNT).
    """
    wide_roots = roots.astype(np.int64)
    first, last = _find_word_frames(wide_roots, search_frames)
    cepstra = _compute_cepstra(wide_roots[first : last + 1])
    features, end = np.empty((WORD_FRAME_COUNT, 3, COEFFICIENT_COUNT), np.int32), len(cepstra) - 1
    for frame in range(WORD_FRAME_COUNT):
        for order in range(COEFFICIENT_COUNT):
            values = cepstra[:, order]
            features[frame, 0, order] = values[frame]
            features[frame, 1, order] = values[min(frame + 1, end)] - values[max(frame - 1, 0)]
            outer_sum = values[min(frame + 2, end)] + values[max(frame - 2, 0)]
            features[frame, 2, order] = outer_sum - 2 * values[frame]
    return features.reshape(WORD_FRAME_COUNT, FEATURE_COUNT)


@compile_kernel()
def _find_word_frames(roots: Array, search_frames: int) -> tuple[int, int]:
    """Return the first and the last frame of the sound, with a margin of one frame.

    Each band counts relative to its own floor, so narrowband noise masks only its own bands.
    """
    frame_count = len(roots)
    levels, least = np.zeros(frame_count, np.int64), RANGE_SIXTEENTHS * roots.max() // 16 + 1
    for band in range(BAND_COUNT):
        band_floor = max(_find_floor(roots[:, band].copy()), least)
        for frame in range(frame_count):
            levels[frame] += LEVEL_UNITS * max(roots[frame, band], least) // band_floor
    start, floor = max(frame_count - search_frames, 0), _find_floor(levels)
    first = last = start + int(levels[start:].argmax())
    threshold = floor + SPEECH_SIXTEENTHS * max(levels[first] - floor, 0) // 16
    for frame in range(first, -1, -1):
        if first - frame <= MAX_GAP_FRAMES and levels[frame] > threshold:
            first = frame
    for frame in range(last, frame_count):
        if frame - last <= MAX_GAP_FRAMES and levels[frame] > threshold:
            last = frame
    return max(first - 1, 0), min(last + 1, frame_count - 1)


@compile_kernel()
def _find_floor(values: Array) -> int:
    return int(np.sort(values)[len(values) // FLOOR_DIVISOR])


@compile_kernel()
def _compute_cepstra(roots: Array) -> Array:
    """Interpolate `roots` to `WORD_FRAME_COUNT` frames, normalise them, and apply `COSINES`."""
    peak_total, last = 1, len(roots) - 1
    for frame in range(len(roots)):
        peak_total = max(peak_total, roots[frame].sum())
    cepstra = np.zeros((WORD_FRAME_COUNT, COEFFICIENT_COUNT), np.int64)
    for frame in range(WORD_FRAME_COUNT):
        position = FRACTION_UNITS * frame * last // (WORD_FRAME_COUNT - 1)
        row, fraction = divmod(position, FRACTION_UNITS)
        early, late = roots[row], roots[min(row + 1, last)]
        for band in range(BAND_COUNT):
            root = (FRACTION_UNITS - fraction) * early[band] + fraction * late[band]
            value = NORMALIZED_TOTAL * root // peak_total
            for order in range(COEFFICIENT_COUNT):
                cepstra[frame, order] += COSINES[order, band] * value
        for order in range(COEFFICIENT_COUNT):
            cepstra[frame, order] >>= CEPSTRUM_SHIFT
    for order in range(COEFFICIENT_COUNT):
        offset = MEAN_MULTIPLIER * cepstra[:, order].sum() >> MEAN_SHIFT
        for frame in range(WORD_FRAME_COUNT):
            cepstra[frame, order] -= offset
    return cepstra
