"""Runs the `islands` command, and measures its time and memory."""

import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from islands.storage.format import layout
from islands.storage.format.schema import Status
from tests.toy import COMMAND

POLL_SECONDS = 0.05
TREE_POLL_SECONDS = 1


@dataclass
class Measurement:
    """`driver_bytes` is the peak RSS of the command; `total_bytes` the peak PSS of its tree."""

    seconds: float = 0
    first_generation_seconds: float | None = None
    driver_bytes: int = 0
    total_bytes: int = 0


def measure_command(*arguments, output_directory=None):
    """Run a command. For a launch, `output_directory` is its --out."""
    options = ["--out", output_directory] if output_directory else []
    start_time, result, next_tree_poll = time.perf_counter(), Measurement(), TREE_POLL_SECONDS
    process = psutil.Popen([*COMMAND, *map(str, [*arguments, *options])], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        seconds = time.perf_counter() - start_time
        if output_directory and not result.first_generation_seconds:
            status = layout.read_json(output_directory, layout.STATUS, Status)
            if status and any(island.best_fitness is not None for island in status.islands):
                result.first_generation_seconds = seconds
        with suppress(psutil.NoSuchProcess):
            result.driver_bytes = max(result.driver_bytes, process.memory_info().rss)
            if seconds > next_tree_poll:
                next_tree_poll = seconds + TREE_POLL_SECONDS
                tree = [process, *process.children(recursive=True)]
                byte_count = sum(member.memory_full_info().pss for member in tree)
                result.total_bytes = max(result.total_bytes, byte_count)
        time.sleep(POLL_SECONDS)
    assert process.returncode == 0
    result.seconds = time.perf_counter() - start_time
    return result


def format_bytes(byte_count):
    return f"{byte_count / 1e6:,.0f} MB"
