"""From the selector's parameters to a search space and its islands."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from numbers import Integral
from typing import Any

import numpy as np

from islands.core.errors import InputError
from islands.core.section import find_nearest_name
from islands.search.settings.spaces import find_feature_index
from islands.spaces import Choice, Composite, Mask, Space
from islands.strategies.steady.defaults import create_default_members

FEATURES_KEY = "features"
"""The name of the mask among the tuned parameters."""


def create_mask_space(
    feature_count: int, feature_names: Sequence[str], max_features: Any, keep: Any
) -> Mask:
    """Return the subsets of features that a selector may evaluate.

    Args:
        feature_count: The number of columns.
        feature_names: Their names, or none.
        max_features: The largest size of a subset, or None.
        keep: The names or indices of the features that every subset includes, or None.

    Raises:
        InputError: `max_features` or `keep` is invalid.
    """
    if max_features is not None and not _is_integer_in(max_features, 1, inf):
        raise InputError(f"max_features is {max_features!r}. Use an integer from 1, or None.")
    if isinstance(keep, str) or not isinstance(keep, Iterable):
        keep = [] if keep is None else [keep]
    indices: set[int] = set()
    for feature in keep:
        index = find_feature_index(feature, feature_names, "keep")
        if not _is_integer_in(index, 0, feature_count - 1):
            raise InputError(
                f"keep has {feature!r}. Use names, or indices from 0 to {feature_count - 1}."
            )
        indices.add(index)
    if max_features is not None and len(indices) > max_features:
        raise InputError(
            f"keep has {len(indices)} features, but max_features is {max_features}. "
            f"Set max_features to {len(indices)} or more."
        )
    return Mask(feature_count, max_features, sorted(indices))


def create_joint_space(mask_space: Mask, param_space: Any, estimator: Any) -> Composite:
    """Return the space of a mask from `mask_space` together with parameters of `estimator`.

    Args:
        mask_space: The subsets of features.
        param_space: A space, or a list of options, for each name that `set_params` takes.
        estimator: The estimator to tune.

    Raises:
        InputError: `param_space` is no dict of spaces, or names an unknown parameter.
    """
    if not isinstance(param_space, Mapping):
        raise InputError(
            f"param_space is {param_space!r:.80}. "
            'Use a dict such as {"C": islands.Real(0.01, 100, log=True)}.'
        )
    members: dict[str, Space] = {FEATURES_KEY: mask_space}
    names = [name for name in estimator.get_params() if name != FEATURES_KEY]
    for name, space in param_space.items():
        if name not in names:
            nested_names = [each for each in names if each.endswith(f"__{name}")]
            nearest = (
                nested_names[0] if nested_names else find_nearest_name(str(name), names or [""])
            )
            raise InputError(
                f"param_space has {name!r}, which is not a tunable parameter of "
                f"{type(estimator).__name__}. Did you mean {nearest}?"
            )
        members[name] = Choice(space) if isinstance(space, list | range | np.ndarray) else space
    return Composite(members)


def get_island_tables(space: Space) -> dict[str, dict[str, Any]]:
    """Return the `islands` settings for `space`. All islands select by the `loss` metric."""
    if isinstance(space, Mask):
        return {"mask": {"strategy": "guided", "rank_by": "loss"}}
    return {
        member.name: {"strategy": member.name, "weight": member.weight, "rank_by": "loss"}
        for member in create_default_members(space, 1)
    }


def _is_integer_in(value: Any, minimum: int, maximum: float) -> bool:
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    return is_integer and minimum <= int(value) <= maximum
