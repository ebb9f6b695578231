"""`param_space`: features and hyperparameters in one search."""

import pickle
from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from islands import Choice, FeatureSelector, InputError, Integer, Real

X = np.random.default_rng(0).normal(size=(120, 8))
Y = X[:, 0] * X[:, 2] > 0


def test_finds_the_optimum_of_an_exhaustive_grid_search():
    masks = [np.array(bits, bool) for bits in product((0, 1), repeat=3)][1:]
    scores = {
        (tuple(mask), k): cross_val_score(
            KNeighborsClassifier(k), X[:, :3][:, mask], Y, cv=2
        ).mean()
        for mask, k in product(masks, (1, 9, 41))
    }
    selector = FeatureSelector(
        KNeighborsClassifier(), cv=2, param_space={"n_neighbors": [1, 9, 41]}
    )
    selector.fit(X[:, :3], Y)
    assert sorted(selector.memo_.collect()["fitness"]) == pytest.approx(sorted(scores.values()))
    best_key = tuple(selector.support_), selector.best_params_["n_neighbors"]
    assert selector.best_score_ == scores[best_key] == max(scores.values())


def test_tunes_conditional_parameters_of_a_pipeline_within_the_limits():
    param_space = {
        "svc__kernel": Choice(["linear", "rbf"]),
        "svc__gamma": Real(0.1, 10, log=True, when={"svc__kernel": "rbf"}),
    }
    model = make_pipeline(SVC(kernel="linear"))
    selector = FeatureSelector(model, cv=2, budget=40, keep=[2], max_features=3)
    selector = pickle.loads(pickle.dumps(selector.set_params(param_space=param_space).fit(X, Y)))
    assert selector.support_[[0, 2]].all() and selector.best_params_["svc__kernel"] == "rbf"
    assert selector.memo_.collect()["feature_count"].max() == 3
    tuned = clone(model).set_params(**selector.best_params_)
    assert cross_val_score(tuned, selector.transform(X), Y, cv=2).mean() == selector.best_score_
    assert model[0].kernel == "linear"


def test_starts_from_the_estimators_own_parameters_and_prefers_fewer_features():
    tree, param_space = DecisionTreeClassifier(max_depth=7), {"max_depth": Integer(1, 30)}
    selector = FeatureSelector(tree, cv=2, budget=12, param_space=param_space)
    selector.fit(np.sign(X), X[:, 5] > 0)
    assert selector.memo_.collect()["parameters"][0]["max_depth"] == 7
    assert selector.get_support(indices=True).tolist() == [5]


def test_resumes_to_the_same_memo_and_refuses_another_space(tmp_path):
    selector = FeatureSelector(Ridge(), cv=2, budget=16, param_space={"alpha": Real(0, 9)})
    expected = selector.fit(X, X[:, 1]).memo_.drop("duration").collect()
    selector.set_params(out=tmp_path, resume=True, budget=12).fit(X, X[:, 1])
    resumed = clone(selector).set_params(budget=16).fit(X, X[:, 1])
    assert resumed.memo_.drop("duration").collect().equals(expected)
    with pytest.raises(InputError, match="param_space"):
        selector.set_params(budget=20, param_space={"alpha": Real(0, 5)}).fit(X, X[:, 1])


@pytest.mark.parametrize(
    ("param_space", "message"),
    [
        ({"C": Real(1, 2)}, "Did you mean svc__C"),
        ([{"svc__C": [1, 2]}], "Use a dict"),
        ({"svc__C": 3}, "svc__C"),
    ],
)
def test_an_invalid_param_space_is_refused(param_space, message):
    with pytest.raises(InputError, match=message):
        FeatureSelector(make_pipeline(SVC()), param_space=param_space).fit(X, Y)
