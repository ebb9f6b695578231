"""Fixtures that call the commands in this process, on a small part of the demo corpus."""

import shutil
import signal
import sys

import pytest

import islands
from cli.main import main
from recognizer import Recognizer
from recognizer.demo import DEMO_DIRECTORY

WORDS = {"go": "go", "no": "[bold]no", "nine": "<img src=x>$nine$", "one": "一"}
"""The directory name of each demo word. Some look like markup."""


@pytest.fixture
def run_command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call_main(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["islands", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        output = capsys.readouterr()
        assert exit_info.value.code == status, output
        return output.err if status else output.out

    return call_main


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus")
    for word, name in WORDS.items():
        (directory / name).mkdir()
        for file in (DEMO_DIRECTORY / word).glob("voice0[1-8]_*"):
            shutil.copy(file, directory / name)
    return directory


@pytest.fixture(scope="module")
def run_directory(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run[1]"
    config = {"islands": {kind: {"strategy": "ga", "kind": kind} for kind in ("mask", "weights")}}
    config["islands"]["<b>cma"] = {"strategy": "cma"}
    config["migration"] = {"interval": 1}
    islands.evolve(Recognizer(corpus), config=config, budget=600, out=out, workers=0, quiet=True)
    return out
