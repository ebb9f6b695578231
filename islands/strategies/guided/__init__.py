"""The strategy in which models of the memo select the genomes to evaluate."""

from islands.strategies.guided.strategy import Guided

__all__ = ["Guided"]
