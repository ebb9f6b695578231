"""Read-only access to runs."""
