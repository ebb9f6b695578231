"""Where speech lies in a training example, and how examples without a word are made."""

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Ints, compile_kernel

TRAILING_FRAMES = (2, 6)
"""The range of the frames after a word. Few of them force the network to answer promptly."""
MAX_CURVATURE = 0.5
"""Of the time warp, which makes one half of a word faster than the other."""
EARLIER_SPEECH_PROBABILITY = 0.15
USER_NEGATIVE_PROBABILITY = 0.5

type Speech = tuple[Array, Ints, Ints]
"""The energies, bounds and words of the pooled segments."""


@compile_kernel()
def place_word(
    target: Array,
    frame_count: int,
    segment: int,
    speech: Speech,
    tempo_change: float,
    rng: Generator,
) -> None:
    """Add a segment to `target`, so that its word lies within the last `frame_count` frames."""
    energies, bounds, _ = speech
    first, start, stop, last = bounds[segment]
    length = min((stop - start) * np.exp(rng.uniform(-tempo_change, tempo_change)), frame_count - 2)
    end = len(target) - min(rng.uniform(*TRAILING_FRAMES), frame_count - length)
    curvature = rng.uniform(-MAX_CURVATURE, MAX_CURVATURE)
    has_background = start - first >= 3 and rng.random() < 0.65
    for frame in range(len(target)):
        progress = 1 + (frame - end) / length
        progress += curvature * max(progress * (1 - progress), 0)
        position = start + progress * (stop - start)
        if first <= position < last - 1:
            row = int(position)
            fraction = np.float32(position - row)
        elif has_background:
            row, fraction = first + 1, np.float32(rng.random())
        else:
            continue
        for band in range(target.shape[1]):
            change = energies[row + 1, band] - energies[row, band]
            target[frame, band] += energies[row, band] + fraction * change
    if rng.random() < EARLIER_SPEECH_PROBABILITY:
        _add_fragments(target[: len(target) - frame_count - int(3 * rng.random())], speech, rng)


@compile_kernel()
def place_negative(
    target: Array,
    frame_count: int,
    segment: int,
    speech: Speech,
    negatives: tuple[Array, Ints],
    rng: Generator,
) -> None:
    """Add audio without a word to `target`: the user's own, or rearranged speech, or nothing."""
    if len(negatives[1]) and rng.random() < USER_NEGATIVE_PROBABILITY:
        first, _, _, last = negatives[1][int(rng.random() * len(negatives[1]))]
        excess = max(0, last - first - len(target))
        stop = last - int(rng.random() * (excess + 4))
        _add_frames(target, len(target) - (stop - first), negatives[0][first:stop], 1.0)
        return
    energies, bounds, words = speech
    first, start, stop, last = bounds[segment]
    end = len(target) - int(rng.uniform(*TRAILING_FRAMES))
    choice = rng.random()
    if choice < 0.25:  # Noise alone.
        return
    if choice < 0.5:  # Continuous speech, which may start or end within the example.
        begin = int(rng.random() * len(target) * 0.7) if rng.random() < 0.4 else 0
        _add_fragments(target[begin : end if rng.random() < 0.4 else len(target)], speech, rng)
    elif choice < 0.62:
        _add_frames(target, end - (last - start), energies[first:last][::-1], 1.0)
    elif choice < 0.74:  # A word of a few fragments.
        _add_fragments(target[max(0, end - (stop - start)) : end], speech, rng)
    else:  # The start of one word, and the end of another.
        other = int(rng.random() * len(bounds))
        cut = _find_centre(energies, start, stop) + int(rng.uniform(-1, 2))
        other_cut = _find_centre(energies, bounds[other, 1], bounds[other, 2])
        junction = end - (bounds[other, 2] - other_cut)
        if words[other] == words[segment]:
            cut -= 2
        else:
            _add_frames(target, junction, energies[other_cut : bounds[other, 3]], 1.0)
        _add_frames(target, junction - (cut - first), energies[first : max(cut, first)], 1.0)


@compile_kernel()
def _add_fragments(target: Array, speech: Speech, rng: Generator) -> None:
    """Fill `target` with random pieces of words, each up to a third of its word."""
    energies, bounds, _ = speech
    position = 0
    while position < len(target):
        _, start, stop, _ = bounds[int(rng.random() * len(bounds))]
        length = min(2 + int(rng.random() * max(1, (stop - start) * 0.3)), stop - start)
        first = start + int(rng.random() * (stop - start - length + 1))
        step = 1 if rng.random() < 0.7 else -1
        _add_frames(
            target, position, energies[first : first + length][::step], np.exp(rng.uniform(-1, 1))
        )
        position += max(1, length - int(rng.random() * 2))


@compile_kernel()
def _add_frames(target: Array, position: int, source: Array, gain: float) -> None:
    for frame in range(max(0, position), min(len(target), position + len(source))):
        for band in range(target.shape[1]):
            target[frame, band] += np.float32(gain) * source[frame - position, band]


@compile_kernel()
def _find_centre(energies: Array, start: int, stop: int) -> int:
    """Return the row at the centre of a word's amplitude."""
    total = moment = 1e-20
    for row in range(start, stop):
        amplitude = np.sqrt(energies[row].sum())
        total, moment = total + amplitude, moment + amplitude * (row - start)
    return start + round(moment / total)
