"""The report's figures, each as an SVG element."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cli.output.summary import Summary, get_baselines
from cli.report.svg import create_figure, render_svg
from islands.core.arrays import Array, Floats
from islands.core.text import escape_control_characters

MAX_LABELS = 40
MAX_OBJECTIVES = 5
MAX_LABEL_LENGTH = 28
GENERATION_PANELS = (
    ("Fitness range", "fitness", {"best": "best", "mean": "mean", "worst": "worst"}),
    ("Best fitness", "fitness", {"best": "best"}),
    ("Diversity", "individuals per island", {"unique": "unique in the population"}),
    ("Novelty", "individuals per island", {"new": "new to the run"}),
)
"""The title, the y-axis label, and the legend entry of each column."""


def plot_front(summary: Summary) -> Markup:
    """Plot the score of the best mask of each size in `summary`."""
    figure = create_figure(3.2)
    axes, entries = figure.subplots(), summary["front"]
    sizes = [entry["size"] for entry in entries]
    for key, label in (("search", "search"), ("held_out", "held out")):
        if entries[0][key] is not None:
            axes.plot(sizes, [entry[key] for entry in entries], "o-", markersize=4, label=label)
    axes.axvline(summary["enough"], color="grey", linestyle=":", label="smallest sufficient size")
    _label_score_axes(axes, summary, "number of features")
    axes.legend()
    return render_svg(figure)


def plot_pareto_front(points: pl.DataFrame, front: pl.DataFrame) -> Markup:
    """Plot the first objective against each other one, for all `points` and for the `front`."""
    first, *others = points.columns[:MAX_OBJECTIVES]
    figure = create_figure(3.6)
    for axes, name in zip(figure.subplots(1, len(others), squeeze=False).flat, others, strict=True):
        axes.scatter(points[name], points[first], s=6, color="lightgrey", label="feasible")
        axes.scatter(front[name], front[first], s=14, label="Pareto front")
        axes.set(**dict(zip(("xlabel", "ylabel"), _format_labels([name, first]), strict=True)))
        axes.legend()
    return render_svg(figure)


def plot_importance(names: Sequence[str], values: Floats, label: str) -> Markup:
    """Plot the largest `values` as bars with their feature `names`. `label` names the measure."""
    indices = np.argsort(-values, kind="stable")[:MAX_LABELS][::-1]
    figure = create_figure(1.2 + 0.19 * len(indices))
    axes = figure.subplots()
    tick_labels = _format_labels([names[index] for index in indices])
    axes.barh(range(len(indices)), values[indices], tick_label=tick_labels, label=label)
    axes.set(xlabel="importance", ylabel="feature", ymargin=0.01)
    figure.legend(loc="outside lower center")
    if len(indices) < len(names):
        axes.set_title(f"The top {len(indices)} of {len(names):,}")
    return render_svg(figure)


def plot_confusion(words: Sequence[str], counts: list[list[int]]) -> Markup:
    """Plot `counts`, indexed by the spoken and the recognized one of `words`."""
    return _plot_matrix(words, np.array(counts), "spoken", "recognized as", "utterances")


def plot_migrants(names: Sequence[str], counts: Array) -> Markup:
    """Plot `counts`, indexed by the source and the target among the islands `names`."""
    return _plot_matrix(names, counts, "sent by", "accepted by", "migrants")


def plot_convergence(curves: dict[str, pl.DataFrame], summary: Summary) -> Markup:
    """Plot each group's running best score and the baselines, as in Spalanzani's figure 1."""
    figure = create_figure(3.4)
    axes, names = figure.subplots(), list(curves)
    lines = [
        axes.step(rows["evaluations"], rows["score"], where="post")[0] for rows in curves.values()
    ]
    for baseline, style in zip(get_baselines(summary), ("--", ":", "-."), strict=False):
        lines.append(axes.axhline(baseline["search"], color="grey", linestyle=style))
        names.append(baseline["name"])
    _label_score_axes(axes, summary, "evaluations by the group")
    axes.set(xscale="log", title="Best search score so far")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.legend(lines, _format_labels(names))
    return render_svg(figure)


def plot_generations(rows: pl.DataFrame) -> Markup:
    """Plot one group's `rows` of `aggregate_generations`, as in Smith's figures 1 to 4."""
    figure = create_figure(4.6)
    marker = "." if len(rows) < 20 else ""
    panels = zip(figure.subplots(2, 2).flat, GENERATION_PANELS, strict=True)
    for axes, (title, y_label, columns) in panels:
        for column, label in columns.items():
            axes.plot(rows["generation"], rows[column], marker=marker, label=label)
        axes.set(title=title, xlabel="generation", ylabel=y_label)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.legend()
        if y_label != "fitness":
            axes.set_ylim(0, 1.1 * max(1, rows.select(*columns).to_numpy().max()))
    return render_svg(figure)


def _label_score_axes(axes: Axes, summary: Summary, x_label: str) -> None:
    axes.set(xlabel=x_label, ylabel="accuracy" if summary["baseline"] else "fitness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if summary["baseline"]:
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _plot_matrix(
    names: Sequence[str], counts: Array, y_label: str, x_label: str, unit: str
) -> Markup:
    height = min(8.0, 2.2 + 0.25 * len(names))
    figure = create_figure(height, height + 0.8)
    axes = figure.subplots()
    image = axes.imshow(counts, cmap="Blues", interpolation="none")
    figure.colorbar(image, label=unit, shrink=0.7, ticks=MaxNLocator(5, integer=True))
    axes.set(xlabel=x_label, ylabel=y_label)
    if len(names) <= MAX_LABELS:
        axes.set_xticks(range(len(names)), _format_labels(names), rotation=90)
        axes.set_yticks(range(len(names)), _format_labels(names))
        for row, column in np.argwhere(counts):
            color = "white" if counts[row, column] > counts.max() / 2 else "black"
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=color, size=7)
    return render_svg(figure)


def _format_labels(names: Sequence[str]) -> list[str]:
    shortened = (
        name if len(name) <= MAX_LABEL_LENGTH else f"{name[: MAX_LABEL_LENGTH - 1]}…"
        for name in names
    )
    return [escape_control_characters(name) for name in shortened]
