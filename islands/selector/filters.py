"""Cheap rankings of the features, from which the initial masks are built."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import f_classif, f_regression
from sklearn.utils import _safe_indexing

from islands.core.arrays import Array, Floats, Genomes, Ints
from islands.spaces import Mask

MAX_ROW_COUNT = 2_000
MIN_FEATURE_COUNT = 6
"""With fewer features, a ranking costs as much as evaluating all subsets."""
ELIMINATION_RATIO = 0.7
TREE_COUNT = 40


def create_initial_masks(
    X: Any, y: Any, sample_weight: Floats | None, is_classification: bool, space: Mask, seed: int
) -> Genomes:
    """Return all features, then the top features of two rankings, by decreasing size.

    Args:
        X: The features.
        y: The targets. Without them, nothing is ranked.
        sample_weight: The probability of each row, up to a factor, or None for equal ones.
        is_classification: Whether `y` holds classes.
        space: Every mask is within its limits.
        seed: Seeds the sample of rows and the trees.
    """
    subsets, rng = [np.arange(space.features)], np.random.default_rng(seed)
    if y is not None and space.features >= MIN_FEATURE_COUNT:
        rows = rng.permutation(X.shape[0])[:MAX_ROW_COUNT]
        if sample_weight is not None:
            rows = rng.choice(X.shape[0], len(rows), p=sample_weight / sample_weight.sum())
        values = _encode_table(_safe_indexing(X, rows))
        targets = np.asarray(_safe_indexing(y, rows))
        # A ranking that does not support the target, such as a multilabel one, is skipped.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, TypeError):
            subsets += _eliminate_features(values, targets, is_classification, space, seed)
            scores = (f_classif if is_classification else f_regression)(values, targets)[0]
            subsets += [_select_top(np.nan_to_num(scores), len(s), space.keep) for s in subsets[1:]]
    subsets = sorted((s for s in subsets if len(s) <= space.max_size), key=len, reverse=True)
    masks = np.zeros((len(subsets), space.features), np.uint8)
    for mask, subset in zip(masks, subsets, strict=True):
        mask[subset] = 1
    return masks if subsets else space.sample(1, rng)


def _eliminate_features(
    values: Any, y: Array, is_classification: bool, space: Mask, seed: int
) -> Iterator[Ints]:
    """Yield the subsets of recursive elimination by random trees, which detect interactions."""
    forest_class = ExtraTreesClassifier if is_classification else ExtraTreesRegressor
    forest = forest_class(
        TREE_COUNT, max_features="sqrt", min_samples_leaf=3, random_state=seed % 2**32
    )
    subset, min_size = np.arange(space.features), max(1, len(space.keep))
    while len(subset) > min_size:
        importance = forest.fit(values[:, subset], y).feature_importances_
        size = max(int(len(subset) * ELIMINATION_RATIO), min_size)
        size = space.max_size if size < space.max_size < len(subset) else size
        subset = subset[_select_top(importance, size, np.isin(subset, space.keep))]
        yield subset


def _select_top(scores: Floats, count: int, required: Array | list[int]) -> Ints:
    """Return `count` indices: the `required` ones, then those of the highest `scores`."""
    scores = scores.copy()
    scores[required] = np.inf
    return np.argsort(-scores, kind="stable")[:count]


def _encode_table(X: Any) -> Any:
    """Return `X` as numbers. Text gets ordinal codes, and a missing value the column's median."""
    if sparse.issparse(X):
        return sparse.csc_matrix(X, dtype=float)
    columns = (np.asarray(_safe_indexing(X, index, axis=1)) for index in range(X.shape[1]))
    return np.column_stack([_encode_column(column) for column in columns])


def _encode_column(column: Array) -> Array:
    try:
        numbers = column.astype(float)
    except ValueError, TypeError:
        return np.unique(column.astype(str), return_inverse=True)[1]
    is_finite = np.isfinite(numbers)
    return np.where(is_finite, numbers, np.median(numbers[is_finite]) if is_finite.any() else 0)
