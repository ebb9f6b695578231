import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer

from cli.commands.evaluate import evaluate_source
from cli.main import app
from recognizer import Recognizer
from recognizer.demo import DEMO_DIRECTORY
from tests.docs import api_page, reference
from tests.streams import load_demo_model

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", reference.GENERATORS)
def test_a_generated_page_is_up_to_date(name):
    page = (reference.DOCS_DIRECTORY / name).read_text(encoding="utf-8")
    assert page == reference.render_page(name), "run python -m tests.docs.reference"


def test_every_public_name_has_a_docstring():
    objects = api_page.get_public_objects()
    assert {"islands.evolve", "recognizer.Model"} <= set(objects)
    assert [name for name, definition in objects.items() if not definition.docstring] == []


@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "python")], ids=lambda p: p.name
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(find_code_blocks(page, "python")), encoding="utf-8")
    if page.name == "model.md":
        problem = Recognizer(recognizer={"matcher": "templates"})
        problem.model(problem.spaces[0], np.ones(19)).save("words.model")
        shutil.copy(min(DEMO_DIRECTORY.glob("*/*.opus")), "take1.wav")
    if page.name == "device.md":
        load_demo_model().save("words.model")
        evaluate_source(Path("words.model"), DEMO_DIRECTORY, [], {}, None, Path("rows.parquet"))
    runpy.run_path("page.py")


def test_the_commands_in_the_manual_parse():
    script = "\n".join(block for page in PAGES for block in find_code_blocks(page, "sh")).replace(
        "\\\n", ""
    )
    commands = re.findall(r"(?<![\w/])islands (\w+) ?(.*)", script)
    assert len(commands) > 10
    for name, arguments in commands:
        command = typer.main.get_command(app).commands[name]
        command.make_context(name, shlex.split(arguments, comments=True))


@for_each_page
def test_link_targets_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
