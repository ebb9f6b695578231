"""`islands report`: one HTML file that opens offline."""

from collections.abc import Iterator
from html import escape
from importlib.resources import files as resources
from pathlib import Path
from string import Template

from cli import wording
from cli.report import figures, series
from cli.report.svg import drawing
from cli.wording import Summary
from islands.runtime.summary import get_current_summary
from islands.storage import layout
from islands.storage.run import Run

MAX_GROUPS = 8


def write_report(path: Path) -> Path:
    run = Run(path)
    summary = get_current_summary(run)
    with drawing():
        body = "\n".join([*_result(summary), *_findings(run, summary), *_search(run, summary)])
    page = Template((resources(__name__) / "page.html").read_text(encoding="utf-8"))
    html = page.substitute(title=escape(run.path.name), body=body)
    layout.write_file(path, "report.html", html.encode(errors="replace"))
    return path / "report.html"


def _result(summary: Summary) -> Iterator[str]:
    first, *rest = wording.headline(summary)
    yield f"<h1>{escape(first)}</h1>"
    yield from map(_paragraph, [*rest, wording.ending(summary)])
    if data := summary["data"]:
        counts = ", ".join(f"{data[key]:,} {key}" for key in ("utterances", "words", "speakers"))
        yield _paragraph(" ".join([f"{counts}.", *data["notes"]]))
    if best := summary["best"]:
        yield _table(wording.comparison(summary))
        yield _paragraph(
            f"* The winner needs {best['size']} features: {wording.features(best, 200)}."
        )


def _findings(run: Run, summary: Summary) -> Iterator[str]:
    if len(summary["front"]) > 1:
        yield "<h2>How few features will do</h2>"
        yield figures.front(summary)
        yield from map(_paragraph, wording.enough(summary))
    if summary["best"]:
        label, importance = series.importance(run)
        yield "<h2>What each feature is worth</h2>"
        yield figures.importance(run.feature_names, importance, label)
        if confusion := summary["best"].get("confusion"):
            yield "<h2>The winner on held-out speech</h2>"
            yield figures.confusion(summary["data"]["vocabulary"], confusion)


def _search(run: Run, summary: Summary) -> Iterator[str]:
    if summary["best"]:
        yield "<h2>Each strategy against the baseline</h2>"
        yield figures.strategies(series.best_so_far(run), summary)
    for name, generations in list(series.generations(run).items())[:MAX_GROUPS]:
        yield f"<h2>Islands “{escape(name)}” by generation</h2>"
        yield figures.generations(generations)
    names, accepted = series.migrants(run)
    if accepted.any():
        yield "<h2>Who sent useful migrants to whom</h2>"
        yield figures.migrants(names, accepted)


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(rows: list[list[str]]) -> str:
    lines = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
