"""Accuracy measurement on data that the search did not use."""
