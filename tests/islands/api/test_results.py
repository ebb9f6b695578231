"""The result of `evolve` is correct for unusual functions, settings and paths."""

import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import islands
from islands import InputError, Mask, Weights
from islands.core.errors import EvaluationWarning
from recognizer import Recognizer
from tests.toy import assert_same_run, evolve

EXHAUSTIVE_MASKS = {"strategy": "exhaustive", "kind": "mask"}


@pytest.mark.parametrize(
    "get_result", [sys.exit, lambda: np.ma.masked, lambda: "7", lambda: 7j, lambda: None]
)
def test_a_call_without_a_real_number_fails_and_is_reported(get_result):
    with pytest.warns(EvaluationWarning, match="4 of 7 evaluations failed"):
        run = evolve(lambda mask: get_result() if mask[0] else -mask.sum(), Mask(3), config=None)
    assert run.best.fitness == -1


def test_the_best_genome_has_the_dtype_that_the_fitness_received():
    levels = np.array([0.0, 5.0, 1.0, 2.0])
    config = {"islands": {"masks": EXHAUSTIVE_MASKS}}
    best = evolve(lambda genome: levels[genome].sum(), [Mask(4), Weights(4)], config=config).best
    assert levels[best.genome].sum() == best.fitness == 20


def test_the_front_includes_masks_that_a_weights_island_evaluated_first():
    weights = {"strategy": "exhaustive", "kind": "weights"}
    config = {"islands": {"weights": weights, "masks": EXHAUSTIVE_MASKS}}
    run = evolve(lambda genome: genome @ [1, 2, 4], [Mask(3), Weights(3)], config=config)
    assert [(entry["size"], entry["fitness"]) for entry in run.summary["front"]] == [
        (1, 4),
        (2, 6),
        (3, 7),
    ]


def test_a_config_may_add_a_limit_to_a_space_but_not_override_one():
    config = {"space": {"mask": {"max_size": 5}}}
    assert evolve(np.sum, Mask(12), config=config, budget=30).best.size == 5
    with pytest.raises(InputError, match=r"space\.mask\.max_size = 5.* has 3"):
        evolve(np.sum, Mask(12, max_size=3), config=config)


def test_stagnation_lifts_the_default_budget():
    config = {"stagnation": 2500, "islands": {"masks": {"strategy": "ga"}}}
    assert evolve(np.sum, Mask(40), config=config).summary["stop_reason"] == "stagnation"


def test_early_failures_do_not_stop_a_run_whose_other_islands_succeed():
    config = {"islands": {"masks": EXHAUSTIVE_MASKS | {"count": 4, "offspring": 25}}}
    run = evolve(lambda mask: 1 / (int(mask.sum()) - 1), Mask(30, max_size=2), config=config)
    assert (run.summary["stop_reason"], run.summary["evaluations"]) == ("exhausted", 30 + 435)


@pytest.mark.parametrize("name", ["run-06:04", "~/run", "file:run"])
def test_the_output_directory_is_resolved_once(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    evolve(lambda mask: os.chdir("/") or mask.sum(), Mask(5), config=None, budget=9, out=name)
    assert len(islands.open_run(tmp_path / name.removeprefix("~/")).memo.collect()) == 9


@dataclass(frozen=True, slots=True)
class Progress(islands.State):
    step_count: int


class Sampler(islands.Strategy):
    def start(self, space):
        return Progress(islands.Individuals.none(space), 0)

    def ask(self, state, context):
        genomes = context.space.sample(16, context.rng)
        return islands.Proposal.of(genomes, "start").first_new(1 + state.step_count % 3)

    def tell(self, state, offspring, context):
        return Progress(offspring, state.step_count + 1)


def test_a_state_with_slots_and_any_class_name_resumes(tmp_path):
    config = {"islands": {"samplers": Sampler()}}
    evolve(config=config, budget=9, out=tmp_path)
    assert_same_run(
        evolve(config=config, budget=30, out=tmp_path, resume=True),
        evolve(config=config, budget=30),
    )


def test_no_background_thread_imports_pandas():
    script = """
import sys, threading, islands
def check_import(event, arguments):
    is_background = threading.current_thread().name != "MainThread"
    if event == "import" and arguments[0].startswith("pandas") and is_background:
        print(arguments[0])
sys.addaudithook(check_import)
islands.evolve(lambda mask: mask.sum(), islands.Mask(20), time=1.5, workers=0, quiet=True)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""


@pytest.fixture
def table_path(tmp_path):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=80) for name in ("T", "t", "Ab", "aB")}
    columns |= {"label": ["a", "b"] * 40, "speaker": np.repeat(list("stuvwxyz"), 10)}
    pl.DataFrame(columns).write_parquet(tmp_path / "table.parquet")
    return tmp_path / "table.parquet"


def test_keep_prefers_the_exact_name_and_refuses_an_ambiguous_one(table_path):
    def select_features(name):
        config = {
            "space": {"mask": {"keep": [name], "max_size": 1}},
            "islands": {"a": EXHAUSTIVE_MASKS},
        }
        return evolve(Recognizer(table_path), config=config).summary["best"]["features"]

    assert (select_features("T"), select_features("t")) == (["T"], ["t"])
    with pytest.raises(InputError, match="Ab or aB"):
        select_features("ab")


def test_start_from_refuses_a_run_that_searched_on_held_out_speakers(table_path):
    def search(start_from=None, **data):
        config = {"start_from": start_from, "islands": {"a": EXHAUSTIVE_MASKS}}
        return evolve(Recognizer(table_path, data=data), config=config).path

    first = search()
    assert search(first, held_out=0.125)  # A subset of the same held-out speakers.
    with pytest.raises(InputError, match=r"start_from.* now held out"):
        search(first, fold=1)
