"""The order of scored masks and weights, and the transformation of their scores for a model."""

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.strategies.merit import rescale_infeasible_merits

MAX_EXACT_SIZE = 32


def compute_size_classes(sizes: Ints) -> Ints:
    """Return a class for each of `sizes`. Above `MAX_EXACT_SIZE`, a class spans 3%."""
    coarse_classes = MAX_EXACT_SIZE * (1 + np.log(sizes / MAX_EXACT_SIZE))
    return np.where(sizes <= MAX_EXACT_SIZE, sizes, np.ceil(coarse_classes)).astype(np.int64)


def sort_by_merit(merit: Floats, sizes: Ints) -> Ints:
    """Return the rows by descending `merit`, then by ascending `sizes`, then by index."""
    return np.lexsort((sizes, -merit))


def sort_by_front(merit: Floats, sizes: Ints) -> Ints:
    """Return the rows of the best `merit` for each of `sizes`, then the second best, and so on.

    Among rows of one rank, the nondominated ones come first.
    """
    order = sort_by_merit(merit, sizes)
    classes = compute_size_classes(sizes[order])
    by_class = np.argsort(classes, kind="stable")
    ranks = np.empty_like(order)
    ranks[by_class] = np.arange(len(order)) - np.searchsorted(classes[by_class], classes[by_class])
    return order[np.lexsort((classes > np.minimum.accumulate(classes), ranks))]


def compute_regrets(merit: Floats, sizes: Ints, by_size: bool) -> Floats:
    """Return the distance of each row from the best, scaled from 0 to 1.

    The worst tenth and the failures all get 1, so that a large penalty does not set the scale.

    Args:
        merit: (count,), with at least one finite entry.
        sizes: (count,). Of two rows of equal merit, the larger has the higher regret.
        by_size: Whether to measure from the best row of the same size class.
    """
    merit, is_scored = rescale_infeasible_merits(merit), np.isfinite(merit)
    magnitude = np.abs(merit[is_scored]).max() or 1
    merit = np.where(is_scored, merit, merit[is_scored].min()) / magnitude
    low, high, best = np.quantile(merit, [0.1, 0.9, 1])
    if best - high > 3 * (high - low):  # Outliers would compress all other values: use ranks.
        merit = np.unique(merit, return_inverse=True)[1].astype(float)
    resolution = np.diff(np.unique(merit)).min(initial=1)
    merit = merit - resolution * sizes / (sizes.max() + 1)
    classes = compute_size_classes(sizes) if by_size else np.zeros_like(sizes)
    class_maxima = np.full(classes.max() + 1, -np.inf)
    np.maximum.at(class_maxima, classes, merit)
    gaps = class_maxima[classes] - merit
    max_gap = np.quantile(gaps[is_scored], 0.9) or gaps.max() or 1
    return np.where(is_scored, np.minimum(gaps / max_gap, 1), 1)


def transform_regrets(regrets: Floats) -> Floats:
    """Return values to maximize, on a log scale that expands the differences of small `regrets`.

    The expansion decreases with their number, because the top of a large sample is mostly noise.
    """
    min_regret = regrets[regrets > 0].min(initial=1)
    offset = max(np.median(regrets), min_regret) * max(1, len(regrets) / 160)
    return np.asarray(-np.log(regrets + offset))
