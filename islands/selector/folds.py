"""The folds of the cross-validation, which are drawn once."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils.multiclass import type_of_target

from islands.core.arrays import Ints
from islands.core.errors import InputError

type Folds = list[tuple[Ints, Ints]]


def create_folds(cv: Any, X: Any, y: Any, groups: Any, is_classification: bool, seed: int) -> Folds:
    """Return the (train, test) rows of each fold.

    Args:
        cv: A number of folds, a splitter, or (train, test) pairs.
        X: The features.
        y: The targets, or None.
        groups: A label for each row, or None. No group may be on both sides of a fold.
        is_classification: Whether to stratify a number of folds by `y`.
        seed: For a splitter that has none.

    Raises:
        InputError: `cv` yields no folds, or splits a group.
    """
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        is_stratified = is_classification and type_of_target(y) in ("binary", "multiclass")
        cv = (StratifiedGroupKFold if is_stratified else GroupKFold)(cv or 5)
    splitter = copy.deepcopy(check_cv(cv, y, classifier=is_classification))
    set_default_seed(splitter, seed)
    folds = list(splitter.split(X, y, groups))
    if not folds:
        raise InputError("cv yields no folds. A generator can be used only once: pass a list.")
    labels = np.asarray(groups)
    for train, test in folds if groups is not None else ():
        if shared_groups := set(labels[train].tolist()) & set(labels[test].tolist()):
            raise InputError(
                f"cv puts the group {min(shared_groups, key=str)!r} on both sides of a split. "
                "Pass a number of folds, or a splitter such as GroupKFold."
            )
    return folds


def set_default_seed(component: Any, seed: int) -> None:
    """Give `seed` to a `component`, such as an estimator, whose `random_state` is None."""
    if not isinstance(component, type) and getattr(component, "random_state", 0) is None:
        component.random_state = seed % 2**32
