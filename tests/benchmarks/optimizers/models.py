"""Hyperparameter searches of scikit-learn models: a space and a cross-validated error for each."""

import warnings

import numpy as np
from sklearn import config_context, datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import SelectPercentile
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from islands import Choice, Integer, Real

MAX_ROWS = 600
SCALERS = {"none": lambda: None, "standard": StandardScaler, "range": MinMaxScaler}
SVM_SPACE = {
    "scaler": Choice(["standard", "range"]),
    "kernel": Choice(["rbf", "poly", "sigmoid"]),
    "C": Real(1e-3, 1e3, log=True),
    "gamma": Real(1e-5, 10, log=True),
    "degree": Integer(2, 5, when={"kernel": "poly"}),
    "coef0": Real(-1, 1, when={"kernel": ["poly", "sigmoid"]}),
}
TREE_SPACE = {
    "max_depth": Integer(1, 16),
    "min_samples_leaf": Integer(1, 60, log=True),
    "max_features": Real(0.1, 1),
}


def create_neighbors(percentile, projection, component_count=None, **parameters):
    projector = PCA(component_count, whiten=projection == "whiten") if component_count else None
    steps = SelectPercentile(percentile=percentile), projector, KNeighborsClassifier(**parameters)
    return make_pipeline(*steps)


MODELS = {
    "SVC": (lambda **parameters: SVC(max_iter=5000, **parameters), SVM_SPACE),
    "SVR": (
        lambda **parameters: SVR(max_iter=5000, **parameters),
        SVM_SPACE | {"epsilon": Real(1e-3, 1, log=True)},
    ),
    "tree": (
        lambda **parameters: DecisionTreeClassifier(random_state=0, **parameters),
        TREE_SPACE
        | {"criterion": Choice(["gini", "entropy"]), "ccp_alpha": Real(1e-5, 0.1, log=True)},
    ),
    "boosting": (
        lambda **parameters: GradientBoostingRegressor(random_state=0, **parameters),
        TREE_SPACE
        | {
            "n_estimators": Integer(5, 40),
            "learning_rate": Real(0.01, 1, log=True),
            "subsample": Real(0.3, 1),
        },
    ),
    "neighbors": (
        create_neighbors,
        {
            "scaler": Choice(list(SCALERS)),
            "percentile": Integer(50, 100),
            "projection": Choice(["none", "rotate", "whiten"]),
            "component_count": Integer(2, 15, when={"projection": ["rotate", "whiten"]}),
            "n_neighbors": Integer(1, 50, log=True),
            "weights": Choice(["uniform", "distance"]),
            "p": Choice([1, 2]),
        },
    ),
    "MLP": (
        lambda **parameters: MLPClassifier(max_iter=15, random_state=0, **parameters),
        {
            "scaler": Choice(list(SCALERS)),
            "hidden_layer_sizes": Integer(2, 64, log=True),
            "activation": Choice(["relu", "tanh", "logistic"]),
            "solver": Choice(["adam", "sgd"]),
            "momentum": Real(0, 0.99, when={"solver": "sgd"}),
            "learning_rate_init": Real(1e-4, 1, log=True),
            "alpha": Real(1e-6, 10, log=True),
        },
    ),
}
DEVELOPMENT_TASKS = [("SVR", "diabetes"), ("tree", "digits"), ("SVC", "breast_cancer")]
REPORTED_TASKS = [
    ("SVC", "digits"),
    ("boosting", "diabetes"),
    ("neighbors", "breast_cancer"),
    ("MLP", "wine"),
]


def create_error_function(model_name, dataset_name, seed):
    """Returns the 3-fold error of a dict of parameters. `seed` selects the rows and the folds.

    It is the squared error of standardized targets for a regressor, the Brier score for the MLP,
    and the error rate otherwise.
    """
    inputs, targets = getattr(datasets, f"load_{dataset_name}")(return_X_y=True)
    if is_regression := dataset_name == "diabetes":
        targets = (targets - targets.mean()) / targets.std()
    rows = np.random.default_rng(seed).permutation(len(targets))[:MAX_ROWS]
    folds = [(rows[train], rows[test]) for train, test in KFold(3).split(rows)]

    def compute_fold_errors(train, test, scaler="none", **parameters):
        model = make_pipeline(SCALERS[scaler](), MODELS[model_name][0](**parameters))
        model.fit(inputs[train], targets[train])
        if model_name == "MLP":
            expected = targets[test, None] == model.classes_
            return ((model.predict_proba(inputs[test]) - expected) ** 2).sum(axis=1)
        predicted = model.predict(inputs[test])
        return (predicted - targets[test]) ** 2 if is_regression else predicted != targets[test]

    def compute_error(parameters):
        with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
            try:
                errors = [compute_fold_errors(*fold, **parameters) for fold in folds]
            except ValueError:  # The training has diverged.
                return 10.0
        return float(np.fmin(np.concatenate(errors).mean(), 10))

    return compute_error


def suggest_parameters(trial, space):
    """Returns the parameters that an Optuna trial suggests in `space`, conditions included."""
    parameters = {}
    for name, member in space.items():
        if any(parameters.get(key) not in options for key, options in (member.when or {}).items()):
            continue
        if isinstance(member, Choice):
            parameters[name] = trial.suggest_categorical(name, member.options)
        else:
            suggest = trial.suggest_int if isinstance(member, Integer) else trial.suggest_float
            parameters[name] = suggest(name, member.low, member.high, log=member.log)
    return parameters
