"""A causal time-delay network with an HMM decoder, trained in floats and run in integers."""
