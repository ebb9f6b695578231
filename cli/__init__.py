"""The `islands` command."""
