"""A running search: its lifecycle, event loop, signals, live display and summary."""
