"""Tables of a run's parameters, Pareto front and islands."""

from cli.output.formatting import format_names, format_percent
from cli.output.summary import Entry, Summary
from islands.runtime.display.status import format_number

MAX_PARAMETER_LENGTH = 60
MAX_PARAMETER_COUNT = 40
MAX_ISLAND_ROWS = 12


def has_pareto_front(summary: Summary) -> bool:
    """Return whether `summary` is of a user's function with several objectives."""
    return len(summary.get("objectives", ())) > 1 and not summary["baseline"]


def format_parameters(entry: Entry) -> str:
    """Return the value that the fitness received for `entry`, shortened where it is long."""
    values = entry["parameters"]
    if not isinstance(values, dict):
        return _format_value(values)
    terms = [f"{name}={_format_value(value)}" for name, value in values.items()]
    return format_names(terms, MAX_PARAMETER_COUNT)


def create_pareto_table(summary: Summary) -> list[list[str]]:
    """Return a header, and the memo id and the objectives of each point on the front."""
    names = list(summary["objectives"])
    rows = [
        [str(entry["id"]), *(format_number(entry["measures"][name]) for name in names)]
        for entry in summary["front"]
    ]
    return [["id", *names], *rows]


def create_island_table(summary: Summary) -> list[list[str]]:
    """Return a header, and the evaluations and improvements of each island or, if many, group."""
    totals: dict[str, tuple[int, int]] = {}
    for index, island in enumerate(islands := summary["islands"]):
        name = f"{index} {island['name']}" if len(islands) <= MAX_ISLAND_ROWS else island["name"]
        evaluations, improvements = totals.get(name, (0, 0))
        totals[name] = evaluations + island["evaluations"], improvements + island["improvements"]
    rows = [
        [name, format_percent(count / max(1, summary["evaluations"])), f"{improvements:,}"]
        for name, (count, improvements) in totals.items()
    ]
    return [["island", "share of evaluations", "new best genomes"], *rows]


def _format_value(value: object) -> str:
    if isinstance(value, list):
        text = f"[{', '.join(map(_format_value, value[:MAX_PARAMETER_LENGTH]))}]"
    else:
        text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= MAX_PARAMETER_LENGTH else f"{text[:MAX_PARAMETER_LENGTH]}..."
