"""Viterbi decoding of an utterance against each word's chain of states.

A path starts in silence or in the word's first two states. At each frame it stays, advances by one
state or skips one, and it ends in the last state or in silence after it. Its score is the sum of
x.m - m.m / 2 over its frames x and their states' means m. That is minus half the squared distance,
without a term that is equal for all paths.

`means` is (states * words + 1, features): all first states, all second states, ..., then silence.
"""

import numpy as np

from islands.core.arrays import Array, Ints, compile_kernel

CHUNK_CELL_COUNT = 2**17
"""Frames x states per chunk, so that a chunk fits the CPU cache."""
UNREACHABLE = np.float32(-1e30)


def compute_path_scores(frames: Array, means: Array, word_count: int) -> Array:
    """Score each utterance against each word.

    Args:
        frames: (utterances, frames, features), float32.
        means: The state means.
        word_count: The size of the vocabulary.

    Returns:
        (utterances, words): the score of the best path.
    """
    scores = np.empty((len(frames), word_count), np.float32)
    columns, biases = np.ascontiguousarray(means.T), _compute_biases(means)
    chunk_size = max(1, CHUNK_CELL_COUNT // (frames.shape[1] * len(means)))
    for start in range(0, len(frames), chunk_size):
        rows = slice(start, start + chunk_size)
        _run_forward_pass(multiply_matrices(frames[rows], columns), biases, scores[rows])
    return scores


def find_best_paths(frames: Array, means: Array, word_count: int, labels: Ints) -> Ints:
    """Align each utterance to the word in `labels`. Other arguments are as for the scores.

    Returns:
        (utterances, frames): the rows of `means` along the best path.
    """
    paths = np.empty(frames.shape[:2], np.int64)
    silence = len(means) - 1
    for word in np.unique(labels):
        chain = np.r_[silence, word:silence:word_count, silence]
        products = multiply_matrices(frames[labels == word], means[chain].T)
        paths[labels == word] = chain[_trace_paths(products + _compute_biases(means[chain]))]
    return paths


def multiply_matrices(frames: Array, columns: Array) -> Array:
    """Return `frames @ columns` from one BLAS call, which is faster than one per utterance."""
    product = frames.reshape(-1, frames.shape[2]) @ columns
    return np.asarray(product.reshape(*frames.shape[:2], columns.shape[1]))


def _compute_biases(means: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", means, means) / -2)


@compile_kernel(fastmath={"nnan", "nsz"})
def _run_forward_pass(products: Array, biases: Array, scores: Array) -> None:
    """Advance all words at once. Two virtual states before the first model the entry."""
    word_count, cell_count = scores.shape[1], len(biases) - 1
    best = np.empty((2, cell_count + 2 * word_count), np.float32)
    # Unsigned indices need no wraparound check, so the loops are vectorized.
    step, skip = np.uint64(word_count), np.uint64(2 * word_count)
    last = np.uint64(cell_count + word_count)
    for utterance in range(len(products)):
        best[:] = scores[utterance] = UNREACHABLE
        leading_silence = np.float32(0)
        for frame in range(products.shape[1]):
            old, new = frame % 2, 1 - frame % 2
            silence = products[utterance, frame, cell_count] + biases[cell_count]
            for word in range(step):
                best[old, step + word] = leading_silence
                exit_score = max(scores[utterance, word], best[old, last + word])
                scores[utterance, word] = exit_score + silence
            for cell in range(np.uint64(cell_count)):
                previous = max(max(best[old, cell], best[old, step + cell]), best[old, skip + cell])
                best[new, skip + cell] = previous + (
                    products[utterance, frame, cell] + biases[cell]
                )
            leading_silence += silence
        for word in range(step):
            scores[utterance, word] = max(scores[utterance, word], best[new, last + word])


@compile_kernel()
def _trace_paths(emissions: Array) -> Ints:
    """Return the best state indices for (utterances, frames, silence + states + silence)."""
    utterance_count, frame_count, state_count = emissions.shape
    paths = np.empty((utterance_count, frame_count), np.int64)
    backpointers = np.empty((frame_count, state_count), np.int64)
    best = np.empty(state_count, np.float32)
    for utterance in range(utterance_count):
        best[:], best[0] = UNREACHABLE, 0
        for frame in range(frame_count):
            for state in range(state_count - 1, -1, -1):
                source = state
                if state > 0 and best[state - 1] > best[source]:
                    source = state - 1
                if 1 < state < state_count - 1 and best[state - 2] > best[source]:
                    source = state - 2
                backpointers[frame, state] = source
                best[state] = best[source] + emissions[utterance, frame, state]
        state = state_count - 1 if best[-1] > best[-2] else state_count - 2
        for frame in range(frame_count - 1, -1, -1):
            paths[utterance, frame] = state
            state = backpointers[frame, state]
    return paths
