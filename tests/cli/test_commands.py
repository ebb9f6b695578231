"""The commands on a small part of the demo corpus, called in this process."""

import csv
import io
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import polars as pl
import pytest

import islands
from cli.report import figures
from islands.core.config import list_builtin_configs
from recognizer.demo import DEMO_DIRECTORY
from tests.cli.conftest import WORDS
from tests.toy import assert_same_run

HMM_OPTIONS = ("--set", "recognizer.matcher=hmm")
QUICK_OPTIONS = "--workers", 0, "--budget", 400


def test_launch_describes_the_data_and_its_stored_config_reproduces_the_run(
    run_command, corpus, tmp_path
):
    output = run_command("launch", corpus, *HMM_OPTIONS, *QUICK_OPTIONS, "--seed", 3)
    assert "64 files, 4 words and 8 speakers" in output
    assert "Held-out accuracy" in output
    assert "\x1b" not in output
    (first_run,) = (tmp_path / "runs").iterdir()
    summary = json.loads((first_run / "summary.json").read_text())
    assert (summary["evaluations"], summary["stop_reason"]) == (400, "budget")
    assert summary["best"]["fitness"] == islands.open_run(first_run).memo.collect()["fitness"].max()
    assert {entry["kind"] for entry in summary["kinds"]} == {"mask", "weights", "projection"}
    run_command("launch", first_run / "config.toml", "--out", "again", "--workers", 0)
    assert_same_run(islands.open_run(first_run), islands.open_run("again"))


@pytest.mark.parametrize("name", list_builtin_configs())
def test_every_builtin_config_runs(run_command, corpus, name):
    options = {"default": HMM_OPTIONS, "neural": ("--set", "recognizer.steps=5")}.get(name, ())
    run_command(
        "launch",
        corpus,
        "--config",
        name,
        *options,
        "--out",
        "run",
        "--workers",
        0,
        "--budget",
        100,
    )
    assert islands.open_run("run").summary["evaluations"] == 100
    assert "report.html" in run_command("report", "run")


def test_options_override_set_which_overrides_the_config(run_command, corpus, tmp_path):
    (tmp_path / "mine.toml").write_text(
        "seed = 1\nbudget = 9\n[migration]\ninterval = 7\ncount = 1"
    )
    overrides = "--set", "seed=2", "--set", "migration.interval=8", "--seed", 3, "--workers", 0
    run_command("launch", corpus, "--config", "mine.toml", *HMM_OPTIONS, *overrides, "--out", "run")
    config = islands.open_run("run").config
    assert (config["seed"], config["budget"]) == (3, 9)
    assert (config["migration"]["interval"], config["migration"]["count"]) == (8, 1)


def test_masks_keep_a_size_limit_and_a_named_feature(run_command, corpus):
    limits = "--set", "space.mask.max_size=4", "--set", 'space.mask.keep=["Voicing"]'
    output = run_command(
        "launch", corpus, "--config", "masks", *limits, *QUICK_OPTIONS, "--out", "run"
    )
    assert "enough >" in output
    front = islands.open_run("run").summary["front"]
    assert [entry["size"] for entry in front] == [1, 2, 3, 4]
    assert all("voicing" in entry["features"] for entry in front)


def test_a_dry_run_shows_the_words_and_writes_nothing(run_command, corpus, tmp_path):
    output = run_command("launch", corpus, "--dry-run")
    assert all(word in output for word in WORDS.values())
    assert list(tmp_path.iterdir()) == []


def test_bad_input_gets_one_line_and_status_2(run_command, corpus, run_directory, tmp_path):
    (tmp_path / "empty").mkdir()
    cases = {
        "missing": ["launch", "missing"],
        "empty": ["launch", "empty"],
        "already holds a run": ["launch", corpus, "--out", run_directory],
        "Did you mean data.held_out": ["launch", corpus, "--set", "data.heldout=0"],
        "There is no config 'mask'": ["launch", corpus, "--config", "mask"],
        "--resume needs --out": ["launch", corpus, "--resume"],
        "Did you mean voicing": [
            "launch",
            corpus,
            "--set",
            "space.mask.keep=['voicin']",
            "--config",
            "masks",
        ],
        "is not a run": ["show", "empty"],
        "already has 600": ["resume", run_directory, "--budget", 5],
        "features or fewer": ["export", run_directory, "--out", "model", "--size", 0],
        "is not a model": ["export", run_directory, "--out", run_directory / "config.toml"],
    }
    for cause, arguments in cases.items():
        (message,) = run_command(*arguments, status=2).splitlines()
        assert cause in message
    assert [path.name for path in tmp_path.rglob("*")] == ["empty"]


def test_a_changed_recording_stops_a_resume_and_an_export(run_command, corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    run_command("launch", copy, *HMM_OPTIONS, "--out", "run", "--workers", 0, "--budget", 5)
    shutil.copy(min((DEMO_DIRECTORY / "yes").iterdir()), min((copy / "go").iterdir()))
    for arguments in (["resume", "run", "--budget", 9], ["export", "run", "--out", "model"]):
        assert "recordings" in run_command(*arguments, status=2)


def test_csv_output_supports_list_columns(run_command, run_directory):
    output = run_command(
        "query", run_directory, "SELECT id, genome FROM memo WHERE id < 2 ORDER BY id", "--csv"
    )
    rows = list(csv.DictReader(io.StringIO(output)))
    genomes = [[*map(float, row["genome"].split())] for row in rows]
    assert genomes == islands.open_run(run_directory).memo.head(2).collect()["genome"].to_list()
    assert "600" in run_command("query", run_directory, "SELECT count(*) FROM memo")
    assert "columns are id, kind" in run_command(
        "query", run_directory, "SELECT nope FROM memo", status=2
    )


def test_an_exported_model_labels_recordings_and_reports_unreadable_files(
    run_command, corpus, run_directory
):
    assert "bytes" in run_command("export", run_directory, "--out", "words.model")
    files = sorted(corpus.glob("*/*"))
    lines = [
        line.split("\t") for line in run_command("recognize", "words.model", *files).splitlines()
    ]
    assert [path for path, _ in lines] == list(map(str, files))
    assert sum(word == file.parent.name for (_, word), file in zip(lines, files, strict=True)) > 48
    assert run_command("recognize", "words.model", files[0], "--scores").count("\t") == 1 + len(
        WORDS
    )
    assert "gone.wav" in run_command("recognize", "words.model", "gone.wav", files[0], status=2)


def test_export_with_size_selects_the_best_genome_within_it(run_command, run_directory):
    memo = islands.open_run(run_directory).memo.collect()
    size = memo["size"].min() + 2
    best = memo.filter(pl.col("size") <= size).sort("fitness", -pl.col("size"), -pl.col("id"))[-1]
    output = run_command("export", run_directory, "--out", "small.model", "--size", size)
    assert f"{best['kind'][0]} {best['id'][0]}:" in output


def test_the_report_keeps_names_as_text_and_needs_no_network(run_command, run_directory):
    tags, texts, links = set(), [], []

    class PageParser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name.endswith(("href", "src")))

        def handle_data(self, text):
            texts.append(text)

    run_command("report", run_directory)
    PageParser().feed((run_directory / "report.html").read_text())
    assert set(WORDS.values()) <= set(texts)
    assert not tags & {"img", "b", "script"}
    assert all(link.startswith(("#", "data:")) for link in links)
    assert {"Best fitness", "recognized as", "accepted by"} <= set(texts)


def test_every_plot_has_axis_labels_and_a_legend(run_command, run_directory, monkeypatch):
    rendered_figures = []
    monkeypatch.setattr(figures, "render_svg", rendered_figures.append)
    run_command("report", run_directory)
    assert len(rendered_figures) >= 6
    for figure in rendered_figures:
        for axes in (each for each in figure.axes if each.get_label() != "<colorbar>"):
            assert axes.get_xlabel() and axes.get_ylabel()
            assert axes.get_legend() or figure.legends or axes.images[0].colorbar.ax.get_ylabel()


def test_a_leading_tilde_is_the_home_directory(run_command, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run_command("launch", corpus, *HMM_OPTIONS, "--out=~/run", "--workers", 0, "--budget", 5)
    run_command("resume", "~/run", "--workers", 0, "--budget", 6)
    run_command("report", "~/run")
    run_command("export", "~/run", "--out=~/words.model")
    assert {path.name for path in tmp_path.iterdir()} == {"home"}
    assert (tmp_path / "home/run/report.html").exists() and (tmp_path / "home/words.model").exists()


def test_a_fitness_in_the_users_cli_py_is_imported_from_any_directory(run_command, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "cli.py").write_text("def score(mask): return mask @ [1, -1, 1, 1]")
    (tmp_path / "project" / "a.toml").write_text('fitness = "cli:score"\nspace.mask.features = 4')
    run_command("launch", "project/a.toml", "--budget", 5, "--out", "run", "--workers", 0)
    assert "Best fitness 3.0" in run_command("resume", "run", "--budget", 99, "--workers", 0)
    assert "report.html" in run_command("report", "run")


def test_help_imports_no_heavy_library():
    script = "import sys, cli.main; print({'numpy', 'polars', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_query_treats_a_column_name_as_text(run_command, run_directory):
    sql = """SELECT '=a' AS "^a.*$", 2 AS "=b" FROM memo LIMIT 1"""
    assert run_command("query", run_directory, sql, "--csv") == "^a.*$,'=b\n'=a,2\n"


def test_control_characters_are_escaped_on_a_terminal(run_command, run_directory, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shutil.copy(next((DEMO_DIRECTORY / "go").iterdir()), name := "a\x1b[31m.opus")
    run_command("export", run_directory, "--out", "a.model")
    sql = f"SELECT '{name}' AS name FROM memo LIMIT 1"
    for output in (
        run_command("recognize", "a.model", name),
        run_command("recognize", "a.model", f"missing-{name}", status=2),
        run_command("launch", name, status=2),
        run_command("query", run_directory, sql),
        run_command("query", run_directory, sql, "--csv"),
    ):
        assert r"a\x1b[31m.opus" in output and name not in output
