"""The islands, their steps, the memo and migration: deterministic, with no files or clocks."""
