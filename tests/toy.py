"""A fitness for all three kinds of genome, and helpers that run it in a subprocess."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import tomli_w
from polars.testing import assert_frame_equal

import islands

FEATURE_COUNT = 12
OPTIMUM = np.linspace(0, 3, FEATURE_COUNT)
SPACES = [
    islands.Mask(FEATURE_COUNT),
    islands.Weights(FEATURE_COUNT),
    islands.Projection(np.ones((2, FEATURE_COUNT))),
]
MIXED = {
    "islands": {
        "masks": {"strategy": "guided", "kind": "mask", "count": 1},
        "weights": {"strategy": "ga", "kind": "weights", "population": 8, "offspring": 8},
        "smith": {"strategy": "smith", "kind": "weights", "population": 8},
        "cma": {"strategy": "cma", "offspring": 6},
        "es": {"strategy": "es", "population": 3, "offspring": 6},
    },
    "migration": {"interval": 2},
}
COMMAND = [str(Path(sys.executable).with_name("islands"))]


def compute_fitness(genome):
    return -float(np.abs(np.atleast_2d(genome).mean(axis=0) - OPTIMUM).sum())


def compute_logged_fitness(genome):
    """Log each call to `calls.log` in TOY_DIRECTORY, and sleep for TOY_SECONDS."""
    with Path(os.environ["TOY_DIRECTORY"], "calls.log").open("a") as log:
        log.write(f"{os.getpid()} {np.ravel(genome).astype(float).tolist()}\n")
    time.sleep(float(os.environ.get("TOY_SECONDS", 0)))
    return compute_fitness(genome)


def evolve(fitness=compute_fitness, space=SPACES, **options):
    return islands.evolve(
        fitness, space, **{"config": MIXED, "workers": 0, "quiet": True} | options
    )


def read_table(run, table="memo"):
    """Return a table without `duration`, the one column that differs between equal runs."""
    return run.scan_table(table).drop("duration", strict=False).collect()


def assert_same_run(actual, expected):
    for table in ("memo", "generations", "migrations"):
        assert_frame_equal(read_table(actual, table), read_table(expected, table), check_exact=True)


def write_config(directory, **settings):
    spaces = {space.kind: space.get_settings() for space in SPACES}
    fitness_settings = {
        "fitness": "tests.toy:compute_logged_fitness",
        "import_from": str(Path(__file__).parents[1]),
    }
    (path := directory / "toy.toml").write_text(
        tomli_w.dumps(fitness_settings | settings | MIXED | {"space": spaces})
    )
    return path


def start_command(directory, *arguments, seconds=0.0, **variables):
    """Start `islands` in a new process group."""
    variables |= {"TOY_DIRECTORY": str(directory), "TOY_SECONDS": str(seconds)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [*COMMAND, *map(str, arguments)]
    return psutil.Popen(
        command, cwd=directory, env=os.environ | variables, start_new_session=True, **pipes
    )


def finish_command(process, status=0):
    output = process.communicate(timeout=180)[0]
    assert process.returncode == status, output
    return output


def read_calls(directory):
    """Return (process id, genome) for each call of `compute_logged_fitness`."""
    log = directory / "calls.log"
    return [line.split(" ", 1) for line in log.read_text().splitlines()] if log.exists() else []


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition was still false after 120 s"
        assert not process or process.poll() is None, process.stdout.read()
        time.sleep(0.01)


def kill_process_tree(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
