"""An estimator's cross-validated score, as a problem over masks."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from islands.core.arrays import Array, Floats, Genomes, Ints
from islands.problems.base import Metric, Problem
from islands.problems.fingerprint import compute_fingerprint
from islands.problems.fingerprint_v1 import compute_fingerprint_v1
from islands.selector.filters import create_initial_masks
from islands.selector.folds import Folds, set_default_seed
from islands.selector.metadata import Metadata
from islands.spaces import Mask, Space

SIZE_PENALTY = 3
"""In standard errors for each unit of log(size). Chance alone gains about half as much."""


class CrossValidation(Problem):
    """Scores with fixed folds and seeds: a mask is scored once, so its score must be repeatable.

    Args:
        estimator: It is cloned, never changed.
        scoring: One scorer, its name, or None for the estimator's `score`.
        data: The features and the targets. The targets may be None.
        folds: The (train, test) rows of each fold.
        metadata: Further arguments for the estimator and the scorer.
        mask_space: The subsets of features.
        seed: For the initial masks, and for estimators that have no seed.
    """

    is_batched = False
    metrics: tuple[Metric, ...] = (Metric("fitness"), Metric("loss", "minimize"))

    def __init__(
        self,
        estimator: Any,
        scoring: Any,
        data: tuple[Any, Any],
        folds: Folds,
        metadata: Metadata,
        mask_space: Mask,
        seed: int,
    ) -> None:
        (self.X, self.y), self.folds, self.metadata = data, folds, metadata
        self.spaces, self.mask_space, self.seed = [mask_space], mask_space, seed
        self.estimator, self.scoring = clone(estimator), scoring
        for component in (self.estimator, *self.estimator.get_params().values()):
            set_default_seed(component, seed)
        self.scorer = check_scoring(self.estimator, scoring)

    def score(self, space: Space, genomes: Genomes) -> Floats:
        """Return the metrics of one mask in `genomes`."""
        return np.array([self.score_mask(self.estimator, genomes[0])])

    def score_mask(self, estimator: Any, mask: Array) -> tuple[float, float]:
        """Return the mean score of `estimator` on `mask`, and its negation plus a size penalty."""
        columns = _safe_indexing(self.X, np.flatnonzero(mask), axis=1)
        with config_context(enable_metadata_routing=self.metadata.is_routing_enabled):
            scores = [self._score_fold(estimator, columns, *fold) for fold in self.folds]
        score = float(np.mean(scores))
        penalty = SIZE_PENALTY * self._estimate_standard_error(score) * np.log(columns.shape[1])
        return score, penalty - score

    def _score_fold(self, estimator: Any, X: Any, train: Ints, test: Ints) -> Any:
        fit_params = _check_method_params(X, self.metadata.fit_params, train)
        score_params = _check_method_params(X, self.metadata.score_params, test)
        fitted = clone(estimator).fit(*self._select_rows(X, train), **fit_params)
        return self.scorer(fitted, *self._select_rows(X, test), **score_params)

    def _select_rows(self, X: Any, rows: Ints) -> tuple[Any, Any]:
        return _safe_indexing(X, rows), None if self.y is None else _safe_indexing(self.y, rows)

    def _estimate_standard_error(self, score: float) -> float:
        """Return an estimate from the distance to a perfect score, or 0 for an unknown scale."""
        is_classification = is_classifier(self.estimator)
        if callable(self.scoring) or not (is_classification or is_regressor(self.estimator)):
            return 0
        weights = self.metadata.sample_weight
        # With weights, Kish's effective sample size.
        row_count = self.X.shape[0] if weights is None else weights.sum() ** 2 / (weights @ weights)
        if str(self.scoring).startswith("neg_"):
            return float(abs(score) / row_count**0.5)
        gap = np.clip(1 - score, 0, 0.5)
        return float(np.sqrt((gap * (1 - gap) if is_classification else 2 * gap**2) / row_count))

    def get_initial_genomes(self, space: Space) -> Genomes:
        """Return the masks of `space` that cheap rankings of the features suggest."""
        weights, is_classification = self.metadata.sample_weight, is_classifier(self.estimator)
        return create_initial_masks(
            self.X, self.y, weights, is_classification, self.mask_space, self.seed
        )

    def fingerprint(self) -> dict[str, str]:
        """Return the digests of the data, the folds, the estimator and the options."""
        inputs = (
            self._get_inputs()
            | self._get_options()
            | {"max_features": self.mask_space.max_size, "param_space": None}
        )
        return {
            path: digest
            for name, value in inputs.items()
            for path, digest in compute_fingerprint(value, name).items()
        }

    def compute_fingerprint_v1(self) -> dict[str, str]:
        """Return the digests of release 0.1.0. Any option that it lacked changes `scoring`."""
        inputs, options = self._get_inputs(), self._get_options()
        if any(options.values()):
            inputs["scoring"] = list(options)
        return {
            key.replace("fitness", name, 1): digest
            for name, value in inputs.items()
            for key, digest in compute_fingerprint_v1(value).items()
        }

    def _get_inputs(self) -> dict[str, Any]:
        inputs = {"data": self.X, "target": None if self.y is None else np.asarray(self.y)}
        return inputs | {"split": self.folds, "estimator": self.estimator, "scoring": self.scoring}

    def _get_options(self) -> dict[str, Any]:
        params = [*self.metadata.fit_params.items(), *self.metadata.score_params.items()]
        return {"keep list": self.mask_space.keep, "fit metadata": params}
