"""Which steady-state island steps next, and how many evaluations are in flight.

Everything here is a pure function of the order of allocations and results, so a run repeats.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Floats, Ints

MAX_DEFAULT_IN_FLIGHT = 128
FLOOR_SHARE = 0.15
"""The share of evaluations that is divided by the islands' weights alone."""
INITIAL_PHASE = 150
"""After this many evaluations, an island's weight is halfway from its initial to its final one."""
BASE_RATE = 0.005
"""The reward per evaluation that is assumed of an island without recent improvements."""


@dataclass(frozen=True)
class BudgetStatistics:
    """What `select_island` decides by. Each array has one element for each island."""

    weights: Floats
    """The relative shares while no island improves."""
    initial_weights: Floats
    """The same at the start of the run. They give way to `weights` over `INITIAL_PHASE`."""
    credits: Floats
    """Evaluations that an island's share entitled it to, minus those that it was allocated."""
    evaluation_counts: Ints
    improvement_counts: Ints
    """How many of an island's batches raised the best merit of the run."""
    recent_evaluations: Floats
    recent_rewards: Floats
    best_merit: float = -np.inf
    typical_gain: float = 0.0
    """A moving average of the improvements of `best_merit`."""


def create_statistics(
    weights: Sequence[float], initial_weights: Sequence[float] | None = None
) -> BudgetStatistics:
    """Return the statistics of a new run. The positive `initial_weights` default to `weights`."""
    late, early = np.array([weights, initial_weights or weights], float)
    zeros, counts = np.zeros(len(weights)), np.zeros(len(weights), np.int64)
    return BudgetStatistics(late, early, zeros, counts, counts, zeros, zeros)


def get_default_in_flight(memo_size: int) -> int:
    """Return how many evaluations may be pending: 2, plus 2% of the memo.

    A result teaches less the more there are, so the delay of late results costs little.
    """
    return min(2 + memo_size // 50, MAX_DEFAULT_IN_FLIGHT)


def get_batch_size(in_flight: int) -> int:
    """Return the size of a step's batch. A step is due when that many of `in_flight` are free."""
    return max(1, in_flight // 3)


def compute_shares(statistics: BudgetStatistics) -> Floats:
    """Return each island's current share of new evaluations. The shares sum to 1."""
    rates = statistics.recent_rewards / (statistics.recent_evaluations + 5)
    blend = 1 / (1 + (statistics.evaluation_counts.sum() / INITIAL_PHASE) ** 3)
    weights = blend * statistics.initial_weights + (1 - blend) * statistics.weights
    scores = weights * (rates + BASE_RATE)
    floor = FLOOR_SHARE * weights / weights.sum()
    return np.asarray(floor + (1 - FLOOR_SHARE) * scores / scores.sum())


def select_island(statistics: BudgetStatistics) -> int:
    """Return the index of the island that is furthest behind its share."""
    credits = statistics.credits + compute_shares(statistics)
    return int(np.where(statistics.weights > 0, credits, -np.inf).argmax())


def record_step(statistics: BudgetStatistics, island: int, batch_size: int) -> BudgetStatistics:
    """Charge `island` for a step of `batch_size`, even if the memo allocated fewer genomes."""
    credits = statistics.credits + batch_size * compute_shares(statistics)
    credits[island] -= batch_size
    return replace(statistics, credits=credits)


def retire_island(statistics: BudgetStatistics, island: int) -> BudgetStatistics:
    """Return statistics under which `island` is not selected again, unless it is the last."""
    is_island = np.arange(len(statistics.weights)) == island
    if not (weights := np.where(is_island, 0, statistics.weights)).any():
        return statistics
    initial_weights = np.where(is_island, 0, statistics.initial_weights)
    return replace(statistics, weights=weights, initial_weights=initial_weights)


def record_results(
    statistics: BudgetStatistics, island: int, merits: Floats, follows_progress: bool = True
) -> BudgetStatistics:
    """Return the statistics after a batch of `island` with these `merits` has been consumed.

    Without `follows_progress` an improvement earns no reward, so the shares stay as they are.
    """
    is_island = np.arange(len(statistics.weights)) == island
    best_merit = float(merits.max(initial=statistics.best_merit))
    has_improved = best_merit > statistics.best_merit
    reward, typical_gain = 0.0, statistics.typical_gain
    if has_improved and (gain := best_merit - statistics.best_merit) < np.inf:
        # A reward from 0 to 1 that does not depend on the scale of the fitness. The limit keeps
        # one leap, such as that to the first feasible genome, from hiding all later gains.
        typical_gain = min(typical_gain or gain, 100 * gain)
        reward, typical_gain = gain / (gain + typical_gain), 0.7 * typical_gain + 0.3 * gain
    evaluation_counts = statistics.evaluation_counts + len(merits) * is_island
    decay = np.exp(-len(merits) / (30 + evaluation_counts.sum() / 10))
    return replace(
        statistics,
        evaluation_counts=evaluation_counts,
        improvement_counts=statistics.improvement_counts + has_improved * is_island,
        recent_evaluations=decay * statistics.recent_evaluations + len(merits) * is_island,
        recent_rewards=decay * statistics.recent_rewards + follows_progress * reward * is_island,
        best_merit=best_merit,
        typical_gain=typical_gain,
    )
