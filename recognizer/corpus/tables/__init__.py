"""Tabular files: reading them, and loading precomputed features."""
