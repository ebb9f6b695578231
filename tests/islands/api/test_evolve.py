import gc
import random
import tracemalloc

import numpy as np
import polars as pl
import pytest

import islands
from islands import InputError, Mask, Projection, RunError, Weights
from tests.toy import MIXED, SPACES, assert_same_run, compute_fitness, evolve, read_table


@pytest.fixture(scope="module")
def mixed_run():
    return evolve(budget=900)


def test_each_genome_is_one_call_and_one_row():
    evaluated = []
    run = evolve(
        lambda genome: evaluated.append(np.ravel(genome).tolist()) or compute_fitness(genome),
        budget=700,
    )
    memo = run.memo.collect()
    assert sorted(evaluated) == sorted(memo["genome"].to_list())
    assert memo["genome"].n_unique() == 700
    assert memo["id"].to_list() == list(range(700))
    assert set(memo["kind"]) == {"mask", "weights", "projection"}


def test_each_stored_score_is_that_of_its_genome_after_migration_across_kinds(mixed_run):
    for row in mixed_run.memo.collect().iter_rows(named=True):
        assert row["fitness"] == compute_fitness(np.reshape(row["genome"], (-1, 12)))
        assert all(parent < row["id"] for parent in row["parents"])
    conversions = mixed_run.migrations.filter(
        pl.col("source_kind") != pl.col("target_kind")
    ).collect()
    assert conversions["accepted"].any()
    assert set(conversions["target_kind"]) == {"mask", "weights", "projection"}


def test_a_generation_describes_its_members(mixed_run):
    fitness = mixed_run.memo.collect()["fitness"].to_numpy()
    for row in mixed_run.generations.collect().iter_rows(named=True):
        scores = fitness[row["members"]]
        assert (row["best"], row["worst"]) == (scores.max(), scores.min())
        assert row["unique"] == len(set(row["members"]))


@pytest.mark.parametrize("budget", [1, 37, 400])
def test_a_smaller_budget_gives_a_prefix_of_the_memo(mixed_run, budget):
    assert read_table(evolve(budget=budget)).equals(read_table(mixed_run).head(budget))


def test_a_time_limit_gives_a_prefix_of_the_memo():
    run = evolve(time=0.3)
    assert run.summary["stop_reason"] == "time"
    assert read_table(run).equals(read_table(evolve(budget=run.summary["evaluations"])))


def test_the_run_depends_on_the_seed_and_not_on_global_random_state(mixed_run):
    def reseed_and_score(genome):
        np.random.seed(random.randrange(99))  # noqa: NPY002
        return compute_fitness(genome)

    assert_same_run(mixed_run, evolve(reseed_and_score, budget=900))
    assert not read_table(evolve(budget=50, seed=1)).equals(read_table(mixed_run).head(50))


def test_a_batch_fitness_gives_the_same_run(mixed_run):
    assert_same_run(
        mixed_run, evolve(lambda batch: [*map(compute_fitness, batch)], batch=True, budget=900)
    )


@pytest.mark.parametrize("config", [None, {"islands": {"a": {"strategy": "ga", "count": 4}}}])
def test_three_features_are_exhausted_in_seven_calls(config):
    run = evolve(lambda mask: mask @ [2, -1, 3], Mask(3), budget=1000, config=config)
    assert (run.summary["evaluations"], run.summary["stop_reason"]) == (7, "exhausted")
    assert run.best.genome.tolist() == [True, False, True]


def test_a_genetic_algorithm_exhausts_a_finite_space():
    config = {"islands": {"a": {"strategy": "ga", "offspring": 512, "count": 2}}}
    run = evolve(lambda batch: batch.sum(1), Weights(8), batch=True, budget=10**6, config=config)
    assert (run.summary["evaluations"], run.summary["stop_reason"]) == (4**8 - 1, "exhausted")


@pytest.mark.parametrize(("setting", "value"), [("target", -7), ("stagnation", 40)])
def test_a_stop_rule_ends_the_run_and_is_the_stop_reason(setting, value):
    run = evolve(budget=5000, config=MIXED | {setting: value})
    assert run.summary["stop_reason"] == setting
    assert run.summary["evaluations"] < 5000
    assert setting != "target" or run.best.fitness >= value


def test_ties_go_to_the_smaller_genome_and_none_is_empty():
    run = evolve(lambda genome: 0.0, [Mask(2), Weights(2)], config=None)
    assert run.best.size == 1
    assert run.best.id == run.memo.filter(size=1).select(pl.min("id")).collect().item()
    assert run.memo.select(pl.min("size")).collect().item() == 1


def test_converted_migrants_keep_a_size_limit():
    spaces = [Mask(600, max_size=10), Projection(np.ones((1, 600)))]
    tables = {"a": {"strategy": "ga", "offspring": 8}, "b": {"strategy": "cma"}}
    config = {"islands": tables, "migration": {"interval": 1}}
    masks = evolve(np.sum, spaces, config=config, budget=400).memo.filter(kind="mask").collect()
    assert "conversion" in masks["origin"]
    assert masks["genome"].list.sum().is_between(1, 10).all()


@pytest.mark.parametrize("batch", [False, True])
def test_failures_are_recorded_and_never_win_or_migrate(batch):
    def fitness(genome):
        first = np.ravel(genome)[:3].tolist()
        if first == [1, 0, 0]:
            raise ValueError("no such filter")
        return {(0, 1, 0): np.nan, (0, 0, 1): np.inf}.get(tuple(first), compute_fitness(genome))

    run = evolve(
        (lambda genomes: [*map(fitness, genomes)]) if batch else fitness, batch=batch, budget=600
    )
    memo = run.memo.collect()
    failed = memo.filter(pl.col("fitness").is_null())
    assert set(failed["error"].str.split("\n").list.first()) == {
        "ValueError: no such filter",
        "the fitness was nan",
        "the fitness was inf",
    }
    assert memo["error"].count() == len(failed) == run.summary["failed"]
    assert not set(failed["id"]) & {run.best.id, *run.migrations.collect()["id"]}


def test_if_all_fail_the_run_stops_early_with_the_first_traceback(tmp_path):
    with pytest.raises(RunError, match=r"ZeroDivisionError(.|\n)*test_evolve.py"):
        evolve(lambda genome: 1 / 0, budget=5000, out=tmp_path)
    summary = islands.open_run(tmp_path).summary
    assert summary["stop_reason"] == "failed"
    assert summary["evaluations"] < 100


@pytest.mark.parametrize("strategy", ["ga", "guided"])
@pytest.mark.parametrize(
    ("topology", "expected_edges"),
    [
        ("none", set()),
        ("ring", {(0, 1), (1, 2), (2, 0)}),
        ("full", {(0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2)}),
        ([[2, 0]], {(2, 0)}),
    ],
)
def test_migrants_follow_the_topology(strategy, topology, expected_edges):
    config = {"islands": {"a": {"strategy": strategy, "count": 3}}}
    config["migration"] = {"topology": topology, "interval": 1}
    run = evolve(space=SPACES[1], config=config, budget=800 if strategy == "ga" else 200)
    assert set(run.migrations.select("source", "target").collect().rows()) == expected_edges
    memo = run.memo.collect()
    lineage = memo.select("island", "parents").explode("parents").drop_nulls()
    has_foreign_parent = (lineage["island"] != memo["island"].gather(lineage["parents"])).any()
    assert has_foreign_parent == bool(expected_edges)
    assert set(lineage["island"]) == {0, 1, 2}


def test_random_displacement_accepts_nearly_every_migrant():
    migration = {"leaving": "random", "displaced": "random", "interval": 1}
    config = {"islands": {"a": {"strategy": "ga", "count": 2}}, "migration": migration}
    run = evolve(space=SPACES[1], config=config, budget=1000)
    assert run.migrations.collect()["accepted"].mean() > 0.8


def test_a_run_can_start_from_the_elites_of_another(mixed_run):
    config = {"start_from": mixed_run.path, "islands": {"a": {"strategy": "cma"}}}
    run = evolve(lambda genome: 2 * compute_fitness(genome), config=config, budget=9)
    assert run.best.fitness == 2 * mixed_run.top(1, pl.col("kind") == "projection")[0].fitness


def test_memory_does_not_grow_with_the_genomes():
    config = {"islands": {"a": {"strategy": "es", "offspring": 100}}}
    space = Projection(np.ones((10, 150)))
    tracemalloc.start()
    evolve(lambda batch: batch[:, 0, 0], space, batch=True, config=config, budget=40_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 1500 * 8 / 2


def test_a_table_outlives_its_run_object():
    memo = evolve(budget=20).memo
    gc.collect()
    assert len(memo.collect()) == 20


def test_many_runs_scan_as_one_table_with_their_settings(tmp_path):
    paths = [
        evolve(budget=10 + seed, seed=seed, out=tmp_path / f"run[{seed}]").path for seed in (1, 2)
    ]
    counts = islands.scan_runs(paths).group_by("seed", "migration.interval").len()
    assert sorted(counts.collect().rows()) == [(1, 2, 11), (2, 2, 12)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": []}, "needs a space"),
        ({"space": [Mask(3), Weights(4)], "config": None}, "same number of features"),
        ({"space": Mask(3)}, "islands.weights searches weights"),
        ({"resume": True}, "needs out"),
        ({"workers": -1}, "workers is -1"),
        ({"config": {"evaluation": {"timeout": 1}}}, "timeout needs workers"),
    ],
)
def test_invalid_arguments_are_reported(options, message):
    with pytest.raises(InputError, match=message):
        evolve(**options)
