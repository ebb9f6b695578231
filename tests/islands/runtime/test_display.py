import io

from rich.console import Console

from islands.runtime.display.status import render_status
from islands.storage.format.schema import IslandStatus, Status


def render_lines(island_names):
    islands = [
        IslandStatus(
            name,
            ("mask", "projection")[index % 2],
            index / 7,
            123_456,
            [-1e-9, 5e12] * 32,
            1,
            123_456,
        )
        for index, name in enumerate(island_names)
    ]
    console = Console(width=80, file=io.StringIO())
    console.print(render_status(Status(0.5, 4e5, 4e5, 10**9, 10**9, 1e6, "", islands), height=24))
    return console.file.getvalue().splitlines()


def test_two_hundred_islands_fit_a_small_terminal():
    lines = render_lines(f"{index} [red]{'x' * 40}" for index in range(200))
    assert len(lines) < 24
    assert any(line.startswith("199 [red]") and line.endswith("123,456") for line in lines)


def test_control_characters_in_an_island_name_are_escaped():
    text = "".join(render_lines(["a\x1b[2Jb"]))
    assert r"a\x1b[2Jb" in text and "\x1b" not in text
