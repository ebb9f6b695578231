"""Printing. Users' text stays text: no markup, no emoji codes, no control characters."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from islands.core.text import escape_control_characters

console = Console(markup=False, emoji=False, highlight=False)


def escape_lines(text: str) -> str:
    """Return `text` with its control characters escaped, except for line feeds."""
    return "\n".join(map(escape_control_characters, text.split("\n")))


def escape_for_stdout(text: object) -> str:
    """Return `text` with control characters escaped for a terminal, and unchanged for a pipe."""
    return escape_control_characters(text) if sys.stdout.isatty() else str(text)


def print_error(message: str) -> None:
    """Print `message` to standard error."""
    print("islands:", escape_lines(message), file=sys.stderr)


def print_line(text: str = "", style: str | None = None, wrap: bool = True) -> None:
    """Print `text` in a Rich `style`. With `wrap`, a terminal breaks it between words."""
    soft_wrap = not (wrap and console.is_terminal)
    console.print(escape_control_characters(text), style=style, soft_wrap=soft_wrap)


def print_fields(*fields: object) -> None:
    """Print `fields` as one tab-separated line, and flush it."""
    print(*map(escape_for_stdout, fields), sep="\t", flush=True)


def print_table(rows: list[list[str]]) -> None:
    """Print `rows`, of which the first is the header, after an empty line."""
    header, *body = ([escape_control_characters(cell) for cell in row] for row in rows)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left")
    for row in body:
        table.add_row(*row)
    console.print("", table)


@contextmanager
def show_progress(title: str, final_title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar or, in a pipe, a line for each quarter.

    Args:
        title: The text beside the bar.
        final_title: The text beside a spinner that replaces the completed bar.

    Yields:
        A function that takes the completed count and the total count.
    """
    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with bar:
        task, printed_quarters = bar.add_task(title, total=None), set()

        def update_progress(completed: int, total: int) -> None:
            # Rich stops the spinner of a finished task, so the count stays below the total.
            bar.update(task, completed=min(completed, total - 1), total=total)
            bar.columns = columns if completed < total else (SpinnerColumn(), final_title)
            quarter = 4 * completed // max(1, total)
            if not console.is_terminal and quarter not in printed_quarters:
                printed_quarters.add(quarter)
                print_line(f"{title} {completed:,}/{total:,}")

        yield update_progress
