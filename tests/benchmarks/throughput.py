"""New genomes a second on 39 weights, beside the peers: python -m tests.benchmarks.throughput DATA

Each peer runs in one process a core, for as long as our search took.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

import islands
from recognizer import Recognizer
from tests.benchmarks.markdown import print_header, print_row
from tests.benchmarks.peers import SearchFinished, run_deap, run_pygmo, run_pymoo
from tests.toy import COMMAND

PEERS = {
    "DEAP": (run_deap, (100, 300, 1000)),
    "pymoo": (run_pymoo, (100, 300)),
    "pygmo": (run_pygmo, (100,)),
}
SPACE = islands.Weights(39)


class MatrixProduct:
    """The same accuracy by float32 products into a reused buffer."""

    def __init__(self, problem):
        table, self.count = problem.matcher.margins.values, len(problem.dataset.search)
        margins = table.transpose(2, 1, 0, 3).reshape(39, table.shape[1], -1)[..., : self.count]
        self.margins = np.ascontiguousarray(margins, np.float32).reshape(39, -1)
        self.buffer = None

    def __call__(self, genomes):
        if self.buffer is None:
            self.buffer = np.empty((128, self.margins.shape[1]), np.float32)
        correct_counts = []
        for start in range(0, len(genomes), len(self.buffer)):
            block = genomes[start : start + len(self.buffer)].astype(np.float32)
            sums = np.matmul(block, self.margins, out=self.buffer[: len(block)])
            correct_counts.append(
                (sums.reshape(len(block), -1, self.count).min(axis=1) > 0).sum(axis=1)
            )
        return np.concatenate(correct_counts) / self.count


class TimedFitness:
    """A peer's fitness. It keeps the genomes, so that the new ones can be counted later."""

    budget = 10**9

    def __init__(self, fitness, seconds):
        self.fitness, self.seconds, self.deadline = fitness, seconds, None
        self.genomes, self.best = [], 0

    def __call__(self, genomes):
        self.deadline = self.deadline or time.perf_counter() + self.seconds
        if time.perf_counter() > self.deadline:
            raise SearchFinished
        if isinstance(genomes[0], list):  # Much quicker than np.array on lists of lists.
            genomes = np.frombuffer(b"".join(map(bytes, genomes)), np.uint8).reshape(-1, 39)
        self.genomes.append(np.asarray(genomes, np.uint8))
        scores = self.fitness(self.genomes[-1])
        self.best = max(self.best, scores.max())
        return scores


def score_with_kernel(scorer, genomes):
    return scorer.score(SPACE, genomes)[:, 0]


def run_peer_process(search, population, fitness, seconds, seed):
    fitness(np.ones((1, 39), np.uint8))
    timed_fitness = TimedFitness(fitness, seconds)
    with threadpool_limits(1), suppress(SearchFinished):
        search(timed_fitness, SPACE, seed, population)
    return np.concatenate(timed_fitness.genomes), timed_fitness.best


def measure_peer(name, fitness, seconds):
    """The population with the most new genomes a second: those, the calls, and the best score."""
    search, populations = PEERS[name]
    results = []
    for population in populations:
        jobs = (
            delayed(run_peer_process)(search, population, fitness, seconds, seed)
            for seed in range(cpu_count())
        )
        genomes, bests = zip(*Parallel(cpu_count(), max_nbytes=None)(jobs), strict=True)
        calls = np.concatenate(genomes)
        new_count = len(np.unique(calls.view("V39")))
        results.append((new_count / seconds, len(calls) / seconds, max(bests), population))
    return max(results)


def compare_with_peers(title, fitness, run):
    seconds = run.summary["search_seconds"]
    rate = run.summary["evaluations"] / seconds
    print_header(title, "New genomes/s", "Calls/s", "Best accuracy", "Our lead")
    print_row(
        f"islands, {seconds:.1f} s", f"{rate:,.0f}", f"{rate:,.0f}", f"{run.best.fitness:.2%}", ""
    )
    for name in PEERS:
        new_count, calls, best, population = measure_peer(name, fitness, seconds)
        print_row(
            f"{name}, population {population}",
            f"{new_count:,.0f}",
            f"{calls:,.0f}",
            f"{best:.2%}",
            f"{rate / new_count:.1f}x",
        )


def main(data):
    corpus = data / "commands20"
    problem = Recognizer(corpus, recognizer={"matcher": "templates", "features": "mfcc"})
    product, kernel = (
        MatrixProduct(problem),
        partial(score_with_kernel, problem.get_worker_problem()),
    )
    sample = SPACE.sample(300, np.random.default_rng(0))
    np.testing.assert_allclose(product(sample), kernel(sample))
    with tempfile.TemporaryDirectory() as directory:
        launch = ["launch", corpus, "--config", "weights", "--set", "recognizer.features=mfcc"]
        subprocess.run(
            [*COMMAND, *launch, "--out", f"{directory}/run"], check=True, stdout=subprocess.DEVNULL
        )
        run = islands.open_run(f"{directory}/run")
        compare_with_peers("Our kernel against their NumPy", product, run)
        compare_with_peers("Our kernel on both sides", kernel, run)
        config = {"islands": run.config["islands"], "budget": 400_000}
        run = islands.evolve(MatrixProduct(problem), SPACE, batch=True, config=config, quiet=True)
        compare_with_peers("NumPy on both sides", product, run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
