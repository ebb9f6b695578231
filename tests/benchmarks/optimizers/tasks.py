"""The benchmark functions, a recorder of their calls, and a cache of finished runs."""

import argparse
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

import islands
from islands import Mask, Real

BUDGET = 2_000
BBOB_PRECISION = 1e-8
CACHE_DIRECTORY = Path(platformdirs.user_cache_dir("islands-benchmarks"))


class BudgetExhausted(BaseException):
    """Ends a run. It is no Exception, so that no optimizer records it as a failed call."""


@dataclass(frozen=True)
class Task:
    """A function of IOHexperimenter's suite `pbo` or `bbob`, to be minimized."""

    suite: str
    number: int
    dimension: int

    @property
    def name(self):
        return f"{self.suite}-{self.number}-{self.dimension}"

    @property
    def is_binary(self):
        return self.suite == "pbo"

    def create_function(self, seed):
        """Returns the function and its target. Each seed has another position of the optimum."""
        import ioh

        if self.is_binary:
            problem = ioh.get_problem(self.number, 1, self.dimension, ioh.ProblemClass.PBO)
            key = np.random.default_rng([self.number, seed]).integers(0, 2, self.dimension)
            # The optimum that ioh states is not reliable for these three.
            target = -np.inf if self.number in (18, 22, 25) else -problem.optimum.y
            return lambda bits: -problem((np.asarray(bits, int) ^ key).tolist()), target
        problem = ioh.get_problem(self.number, seed + 1, self.dimension, ioh.ProblemClass.BBOB)
        optimum = problem.optimum.y
        return lambda x: max(problem(np.asarray(x, float)) - optimum, 0), BBOB_PRECISION


class Recorder:
    """Records each call, repeated ones too. Raises BudgetExhausted at the budget or the target."""

    def __init__(self, function, target=-np.inf, budget=BUDGET):
        self.function, self.target, self.budget, self.values = function, target, budget, []

    @property
    def is_finished(self):
        return len(self.values) >= self.budget or (self.values or [np.inf])[-1] <= self.target

    def __call__(self, argument):
        if self.is_finished:
            raise BudgetExhausted
        self.values.append(max(float(self.function(argument)), self.target))
        return self.values[-1]


def load_or_compute(name, compute):
    """The cached result of `compute()`, which is JSON. Delete CACHE_DIRECTORY to measure again."""
    path = CACHE_DIRECTORY / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def record_run(optimizer, task, seed, budget=BUDGET):
    """Runs `optimizer(recorder, task, seed)`. Returns each call's value, and the CPU seconds."""
    recorder, start = Recorder(*task.create_function(seed), budget), time.process_time()
    with suppress(BudgetExhausted):
        optimizer(recorder, task, seed)
    return {"values": recorder.values, "cpu_seconds": time.process_time() - start}


def get_best_so_far(values, budget=BUDGET):
    """(budget,): the lowest value up to each call."""
    return np.minimum.accumulate(np.pad(values, (0, budget - len(values)), mode="edge"))


def run_islands(function, space, seed, budget, **options):
    """Returns the run of `islands.evolve` in this process, by default with default settings."""
    return islands.evolve(
        function, space, budget=budget, seed=seed, workers=0, quiet=True, **options
    )


def minimize_with_islands(recorder, task, seed, config=None):
    """`islands.evolve` behind the signature of the peers."""
    space = Mask(task.dimension) if task.is_binary else Real(-5, 5, shape=task.dimension)

    def compute_value(genome):
        return recorder.values[-1] if recorder.is_finished else recorder(genome)

    config = (config or {}) | {"fitness_version": "benchmark"}
    if np.isfinite(recorder.target):
        config["target"] = float(recorder.target)
    run_islands(compute_value, space, seed, recorder.budget, direction="minimize", config=config)


def count_calls(best_so_far, target):
    """The number of calls until `best_so_far` reaches `target`, or infinity."""
    return np.argmax(best_so_far <= target) + 1 if best_so_far[-1] <= target else np.inf


def create_parser(description):
    """A command line parser with the option --seeds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=10, help="runs of each optimizer")
    return parser
