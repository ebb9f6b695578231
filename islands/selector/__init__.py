"""Feature selection for scikit-learn."""

from islands.selector.estimator import FeatureSelector

__all__ = ["FeatureSelector"]
