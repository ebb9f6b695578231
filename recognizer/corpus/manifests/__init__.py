"""Files that list recordings with their labels, one module per format."""
