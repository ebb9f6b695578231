"""Directories of recordings, labelled by their paths."""
