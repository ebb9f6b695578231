"""What a local search has learnt about changing each gene of its current genome.

A gene's risk is the probability that changing it lowers the merit. As in adaptive group testing, a
candidate changes genes whose risks sum to about `GROUP_RISK`. So genes that matter are tried alone,
the least harmful first, and genes without an effect are tried together.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Flags, Floats, Ints

GROUP_RISK = 0.7
UNKNOWN_RISK = 0.5
NEUTRAL_RISK = 0.002
HARMFUL_RISK = 0.9
"""A gene above this risk was harmful when it was last changed."""


@dataclass
class GeneRisks:
    """A mutable working copy. Each array has one element for each gene.

    Attributes:
        risks: The probabilities.
        losses: The merit that the gene's latest change has cost.
        is_tested: Whether that change was to the current genome.
        volatility: How often a harmful gene has stopped being so, as a moving average.
    """

    risks: Floats
    losses: Floats
    is_tested: Flags
    volatility: float

    def record_change(self, genes: Ints, gain: float) -> None:
        """Learn that changing all of `genes` raises the merit by `gain`."""
        risks = self.risks[genes]
        if len(genes) == 1:
            if risks[0] > HARMFUL_RISK:
                self.volatility += 0.05 * ((gain >= 0) - self.volatility)
            self.is_tested[genes], self.losses[genes] = True, abs(gain)
        if gain < 0:  # Bayes' rule, given that at least one of the genes is harmful.
            self.risks[genes] = (risks / (1 - np.prod(1 - risks))).clip(max=1)
        else:  # After a gain the search moves, and the harm lies in changing the gene back.
            self.risks[genes] = np.maximum(risks, 1 / len(genes)) if gain else NEUTRAL_RISK

    def record_move(self, is_changed: Flags, is_improvement: bool) -> None:
        """Learn that the current genome has changed in the genes `is_changed`."""
        self.is_tested = is_changed & (is_changed.sum() == 1)
        if is_improvement:  # About one neutral gene is assumed to matter from now on.
            is_neutral = self.risks < UNKNOWN_RISK
            self.risks[is_neutral] += 1 / max(int(is_neutral.sum()), 2)

    def select_groups(self, count: int, is_pending: Flags, rng: Generator) -> Flags:
        """Return (count, genes): the genes that each candidate changes, best candidate first."""
        risks, size = self.risks, len(self.risks)
        ranks = np.argsort(np.lexsort((rng.random(size), self.losses))) / size
        is_used, is_harmful = self.is_tested | is_pending, risks > HARMFUL_RISK
        order = np.argsort(4 * is_used + 2 * is_harmful + ranks + 0.3 * rng.random(size))
        singles = order[risks[order] > GROUP_RISK / 2][:count].tolist()
        neutral = np.flatnonzero(risks <= GROUP_RISK / 2)
        retest_rate = min(max(4 * self.volatility, 0.1), 0.8)
        groups = np.zeros((count, size), bool)
        for group in groups:
            rate = 0.0
            if singles and not self.is_tested[singles[0]]:
                rate = retest_rate if is_harmful[singles[0]] else 1
            if singles and (not len(neutral) or rng.random() < rate):
                group[singles.pop(0)] = True
            elif len(neutral):
                genes = rng.permutation(neutral)
                limit = int(np.searchsorted(np.cumsum(risks[genes]), GROUP_RISK))
                group[genes[: max(1, min(limit, rng.binomial(len(genes), 0.5)))]] = True
            else:
                group[rng.integers(0, size, 2)] = True
        return groups
