"""Array types, errors, configuration, imports and file writes, which every other layer uses."""
