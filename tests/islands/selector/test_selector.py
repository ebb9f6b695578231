import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import FitFailedWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from islands import FeatureSelector, InputError


def create_table(feature_count=5, relevant_indices=(1, 3), row_count=90, seed=0):
    X = np.random.default_rng(seed).normal(size=(row_count, feature_count))
    return X, (X[:, relevant_indices].sum(axis=1) > 0).astype(int)


def get_selected_indices(selector):
    return selector.get_support(indices=True).tolist()


def test_passes_the_checks_of_scikit_learn():
    check_estimator(FeatureSelector(GaussianNB(), cv=2, budget=2), on_skip=None)


def test_finds_the_set_that_exhaustive_cross_validation_finds():
    X, y = create_table(feature_count=4)
    selector = FeatureSelector(GaussianNB(), cv=3, scoring="neg_log_loss").fit(X, y)
    masks = [(number >> np.arange(4) & 1).astype(bool) for number in range(1, 16)]
    scores = [
        cross_val_score(GaussianNB(), X[:, mask], y, cv=3, scoring="neg_log_loss").mean()
        for mask in masks
    ]
    assert selector.support_.tolist() == masks[np.argmax(scores)].tolist()
    assert selector.best_score_ == pytest.approx(max(scores))
    assert sorted(selector.memo_.collect()["fitness"]) == pytest.approx(sorted(scores))


@pytest.mark.parametrize("table_type", [np.asarray, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_a_regressor_finds_its_inputs_in_any_type_of_table(table_type):
    X, _ = create_table(feature_count=12)
    selector = FeatureSelector(LinearRegression(), cv=2, budget=8, max_features=2)
    selected = selector.fit_transform(table_type(X), list(X[:, 2] - X[:, 9]))
    assert type(selected) is type(table_type(X))
    assert np.array_equal(
        selected.toarray() if sparse.issparse(selected) else selected, X[:, [2, 9]]
    )


def test_starts_from_features_that_only_interact():
    X, _ = create_table(feature_count=20, row_count=400)
    y = X[:, 4] * X[:, 15] > 0
    assert get_selected_indices(
        FeatureSelector(KNeighborsClassifier(), cv=2, budget=16).fit(X, y)
    ) == [4, 15]


def test_spends_its_budget_on_small_sets_when_most_features_are_useless():
    X, y = create_table(feature_count=40, row_count=300)
    X[:, 4:] /= 20  # These hardly change distances, so any gain from them is noise.
    selector = FeatureSelector(KNeighborsClassifier(), cv=2, budget=120).fit(X, y)
    assert selector.memo_.collect()["size"].tail(50).median() < 10  # Half of 40, if size were free.


def test_scores_no_set_above_max_features():
    selector = FeatureSelector(GaussianNB(), cv=2, budget=40, max_features=10)
    sizes = selector.fit(*create_table(feature_count=600)).memo_.collect()["genome"].list.sum()
    assert len(sizes) == 40 and sizes.is_between(1, 10).all()


def test_seeds_unseeded_estimators_and_folds_without_changing_them():
    tree, folds = ExtraTreeClassifier(), KFold(2, shuffle=True)
    X, y = create_table(feature_count=3, relevant_indices=(0, 1))
    selector = FeatureSelector(make_pipeline(tree), cv=folds, random_state=7).fit(X, y)
    for genome, fitness in selector.memo_.select("genome", "fitness").collect().rows():
        seeded, split = ExtraTreeClassifier(random_state=7), KFold(2, shuffle=True, random_state=7)
        assert fitness == cross_val_score(seeded, X[:, np.array(genome) > 0], y, cv=split).mean()
    assert tree.random_state is None and folds.random_state is None


def test_a_feature_that_identifies_the_speaker_is_not_selected():
    rng, speakers = np.random.default_rng(0), np.arange(120) % 20
    y = speakers % 2
    X = np.column_stack([speakers, y + rng.normal(0, 0.4, len(y))])
    selector = FeatureSelector(KNeighborsClassifier(1), cv=4)
    assert selector.fit(X, y).support_[0] and selector.best_score_ == 1
    assert get_selected_indices(selector.fit(X, y, groups=speakers.astype(str))) == [1]


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_refuses_folds_that_split_a_group():
    with pytest.raises(InputError, match="group 0 on both sides"):
        FeatureSelector(GaussianNB(), cv=KFold(3)).fit(*create_table(), groups=np.arange(90) % 5)


def test_a_frame_with_missing_values_and_categories_passes_through_a_pipeline():
    X, _ = create_table(feature_count=6)
    frame = pd.DataFrame(X, columns=list("abcdef")).mask(X > 1.5)
    frame["colour"] = pd.Categorical(np.resize(["red", "blue", None], 90))
    y = frame["colour"] == "red"
    model = make_pipeline(
        make_column_transformer(
            (OneHotEncoder(), make_column_selector(dtype_include="category")),
            remainder=SimpleImputer(),
        ),
        DecisionTreeClassifier(),
    )
    pipeline = clone(make_pipeline(FeatureSelector(model, cv=2, budget=10), model)).fit(frame, y)
    assert pipeline[0].get_feature_names_out().tolist() == ["colour"]
    assert pickle.loads(pickle.dumps(pipeline)).score(frame, y) == 1


def test_refuses_missing_values_that_the_estimator_cannot_take():
    X, y = create_table()
    with pytest.raises(ValueError, match="NaN"):
        FeatureSelector(GaussianNB()).fit(pd.DataFrame(X).mask(X > 2), y)


def test_grid_search_tunes_max_features():
    pipeline = make_pipeline(FeatureSelector(GaussianNB(), cv=2), RidgeClassifier())
    search = GridSearchCV(pipeline, {"featureselector__max_features": [1, 2]}, cv=2)
    assert get_selected_indices(search.fit(*create_table(feature_count=4)).best_estimator_[0]) == [
        1,
        3,
    ]


def test_a_second_data_set_reuses_no_score(tmp_path):
    selector = FeatureSelector(GaussianNB(), cv=2, max_features=2)
    assert get_selected_indices(selector.fit(*create_table())) == [1, 3]
    assert get_selected_indices(selector.fit(*create_table(relevant_indices=(0, 2), seed=1))) == [
        0,
        2,
    ]
    selector.set_params(out=tmp_path / "run", resume=True).fit(*create_table())
    with pytest.raises(InputError, match=r"The data.* the target"):
        selector.fit(*create_table(seed=1))


def test_a_resumed_fit_equals_an_uninterrupted_one(tmp_path):
    X, y = create_table(feature_count=8)
    frame = pd.DataFrame(X)
    uninterrupted = FeatureSelector(GaussianNB(), cv=2, budget=30).fit(frame, y)
    resumed = (
        clone(uninterrupted).set_params(out=tmp_path / "run", resume=True, budget=15).fit(frame, y)
    )
    resumed = clone(resumed).set_params(budget=30).fit(frame.copy(), y)
    columns = ["genome", "fitness"]
    assert (
        resumed.memo_.select(columns)
        .collect()
        .equals(uninterrupted.memo_.select(columns).collect())
    )


class MinimumWidthClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, columns=2):
        self.columns = columns

    def fit(self, X, y):
        if X.shape[1] < self.columns:
            raise ZeroDivisionError("too narrow")
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_warns_of_sets_that_fail_and_raises_if_all_do():
    with pytest.warns(FitFailedWarning, match="5 of 31"):
        assert (
            FeatureSelector(MinimumWidthClassifier(2), cv=2).fit(*create_table()).support_.sum()
            == 2
        )
    with pytest.raises(ZeroDivisionError, match="too narrow"):
        FeatureSelector(MinimumWidthClassifier(9), cv=2).fit(*create_table())


@pytest.mark.parametrize(
    "parameters",
    [
        {"keep": [5]},
        {"keep": [True, False]},
        {"keep": ["age"]},
        {"keep": [0, 1], "max_features": 1},
        {"max_features": 0.5},
        {"scoring": ["f1", "recall"]},
        {"budget": 0},
        {"resume": True},
    ],
)
def test_names_an_invalid_parameter(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        FeatureSelector(GaussianNB(), **parameters).fit(*create_table())


def test_a_pickled_selector_holds_no_polars_object():
    selector = FeatureSelector(GaussianNB(), cv=2, budget=5).fit(*create_table())
    assert b"polars." not in (pickled := pickle.dumps(selector))
    assert pickle.loads(pickled).memo_.collect().equals(selector.memo_.collect())


@pytest.mark.parametrize("keep", [["h", "a"], [7, 0], np.array([0, 7]), pd.Index(["A", "h"])])
def test_every_evaluated_mask_includes_the_kept_features(keep):
    X, y = create_table(feature_count=10, row_count=200)
    selector = FeatureSelector(GaussianNB(), cv=2, budget=12, max_features=4, keep=keep)
    selector.fit(pd.DataFrame(X, columns=list("abcdefghij")), y)
    masks = np.stack(selector.memo_.collect()["genome"].to_list())
    assert masks[:, [0, 7]].all() and masks.sum(axis=1).max() == 4
    assert selector.get_feature_names_out().tolist() == ["a", "b", "d", "h"]


@pytest.mark.parametrize(
    ("parameters", "fit_params", "message"),
    [
        ({"keep": [0]}, {}, "keep"),
        ({"max_features": 2}, {}, "max_features"),
        ({}, {"sample_weight": np.arange(90)}, "metadata"),
    ],
)
def test_a_resume_refuses_other_limits_and_weights(tmp_path, parameters, fit_params, message):
    selector = FeatureSelector(GaussianNB(), cv=2, budget=3, out=tmp_path, resume=True)
    selector.fit(*create_table())
    with pytest.raises(InputError, match=message):
        selector.set_params(**parameters).fit(*create_table(), **fit_params)


def test_a_selector_pickled_without_the_newer_parameters_can_be_cloned():
    state = FeatureSelector(GaussianNB()).__getstate__()
    del state["keep"], state["param_space"]
    (selector := FeatureSelector.__new__(FeatureSelector)).__setstate__(state)
    assert clone(selector).keep is None
