"""Runs of format 2, which stopped at `STORED_BUDGET`, and models of formats 2 and 3."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import islands
from cli.commands.export import Selection, export_model
from cli.commands.launch import run_search
from cli.settings import load_run_settings
from recognizer import Detector, Model, Recognizer
from recognizer.demo import DEMO_DIRECTORY
from tests.streams import create_stream, list_recordings

DIRECTORY = Path(__file__).with_name("format-2")
STORED_BUDGET, BUDGET = 36, 48
FIRST_RECIPE_ID = 29
SPACE = {
    "rate": islands.Real(1e-3, 1, log=True),
    "depth": islands.Integer(1, 8),
    "kernel": islands.Choice(["rbf", "poly"]),
    "degree": islands.Integer(2, 5, when={"kernel": "poly"}),
}
CASES = {
    "parameters": {"space": SPACE},
    "mask": {"space": islands.Mask(12)},
    "real": {"space": islands.Real(-1, 1, shape=3)},
    "noisy": {"space": SPACE, "noisy": True},
    "objectives": {"space": SPACE, "objectives": {"gain": "maximize", "cost": "minimize"}},
    "tdnn": {"word_hmms": False},
    "word-hmms": {},
}


def compute_measures(genome):
    values = [*genome.values()] if isinstance(genome, dict) else genome
    numbers = np.array([value for value in values if not isinstance(value, str)], float)
    return {"gain": np.sin(numbers @ np.arange(1, len(numbers) + 1)), "cost": numbers.sum()}


def run_case(case, path, budget):
    options = {"budget": budget, "out": path, "resume": True, "workers": 0, "quiet": True}
    if "space" in CASES[case]:
        options |= {"objectives": {"gain": "maximize"}, "config": {"fitness_version": "1"}}
        return islands.evolve(compute_measures, **options | CASES[case])
    settings = {"matcher": "tdnn", "steps": 20, "max_bytes": 1500} | CASES[case]
    problem = Recognizer(data={"exclude": ["[a-fr-tz]*"]}, recognizer=settings)
    return islands.evolve(problem, config="neural", **options)


@pytest.fixture(scope="module")
def stored_runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stored")
    for path in DIRECTORY.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(directory)
    return directory


@pytest.mark.parametrize("case", CASES)
def test_a_stored_run_opens_whole_and_resumes_without_a_repeat(stored_runs, tmp_path, case):
    path = shutil.copytree(stored_runs / case, tmp_path / "run")
    expected = pl.read_parquet(path / "memo")
    assert len(expected) == STORED_BUDGET
    assert_frame_equal(islands.open_run(path).memo.select(expected.columns).collect(), expected)
    memo = run_case(case, path, BUDGET).memo.collect()
    assert_frame_equal(memo.select(expected.columns).head(STORED_BUDGET), expected)
    keys = memo.select(pl.col("^(kind|genome|seed)$"))
    assert len(memo) == BUDGET and not keys.is_duplicated().any()


def test_a_stored_optimizer_keeps_its_results_and_its_pending_candidates(stored_runs, tmp_path):
    path = shutil.copytree(stored_runs / "optimizer", tmp_path / "run")
    with islands.Optimizer(SPACE, out=path, resume=True) as optimizer:
        assert [candidate.id for candidate in optimizer.pending] == [1, 3]
        assert (optimizer.best.id, optimizer.best.fitness) == (2, 2)
        assert optimizer.ask(1)[0].id == 4


@pytest.mark.parametrize("case", ["tdnn", "word-hmms"])
def test_commands_resume_and_export_a_stored_run_as_it_is(stored_runs, tmp_path, case):
    path = shutil.copytree(stored_runs / case, tmp_path / "run")
    settings = load_run_settings(path, budget=STORED_BUDGET + 2)
    run_search(settings, path, resume=True, workers=0)
    assert len(islands.open_run(path).memo.collect()) == STORED_BUDGET + 2
    export_model(path, tmp_path / "words.model", Selection(memo_id=FIRST_RECIPE_ID), as_c=False)
    assert Model.load(tmp_path / "words.model").tdnn.has_hmms == (case != "tdnn")


@pytest.mark.parametrize("directory_name", ["format-2", "format-3"])
def test_a_stored_model_gives_its_stored_scores_and_words(directory_name):
    directory = DIRECTORY.with_name(directory_name)
    model = Model.load(directory / "tdnn.model")
    for name, scores in json.loads((directory / "scores.json").read_text()).items():
        # The decoder of the recording may round differently, which can move a feature by 1.
        np.testing.assert_allclose(model.scores(DEMO_DIRECTORY / name)[0], scores, atol=5)
        assert model.recognize(DEMO_DIRECTORY / name) == Path(name).parent.name
    detections = Detector(model).process(create_stream(list_recordings(1), model.sample_rate))
    assert tuple(each.word for each in detections) == model.vocabulary
