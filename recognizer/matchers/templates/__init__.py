"""The matcher with one mean template per word."""
