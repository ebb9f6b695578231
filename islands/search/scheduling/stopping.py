"""Why a run stops."""

from collections.abc import Iterable
from enum import StrEnum

from islands.search.plan import SearchPlan
from islands.search.state import SearchState

MAX_INITIAL_FAILURES = 24
MAX_IDLE_STEPS = 1_000
"""An island that proposes nothing new for this many steps has stagnated."""


class StopReason(StrEnum):
    """The values of `stop_reason`. If islands finish for several, the first of them counts."""

    GENERATIONS = "generations"
    STAGNATION = "stagnation"
    COMPLETED = "completed"
    EXHAUSTED = "exhausted"
    BUDGET = "budget"
    TIME = "time"
    TARGET = "target"
    CALLBACK = "callback"
    CLOSED = "closed"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


def check_stop_rules(plan: SearchPlan, state: SearchState, has_score: bool) -> StopReason | None:
    """Return the rule of `plan` that `state` meets, if any. `has_score`: a call has succeeded."""
    target, stagnation = plan.settings.target, plan.settings.stagnation
    if not has_score and state.reported_count >= MAX_INITIAL_FAILURES:
        return StopReason.FAILED
    if target is not None and state.best_fitness >= plan.ranking.fitness_sign * target:
        return StopReason.TARGET
    if stagnation and state.reported_count - state.improved_at >= stagnation:
        return StopReason.STAGNATION
    return None


def combine_stop_reasons(reasons: Iterable[str | None]) -> StopReason:
    """Return the stop reason of a run whose islands have all finished for `reasons`."""
    return min((StopReason(reason) for reason in reasons if reason), key=list(StopReason).index)
