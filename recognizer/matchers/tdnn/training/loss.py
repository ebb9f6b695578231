"""The training loss: cross-entropy over the words' HMM forward scores and a rejection class."""

import numpy as np

from islands.core.arrays import Array, Ints
from recognizer.matchers.tdnn.training.kernels import fast_kernel

LOGIT_SCALE = 0.25
"""A small scale makes a confident answer need evidence from many frames."""
LABEL_SMOOTHING = 0.05
REJECTION_WEIGHT = 0.25
"""The share of the loss that includes the rejection class; the rest compares the words alone."""
TEACHER_REJECTION_SHARE = 0.4
"""The labels teach the rest of rejection. A teacher alone is about 0.3 points more accurate, but
accepts more negatives. The labels alone make the default threshold lose more correct answers."""
EXPONENT_LIMITS = (-30, 24)


def compute_score_gradients(
    scores: Array, labels: Ints, word_count: int, teacher_logits: Array | None = None
) -> Array:
    """Return the gradient of the mean loss by `scores`, divided by `LOGIT_SCALE`.

    Args:
        scores: (word_count * states, frames * batch_size) state scores.
        labels: (batch_size,) words; `word_count` marks an example without a word.
        word_count: The size of the vocabulary.
        teacher_logits: A result of `compute_word_logits`, to imitate.
    """
    logits, occupancies = compute_word_logits(scores, word_count, len(labels))
    logits *= LOGIT_SCALE
    targets = (np.arange(word_count + 1)[:, None] == labels) * (1 - LABEL_SMOOTHING)
    open_errors = compute_softmax(logits) - targets - LABEL_SMOOTHING / (word_count + 1)
    closed_errors = compute_softmax(logits[:-1]) - targets[:-1] - LABEL_SMOOTHING / word_count
    if teacher_logits is not None:
        distillation_errors = compute_softmax(logits) - compute_softmax(
            LOGIT_SCALE * teacher_logits
        )
        open_errors += TEACHER_REJECTION_SHARE * (distillation_errors - open_errors)
        closed_errors = compute_softmax(logits[:-1])
        closed_errors -= compute_softmax(LOGIT_SCALE * teacher_logits[:-1])
    errors = REJECTION_WEIGHT * open_errors[:-1]
    errors += (1 - REJECTION_WEIGHT) * closed_errors * (labels < word_count)
    occupancies *= (errors / len(labels)).astype(np.float32)[:, None, None, :]
    return np.asarray(occupancies.reshape(scores.shape))


def compute_word_logits(scores: Array, word_count: int, batch_size: int) -> tuple[Array, Array]:
    """Sum over all left-to-right paths, which may start and end at any frame.

    Returns:
        Logits (word_count + 1, batch_size), whose last row is the rejection class at 0, and the
        derivative of each word's logit by its scores: (word_count, states, frames, batch_size).
    """
    likelihoods = np.clip(scores, *EXPONENT_LIMITS)
    np.exp(likelihoods, out=likelihoods)
    occupancies = likelihoods.reshape(word_count, len(scores) // word_count, -1, batch_size)
    logits = np.zeros((word_count + 1, batch_size), np.float32)
    logits[:-1] = np.log(_run_forward_backward(occupancies))
    return logits, occupancies


def compute_softmax(logits: Array) -> Array:
    """Return the probabilities of the classes, which lie along the first axis."""
    exponentials = np.exp(np.maximum(logits - logits.max(axis=0), -30))
    return np.asarray(exponentials / exponentials.sum(axis=0))


@fast_kernel
def _run_forward_backward(likelihoods: Array) -> Array:
    """Replace `likelihoods` by state occupancies, and return each word's total likelihood."""
    word_count, state_count, frame_count, batch_size = likelihoods.shape
    totals = np.full((word_count, batch_size), 1e-200)
    forward = np.zeros((state_count + 1, frame_count + 1, batch_size))
    backward = np.zeros((state_count + 1, frame_count + 1, batch_size))
    forward[0] = 1
    for word in range(word_count):
        for state in range(state_count):
            for frame in range(frame_count):
                for index in range(batch_size):
                    incoming = forward[state + 1, frame, index] + forward[state, frame, index]
                    value = incoming * likelihoods[word, state, frame, index]
                    forward[state + 1, frame + 1, index] = min(value, 1e300)
        for frame in range(frame_count):
            for index in range(batch_size):
                totals[word, index] += forward[state_count, frame + 1, index]
        for index in range(batch_size):
            backward[state_count, 0, index] = 1 / totals[word, index]
        for frame in range(frame_count):
            for index in range(batch_size):
                backward[state_count, frame + 1, index] = backward[state_count, 0, index]
        for state in range(state_count - 1, -1, -1):
            for frame in range(frame_count - 1, -1, -1):
                own, following = backward[state, frame + 1], backward[state + 1, frame + 1]
                target, prefix = backward[state, frame], forward[state + 1, frame + 1]
                row = likelihoods[word, state, frame]
                for index in range(batch_size):
                    outgoing = own[index] + following[index]
                    target[index] = outgoing * row[index]
                    occupancy = outgoing * prefix[index]
                    # Subnormal float32 values would slow the matrix products.
                    row[index] = min(occupancy, 1.0) if occupancy > 1e-7 else 0.0
    return totals
