"""The contract that every steady-state strategy meets, and what each one is good at."""

from collections import deque
from functools import partial

import numpy as np
import pytest

from islands.spaces import Choice, Composite, Integer, Mask, Projection, Real, Space, Weights
from islands.storage.format.codec import decode_value, encode_value, restore_state
from islands.strategies.base import INFEASIBLE_SCORE, Context, Individuals
from islands.strategies.steady.defaults import STEADY_STRATEGIES, create_default_members
from islands.strategies.steady.models.gaussian_process import MAX_HYPERPARAMETER, GaussianProcess

STRATEGIES = {strategy.name: strategy for strategy in STEADY_STRATEGIES}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Permutation(Space):
    """A user's space, with only what is required."""

    dtype = np.int64
    shape = (8,)

    def sample(self, count, rng):
        return rng.permuted(np.tile(np.arange(8), (count, 1)), axis=1)

    def mutate(self, genomes, strength, rng):
        mutants = genomes.copy()
        for mutant in mutants:
            pair = rng.choice(8, 2, replace=False)
            mutant[pair] = mutant[pair[::-1]]
        return mutants


SPACES = {
    "scalar": Real(0.1, 10, log=True),
    "vector": Real(-5, 5, shape=6),
    "integers": Integer(0, 9, shape=4),
    "choice": Choice(range(500)),
    "mask": Mask(30, max_size=8, keep=[2]),
    "weights": Weights(12),
    "projection": Projection(np.eye(3)),
    "permutation": Permutation(),
    "conditional": Composite(
        {
            "kernel": Choice(["rbf", "poly", "linear"]),
            "degree": Integer(2, 5, when={"kernel": "poly"}),
            "rate": Real(0, 1),
            "constant": Real(1, 1),
            "features": Mask(5),
        }
    ),
    "unbounded dict": Composite({"order": Permutation(), "rate": Real(0, 1)}),
}


def run_island(strategy, space, score, count, batch_size=1, in_flight=1, is_stored=False):
    """Returns all results of one island. `score` maps genomes to merits, or to rows of objectives.

    With `is_stored`, the state passes through the checkpoint format before each step.
    """
    state, seen, queue = strategy.start(space), set(), deque()
    results = archive = offspring = empty = Individuals.none(space)
    for step in range(10 * count):
        pending = np.concatenate([empty.genomes, *queue])
        rng = np.random.default_rng(step)
        context = Context(space, rng, step, 0, empty.genomes, archive, 0, batch_size, pending)
        if is_stored:
            state = restore_state(strategy.start(space), decode_value(encode_value(state), dict))
        state, offspring = strategy.tell(state, offspring, context), empty
        proposal, batch = strategy.ask(state, context), []
        genomes = space.repair(proposal.genomes, rng)
        for genome, key in zip(
            genomes, map(bytes, space.canonicalize_genomes(genomes)), strict=True
        ):
            if len(batch) < proposal.requested_count and key not in seen:
                seen.add(key)
                batch.append(genome)
        queue.extend([np.array(batch)] if batch else [])
        if sum(map(len, queue)) >= in_flight:
            values = score(genomes := queue.popleft())
            merit, objectives = (values, None) if values.ndim == 1 else (values[:, 0], values)
            ids = len(results) + np.arange(len(genomes))
            offspring = Individuals(ids, genomes, merit, merit, objectives)
            results, archive = (
                results + offspring,
                strategy.update_archive(archive, offspring, space),
            )
        if len(results) >= count:
            break
    return results


def score_with_faults(genomes):
    """A quadratic that fails for a fifth of the genomes, and is infeasible for another two."""
    weights = np.sqrt(np.arange(2, genomes.shape[1] + 2))
    merit, draws = -((genomes - 1.3) ** 2 @ weights), (genomes @ weights * 1e3) % 1
    merit = np.where(draws < 0.6, INFEASIBLE_SCORE * (1 + draws), merit)
    return np.where(draws < 0.2, -np.inf, merit)


@pytest.mark.parametrize(
    ("name", "space_name"),
    [(a, b) for a in STRATEGIES for b in SPACES if STRATEGIES[a].supports_space(SPACES[b])],
)
def test_an_island_survives_faults_and_delays_and_its_state_can_be_stored(name, space_name):
    arguments = STRATEGIES[name](), SPACES[space_name], score_with_faults, 60, 5, 15
    results = run_island(*arguments)
    assert len(results) >= 60
    assert np.array_equal(results.genomes, run_island(*arguments, is_stored=True).genomes)
    if space_name == "permutation":
        assert (np.sort(results.genomes) == np.arange(8)).all()


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("merit", [0.0, 1e300, INFEASIBLE_SCORE, -np.inf])
def test_an_island_fills_large_batches_on_a_constant_function(name, merit):
    space = next(
        SPACES[key] for key in ("vector", "mask") if STRATEGIES[name].supports_space(SPACES[key])
    )
    results = run_island(STRATEGIES[name](), space, lambda x: np.full(len(x), merit), 500, 100, 200)
    assert len(results) >= 500


@pytest.mark.parametrize("space", [Real(0, 1, shape=20_000), Mask(20_000)], ids=["real", "mask"])
def test_the_default_islands_search_long_genomes(space):
    for strategy in create_default_members(space, 1):
        results = run_island(strategy, space, lambda x: x.sum(axis=1, dtype=float), 120, 10, 10)
        assert results.merit[60:].mean() > results.merit[:10].mean()


@pytest.mark.parametrize(("name", "count"), [("trust-region", 250), ("cma-es", 500)])
def test_a_rotated_ellipsoid_is_solved(name, count):
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((6, 6)))[0]

    def score(genomes):
        return -(((genomes - 1) @ rotation) ** 2 @ np.logspace(0, 4, 6))

    assert run_island(STRATEGIES[name](), SPACES["vector"], score, count).merit.max() > -1e-6


def test_the_trust_region_finds_an_optimum_on_the_bounds():
    def score(genomes):
        return -((genomes - [9, -9, 1, 2, 3, 0]) ** 2).sum(axis=1)

    results = run_island(STRATEGIES["trust-region"](), SPACES["vector"], score, 150)
    assert results.best(1).genomes[0] == pytest.approx([5, -5, 1, 2, 3, 0], abs=1e-4)


def test_the_trust_region_follows_the_boundary_of_a_constraint():
    def score(genomes):
        violation = (6 - genomes.sum(axis=1)).clip(min=0)
        infeasible = INFEASIBLE_SCORE * (1 + np.log1p(violation))
        return np.where(violation > 0, infeasible, -(genomes**2).sum(axis=1))

    results = run_island(STRATEGIES["trust-region"](), SPACES["vector"], score, 300)
    assert results.merit.max() == pytest.approx(-6, abs=0.01)


def test_local_search_solves_leading_ones_in_fewer_calls_than_single_flips_need():
    results = run_island(
        STRATEGIES["local-search"](), Mask(60), lambda x: x.cumprod(axis=1).sum(axis=1) * 1.0, 600
    )
    assert results.merit.max() == 60  # Random single flips need 60**2 / 2 calls on average.


def test_bayesian_optimization_finds_the_best_branch_and_its_parameters():
    def score(genomes):
        parameters = SPACES["conditional"].decode_genomes(genomes)
        return np.array(
            [-abs(each.get("degree", 9) - 4) - abs(each["rate"] - 0.3) for each in parameters]
        )

    assert (
        run_island(STRATEGIES["bayesian"](), SPACES["conditional"], score, 70).merit.max() > -0.02
    )


def test_pareto_islands_cover_a_known_front():
    def score(genomes):
        distance = ((genomes[:, 1:] - 0.3) ** 2).sum(axis=1)
        return -np.stack([genomes[:, 0] + distance, 1 - genomes[:, 0] + distance], axis=1)

    losses = -run_island(STRATEGIES["pareto"](), Real(0, 1, shape=5), score, 150, 3, 6).objectives
    positions = losses[losses.sum(axis=1) < 1.05, 0]
    assert np.diff([0, *np.sort(positions), 1]).max() < 0.1


@pytest.mark.filterwarnings("error")
def test_a_batch_of_near_duplicates_is_selected_without_overflow():
    rng = np.random.default_rng(0)
    features, pending, candidates = 0.3 + rng.normal(0, 1e-6, (3, 64, 3))
    features[:8] = rng.random((8, 3))
    create_model = partial(GaussianProcess, features, np.arange(3), features.sum(axis=1))
    model = create_model(create_model(np.array([8, 8, 0, -9.0])).improve_hyperparameters())
    assert model.hyperparameters.max() <= MAX_HYPERPARAMETER
    assert len(set(model.select_batch(candidates, pending, 16, 0).tolist())) == 16
