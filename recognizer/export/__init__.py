"""Generates dependency-free C99 for a trained model."""
