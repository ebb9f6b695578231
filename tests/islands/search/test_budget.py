"""The division of evaluations among steady-state islands."""

import numpy as np
import pytest

from islands.search.scheduling import budget


def simulate_steps(weights, get_merit, step_count=2000, statistics=None):
    """Returns the statistics after steps of one evaluation, of merit `get_merit(island, step)`."""
    statistics = statistics or budget.create_statistics(weights)
    for step in range(step_count):
        island = budget.select_island(statistics)
        statistics = budget.record_step(statistics, island, 1)
        statistics = budget.record_results(
            statistics, island, np.array([get_merit(island, step)], float)
        )
    return statistics


def test_without_progress_the_weights_divide_the_evaluations():
    statistics = simulate_steps([1, 3, 4], lambda island, step: 0.0)
    assert statistics.evaluation_counts == pytest.approx([250, 750, 1000], abs=2)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e200])
def test_the_improving_island_gets_most_evaluations_and_the_others_keep_the_floor(scale):
    statistics = simulate_steps([1, 1, 1], lambda island, step: scale * step * (island == 1))
    assert statistics.evaluation_counts[1] > 1700
    assert statistics.evaluation_counts.min() >= 2000 * budget.FLOOR_SHARE / 3 - 1
    assert statistics.improvement_counts[1] >= statistics.evaluation_counts[1] - 1


def test_an_island_that_has_stalled_loses_its_share():
    statistics = simulate_steps([1, 1], lambda island, step: step * (island == 0), 200)
    statistics = simulate_steps([], lambda island, step: 200.0 + step * island, 600, statistics)
    assert budget.compute_shares(statistics)[1] > 0.85


def test_failures_and_the_first_feasible_genome_leave_the_shares_finite():
    merits = [-np.inf, -3e290, -2e290, 1.0, 2.0, 3.0]
    shares = budget.compute_shares(simulate_steps([1, 1], lambda _, step: merits[step], 6))
    assert shares.sum() == pytest.approx(1)


def test_the_default_in_flight_starts_at_two_and_grows_to_a_limit():
    counts = [budget.get_default_in_flight(size) for size in (0, 2000, 10**9)]
    assert counts[0] == 2
    assert 32 <= counts[1] <= counts[2] == budget.MAX_DEFAULT_IN_FLIGHT


def test_a_retired_island_is_not_selected():
    statistics = budget.retire_island(budget.create_statistics([8, 1, 1]), 0)
    statistics = simulate_steps([], lambda island, step: 0.0, 100, statistics)
    assert statistics.evaluation_counts.tolist() == [0, 50, 50]


def test_the_initial_weights_give_way_to_the_final_ones():
    statistics = budget.create_statistics([1, 3], [9, 1])
    assert budget.compute_shares(statistics) == pytest.approx([0.9, 0.1])
    statistics = simulate_steps([], lambda island, step: 0.0, 2000, statistics)
    assert budget.compute_shares(statistics) == pytest.approx([0.25, 0.75], abs=0.01)
