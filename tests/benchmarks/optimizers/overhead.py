"""The optimizer's own CPU time for each call, storage included, on a fitness that takes none.

python -m tests.benchmarks.optimizers.overhead
"""

import time

import numpy as np

from islands import Mask, Real
from tests.benchmarks import landscapes, markdown
from tests.benchmarks.optimizers import models
from tests.benchmarks.optimizers.peers import create_tpe_study
from tests.benchmarks.optimizers.tasks import run_islands

CHECKPOINTS = (1, 200, 1_000, 2_000, 4_000)


def compute_rastrigin(values):
    shifted = np.asarray(values) - 1.234
    return float(np.sum(shifted**2 - 10 * np.cos(2 * np.pi * shifted)))


def compute_mixed_error(parameters):
    numbers = [np.log(abs(x) + 1e-9) for x in parameters.values() if not isinstance(x, str)]
    return compute_rastrigin(numbers) + len(parameters["kernel"])


def create_nk_function(gene_count):
    score_masks = landscapes.create_nk_landscape(gene_count, 2, False, 0)
    return lambda mask: -score_masks(mask[None])[0]


def measure_call_times(optimize, function, space):
    """Milliseconds for each call between consecutive `CHECKPOINTS`."""
    times = []

    def record_time(genome):
        times.append(time.process_time())
        return function(genome)

    optimize(record_time, space)
    reached = [count for count in CHECKPOINTS if count <= len(times)]
    return 1000 * np.diff([times[count - 1] for count in reached]) / np.diff(reached)


def optimize_with_islands(function, space):
    config = {"fitness_version": "benchmark"}
    run_islands(function, space, 0, CHECKPOINTS[-1], direction="minimize", config=config)


def optimize_with_tpe(function, space):
    study = create_tpe_study(0)
    study.optimize(lambda trial: function(models.suggest_parameters(trial, space)), 1_000)


def main():
    mixed_space = models.MODELS["SVR"][1]
    cases = {
        "TPE, 7 mixed parameters": (optimize_with_tpe, compute_mixed_error, mixed_space),
        "7 mixed parameters": (optimize_with_islands, compute_mixed_error, mixed_space),
    }
    for size in (20, 500):
        space = Real(-5, 5, shape=size)
        cases[f"{size} reals"] = optimize_with_islands, compute_rastrigin, space
    for size in (49, 500):
        cases[f"{size} bits"] = optimize_with_islands, create_nk_function(size), Mask(size)
    markdown.print_header("Space", *(f"To call {count:,}" for count in CHECKPOINTS[1:]))
    for name, case in cases.items():
        markdown.print_row(
            name, *(f"{milliseconds:.1f}" for milliseconds in measure_call_times(*case))
        )


if __name__ == "__main__":
    main()
