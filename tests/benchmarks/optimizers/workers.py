"""How much sooner 16 workers reach a value than one, with log-normal sleeps as the fitness's cost.

    python -m tests.benchmarks.optimizers.workers [--seeds N] [--workers N]

The value is the one that the default search has after 1,000 calls. One worker's time is the sum of
the sleeps up to there. That of many is measured, from the first call.
"""

import time
import zlib

import numpy as np
import polars as pl

import islands
from tests.benchmarks import markdown
from tests.benchmarks.optimizers.tasks import create_parser, run_islands

MEAN_SLEEP_SECONDS = 0.3
SPACE = islands.Real(-5, 5, shape=20)
ROTATION = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 20)))[0]


def compute_measures(genome):
    """A rotated sum of different powers, and a sleep time with a sigma of 1."""
    value = np.sum(np.abs((genome - 1) @ ROTATION) ** np.linspace(1, 3, 20))
    sleep = np.random.default_rng(zlib.crc32(genome.tobytes())).lognormal(-0.5, 1)
    return {"fitness": value, "sleep": MEAN_SLEEP_SECONDS * sleep}


def sleep_and_measure(genome):
    measures, start = compute_measures(genome), time.time()
    time.sleep(measures["sleep"])
    return measures | {"start": start, "end": time.time()}


def measure_speedup(seed, worker_count, in_flight):
    """Returns the speedup, the calls made, and the share of the time that workers were busy."""
    serial = run_islands(compute_measures, SPACE, seed, 1_000, direction="minimize")
    target = serial.best.fitness
    serial_seconds = serial.memo.filter(pl.col("id") <= serial.best.id).collect()["sleep"].sum()
    run = islands.evolve(
        sleep_and_measure,
        SPACE,
        direction="minimize",
        budget=6_000,
        seed=seed,
        workers=worker_count,
        in_flight=in_flight,
        config={"target": target, "evaluation": {"cpus": 0.01}},
        quiet=True,
    )
    memo = run.memo.collect()
    start, end = memo["start"].min(), memo.filter(pl.col("fitness") <= target)["end"].min()
    busy = memo["sleep"].sum() / (worker_count * (memo["end"].max() - start))
    return serial_seconds / ((end or np.inf) - start), len(memo), busy


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--workers", type=int, default=16)
    options = parser.parse_args()
    markdown.print_header("in_flight", "Speedup", "Calls", "Busy")
    for in_flight in (None, 2 * options.workers, 4 * options.workers):
        runs = [measure_speedup(seed, options.workers, in_flight) for seed in range(options.seeds)]
        speedup, calls, busy = np.median(runs, axis=0)
        markdown.print_row(in_flight or "default", f"{speedup:.1f}", f"{calls:,.0f}", f"{busy:.0%}")


if __name__ == "__main__":
    main()
