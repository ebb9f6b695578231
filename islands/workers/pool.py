"""The interface of a pool of workers, and the pool that is this process."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from islands.search.plan import SearchPlan
from islands.workers.worker import Task, TaskResult, Worker


class WorkerFailure(Enum):
    """Why a worker ended with all its tasks. Only a crash counts against a genome."""

    CRASH = auto()
    OUT_OF_MEMORY = auto()
    NODE_LOST = auto()


type PoolResult = tuple[int, TaskResult | WorkerFailure]
"""A worker's index, and what became of its oldest task."""


class Pool(Protocol):
    """Workers that each run their tasks in order."""

    size: int
    """The number of workers, including those that are still starting."""
    queue_depth: int
    """The number of short tasks that are worth queueing on one worker."""

    def get_ready_workers(self) -> Sequence[int]:
        """Return the indices of the workers that can take tasks."""

    def submit_task(self, worker: int, task: Task) -> None:
        """Queue `task` on `worker`."""

    def wait_for_results(self, timeout: float) -> list[PoolResult]:
        """Return the available results, after waiting up to `timeout` seconds for the first."""

    def restart_worker(self, worker: int) -> None:
        """End `worker` with all its tasks, and start a replacement."""


class InProcessPool(Pool):
    """Runs each task of `plan` in this process, while its result is awaited."""

    size = queue_depth = 1

    def __init__(self, plan: SearchPlan) -> None:
        self._worker = Worker(plan)
        self._tasks: list[Task] = []

    def get_ready_workers(self) -> Sequence[int]:
        return [0]

    def submit_task(self, worker: int, task: Task) -> None:
        self._tasks.append(task)

    def wait_for_results(self, timeout: float) -> list[PoolResult]:
        return [(0, self._worker.run_task(self._tasks.pop()))] if self._tasks else []

    def restart_worker(self, worker: int) -> None:
        self._tasks.clear()
