"""The one writer of a run: its lock, checkpoints and recovery."""
