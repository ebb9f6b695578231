"""`islands.FeatureSelector` beside sklearn-genetic-opt and a filter, on madelon and isolet.

    python -m tests.benchmarks.selection DATA [--seeds N]

All use 5-nearest-neighbours and 3 folds, and the searches get 1,500 evaluations. A quarter of the
rows is held out. The filter keeps the top 20 by F-score, or as many as cross-validate best.
"""

import argparse
import random
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn_genetic import GAFeatureSelectionCV

from islands import FeatureSelector
from tests.benchmarks import landscapes
from tests.benchmarks.markdown import print_header, print_row

BUDGET, FOLD_COUNT, POPULATION = 1_500, 3, 30
MODEL = KNeighborsClassifier(5)


def select_by_tuned_filter(X, y, seed):
    grid = {"selectkbest__k": [5, 10, 20, 40, 80, 160, 320]}
    search = GridSearchCV(make_pipeline(SelectKBest(), MODEL), grid, cv=FOLD_COUNT)
    return search.fit(X, y).best_estimator_[0].get_support()


def select_by_sklearn_genetic(X, y, seed):
    """Each generation has twice the population's number of children."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - the peer draws from the global generators.
    generations = BUDGET // (2 * POPULATION)
    search = GAFeatureSelectionCV(
        MODEL, FOLD_COUNT, "accuracy", POPULATION, generations, verbose=False
    )
    return np.asarray(search.fit(X, y).support_, bool)


def select_by_islands(X, y, seed, **limits):
    selector = FeatureSelector(MODEL, cv=FOLD_COUNT, budget=BUDGET, random_state=seed, **limits)
    return selector.fit(X, y).support_


METHODS = {
    "all features": lambda X, y, seed: np.ones(X.shape[1], bool),
    "F-score, top 20": lambda X, y, seed: SelectKBest(k=20).fit(X, y).get_support(),
    "F-score, tuned": select_by_tuned_filter,
    "sklearn-genetic-opt": select_by_sklearn_genetic,
    "FeatureSelector": select_by_islands,
    "FeatureSelector, at most 20": partial(select_by_islands, max_features=20),
}


def evaluate_method(method, X, y, seed):
    """The held-out accuracy and the number of features."""
    train, test = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=seed)
    selected = X[:, method(X[train], y[train], seed)]
    accuracy = MODEL.fit(selected[train], y[train]).score(selected[test], y[test])
    return f"{accuracy:.1%} with {selected.shape[1]}"


def main(data, seeds):
    print_header("Table", "Method", *(f"Seed {seed}" for seed in range(seeds)))
    for name in ("madelon", "isolet"):
        X, y = landscapes.load_table(data, name)
        for label, method in METHODS.items():
            print_row(name, label, *(evaluate_method(method, X, y, seed) for seed in range(seeds)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    main(**vars(parser.parse_args()))
