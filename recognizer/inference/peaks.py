"""Peak picking: turns the path scores of a stream into one event for each word."""

from typing import Any

import numpy as np

from islands.core.arrays import Array, Ints, compile_kernel
from recognizer.inference import context
from recognizer.matchers.tdnn.inference.cepstra import compute_roots
from recognizer.matchers.tdnn.inference.decoder import NO_PATH, advance_paths
from recognizer.matchers.tdnn.inference.rescoring import WordHmms, rescore_words

SCORE_OFFSET = 40
"""Added to each path score. The context already rejects most audio that holds no word."""
DEFAULT_MIN_MARGIN = 60
HOLD_FRAMES = 4
"""Without a pause, a candidate is decided once its score has not risen for this many frames."""
START_LAG_FRAMES = 3
END_LAG_FRAMES = 4
"""How long the start of a path and the decision typically follow the word's start and end."""

CANDIDATE_DTYPE = np.dtype(
    [("word", np.int32), ("age", np.int32), ("length", np.int32), ("root_count", np.int32)]
)
type Candidate = Any
"""A NumPy record: the best word, the frames since its peak, the length of its path, and the frames
of the history of roots that follow the last event."""


@compile_kernel()
def pick_peaks(
    scores: Array,
    energies: Array,
    paths: Array,
    peaks: Array,
    candidate: Candidate,
    levels: Array,
    roots: Array,
    hmms: WordHmms,
    max_frames: int,
    min_margin: int,
) -> Ints:
    """Decode further frames of a stream, and update the five state arguments.

    Args:
        scores: (frames, words * states), from the network.
        energies: (frames, bands), from the filter bank.
        paths: The state of the Viterbi decoder.
        peaks: (words,): each word's best score since the last decision, with `SCORE_OFFSET`.
        candidate: The word with the highest of `peaks`.
        levels: The history of `context`.
        roots: The history of `compute_roots`, oldest first. It has no rows without `hmms`.
        hmms: The second pass.
        max_frames: The length of the longest path.
        min_margin: The least margin of an event.

    Returns:
        (events, 4): the word's start and stop, in frames from the first of `scores`; its index;
        and its margin over the second-best word or the background, whichever scores higher.
    """
    events, event_count = np.empty((len(scores), 4), np.int64), 0
    word_frames = context.estimate_word_frames(max_frames)
    for frame in range(len(scores)):
        advance_paths(paths, scores[frame], max_frames)
        context.append_level(levels, energies[frame])
        context.erase_isolated_sound(levels, word_frames)
        _append_roots(roots, candidate, energies[frame])
        _update_candidate(candidate, peaks, paths)
        word = candidate["word"]
        if peaks[word] == 0:
            continue
        path_frames = candidate["age"] + candidate["length"]
        quiet_frames, onset_index, background_score = context.measure_sound(
            levels, path_frames + context.ONSET_FRAMES, word_frames
        )
        if candidate["age"] < HOLD_FRAMES and quiet_frames < context.PAUSE_FRAMES:
            continue
        if len(roots) and peaks[word] - background_score >= min_margin:
            history = roots[: candidate["root_count"]]
            rescore_words(peaks, 0, history, path_frames + context.ONSET_FRAMES, hmms)
            word = peaks.argmax()
        best_score, peaks[word] = peaks[word], 0
        margin = best_score - max(peaks.max(), background_score)
        peaks[:] = 0
        if margin >= min_margin:
            start = frame + 1 - path_frames - START_LAG_FRAMES
            events[event_count] = start, frame + 1 - END_LAG_FRAMES, np.int64(word), margin
            event_count += 1
            paths[..., 0], paths[..., 1], candidate["root_count"] = NO_PATH, 0, 0
            context.erase_sound(levels, onset_index)  # A series of commands is not running speech.
    return events[:event_count]


@compile_kernel()
def _append_roots(roots: Array, candidate: Candidate, energies: Array) -> None:
    if not len(roots):
        return
    if candidate["root_count"] == len(roots):
        values = roots.ravel()
        for index in range(len(values) - len(energies)):
            values[index] = values[index + len(energies)]
    else:
        candidate["root_count"] += 1
    roots[candidate["root_count"] - 1] = compute_roots(energies)


@compile_kernel()
def _update_candidate(candidate: Candidate, peaks: Array, paths: Array) -> None:
    candidate["age"] = min(candidate["age"] + 1, HOLD_FRAMES)
    for word in range(len(peaks)):
        score = paths[word, -1, 0] + SCORE_OFFSET
        if score > peaks[candidate["word"]]:
            candidate["word"], candidate["age"], candidate["length"] = word, 0, paths[word, -1, 1]
        peaks[word] = max(peaks[word], score)
