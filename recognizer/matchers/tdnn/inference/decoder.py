"""Integer Viterbi decoding of state scores.

Each word is a left-to-right HMM whose path may start and end at any frame. Audio outside the path
scores 0, so no endpoints are needed.
"""

import numpy as np

from islands.core.arrays import Array, compile_kernel

NO_PATH = -(2**20)


def create_paths(word_count: int, state_count: int) -> Array:
    """Return int32 (words, states, 2): the score and the length of the best path to each state."""
    paths = np.zeros((word_count, state_count, 2), np.int32)
    paths[..., 0] = NO_PATH
    return paths


@compile_kernel()
def advance_paths(paths: Array, scores: Array, max_frames: int) -> None:
    """Extend `paths` by one frame of (words * states,) `scores`, to at most `max_frames` frames."""
    word_count, state_count, _ = paths.shape
    for word in range(word_count):
        for state in range(state_count - 1, -1, -1):
            score, length = 0, 0
            if state:
                score, length = paths[word, state - 1, 0], paths[word, state - 1, 1]
            if length >= max_frames:
                score, length = NO_PATH, 0
            if paths[word, state, 0] > score and paths[word, state, 1] < max_frames:
                score, length = paths[word, state, 0], paths[word, state, 1]
            if score > NO_PATH:
                score, length = score + scores[word * state_count + state], length + 1
            paths[word, state, 0], paths[word, state, 1] = score, length


@compile_kernel()
def compute_peak_scores(scores: Array, paths: Array, max_frames: int) -> tuple[Array, int, int]:
    """Decode (frames, states) `scores`.

    Returns:
        Each word's best path score, as int32, and the frames at which the best path of all
        starts and stops.
    """
    peaks = np.full(len(paths), NO_PATH, np.int32)
    best_score, start, stop = NO_PATH, 0, len(scores)
    for frame in range(len(scores)):
        advance_paths(paths, scores[frame], max_frames)
        for word in range(len(paths)):
            peaks[word] = max(peaks[word], paths[word, -1, 0])
            if peaks[word] > best_score:
                best_score, start, stop = peaks[word], frame + 1 - paths[word, -1, 1], frame + 1
    return peaks, int(start), stop
