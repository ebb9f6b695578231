"""Feature extraction from recordings: cached and parallel."""
