"""The contract of the generational strategies, and the optima that the simple ones must find."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import islands
from islands import Context, Individuals, Mask, Projection, Weights
from islands.strategies import STRATEGIES
from islands.strategies.base import INFEASIBLE_SCORE
from islands.strategies.merit import rescale_infeasible_merits

FEATURE_COUNT = 16
OPTIMUM = np.linspace(0, 3, FEATURE_COUNT)
MASK, WEIGHTS = Mask(FEATURE_COUNT), Weights(FEATURE_COUNT)
PROJECTION = Projection(np.ones((2, FEATURE_COUNT)))
SETTINGS = {
    "exhaustive": {"offspring": 50},
    "ga": {"population": 16, "offspring": 16},
    "smith": {"generations": 40},
}
SPACES_BY_STRATEGY = (
    dict.fromkeys(["guided", "ga", "smith"], (MASK, WEIGHTS))
    | dict.fromkeys(["add-on", "knock-out", "exhaustive"], (MASK,))
    | dict.fromkeys(["cma", "es", "real-ga"], (PROJECTION,))
)
CASES = [
    pytest.param(name, space, id=f"{name}-{space.kind}")
    for name, spaces in SPACES_BY_STRATEGY.items()
    for space in spaces
]


def compute_fitness(genome):
    return -float(np.abs(np.atleast_2d(genome).mean(axis=0) - OPTIMUM).sum())


def run_strategy(name, space, fitness=compute_fitness, **options):
    config = {"islands": {"a": {"strategy": name} | SETTINGS.get(name, {})}}
    return islands.evolve(fitness, space, config=config, workers=0, quiet=True, **options)


def simulate_island(name, space, compute_merit, is_valid, generation_count):
    """Run `ask` and `tell` without a memo, and return all evaluated individuals."""
    strategy, rng = STRATEGIES[name](**SETTINGS.get(name, {})), np.random.default_rng(0)
    state, evaluated = strategy.start(space), Individuals.none(space)
    context = Context(space, rng, 0, 0, evaluated.genomes, evaluated)
    while context.generation < generation_count:
        if (proposal := strategy.ask(state, context)) is None:
            break
        assert np.isfinite(proposal.genomes).all()
        genomes = space.repair(proposal.genomes, rng)
        genomes = genomes[is_valid(genomes, context.generation)][: proposal.requested_count]
        merit = compute_merit(genomes)
        offspring = Individuals(len(evaluated) + np.arange(len(merit)), genomes, merit, merit)
        evaluated += offspring
        archive = strategy.update_archive(context.archive, offspring, space)
        context = replace(context, generation=context.generation + 1, archive=archive)
        state = strategy.tell(state, offspring, context)
    return evaluated


@pytest.mark.parametrize(("name", "space"), CASES)
def test_a_strategy_never_repeats_and_resumes_to_the_same_run(name, space, tmp_path):
    expected = run_strategy(name, space, budget=120)
    run_strategy(name, space, budget=45, out=tmp_path)
    resumed = run_strategy(name, space, budget=120, out=tmp_path, resume=True)
    for table in ("memo", "generations"):
        frames = (getattr(run, table).drop("duration", strict=False) for run in (expected, resumed))
        assert_frame_equal(*pl.collect_all(frames), check_exact=True)
    assert not expected.memo.collect()["genome"].is_duplicated().any()


@pytest.mark.parametrize(("name", "space"), [c for c in CASES if c.values[0] != "exhaustive"])
def test_a_strategy_beats_random_sampling_with_the_same_budget(name, space):
    run = run_strategy(name, space, budget=150 if name == "guided" else 400)
    rng, evaluation_count = np.random.default_rng(0), run.summary["evaluations"]
    samples = [space.decode_genomes(space.sample(evaluation_count, rng)) for _ in range(9)]
    assert run.best.fitness > np.median([max(map(compute_fitness, each)) for each in samples])


@pytest.mark.parametrize(("name", "space"), CASES)
def test_a_strategy_continues_after_failures(name, space):
    def fitness(genome):
        checksum = int(1000 * np.ravel(genome) @ np.arange(genome.size))
        return np.nan if checksum % 7 == 2 else compute_fitness(genome)

    scores = run_strategy(name, space, fitness, budget=100).memo.collect()["fitness"]
    assert len(scores) == 100
    assert 0 < scores.null_count() < 50


@pytest.mark.parametrize("valid_count", [0, 1, 2])
@pytest.mark.parametrize("first_generation", [0, 3])
@pytest.mark.parametrize(("name", "space"), CASES)
def test_a_strategy_accepts_empty_and_short_offspring(name, space, first_generation, valid_count):
    def is_valid(genomes, generation):
        is_limited = first_generation <= generation < first_generation + 3
        return np.arange(len(genomes)) < (valid_count if is_limited else np.inf)

    evaluated = simulate_island(name, space, lambda g: g.sum(axis=1, dtype=float), is_valid, 10)
    if name in ("add-on", "knock-out"):  # They finish when no neighbour is valid.
        assert len(np.unique(evaluated.genomes, axis=0)) == len(evaluated)
    else:
        assert len(evaluated) >= 14


@pytest.mark.parametrize("name", ["guided", "ga", "smith"])
def test_a_strategy_reaches_the_feasible_region_and_improves_inside_it(name):
    def compute_merit(genomes):
        violations = np.maximum(genomes[:, :12].sum(axis=1, dtype=float) - 2, 0)
        fitness = genomes[:, 12:].sum(axis=1, dtype=float)
        return np.where(violations > 0, INFEASIBLE_SCORE * (1 + np.log1p(violations)), fitness)

    evaluated = simulate_island(name, Mask(24), compute_merit, lambda *_: slice(None), 40)
    assert evaluated.merit.max() >= 11  # One random mask in 16,000 does.


def test_infeasible_merits_keep_their_order_on_the_feasible_scale():
    merit = np.array([5, 3 * INFEASIBLE_SCORE, -np.inf, 1, 2 * INFEASIBLE_SCORE])
    assert rescale_infeasible_merits(merit).tolist() == [5, -3, -np.inf, 1, -1]


@pytest.mark.parametrize("name", ["add-on", "knock-out", "exhaustive"])
def test_on_a_linear_fitness_the_classic_methods_find_the_best_mask_of_each_size(name):
    values = np.array([3, -1, 4, -2, 5, 9, 2, 6])
    run = run_strategy(name, Mask(8), lambda mask: mask @ values)
    expected = [max(map(sum, combinations(values, size))) for size in range(1, 9)]
    assert [entry["fitness"] for entry in run.summary["front"]] == expected
    assert run.summary["evaluations"] == (255 if name == "exhaustive" else 36)
    assert run.summary["stop_reason"] == ("exhausted" if name == "exhaustive" else "completed")
    assert run.summary["enough"] == 6


def test_cma_adapts_to_an_ellipsoid():
    scales = np.logspace(0, 2, 6)

    def fitness(matrix):
        return -np.sum((scales * (matrix[0] - 2)) ** 2)

    run = run_strategy("cma", Projection(np.ones((1, 6))), fitness, budget=3000)
    np.testing.assert_allclose(run.best.genome, 2, atol=1e-3)


def test_cma_keeps_a_finite_step_size_on_a_plateau():
    run = run_strategy("cma", PROJECTION, lambda m: compute_fitness(m) > -13, budget=6000)
    assert run.summary["stop_reason"] == "budget"
    assert run.memo.select(pl.col("genome").explode().is_finite().all()).collect().item()
