"""A run's result in the terminal, and the commands to run next."""

import shlex
from pathlib import Path

import moocore

from cli.output.networks import create_size_table, format_network, has_networks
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
    create_front_table,
    format_features,
    format_headline,
    format_stop_reason,
    format_sufficient_mask,
)
from cli.output.terminal import print_line, print_table


def print_result(run_directory: Path, summary: Summary) -> None:
    """Print the `summary` of the run in `run_directory`.

    Details come first, so that the headline stays on the screen.
    """
    if len(summary.get("islands", ())) > 1:
        print_table(create_island_table(summary))
    if has_networks(summary):
        print_line()
        print_line("The most accurate network of each size:", "bold")
        print_table(create_size_table(summary))
    elif has_pareto_front(summary):
        print_line()
        print_line("The Pareto front:", "bold")
        print_table(create_pareto_table(summary))
    elif len(summary["front"]) > 1:
        _print_front(summary)
    print_line()
    for entry in summary["kinds"]:
        print_line(f"Best {entry['kind']}: {_format_genome(entry, summary)}")
    print_line()
    print_line(format_stop_reason(summary))
    if summary.get("first_error"):
        print_line(f"The first failure: {summary['first_error'].splitlines()[0]}", "yellow")
    for index, line in enumerate(format_headline(summary)):
        print_line(line, None if index else "bold")
    if summary["best"]:
        print_table(create_comparison_table(summary))
        print_line("* The best genome, selected by search fitness only.", "dim")
    print_line()
    print_line("Next:", "bold")
    for command in _suggest_commands(shlex.quote(str(run_directory)), summary):
        print_line(f"  islands {command}", wrap=False)


def _format_genome(entry: Entry, summary: Summary) -> str:
    if "network" in entry:
        return format_network(entry)
    if "parameters" in entry:
        return format_parameters(entry)
    is_full = "weights" not in entry and entry["size"] == (summary["baseline"] or {}).get("size")
    return f"all {entry['size']} features" if is_full else format_features(entry)


def _print_front(summary: Summary) -> None:
    front = summary["front"]
    if len(summary["kinds"]) > 1:
        points = [(entry["size"], entry["search"]) for entry in front]
        flags = moocore.is_nondominated(points, maximise=[False, True])
        front = [entry for entry, is_kept in zip(front, flags, strict=True) if is_kept]
    print_line()
    print_line("The best mask of each size:", "bold")
    print_table(create_front_table(summary, front))
    for line in format_sufficient_mask(summary):
        print_line(line)


def _suggest_commands(run: str, summary: Summary) -> list[str]:
    commands = []
    if summary["stop_reason"] in ("interrupted", "time", None):
        commands.append(f"resume {run}")
    commands.append(f"report {run}")
    if summary["baseline"] or has_networks(summary):
        commands.append(f"export {run} --out words.model")
        if has_networks(summary) and len(front := summary["front"]) > 1:
            commands.append(f"export {run} --out small.model --max-bytes {front[1]['bytes']}")
        if summary["enough"] and summary["enough"] < summary["best"]["size"]:
            commands.append(f"export {run} --out small.model --size {summary['enough']}")
    aggregate = (
        "min" if next(iter(summary.get("objectives", {}).values()), "") == "minimize" else "max"
    )
    commands.append(f'query {run} "SELECT kind, {aggregate}(fitness) FROM memo GROUP BY kind"')
    if summary["stop_reason"] == "budget":
        commands.append(f"resume {run} --budget {2 * summary['evaluations']}")
    if summary.get("failed"):
        commands.append(f"resume {run} --retry-failed")
    return commands
