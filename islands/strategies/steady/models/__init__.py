"""What the strategies learn from the archive."""
