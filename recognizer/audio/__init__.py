"""Audio files and signals: discovery, decoding and additive noise."""
