"""Large memos and the time to stop: python -m tests.benchmarks.scale"""

import argparse
import os
import signal
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np

import islands
from tests import toy
from tests.benchmarks.commands import measure_command
from tests.benchmarks.markdown import print_header, print_row

TARGET = np.arange(39) % 4
CONFIG = """
fitness = "tests.benchmarks.scale:compute_cheap_fitness"
import_from = '{root}'
batch = true
space.weights.features = 39
islands.a = {{strategy = "ga", count = 4, population = 512, offspring = 8192}}
"""


def compute_cheap_fitness(genomes):
    return np.sin(genomes[:, :20] @ TARGET[:20]) + genomes[:, 20:] @ TARGET[20:] / 100


def measure_growth(directory):
    (config := directory / "cheap.toml").write_text(CONFIG.format(root=Path(__file__).parents[2]))
    titles = "Genomes", "Genomes/s", "Driver's peak", "Parquet files", "Bytes a row"
    print_header(*titles, "`run.top(10)`", "`query`, top 10", "With genomes", "`resume`")
    peaks = {}
    for budget in (10**5, 10**6, 10**7):
        output_directory = directory / str(budget)
        options = "--budget", budget, "--out", output_directory
        peaks[budget] = measure_command("launch", config, *options).driver_bytes
        rate, parts = (
            budget / islands.open_run(output_directory).summary["search_seconds"],
            list(output_directory.glob("memo/*")),
        )
        query_seconds = [timeit(partial(islands.open_run(output_directory).top, 10), number=1)]
        for columns in ("id, fitness", "*"):
            sql = f"SELECT {columns} FROM memo ORDER BY fitness DESC LIMIT 10"
            query_seconds.append(measure_command("query", output_directory, sql).seconds)
        resume = measure_command("resume", output_directory, "--budget", budget + 1).seconds
        size = sum(part.stat().st_size for part in parts) / budget
        print_row(
            f"{budget:,}",
            f"{rate:,.0f}",
            f"{peaks[budget] / 1e6:,.0f} MB",
            len(parts),
            f"{size:.0f}",
            *(f"{seconds:.2f} s" for seconds in query_seconds),
            f"{resume:.1f} s",
        )


def measure_stop_time(directory):
    print_header("Signal, during an evaluation of an hour", "Exit after")
    for name, number in (("Ctrl-C", signal.SIGINT), ("SIGTERM to the group", signal.SIGTERM)):
        (run_directory := directory / number.name).mkdir()
        process = toy.start_command(
            run_directory, "launch", toy.write_config(run_directory), seconds=3600
        )
        toy.wait_until(lambda run_directory=run_directory: toy.read_calls(run_directory), process)
        start_time = time.perf_counter()
        os.killpg(process.pid, number)
        toy.finish_command(process, 130)
        print_row(name, f"{time.perf_counter() - start_time:.1f} s")


if __name__ == "__main__":
    parts = {
        "growth": measure_growth,
        "stopping": measure_stop_time,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in [only] if only else parts:
            parts[name](Path(temporary_directory))
