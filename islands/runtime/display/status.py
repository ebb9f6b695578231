"""Formatting of a run's live status."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from islands.core.text import escape_control_characters
from islands.storage.format.schema import IslandStatus, Status

SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
SPARKLINE_WIDTH = 10
MAX_ROWS = 16


def format_duration(seconds: float) -> str:
    """Return `seconds` as MM:SS or H:MM:SS."""
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removeprefix("0:")


def format_number(value: float | None) -> str:
    """Return `value` with four decimals or four significant digits; "-" for None."""
    if value is None:
        return "-"
    return f"{value:.4f}" if 0.01 <= abs(value) < 100 else f"{value:.4g}"


def format_status_line(status: Status) -> str:
    """Return `status` as one line for a log."""
    best = format_number(
        min(status.islands, key=lambda each: _get_sort_key(each, status)).best_fitness
    )
    return status.message or f"{_format_times(status)}  best {best}  {_format_counts(status)}"


def render_status(status: Status, height: int) -> RenderableType:
    """Return `status` for a terminal of `height` lines and at least 80 columns."""
    header, progress = Table.grid(padding=(0, 1)), status.progress
    bar = ProgressBar(None if progress is None else 1, progress or 0, width=44)
    header.add_row(bar, "" if progress is None else f"{progress:4.0%}", _format_times(status))
    islands = _select_islands(status, min(MAX_ROWS, max(3, height - 7)))
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("island", "kind", "share", "gains", "best", "trend", "new", "migrants"):
        is_text = title in ("island", "kind", "trend")
        table.add_column(title, justify="left" if is_text else "right", no_wrap=True, max_width=17)
    for island in islands:
        table.add_row(
            Text(escape_control_characters(island.name)),
            Text(island.kind),
            f"{island.evaluation_share:.0%}",
            f"{island.improvement_count:,}",
            Text(format_number(island.best_fitness), "green"),
            Text(_draw_sparkline(island.mean_history), "cyan"),
            f"{island.novelty:.0%}",
            f"{island.accepted_count:,}",
        )
    is_truncated = len(islands) < len(status.islands)
    truncation = f"The best {len(islands)} of {len(status.islands)} islands." * is_truncated
    notes = [Text(text, "dim") for text in (truncation, status.message) if text]
    return Group(header, table, Text(_format_counts(status)), *notes)


def _format_times(status: Status) -> str:
    remaining = status.remaining_seconds
    suffix = "" if remaining is None else f", {format_duration(remaining)} left"
    return format_duration(status.elapsed_seconds) + suffix


def _format_counts(status: Status) -> str:
    rate = f"{status.rate:,.0f}" if status.rate >= 10 else f"{status.rate:.2g}"
    duplicates = f"duplicates skipped {status.duplicate_count:,}"
    failures = f"failed {status.failure_count:,}  " if status.failure_count else ""
    return f"memo {status.evaluation_count:,}  {failures}{duplicates}  {rate} evaluations/s"


def _draw_sparkline(values: list[float]) -> str:
    if (last := len(values) - 1) >= SPARKLINE_WIDTH:
        values = [values[last * index // (SPARKLINE_WIDTH - 1)] for index in range(SPARKLINE_WIDTH)]
    low, high = min(values, default=0), max(values, default=0)
    return "".join(
        SPARKLINE_BARS[round(7 * (value - low) / ((high - low) or 1))] for value in values
    )


def _get_sort_key(island: IslandStatus, status: Status) -> tuple[bool, float]:
    return island.best_fitness is None, -status.fitness_sign * (island.best_fitness or 0)


def _select_islands(status: Status, max_count: int) -> list[IslandStatus]:
    """Return all islands if they fit, else the best ones of each kind."""
    islands, kind_counts, ranks = status.islands, Counter[str](), []
    for index in sorted(
        range(len(islands)), key=lambda index: _get_sort_key(islands[index], status)
    ):
        kind_counts[islands[index].kind] += 1
        ranks.append((kind_counts[islands[index].kind], index))
    return [islands[index] for index in sorted(index for _, index in sorted(ranks)[:max_count])]
