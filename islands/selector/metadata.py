"""Which of the arguments of `fit`, such as `sample_weight`, go to the estimator and the scorer."""

import warnings
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import has_fit_parameter

from islands.core.arrays import Floats
from islands.core.errors import InputError


@dataclass(frozen=True)
class Metadata:
    """Keyword arguments for all rows, which each fold indexes.

    Attributes:
        fit_params: For the estimator's `fit`.
        score_params: For the scorer.
        is_routing_enabled: scikit-learn's setting, which worker processes do not inherit.
    """

    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    is_routing_enabled: bool

    @property
    def sample_weight(self) -> Floats | None:
        """The weights of the rows in the score, or None if they are equal."""
        return self.score_params.get("sample_weight")


def route_metadata(selector: Any, params: dict[str, Any], row_count: int) -> Metadata:
    """Distribute the keyword arguments of a selector's `fit`, as `GridSearchCV` does.

    Args:
        selector: The `FeatureSelector`.
        params: The keyword arguments. None counts as absent.
        row_count: The number of rows in `X`.

    Raises:
        InputError: `sample_weight` is invalid, or the estimator does not take it.
    """
    params = {name: value for name, value in params.items() if value is not None}
    if "sample_weight" in params:
        params["sample_weight"] = _validate_weights(params["sample_weight"], row_count)
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(selector, "fit", **params)
        return Metadata(dict(routed.estimator.fit), dict(routed.scorer.score), True)
    if (weights := params.pop("sample_weight", None)) is None:
        return Metadata(params, {}, False)
    params[_get_weight_parameter(selector.estimator)] = weights
    scorer = check_scoring(selector.estimator, selector.scoring)
    if _accepts_weights(scorer):
        return Metadata(params, {"sample_weight": weights}, False)
    message = f"The scorer {scorer} takes no sample_weight, so all test rows count equally."
    warnings.warn(message, UserWarning, stacklevel=3)
    return Metadata(params, {}, False)


def _validate_weights(sample_weight: Any, row_count: int) -> Floats:
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight is not numeric ({error}). Pass numbers.") from None
    if weights.shape != (row_count,):
        raise InputError(
            f"sample_weight has the shape {weights.shape}, but X has {row_count} rows. "
            "Pass one weight for each row."
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(
            f"sample_weight ranges from {weights.min()} to {weights.max()}. "
            "Use finite weights of 0 or more, at least one of them positive."
        )
    return weights


def _get_weight_parameter(estimator: Any) -> str:
    """Return the keyword for weights in `estimator.fit`. A pipeline's go to its last step."""
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return f"{name}__{_get_weight_parameter(last_step)}"
    parameters = signature(estimator.fit).parameters.values()
    has_keywords = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if not (has_keywords or has_fit_parameter(estimator, "sample_weight")):
        raise InputError(
            f"{type(estimator).__name__}.fit takes no sample_weight. "
            "Omit sample_weight, or use another estimator."
        )
    return "sample_weight"


def _accepts_weights(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):  # scikit-learn's scorers have no public test.
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters
