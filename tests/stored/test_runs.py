"""Runs that release 0.1.0 wrote open whole and resume.

`runs.tar.xz` holds three runs for each case: `complete` (budget 160), `stopped` (budget 45), and
`killed` (ended without clean-up, with a journal and unpublished segments).
"""

import json
import shutil
import tarfile
import tomllib
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import islands
from recognizer import Recognizer
from recognizer.demo import DEMO_DIRECTORY
from tests.stored import objectives

ARCHIVE = Path(__file__).with_name("format-1") / "runs.tar.xz"
BUDGET = 160
TABLES = ("memo", "generations", "migrations")
PORTABLE_CASES = ["ga", "smith", "add-on", "knock-out", "exhaustive", "custom-state"]
FLOAT_CASES = ["cma", "es", "real-ga", "guided", "default", "speech", "speech-noise"]
"""Their trajectories depend on how the CPU rounds matrix products and exponentials."""


@pytest.fixture(scope="module")
def stored_runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stored")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(directory)
    for word in ("go", "nine", "no", "one"):
        (directory / "corpus" / word).mkdir(parents=True)
        for path in (DEMO_DIRECTORY / word).glob("voice0[1-8]_*"):
            shutil.copy(path, directory / "corpus" / word)
    return directory


def resume_run(stored_runs, case, path):
    """Repeat the `evolve` call that wrote the run, with `resume=True`."""
    stored = tomllib.loads((path / "config.toml").read_text())
    config = {key: stored[key] for key in ("islands", "migration")}
    fitness, space = objectives.compute_fitness, objectives.SPACES
    if case == "default":
        fitness, config = objectives.Objective(islands.Mask(objectives.FEATURE_COUNT)), None
    elif case == "custom-state":
        space = objectives.SPACES[1]
    elif case.startswith("speech"):
        tables = {key: stored[key] for key in ("recognizer", "noise")}
        fitness, space = Recognizer(stored_runs / "corpus", **tables), ()
    options = {"budget": BUDGET, "out": path, "resume": True, "workers": 0, "quiet": True}
    return islands.evolve(fitness, space, config=config, **options)


@pytest.mark.parametrize("case", PORTABLE_CASES + FLOAT_CASES)
def test_a_stored_run_opens_whole(stored_runs, case):
    path = stored_runs / case / "complete"
    run, summary = islands.open_run(path), json.loads((path / "summary.json").read_text())
    for table in TABLES:
        expected = pl.read_parquet(path / table)
        assert_frame_equal(getattr(run, table).select(expected.columns).collect(), expected)
    assert run.summary == summary
    assert (run.best.id, run.best.fitness) == (summary["best"]["id"], summary["best"]["fitness"])
    assert run.best.genome.ravel().tolist() == run.memo.collect()["genome"][run.best.id].to_list()


@pytest.mark.parametrize("variant", ["stopped", "killed"])
@pytest.mark.parametrize("case", PORTABLE_CASES + FLOAT_CASES)
def test_a_stored_run_resumes_with_all_rows_and_no_repeat(stored_runs, tmp_path, case, variant):
    path = shutil.copytree(stored_runs / case / variant, tmp_path / "run")
    run = resume_run(stored_runs, case, path)
    for table in TABLES if case in PORTABLE_CASES else ["memo"]:
        expected = pl.read_parquet(stored_runs / case / "complete" / table)
        actual = getattr(run, table).select(expected.columns).collect()
        assert len(actual) == len(expected)
        row_count = len(expected) if case in PORTABLE_CASES else 45 if variant == "stopped" else 25
        assert_frame_equal(actual.head(row_count), expected.head(row_count), check_exact=True)
    assert not run.memo.collect()["genome"].is_duplicated().any()


def test_a_stored_run_refuses_a_changed_fitness(stored_runs, tmp_path, monkeypatch):
    path = shutil.copytree(stored_runs / "ga" / "stopped", tmp_path / "run")
    monkeypatch.setattr(objectives, "OPTIMUM", objectives.OPTIMUM + 1)
    with pytest.raises(islands.InputError, match="OPTIMUM"):
        resume_run(stored_runs, "ga", path)
