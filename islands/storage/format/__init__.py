"""What a run directory holds: its files, records and columns."""
