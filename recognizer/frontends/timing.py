"""Operations along the time axis: filtering, deltas, and resampling to a fixed length."""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.spectra import EPSILON, compute_cepstra, compute_log_mel

FRAME_COUNT = 32
UNIFORM_FRACTION = 0.7
"""The fraction of the frames that are spaced uniformly, so that a steady vowel keeps some."""


def filter_frames(frames: Array, taps: Array) -> Array:
    """Return `frames` correlated with `taps` along the first axis, with edge padding."""
    radius = len(taps) // 2
    indices = np.arange(len(frames))[:, None] + np.arange(-radius, radius + 1)
    return np.asarray(np.moveaxis(frames[indices.clip(0, len(frames) - 1)], 1, -1) @ taps)


def compute_deltas(frames: Array, radius: int = 2) -> Array:
    """Return the least-squares slope of `frames`, over `radius` frames on each side."""
    offsets = np.arange(-radius, radius + 1)
    return filter_frames(frames, offsets / np.sum(offsets**2))


def resample_frames(frames: Array, durations: Array, count: int) -> Array:
    """Return the means of `frames`, which last `durations`, over `count` equal time intervals."""
    times = np.append(0, np.cumsum(durations))
    edges = np.interp(np.linspace(0, times[-1], count + 1), times, np.arange(len(times)))
    indices = np.minimum(edges.astype(int), len(frames) - 1)
    sums = np.cumsum(frames, axis=0)[indices] - (indices + 1 - edges)[:, None] * frames[indices]
    return np.asarray(np.diff(sums, axis=0) / np.diff(edges)[:, None])


def resample_by_spectral_change(frames: Array, power: Array, count: int = FRAME_COUNT) -> Array:
    """Return `frames` resampled to `count`, most densely where the spectra `power` change most."""
    cepstra = compute_cepstra(compute_log_mel(power, 20, 35), 6)
    change = np.linalg.norm(compute_deltas(cepstra, 3), axis=1)
    durations = UNIFORM_FRACTION + (1 - UNIFORM_FRACTION) * change / (change.mean() + EPSILON)
    return resample_frames(frames, durations, count)
