"""Shows a status: redrawn in a terminal or a notebook, and as plain lines in a pipe."""

import time
from importlib.util import find_spec
from typing import Self

from rich.console import Console
from rich.live import Live

from islands.runtime.display.status import format_status_line, render_status
from islands.storage.format.schema import Status

LINE_INTERVAL_SECONDS = (2, 60)
"""A pipe gets a line after a fifth of the elapsed time, within these bounds."""


class Screen:
    """A context manager that shows statuses on `console`."""

    def __init__(self, console: Console) -> None:
        self._console, self._start_time = console, time.monotonic()
        self._next_line_time, self._last_line = 0.0, ""
        # Rich needs ipywidgets to redraw in a notebook.
        has_widgets = console.is_jupyter and find_spec("ipywidgets") is not None
        can_redraw = (console.is_terminal and not console.is_dumb_terminal) or has_widgets
        self._live = Live(console=console, auto_refresh=False) if can_redraw else None

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def show_status(self, status: Status, is_final: bool = False) -> None:
        """Show `status`. In a pipe it is skipped if a line is not due, unless it `is_final`."""
        elapsed = time.monotonic() - self._start_time
        if self._live:
            self._live.update(render_status(status, self._console.height), refresh=True)
        elif (is_final or elapsed >= self._next_line_time) and (
            line := format_status_line(status)
        ) != self._last_line:
            self._console.out(line, highlight=False)
            shortest, longest = LINE_INTERVAL_SECONDS
            self._last_line = line
            self._next_line_time = elapsed + min(max(elapsed / 5, shortest), longest)
