"""Merits for strategies that use their magnitudes, and not only their order."""

import numpy as np

from islands.core.arrays import Floats
from islands.strategies.base import INFEASIBLE_SCORE

LOWEST_INFEASIBLE_SCORE = 1000 * INFEASIBLE_SCORE
"""No violation gives a lower score, because the logarithm of a float is less than 710."""


def rescale_infeasible_merits(merit: Floats) -> Floats:
    """Return `merit` (count,) in the same order, with infeasible entries on the feasible scale.

    They are evenly spaced below the worst feasible entry, over the range of the feasible entries.
    All other entries, failures included, are unchanged.
    """
    is_infeasible = (merit > LOWEST_INFEASIBLE_SCORE) & (merit <= INFEASIBLE_SCORE)
    if not is_infeasible.any():
        return merit
    feasible = merit[merit > INFEASIBLE_SCORE]
    worst, best = (feasible.min(), feasible.max()) if len(feasible) else (0, 0)
    ranks = 1 + np.unique(-merit[is_infeasible], return_inverse=True)[1]
    rescaled = merit.copy()
    rescaled[is_infeasible] = worst - (best - worst or abs(worst) or 1) * ranks / ranks.max()
    return rescaled
