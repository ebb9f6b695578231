"""What surrounds a word in a stream.

A command stands out from the audio before it, and a pause follows it. Running speech and babble
contain near matches of any short word, so a match in such a context needs a higher path score.
The context is a history of the level in the voiced bands, newest first.
"""

import numpy as np

from islands.core.arrays import Array, compile_kernel

HISTORY_FRAMES = 96
MAX_ONSET_INDEX = 72
FIRST_VOICED_BAND, STOP_VOICED_BAND = 1, 12
LEVEL_SCALE = np.float32(16)
LOUD_SIXTEENTHS = 9
"""A frame is loud above this share of the way from the history's floor to the word's peak."""
PAUSE_FRAMES = 7
"""This many frames after the last loud one, a word has ended. Gaps within words are shorter."""
ONSET_FRAMES = 5
"""The frames before a word's peak, or its path, that still belong to the word."""
TAIL_FRAMES = 3
EXCESS_WEIGHT, DEVIATION_WEIGHT, TAIL_WEIGHT = 2600, 650, 130
"""Path score for each of these, as a share of the word's rise above the floor: the earlier audio's
mean excess over the loud threshold, its mean absolute deviation, and the level after the word."""
ISOLATION_FRAMES = 15
MAX_ISOLATED_SCORE = 250


@compile_kernel()
def estimate_word_frames(max_frames: int) -> int:
    """Return how long a word may be loud, for a network whose longest path is `max_frames`."""
    return max(2 * max_frames // 3 - 8, 1)


def create_levels() -> Array:
    """Return the history before the first frame."""
    return np.zeros(HISTORY_FRAMES, np.int32)


@compile_kernel()
def append_level(levels: Array, energies: Array) -> None:
    """Add the level of one frame of mel `energies`. The first frame fills the history."""
    level = 0
    for band in range(FIRST_VOICED_BAND, STOP_VOICED_BAND):
        level += int(LEVEL_SCALE * np.sqrt(np.sqrt(np.sqrt(energies[band] + np.float32(1)))))
    for index in range(HISTORY_FRAMES - 1, 0, -1):
        levels[index] = levels[index - 1] or level
    levels[0] = level


@compile_kernel()
def measure_sound(levels: Array, search_frames: int, word_frames: int) -> tuple[int, int, int]:
    """Describe the loudest sound of the last `search_frames`, which may be loud for `word_frames`.

    Returns:
        The frames since it was loud; the index at which the earlier audio begins; and the path
        score that a word must exceed in this context.
    """
    peak_index, floor = levels[: min(search_frames, MAX_ONSET_INDEX)].argmax(), levels.min()
    rise = max(levels[peak_index] - floor, 1)
    loud_level = floor + LOUD_SIXTEENTHS * rise // 16
    quiet_frames = (levels >= loud_level).argmax()
    onset_index = min(max(quiet_frames + word_frames, peak_index + ONSET_FRAMES), MAX_ONSET_INDEX)
    earlier, total = levels[onset_index:], 0
    mean = earlier.sum() // len(earlier)
    for level in earlier:
        excess = max(min(level, floor + rise) - loud_level, 0)
        total += EXCESS_WEIGHT * excess + DEVIATION_WEIGHT * min(abs(level - mean), rise)
    tail = TAIL_WEIGHT * (levels[:TAIL_FRAMES].max() - floor)
    return int(quiet_frames), int(onset_index), int((total // len(earlier) + tail) // rise)


@compile_kernel()
def erase_sound(levels: Array, onset_index: int) -> None:
    """Lower the levels up to `onset_index` to the mean of the earlier ones."""
    mean = levels[onset_index:].sum() // (HISTORY_FRAMES - onset_index)
    for index in range(onset_index):
        levels[index] = min(levels[index], mean)


@compile_kernel()
def erase_isolated_sound(levels: Array, word_frames: int) -> None:
    """Erase a recent sound that stood alone, so that a rejected word does not mask the next one."""
    search_frames = ISOLATION_FRAMES + word_frames
    quiet_frames, onset_index, score = measure_sound(levels, search_frames, word_frames)
    if quiet_frames == ISOLATION_FRAMES and score < MAX_ISOLATED_SCORE:
        erase_sound(levels, onset_index)
