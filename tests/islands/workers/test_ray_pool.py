"""Searches on a Ray that the calling program has started."""

import os
import random
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sklearn

import islands
from islands import InputError, Mask
from islands.workers.ray_pool import RayPool
from islands.workers.ray_session import ray, use_private_settings
from islands.workers.worker import ScoreTask
from tests.toy import MIXED, assert_same_run, compute_fitness, evolve

SMALL_CONFIG = {"islands": {"a": {"strategy": "ga", "population": 4, "offspring": 4, "count": 2}}}


@pytest.fixture(scope="module", autouse=True)
def running_ray():
    with use_private_settings():
        ray.init("local", include_dashboard=False, num_cpus=4, object_store_memory=10**8)
        yield
        assert ray.is_initialized(), "a search must leave the caller's Ray running"
        ray.shutdown()


@pytest.mark.parametrize(("workers", "max_delay"), [(1, 0), (4, 0.03)])
def test_any_number_of_workers_gives_the_same_run_with_one_call_a_row(workers, max_delay, tmp_path):
    def score_with_delay(genome):
        time.sleep(max_delay * random.random())
        with Path(tmp_path, "calls").open("a") as log:
            log.write("call\n")
        return compute_fitness(genome)

    assert_same_run(evolve(score_with_delay, budget=300, workers=workers), evolve(budget=300))
    assert (tmp_path / "calls").read_text().count("call") == 300


def test_one_slow_island_is_spread_over_all_workers():
    config = {"islands": {"a": {"strategy": "ga", "offspring": 16}}}
    run = evolve(lambda _: time.sleep(0.1) or os.getpid(), config=config, budget=240, workers=3)
    assert run.memo.collect()["fitness"].n_unique() == 3


def test_a_fitness_may_write_to_its_own_arrays():
    buffer = np.zeros(100_000)
    run = evolve(
        lambda mask: np.add(mask.sum(), 0, out=buffer)[0], Mask(3), config=SMALL_CONFIG, workers=1
    )
    assert run.best.fitness == 3


def test_arrival_order_uses_the_budget_without_duplicates():
    run = evolve(config=MIXED | {"evaluation": {"order": "arrival"}}, budget=300, workers=2)
    assert run.memo.collect()["genome"].n_unique() == 300


@pytest.mark.parametrize(
    ("fault", "settings", "reason"),
    [
        (lambda: os._exit(1), {}, "crashed its worker twice"),
        (lambda: time.sleep(3600), {"timeout": 2}, "time limit of 2 s"),
    ],
)
def test_a_genome_that_crashes_or_times_out_is_the_only_failure(fault, settings, reason):
    def fitness(mask):
        return fault() if mask.tolist() == [1, 0, 1, 1] else mask.sum()

    run = evolve(fitness, Mask(4), config=SMALL_CONFIG | {"evaluation": settings}, workers=2)
    failed = run.memo.filter(pl.col("fitness").is_null()).collect()
    assert failed["genome"].to_list() == [[1, 0, 1, 1]]
    assert reason in failed["error"][0]
    assert run.summary["evaluations"] == 15


def test_an_unserializable_fitness_is_refused_before_the_run_starts(tmp_path):
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent to workers.*lock"):
        evolve(lambda genome: lock.locked(), workers=1, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_workers_get_the_callers_sklearn_config_and_a_thread_for_each_cpu():
    def inspect_worker(mask):
        import numba

        is_configured = sklearn.get_config()["transform_output"] == "pandas"
        return 100 * is_configured + 10 * pl.thread_pool_size() + numba.get_num_threads()

    with sklearn.config_context(transform_output="pandas"):
        config = {"evaluation": {"cpus": 2}}
        assert evolve(inspect_worker, Mask(1), config=config, workers=1).best.fitness == 122


@pytest.mark.parametrize(
    "error",
    [
        ray.exceptions.OutOfMemoryError("the node is low on memory"),
        ray.exceptions.ActorUnavailableError("the node is unreachable", None),
    ],
)
def test_a_worker_that_its_environment_ends_does_not_fail_the_genome(error, monkeypatch):
    submit_task, errors = RayPool.submit_task, [error] * 2

    def submit_or_fail(pool, worker, task):
        submit_task(pool, worker, task)
        if isinstance(task, ScoreTask) and errors:
            pool._calls[worker][-1] = call = Future()
            call.set_exception(errors.pop())

    monkeypatch.setattr(RayPool, "submit_task", submit_or_fail)
    summary = evolve(np.sum, Mask(1), config=None, workers=1).summary
    assert (summary["evaluations"], summary["failed"], errors) == (1, 0, [])


@pytest.mark.parametrize("noisy", [False, True])
def test_the_default_search_gives_the_same_run_on_workers(noisy):
    def measure(parameters, seed=0):
        time.sleep(0.02 * random.random())
        return {"loss": parameters["x"] ** 2 + seed % 5 / 100, "cost": parameters["n"]}

    space = {"x": islands.Real(-1, 1), "n": islands.Integer(1, 9)}
    options = {"objectives": {"loss": "minimize"}, "constraints": {"cost": (None, 5)}}
    options |= {"config": None, "noisy": noisy, "in_flight": 9, "budget": 50}
    assert_same_run(evolve(measure, space, workers=3, **options), evolve(measure, space, **options))


def test_a_missing_measure_on_a_worker_is_an_input_error():
    with pytest.raises(InputError, match=r"^The fitness returned .* lacks the measure 'loss'"):
        evolve(
            lambda mask: {"cost": 1},
            Mask(3),
            config=None,
            objectives={"loss": "minimize"},
            workers=1,
        )
