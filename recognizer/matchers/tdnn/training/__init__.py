"""The structure of a network, and its training with rounded weights."""
