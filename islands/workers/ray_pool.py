"""Workers as Ray actors."""

import os
import pickle
import re
import signal
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from islands.core.errors import InputError, RunError
from islands.search.plan import SearchPlan
from islands.search.settings.search import EvaluationSettings
from islands.workers import environment
from islands.workers.pool import Pool, PoolResult, WorkerFailure
from islands.workers.ray_session import cloudpickle, join_cluster, ray, start_private_ray
from islands.workers.worker import Task, Worker, limit_threads

NODE_DEATH_PATTERN = r"node (has died|was terminated)"
MAX_FAILED_STARTS = 3
MIN_COALESCING_SIZE = 32
COALESCING_SECONDS_PER_WORKER = 2e-5
"""A large pool collects results for a moment, because each dispatch scans all of its workers."""


class Actor:
    """A `Worker` in a Ray process. Tasks and results are bytes, which Ray sends fastest."""

    def start_worker(
        self, payload: SearchPlan | bytes, directory: str | None, sklearn_config: dict[str, Any]
    ) -> None:
        """Load the plan in `payload`, with the driver's `directory` and `sklearn_config`."""
        # Ray's handler raises SystemExit, which would be recorded as a failure of the fitness.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if sklearn_config:
            import_module("sklearn").set_config(**sklearn_config)
        if directory:
            os.chdir(directory)
        plan = pickle.loads(payload) if isinstance(payload, bytes) else payload
        self._worker = Worker(plan)
        limit_threads(plan.settings.evaluation.cpus)

    def run_task(self, task: bytes) -> bytes:
        """Return the pickled result of a pickled `task`."""
        return bytes(cloudpickle.dumps(self._worker.run_task(pickle.loads(task))))


class RayPool(Pool):
    """`size` actors that get `plan`, reserve `resources` and, if given, work in `directory`."""

    queue_depth = 2

    def __init__(
        self,
        plan: SearchPlan | bytes,
        resources: EvaluationSettings,
        size: int,
        directory: str | None,
    ):
        self.size, self._directory, self._resources = size, directory, resources
        self._plan = ray.put(plan)
        self._actor_class: Any = ray.remote(Actor)
        self._actors: dict[int, Any] = {}
        self._calls: dict[int, deque[Future[Any]]] = {}
        self._completions: SimpleQueue[int] = SimpleQueue()
        self._starting: set[int] = set()
        self._failed_start_count = 0
        for worker in range(size):
            self.restart_worker(worker)

    def get_ready_workers(self) -> Sequence[int]:
        return [worker for worker in range(self.size) if worker not in self._starting]

    def submit_task(self, worker: int, task: Task) -> None:
        self._track_call(worker, self._actors[worker].run_task.remote(cloudpickle.dumps(task)))

    def restart_worker(self, worker: int) -> None:
        if worker in self._actors:
            ray.kill(self._actors[worker])
        self._actors[worker], self._calls[worker] = self._create_actor(worker), deque()
        arguments = self._plan, self._directory, environment.get_sklearn_config()
        self._track_call(worker, self._actors[worker].start_worker.remote(*arguments))
        self._starting.add(worker)

    def wait_for_results(self, timeout: float) -> list[PoolResult]:
        workers, results = [], []
        with suppress(Empty):
            workers.append(self._completions.get(any(self._calls.values()), timeout))
            if self.size >= MIN_COALESCING_SIZE:
                time.sleep(self.size * COALESCING_SECONDS_PER_WORKER)
            workers += [self._completions.get() for _ in range(self._completions.qsize())]
        for worker in workers:
            while self._calls[worker] and self._calls[worker][0].done():
                if result := self._pop_result(worker):
                    results.append(result)
        return results

    def close(self) -> None:
        """End all actors."""
        for actor in self._actors.values():
            ray.kill(actor)

    def _create_actor(self, worker: int) -> Any:
        thread_variables = environment.get_thread_variables(self._resources.cpus)
        return self._actor_class.options(
            num_cpus=self._resources.cpus,
            num_gpus=self._resources.gpus,
            memory=int(self._resources.memory_gb * 1e9) or None,
            scheduling_strategy="SPREAD",
            enable_task_events=False,
            # A private Ray has these variables already, and a runtime_env slows the start.
            runtime_env=None if self._directory else {"env_vars": thread_variables},
        ).remote()

    def _track_call(self, worker: int, reference: Any) -> None:
        self._calls[worker].append(call := reference.future())
        call.add_done_callback(lambda _: self._completions.put(worker))

    def _pop_result(self, worker: int) -> PoolResult | None:
        """Return the outcome of the oldest call of `worker`, or None if that was its start."""
        try:
            content = self._calls[worker].popleft().result()
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError):
                raise InputError(str(error.cause)) from None
            raise RunError(f"A worker failed:\n{error.traceback_str}") from None
        except ray.exceptions.RayError as error:
            self._failed_start_count += worker in self._starting
            if self._failed_start_count >= MAX_FAILED_STARTS * self.size:
                raise RunError(f"Workers keep failing to start:\n{error}") from None
            self.restart_worker(worker)
            return worker, _classify_failure(error)
        if worker not in self._starting:
            return worker, pickle.loads(content)
        self._starting.remove(worker)
        self._failed_start_count = 0
        return None


def _classify_failure(error: Exception) -> WorkerFailure:
    """Ray reports the cause of an actor's death by exception type, or else only in the message."""
    if isinstance(error, ray.exceptions.OutOfMemoryError) or "NODE_OUT_OF_MEMORY" in str(error):
        return WorkerFailure.OUT_OF_MEMORY
    is_crash = isinstance(error, ray.exceptions.ActorDiedError) and not error.preempted
    is_crash = is_crash and not re.search(NODE_DEATH_PATTERN, str(error))
    return WorkerFailure.CRASH if is_crash else WorkerFailure.NODE_LOST


@contextmanager
def create_ray_pool(
    plan: SearchPlan, workers: int | None, address: str | None
) -> Iterator[RayPool]:
    """Yield `workers` actors for `plan` on the caller's Ray, at `address`, or on a private Ray.

    Raises:
        InputError: The plan cannot be serialized, or the cluster cannot be joined.
    """
    resources, is_private = plan.settings.evaluation, not address and not ray.is_initialized()
    with ExitStack() as stack:
        if is_private:
            from joblib import cpu_count

            payload = _serialize_plan(plan)
            workers = workers or max(1, int(cpu_count() / resources.cpus))
            stack.enter_context(start_private_ray(workers, resources.cpus))
            _check_resources(resources.gpus, resources.memory_gb)
        else:
            stack.enter_context(join_cluster(address))
            payload = _serialize_plan(plan)
        if not workers:
            cpus = ray.available_resources().get("CPU") or ray.cluster_resources().get("CPU", 0)
            workers = max(1, int(cpus / resources.cpus))
        pool = RayPool(payload, resources, workers, str(Path.cwd()) if is_private else None)
        stack.callback(pool.close)
        yield pool


def _serialize_plan(plan: SearchPlan) -> SearchPlan | bytes:
    try:
        if not plan.problem.shares_arrays:
            return bytes(cloudpickle.dumps(plan))
        cloudpickle.dumps(plan, buffer_callback=lambda _: None)
        return plan
    except Exception as error:
        raise InputError(
            f"The fitness cannot be sent to workers: {error}. Create such objects inside the "
            "fitness, or run in this process with workers=0."
        ) from None


def _check_resources(gpus: float, memory_gb: float) -> None:
    total = ray.cluster_resources()
    total_gpus, total_gb = total.get("GPU", 0), total.get("memory", 0) / 1e9
    if gpus > total_gpus or memory_gb > total_gb:
        raise InputError(
            f"Each evaluation asks for {gpus:g} GPUs and {memory_gb:g} GB, but this machine has "
            f"{total_gpus:g} and {total_gb:.0f}. Lower evaluation.gpus or evaluation.memory_gb."
        )
