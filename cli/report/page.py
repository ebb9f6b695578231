"""Assembles the report's text and figures into `page.html.jinja`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cli.output.networks import (
    create_confusion_table,
    create_size_table,
    format_network,
    has_networks,
)
from cli.output.objectives import (
    create_island_table,
    create_pareto_table,
    format_parameters,
    has_pareto_front,
)
from cli.output.summary import (
    Entry,
    Summary,
    create_comparison_table,
    format_features,
    format_headline,
    format_stop_reason,
    format_sufficient_mask,
)
from cli.report import figures, networks, series
from cli.report.svg import use_report_style
from islands.runtime.summary import get_current_summary
from islands.storage.format import layout
from islands.storage.reading.run import Run

FILE_NAME = "report.html"
MAX_GROUPS = 8
MAX_FEATURE_NAMES = 200


class ReportSection(NamedTuple):
    """A heading, an SVG figure, and the paragraphs and the table below it."""

    title: str
    figure: Markup
    paragraphs: tuple[str, ...] = ()
    table: list[list[str]] | None = None


def write_report(run_directory: Path) -> Path:
    """Write the report of the run in `run_directory`, and return its path.

    Raises:
        InputError: The directory holds no run.
    """
    run = Run(run_directory)
    summary = get_current_summary(run)
    with use_report_style():
        sections = [*_create_result_sections(run, summary), *_create_search_sections(run, summary)]
    headline, *caveats = format_headline(summary)
    best = summary["best"]
    environment = Environment(
        loader=PackageLoader("cli.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    html = environment.get_template("page.html.jinja").render(
        run_name=run.path.name,
        headline=headline,
        paragraphs=[*caveats, format_stop_reason(summary)],
        data=summary["data"],
        best=best,
        table=best and create_comparison_table(summary),
        best_description=best and _describe_genome(best),
        sections=sections,
    )
    layout.write_file(run.path, FILE_NAME, html.encode(errors="replace"))
    return run_directory / FILE_NAME


def _describe_genome(entry: Entry) -> str:
    if "network" in entry:
        return f"The winner has {format_network(entry)}"
    if "parameters" in entry:
        return f"The best genome is {format_parameters(entry)}"
    features = format_features(entry, MAX_FEATURE_NAMES)
    return f"The best genome uses {entry['size']} features: {features}"


def _create_result_sections(run: Run, summary: Summary) -> Iterator[ReportSection]:
    if has_networks(summary):
        yield from _create_network_sections(summary)
        return
    if has_pareto_front(summary) and summary["front"]:
        figure = figures.plot_pareto_front(*series.sample_objectives(run))
        yield ReportSection("Pareto front", figure, table=create_pareto_table(summary))
    elif len(summary["front"]) > 1:
        paragraphs = tuple(format_sufficient_mask(summary))
        yield ReportSection("Score by number of features", figures.plot_front(summary), paragraphs)
    if not summary["best"]:
        return
    if not run.manifest.spaces:  # Only masks, weights and projections have features.
        label, importance = series.compute_importance(run)
        figure = figures.plot_importance(run.feature_names, importance, label)
        yield ReportSection("Feature importance", figure)
    if confusion := summary["best"].get("confusion"):
        figure = figures.plot_confusion(summary["data"]["vocabulary"], confusion)
        yield ReportSection("Confusion matrix of the best genome on held-out data", figure)


def _create_network_sections(summary: Summary) -> Iterator[ReportSection]:
    figure, best = networks.plot_size_front(summary), summary["best"]
    yield ReportSection("Accuracy against size", figure, table=create_size_table(summary))
    if "snr_curve" in best:
        yield ReportSection("Accuracy against SNR", networks.plot_snr_curves(summary))
        figure = figures.plot_confusion(summary["data"]["vocabulary"], best["confusion_noisy"])
        table = create_confusion_table(summary)
        yield ReportSection("Confused words, held out and in noise", figure, table=table)


def _create_search_sections(run: Run, summary: Summary) -> Iterator[ReportSection]:
    if summary["best"]:
        figure = figures.plot_convergence(series.compute_running_best(run), summary)
        table = create_island_table(summary) if "islands" in summary else None
        yield ReportSection("Convergence and share of the islands", figure, table=table)
    for name, rows in list(series.aggregate_generations(run).items())[:MAX_GROUPS]:
        yield ReportSection(f"Island group “{name}” by generation", figures.plot_generations(rows))
    names, counts = series.count_accepted_migrants(run)
    if counts.any():
        yield ReportSection("Accepted migrants", figures.plot_migrants(names, counts))
