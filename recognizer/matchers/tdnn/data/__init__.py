"""From recordings to training examples and validation clips."""
