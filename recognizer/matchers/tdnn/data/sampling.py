"""Deterministic choices among utterances: the validation split, and bounded samples."""

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Flags, Ints

VALIDATION_SHARE = 0.25
MAX_VALIDATION_CLIPS = 500


def select_validation(speakers: Ints, words: Ints) -> Flags:
    """Flag the utterances of about a quarter of the `speakers`, or of a single speaker's takes.

    A word that only those speakers say is left to training.
    """
    rng = np.random.default_rng(0)
    if len(np.unique(speakers)) > 1:
        order = rng.permutation(np.unique(speakers))
        totals = np.cumsum(np.bincount(speakers)[order])[:-1]
        target = min(VALIDATION_SHARE * len(words), 4 * MAX_VALIDATION_CLIPS)
        is_validation = np.isin(speakers, order[: np.abs(totals - target).argmin() + 1])
        is_validation &= np.isin(words, words[~is_validation])
        if is_validation.any():
            return np.asarray(is_validation)
    return np.asarray(_rank_within_words(words, rng) % round(1 / VALIDATION_SHARE) == 1)


def sample_rows(words: Ints, max_count: int, rng: Generator) -> Ints:
    """Return at most `max_count` ascending rows, dropping those of the most frequent words."""
    return np.sort(np.argsort(_rank_within_words(words, rng), kind="stable")[:max_count])


def _rank_within_words(words: Ints, rng: Generator) -> Ints:
    order = np.lexsort((rng.random(len(words)), words))
    ranks = np.empty(len(words), np.int64)
    ranks[order] = np.arange(len(words)) - np.searchsorted(words[order], words[order])
    return ranks
