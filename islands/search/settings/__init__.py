"""The settings of a search: its limits, spaces, objectives and migration."""
