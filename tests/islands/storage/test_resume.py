import errno
import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import islands
from islands import InputError, Mask, RunError
from islands.storage.format import layout
from islands.storage.writing.lock import lock_run
from tests.toy import MIXED, assert_same_run, compute_fitness, evolve


@pytest.fixture
def stopped_run(tmp_path):
    evolve(budget=100, out=tmp_path / "run")
    return tmp_path / "run"


def read_files(directory):
    return {
        path: path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and path.name != "lock"
    }


def test_a_moved_run_resumed_twice_equals_one_launched_with_the_whole_budget(stopped_run):
    moved = stopped_run.rename(stopped_run.with_name("moved"))
    evolve(budget=333, out=moved, resume=True)
    assert_same_run(evolve(budget=600, out=moved, resume=True), evolve(budget=600))
    assert len(pl.scan_parquet(moved / "memo").collect()) == 600


def test_an_interrupted_run_repeats_only_the_unfinished_calls(tmp_path):
    evaluated = []

    def fitness(genome):
        evaluated.append(genome)
        if len(evaluated) == 150:
            raise KeyboardInterrupt
        return compute_fitness(genome)

    with pytest.raises(KeyboardInterrupt, match="resume=True"):
        evolve(fitness, budget=300, out=tmp_path)
    assert islands.open_run(tmp_path).summary["stop_reason"] == "interrupted"
    assert_same_run(evolve(fitness, out=tmp_path, resume=True), evolve(budget=300))
    assert len(evaluated) <= 300 + 16


@pytest.mark.parametrize("failing_path", ["state/memo-", "checkpoint", "memo/", "generations/"])
def test_a_run_resumes_after_any_failed_write(stopped_run, monkeypatch, failing_path):
    replace = Path.replace

    def replace_or_fail(source, target):
        if failing_path in str(target):
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(RunError, match=r"No space left.*resume"):
        patch.setattr(Path, "replace", replace_or_fail)
        evolve(budget=400, out=stopped_run, resume=True)
    assert_same_run(evolve(budget=400, out=stopped_run, resume=True), evolve(budget=400))


def test_failed_evaluations_can_be_retried(tmp_path):
    def score_or_fail(genome):
        return compute_fitness(genome) if (tmp_path / "fixed").exists() or genome.flat[0] else 1 / 0

    before = evolve(score_or_fail, budget=200, out=tmp_path / "run").memo.collect()
    assert before["fitness"].has_nulls()
    (tmp_path / "fixed").touch()
    run = evolve(score_or_fail, budget=250, out=tmp_path / "run", resume=True, retry_failed=True)
    after = run.memo.collect()
    results = "fitness", "error", "feasible", "duration"
    assert after.drop(results).head(200).equals(before.drop(results))
    assert after["error"].count() == 0
    assert after["fitness"].to_list() == [
        compute_fitness(np.reshape(genome, (-1, 12))) for genome in after["genome"]
    ]


def sum_weights(weights, mask):
    return mask @ np.asarray(weights)


def create_closure(weights):
    return lambda mask: sum_weights(weights, mask)


class WeightedSum:
    def __init__(self, weights):
        self.weights, self.call_count = weights, 0

    def __call__(self, mask):
        self.call_count += 1
        return sum_weights(self.weights, mask)


@pytest.mark.parametrize(
    "create_fitness", [create_closure, WeightedSum, partial(partial, sum_weights)]
)
@pytest.mark.parametrize("container", [list, np.array, pl.Series])
def test_a_fitness_with_other_data_is_refused_and_an_equal_one_is_not(
    tmp_path, create_fitness, container
):
    resume_run = partial(evolve, space=Mask(5), config=None, out=tmp_path, resume=True)
    resume_run(create_fitness(container([1, 2, 3, 4, 5])), budget=5)
    with pytest.raises(InputError, match=r"The fitness.* changed"):
        resume_run(create_fitness(container([1, 2, 3, 4, 6])), budget=9)
    assert (
        resume_run(create_fitness(container([1, 2, 3, 4, 5])), budget=9).summary["evaluations"] == 9
    )


def test_a_refitted_estimator_is_fingerprinted_by_its_parameters(tmp_path):
    model, rows = Ridge(alpha=1), np.random.default_rng(0).normal(size=(20, 5))

    def fitness(mask):
        return model.fit(rows[:, mask], rows[:, 0]).score(rows[:, mask], rows[:, 0])

    resume_run = partial(evolve, fitness, Mask(5), config=None, out=tmp_path, resume=True)
    resume_run(budget=4)
    resume_run(budget=6)
    model.set_params(alpha=2)
    with pytest.raises(InputError, match=r"model\.alpha changed"):
        resume_run(budget=8)


def test_fitness_version_replaces_the_code_fingerprint(tmp_path):
    resume_run = partial(evolve, budget=9, out=tmp_path, resume=True)
    resume_run(compute_fitness, config={"fitness_version": "1"})
    resume_run(lambda genome: compute_fitness(genome), config={"fitness_version": "1"})
    with pytest.raises(InputError, match="fitness_version changed"):
        resume_run(compute_fitness, config={"fitness_version": "2"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fitness": lambda genome: -compute_fitness(genome)}, "The fitness.* changed"),
        ({"seed": 1}, "seed is 1, expected 0"),
        ({"config": MIXED | {"migration": {"interval": 3}}}, "migration.interval is 3, expected 2"),
        ({"budget": 50}, "already has 100"),
        ({"resume": False}, "already holds a run"),
    ],
)
def test_a_changed_setting_is_reported_and_no_file_is_modified(stopped_run, options, message):
    before = read_files(stopped_run)
    with pytest.raises(InputError, match=message):
        evolve(**{"budget": 200, "out": stopped_run, "resume": True} | options)
    assert read_files(stopped_run) == before


@pytest.mark.parametrize("pattern", ["memo/*.parquet", "state/checkpoint"])
def test_a_corrupt_file_is_reported_and_no_file_is_modified(stopped_run, pattern):
    corrupt_path = max(stopped_run.glob(pattern))
    corrupt_path.write_bytes(corrupt_path.read_bytes()[:-20])
    before = read_files(stopped_run)
    with pytest.raises(InputError, match=f"{corrupt_path.name} is damaged"):
        evolve(budget=200, out=stopped_run, resume=True)
    assert read_files(stopped_run) == before


def test_a_missing_memo_segment_is_detected(stopped_run):
    max(stopped_run.glob("memo/*")).unlink()
    with pytest.raises(InputError, match="memo is damaged"):
        evolve(budget=200, out=stopped_run, resume=True)


def test_a_newer_format_is_reported(stopped_run):
    manifest = json.loads((stopped_run / layout.MANIFEST).read_text())
    (stopped_run / layout.MANIFEST).write_text(json.dumps(manifest | {"format": 99}))
    for attempt in (islands.open_run, lambda run: evolve(budget=200, out=run, resume=True)):
        with pytest.raises(InputError, match="run format 99"):
            attempt(stopped_run)


def test_a_second_writer_is_refused(stopped_run):
    with lock_run(stopped_run), pytest.raises(InputError, match="Another process is writing"):
        evolve(budget=200, out=stopped_run, resume=True)


def test_a_directory_with_other_files_is_not_modified(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="is not a run"):
        evolve(budget=5, out=tmp_path, resume=True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
