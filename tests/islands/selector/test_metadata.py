"""`sample_weight` and `groups`, by default and with metadata routing."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from islands import FeatureSelector, InputError

X = np.random.default_rng(0).normal(size=(90, 3))
IS_WEIGHTED = np.arange(90) % 3 == 0
WEIGHTS = np.where(IS_WEIGHTED, 50.0, 1.0)
Y = np.where(IS_WEIGHTED, X[:, 2], X[:, 0])
"""Feature 0 explains most rows, and feature 2 most of the weight."""


def compute_expected_score(score_weights=WEIGHTS):
    scores = []
    for train, test in KFold(3).split(X):
        model = Ridge().fit(X[train, 2:], Y[train], sample_weight=WEIGHTS[train])
        predictions = model.predict(X[test, 2:])
        scores.append(r2_score(Y[test], predictions, sample_weight=score_weights[test]))
    return pytest.approx(np.mean(scores))


@pytest.mark.parametrize("scoring", [None, "r2"])
@pytest.mark.parametrize("estimator", [Ridge(), make_pipeline(FunctionTransformer(), Ridge())])
def test_weights_reach_the_estimator_and_the_scorer(estimator, scoring):
    selector = FeatureSelector(estimator, cv=3, scoring=scoring, max_features=1)
    assert selector.fit(X, Y).support_[0]
    assert selector.fit(X, Y, sample_weight=WEIGHTS.tolist()).support_[2]
    assert selector.best_score_ == compute_expected_score()


def test_a_scorer_without_weights_gives_a_warning():
    selector = FeatureSelector(Ridge(), cv=3, scoring=lambda model, X, y: model.score(X, y))
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        selector.set_params(keep=[2], max_features=1).fit(X, Y, sample_weight=WEIGHTS)
    assert selector.best_score_ == compute_expected_score(np.ones(90))


@pytest.mark.parametrize("is_score_weighted", [True, False])
def test_routing_follows_the_requests_through_pipelines(is_score_weighted):
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight="importance")
        ridge.set_score_request(sample_weight="importance" if is_score_weighted else False)
        selector = FeatureSelector(make_pipeline(ridge), cv=3, keep=[2], max_features=1)
        pipeline = make_pipeline(selector, ridge).fit(X, Y, importance=WEIGHTS)
    expected = compute_expected_score(WEIGHTS if is_score_weighted else np.ones(90))
    assert pipeline[0].best_score_ == expected


def test_routing_passes_groups_without_a_request_and_refuses_unrequested_metadata():
    with config_context(enable_metadata_routing=True):
        selector = FeatureSelector(Ridge(), cv=GroupKFold(2), max_features=1)
        pipeline = make_pipeline(selector, Ridge()).fit(X, Y, groups=np.arange(90) % 4)
        assert pipeline[0].support_[0]
        with pytest.raises(TypeError, match="importance"):
            selector.fit(X, Y, groups=np.arange(90) % 4, importance=WEIGHTS)


@pytest.mark.parametrize(
    ("estimator", "weights", "message"),
    [
        (KNeighborsRegressor(), WEIGHTS, "KNeighborsRegressor.fit takes no sample_weight"),
        (Ridge(), WEIGHTS[1:], r"shape \(89,\), but X has 90 rows"),
        (Ridge(), -WEIGHTS, "from -50.0 to -1.0"),
        (Ridge(), WEIGHTS * np.nan, "finite"),
        (Ridge(), "balanced", "not numeric"),
    ],
)
def test_invalid_weights_are_refused(estimator, weights, message):
    with pytest.raises(InputError, match=message):
        FeatureSelector(estimator).fit(X, Y, sample_weight=weights)
