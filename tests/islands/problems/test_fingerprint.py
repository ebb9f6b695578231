"""A resume is refused exactly when the code or data that the fitness reads has changed."""

import importlib
import sys
from textwrap import dedent

import pytest

import islands

HEADER = "import collections, dataclasses, enum, functools, numpy as np, pandas as pd, polars as pl"
PROGRAMS = {
    "frame index": "t = pd.DataFrame({'a': [1, 2]}, index=[0, VALUE])\nfitness = lambda m: t.size",
    "series index": "t = pd.Series([1, 2], index=[0, VALUE])\nfitness = lambda m: t.size",
    "polars column": "t = pl.DataFrame({'^a.*$': [VALUE]})\nfitness = lambda m: t.height",
    "masked array": "t = np.ma.masked_equal([1, 2], VALUE)\nfitness = lambda m: t.sum()",
    "timestamps": "t = pd.Series(1, pd.to_datetime([VALUE], utc=True))\nfitness = lambda m: t.size",
    "large integers": "t = pl.Series([2**60 + VALUE, None])\nfitness = lambda m: len(t)",
    "pattern": "import re\nt = re.compile('VALUE')\nfitness = lambda m: t.groups",
    "dict view": "t = {'a': VALUE}.values()\nfitness = lambda m: len(t)",
    "global generator": """
        from random import random
        random()
        fitness = lambda m: VALUE or random()
    """,
    "deque": "t = collections.deque([VALUE])\nfitness = lambda m: t[0]",
    "set": "t = {(VALUE, 'a'), 'b'}\nfitness = lambda m: len(t)",
    "default factory": "t = collections.defaultdict(lambda: VALUE)\nfitness = lambda m: t[0]",
    "deep nesting": "t = VALUE\nfor _ in range(200): t = [t]\nfitness = lambda m: len(t)",
    "cached function": "f = functools.cache(lambda: VALUE)\nfitness = lambda m: f()",
    "rebound function": """
        f, g = (lambda: 1), (lambda: 2)
        h = [f, g][VALUE - 1]
        fitness = lambda m: f() + g() + h()
    """,
    "function attribute": "def fitness(m): return fitness.scale\nfitness.scale = VALUE",
    "parameter beside a counter": """
        state = {"options": {"scale": VALUE, "call_count": 0}}
        def fitness(m):
            state["options"]["call_count"] += 1
            state["latest"] = m
            return state["options"]["scale"]
    """,
    "code beside a global that it defines": """
        def fitness(m):
            global latest
            latest = m
            return VALUE * latest.sum()
    """,
    "private class attribute": """
        class Objective:
            _SCALE: int = VALUE
            def __call__(self, m: np.ndarray) -> float: return self._SCALE
        fitness = Objective()
    """,
    "slots": """
        @dataclasses.dataclass(slots=True)
        class Objective:
            scale: int
            call_count: int = 0
            def compute(self, m):
                self.call_count += 1
                return self.scale
        fitness = Objective(VALUE).compute
    """,
    "local class": "def fitness(m):\n  class Options: scale = VALUE\n  return Options.scale",
    "enum": "class Mode(enum.Enum): FAST = VALUE\nfitness = lambda m: Mode.FAST.value",
    "submodule": "import project.scoring\nfitness = lambda m: project.scoring.score()",
    "module argument": """
        import project.scoring as backend
        fitness = functools.partial(lambda module, m: module.score(), backend)
    """,
    "local import": "def fitness(m):\n  from project.scoring import score\n  return score()",
    "local package": "def fitness(m):\n  import project.scoring\n  return project.scoring.score()",
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_a_change_is_refused_and_a_comment_is_not(program, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "project").mkdir()

    def run_program(value, budget, comment=""):
        source = f"{comment}{HEADER}\n{dedent(program)}".replace("VALUE", str(value))
        (tmp_path / "objective.py").write_text(source)
        (tmp_path / "project/scoring.py").write_text(f"{comment}def score(): return {value}")
        importlib.invalidate_caches()
        options = {"out": tmp_path / "run", "resume": True, "workers": 0, "quiet": True}
        try:
            fitness = importlib.import_module("objective").fitness
            return islands.evolve(fitness, islands.Mask(5), budget=budget, **options)
        finally:
            for name in ("objective", "project", "project.scoring"):
                sys.modules.pop(name, None)

    run_program(1, budget=2)
    with pytest.raises(islands.InputError, match="changed"):
        run_program(2, budget=4)
    summary = run_program(1, budget=4, comment="# A comment.\n\n").summary
    assert (summary["evaluations"], summary["failed"]) == (4, 0)
