"""How many workers one driver can keep busy: python -m tests.benchmarks.driver [--workers N]

One machine cannot hold 300 Ray processes, so the workers are threads in two actors, and the fitness
sleeps. The driver sends and receives the same Ray calls as on a cluster.
"""

import argparse
import threading
import time
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

import islands
from islands.search.scheduling.scheduler import IslandScheduler
from islands.workers import ray_pool
from islands.workers.ray_session import ray, start_private_ray
from tests.benchmarks.markdown import print_header, print_row

EVALUATION_SECONDS = 0.1
WARM_UP_SECONDS, MEASURED_SECONDS = 4, 8
COEFFICIENTS = np.random.default_rng(0).normal(size=39)


class ThreadedActor:
    """Hosts many workers, each of which runs one task at a time."""

    def __init__(self):
        self.actors, self.locks = defaultdict(ray_pool.Actor), defaultdict(threading.Lock)

    def start_worker(self, worker, payload, *_):
        self.actors[worker]._worker = ray_pool.Worker(ray_pool.pickle.loads(payload))

    def run_task(self, worker, task):
        with self.locks[worker]:
            return self.actors[worker].run_task(task)


class ThreadedPool(ray_pool.RayPool):
    def __init__(self, plan, resources, size, directory):
        options = {"max_concurrency": size, "enable_task_events": False}
        self.hosts = [ray.remote(ThreadedActor).options(**options).remote() for _ in range(2)]
        super().__init__(plan, resources, size, directory)

    def _create_actor(self, worker):
        def bind_method(method):
            return SimpleNamespace(remote=lambda *arguments: method.remote(worker, *arguments))

        host = self.hosts[worker % 2]
        return SimpleNamespace(
            start_worker=bind_method(host.start_worker), run_task=bind_method(host.run_task)
        )

    def close(self):
        for host in self.hosts:
            ray.kill(host)


def compute_fitness(genome):
    time.sleep(EVALUATION_SECONDS)
    return np.sin(genome @ COEFFICIENTS) + genome[:20] @ COEFFICIENTS[:20]


def measure_rates(worker_count, **options):
    """Return the evaluations for each second of the driver's CPU time, and of wall time."""
    samples, evaluation_count = [], 0
    record_scores = IslandScheduler.record_scores

    def record_sample(scheduler, batch, rows, scores):
        nonlocal evaluation_count
        evaluation_count += len(rows)
        samples.append((evaluation_count, time.process_time(), time.perf_counter()))
        record_scores(scheduler, batch, rows, scores)

    options |= {"time": WARM_UP_SECONDS + MEASURED_SECONDS, "workers": worker_count, "quiet": True}
    with (
        patch.object(ray_pool, "RayPool", ThreadedPool),
        patch.object(IslandScheduler, "record_scores", record_sample),
    ):
        islands.evolve(compute_fitness, islands.Weights(39), **options)
    first = next(sample for sample in samples if sample[2] > samples[0][2] + WARM_UP_SECONDS)
    count, cpu_seconds, wall_seconds = np.subtract(samples[-1], first)
    return count / cpu_seconds, count / wall_seconds


def main(workers):
    ga = {"strategy": "ga", "count": 16, "offspring": workers * 3 // 4}
    searches = {
        "`ga`, 16 islands": {"config": {"islands": {"a": ga}}},
        "The default islands": {"in_flight": 12 * workers},
    }
    print_header("Search", "Evaluations for each CPU second of the driver", "Workers busy")
    with start_private_ray(2, 1):
        for title, options in searches.items():
            cpu_rate, wall_rate = measure_rates(workers, **options)
            print_row(title, f"{cpu_rate:,.0f}", f"{wall_rate * EVALUATION_SECONDS / workers:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=300)
    main(**vars(parser.parse_args()))
