"""Steady-state strategies: the members of the default archipelago, which share one archive."""
