"""The wall time of each command: python -m tests.benchmarks.waits CORPUS"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from joblib import cpu_count

from tests.benchmarks.commands import measure_command
from tests.benchmarks.markdown import print_header, print_row

TOP_QUERY = "SELECT * FROM memo ORDER BY fitness DESC LIMIT 10"
EVOLVE_SCRIPT = """
import time, islands
times = []
def stop_run(run):
    times.append(time.time())
    return True
islands.evolve(sum, islands.Mask(40), workers={workers}, quiet=True, callback=stop_run)
print(times[0])
"""


@contextmanager
def occupy_cores():
    """Run a busy loop on each core, at normal priority, until the block ends."""
    processes = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cpu_count())
    ]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def print_command_time(title, *arguments):
    print_row(title, "", f"{measure_command(*arguments).seconds:.1f} s")


def print_launch_times(title, output_directory, *arguments):
    result = measure_command("launch", *arguments, output_directory=output_directory)
    print_row(title, f"{result.first_generation_seconds:.1f} s", f"{result.seconds:.1f} s")


def print_evolve_times(title, workers):
    start_time = time.time()
    output = subprocess.check_output([sys.executable, "-c", EVOLVE_SCRIPT.format(workers=workers)])
    print_row(title, f"{float(output) - start_time:.1f} s", f"{time.time() - start_time:.1f} s")


def main(corpus, directory):
    os.environ["XDG_CACHE_HOME"] = str(directory / "cache")
    masks, weights, model = directory / "masks", directory / "weights", directory / "model"
    mask_options = corpus, "--config", "masks", "--budget", 200
    weight_options = corpus, "--config", "weights", "--budget", 10**6
    print_header("Command", "First generation", "In all")
    print_command_time("`--help`", "--help")
    print_command_time("`launch --dry-run`", "launch", corpus, "--dry-run")
    print_command_time("The same, cached", "launch", corpus, "--dry-run")
    for options in mask_options, weight_options:  # Fill the caches of features and kernels.
        measure_command(
            "launch",
            *options,
            "--budget",
            9,
            "--workers",
            0,
            "--out",
            tempfile.mkdtemp(dir=directory),
        )
    print_launch_times("`launch --config masks --budget 200`", masks, *mask_options)
    print_launch_times("`launch --config weights --budget 1000000`", weights, *weight_options)
    with occupy_cores():
        print_launch_times(
            "The same beside a busy loop on each core", directory / "busy", *weight_options
        )
    print_evolve_times("A script with `evolve`, stopped at its first result", None)
    print_evolve_times("The same with `workers=0`", 0)
    print_command_time("`show`, a million rows", "show", weights)
    print_command_time("`query`, top 10 of a million rows", "query", weights, TOP_QUERY)
    print_command_time("`report`, a million rows", "report", weights)
    print_command_time("`export` of the masks run", "export", masks, "--out", model)
    recordings = sorted(corpus.glob("*/*.flac"))
    print_command_time("`recognize`, one file", "recognize", model, recordings[0])
    print_command_time(f"`recognize`, {len(recordings):,} files", "recognize", model, *recordings)
    print_command_time(f"`evaluate`, {len(recordings):,} files", "evaluate", model, corpus)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(parser.parse_args().corpus, Path(temporary_directory))
