"""`islands.FeatureSelector`."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from joblib import cpu_count
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, check_array, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted, validate_data

from islands.api.evolve import evolve
from islands.core.arrays import Flags
from islands.core.errors import EvaluationWarning, InputError, RunError
from islands.problems.base import Problem
from islands.selector.folds import create_folds
from islands.selector.metadata import Metadata, route_metadata
from islands.selector.problem import CrossValidation
from islands.selector.space import FEATURES_KEY, create_mask_space, get_island_tables
from islands.selector.tuning import JointTuning
from islands.storage.reading.run import Run


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Selects the features with the best cross-validated score. Ties go to the smaller set.

    Args:
        estimator: A classifier, a regressor or a pipeline. It is cloned, never changed.
        cv: A number of folds, a splitter, or (train, test) pairs. The folds are drawn once.
        scoring: One scorer or its name. Default: the estimator's `score`.
        budget: The number of evaluations. Default: 2,000, unless `time` is given.
        max_features: The most features to select, those in `keep` included.
        keep: Features that are always selected, by name or by index from 0.
        param_space: A space or a list of options for each parameter of `estimator` to tune.
        n_jobs: Ray workers; -1 for one on each core. None and 1 run in this process.
        random_state: Seeds the search, and any folds and estimators that lack a seed. None is 0.
        out: A run directory to keep.
        resume: Continues the run at `out`, if there is one.
        time: How long to search, in seconds or as text such as "10m".
        address: A Ray cluster to join.

    Attributes:
        support_: The mask of the selected features.
        best_params_: The parameters from `param_space` that were selected with them.
        best_score_: Their mean score over the folds. The search makes it optimistic.
        memo_: A polars LazyFrame of all evaluations.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        scoring: Any = None,
        budget: int | None = None,
        max_features: int | None = None,
        keep: Sequence[int | str] | None = None,
        param_space: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        out: str | Path | None = None,
        resume: bool = False,
        time: str | float | None = None,
        address: str | None = None,
    ) -> None:
        self.estimator, self.param_space = estimator, param_space
        self.cv, self.scoring = cv, scoring
        self.budget, self.max_features, self.keep = budget, max_features, keep
        self.n_jobs, self.random_state = n_jobs, random_state
        self.out, self.resume, self.time, self.address = out, resume, time, address

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the best subset of the columns of `X`.

        Args:
            X: (rows, features): an array, a sparse matrix or a data frame.
            y: The targets.
            groups: A label for each row. No group is on both sides of a split.
            **params: For the estimator's `fit`; `sample_weight` also goes to the scorer. With
                metadata routing enabled, each goes to whichever requests it.

        Returns:
            This selector.

        Raises:
            InputError: A parameter is invalid, or the run at `out` cannot be resumed.
        """
        if self.resume and self.out is None:
            raise InputError("resume=True needs out=, the directory of the run to continue.")
        X, y, groups = indexable(self._validate_features(X, reset=True), y, groups)
        validation = self._create_problem(X, y, groups, route_metadata(self, params, X.shape[0]))
        tuning = JointTuning(validation, self.param_space) if self.param_space else None
        with (
            TemporaryDirectory(prefix="islands-") as temporary_directory,
            warnings.catch_warnings(action="ignore", category=EvaluationWarning),
        ):
            output_directory = self.out or temporary_directory
            run = self._run_search(tuning or validation, validation.seed, output_directory)
            best, summary, self.memo_ = run.best, run.summary, run.memo.collect().lazy()
            self.best_params_ = tuning.select_best(run) if tuning else {FEATURES_KEY: best.genome}
        self.support_: Flags = self.best_params_.pop(FEATURES_KEY)
        self.best_score_ = best.fitness
        if summary["failed"]:
            failures = f"{summary['failed']} of {summary['evaluations']} evaluations failed"
            message = f"{failures} and were skipped. The first:\n{summary['first_error']}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        return self

    def _create_problem(self, X: Any, y: Any, groups: Any, metadata: Metadata) -> CrossValidation:
        if y is None and get_tags(self.estimator).target_tags.required:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        if isinstance(self.scoring, list | tuple | set | dict):
            raise InputError(f"scoring is {self.scoring!r}. Pass one scorer or its name.")
        seed = self.random_state or 0
        if not isinstance(seed, Integral):
            seed = check_random_state(copy.deepcopy(seed)).randint(2**31 - 1)
        y = y if y is None or hasattr(y, "shape") else np.asarray(y)
        feature_names = list(getattr(self, "feature_names_in_", ()))
        space = create_mask_space(self.n_features_in_, feature_names, self.max_features, self.keep)
        folds = create_folds(self.cv, X, y, groups, is_classifier(self.estimator), int(seed))
        problem = CrossValidation(
            self.estimator, self.scoring, (X, y), folds, metadata, space, int(seed)
        )
        problem.feature_names = feature_names
        return problem

    def _run_search(self, problem: Problem, seed: int, output_directory: str | Path) -> Run:
        workers = self.n_jobs
        if workers is not None and workers < 0:
            workers = None if self.address else max(1, cpu_count() + 1 + workers)
        try:
            return evolve(
                problem,
                config={"islands": get_island_tables(problem.spaces[0])},
                budget=self.budget,
                time=self.time,
                seed=seed,
                out=output_directory,
                resume=self.resume,
                workers=0 if workers in (None, 1) and not self.address else workers,
                address=self.address,
                quiet=True,
            )
        except RunError:  # If the estimator fails, raise its own exception.
            problem.score(space := problem.spaces[0], problem.get_initial_genomes(space)[:1])
            raise

    def transform(self, X: Any) -> Any:
        """Return the selected columns of `X`. A data frame keeps its type, names and dtypes."""
        check_is_fitted(self)
        return _safe_indexing(self._validate_features(X, reset=False), self.support_, axis=1)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that sends metadata from `fit` to the estimator and the scorer."""
        scorer = check_scoring(self.estimator, self.scoring, allow_none=True)
        return (
            MetadataRouter(owner=self)
            .add_self_request(self)
            .add(
                estimator=self.estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
            .add(scorer=scorer, method_mapping=MethodMapping().add(caller="fit", callee="score"))
        )

    def _validate_features(self, X: Any, reset: bool) -> Any:
        """Reject what the estimator would, so that the search cannot silently avoid a column."""
        allows_nan, is_frame = get_tags(self).input_tags.allow_nan, hasattr(X, "columns")
        if not is_frame:
            options = {"accept_sparse": ("csr", "csc"), "ensure_all_finite": not allows_nan}
            dtype = None if self._has_pipeline() else "numeric"
            return validate_data(self, X, reset=reset, dtype=dtype, **options)
        if not allows_nan:
            check_array(X, accept_sparse=True, estimator=self, input_name="X")
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _has_pipeline(self) -> bool:
        """A pipeline may accept missing values and text, although its tags do not say so."""
        return any(isinstance(value, Pipeline) for value in self.get_params().values())

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def __getstate__(self) -> dict[str, Any]:
        """Store `memo_` as Parquet: a pickled LazyFrame loads only in the same polars version."""
        state = dict(super().__getstate__())
        if "memo_" in state:
            self.memo_.collect().write_parquet(parquet := io.BytesIO())
            state["memo_"] = parquet.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("memo_"), bytes):
            state = state | {"memo_": pl.read_parquet(state["memo_"]).lazy()}
        super().__setstate__({"keep": None, "param_space": None} | state)  # 0.1.0 lacked both.

    def __sklearn_tags__(self) -> Tags:
        tags, estimator_tags = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = estimator_tags.input_tags.allow_nan or self._has_pipeline()
        tags.input_tags.sparse = estimator_tags.input_tags.sparse
        tags.target_tags.required = estimator_tags.target_tags.required
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
