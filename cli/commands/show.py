"""`show`: print the result of a stored or live run."""

import time
from pathlib import Path

from cli.output.result import print_result
from cli.output.terminal import console
from islands.runtime.display.screen import Screen
from islands.runtime.summary import get_current_summary
from islands.storage.format import layout
from islands.storage.format.schema import Status
from islands.storage.reading.run import Run
from islands.storage.writing.lock import is_locked

POLL_INTERVAL_SECONDS = 0.4


def show_run(run_directory: Path, follow: bool) -> None:
    """Print the result in `run_directory`. With `follow`, first display a live run to its end."""
    run = Run(run_directory)
    if follow and is_locked(run.path):
        with Screen(console) as screen:
            while is_locked(run.path):
                if status := layout.read_json(run.path, layout.STATUS, Status):
                    screen.show_status(status)
                time.sleep(POLL_INTERVAL_SECONDS)
    print_result(run_directory, get_current_summary(run))
