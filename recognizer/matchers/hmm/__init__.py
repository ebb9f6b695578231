"""The matcher with one hidden Markov model per word."""
