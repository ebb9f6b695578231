"""The run directory: its format, its one writer, and its readers."""
