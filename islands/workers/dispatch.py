"""Assigns tasks to workers. It depends on timing, so it decides nothing that the memo shows.

A fast batch is scored within its island's step, in one call. A slow one is split into chunks for
any idle worker, and its step runs once all chunks have returned.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from islands.core.arrays import Ints
from islands.core.errors import RunError
from islands.search.batch import Batch, Scores, create_failure
from islands.search.memo import Memo
from islands.search.plan import SearchPlan
from islands.search.state import IslandState
from islands.search.step import StepResult
from islands.workers.pool import Pool, PoolResult, WorkerFailure
from islands.workers.worker import ScoreTask, StepTask, Task, TaskResult

BATCHED_TASK_SECONDS = 0.5
UNBATCHED_TASK_SECONDS = 0.03
"""The longest that a task of several genomes should take."""
TASK_SECONDS_PER_WORKER = 0.002
"""A large pool gets longer tasks, so that the driver handles about 500 a second at most."""
MAX_TASK_SECONDS = 5
SHORT_EVALUATION_SECONDS = 0.5
MAX_GENOME_CRASHES = 2
MAX_STEP_CRASHES = 5
MAX_LOSSES_PER_WORKER = 10


@dataclass(eq=False)
class Job:
    """A batch to score and, with `island`, a step to run.

    Attributes:
        result: The step's result, once it has run.
        is_stepping: Whether a worker has been given the step.
        has_crashed: Whether a worker died scoring it, so that its genomes now go one by one.
        unassigned_rows: The rows that no worker has been given.
    """

    batch: Batch
    island: IslandState | None = None
    result: StepResult | None = None
    is_stepping: bool = False
    has_crashed: bool = False
    step_crash_count: int = 0
    unassigned_rows: Ints = field(init=False)

    def __post_init__(self) -> None:
        self.unassigned_rows = np.flatnonzero(~self.batch.is_scored)


@dataclass(frozen=True)
class _Assignment:
    job: Job
    rows: Ints
    is_step: bool
    start_time: float = field(default_factory=time.monotonic)


class Dispatcher:
    """Runs jobs of `plan` on `pool`, reads scores from `memo`, and passes new ones on."""

    def __init__(
        self,
        plan: SearchPlan,
        memo: Memo,
        pool: Pool,
        record_scores: Callable[[Batch, Ints, Scores], None],
    ) -> None:
        self._plan, self._memo, self._pool, self._record_scores = plan, memo, pool, record_scores
        self._timeout = plan.settings.evaluation.timeout
        self._task_seconds = max(
            BATCHED_TASK_SECONDS if plan.problem.is_batched else UNBATCHED_TASK_SECONDS,
            min(pool.size * TASK_SECONDS_PER_WORKER, MAX_TASK_SECONDS),
        )
        self._queues: dict[int, deque[_Assignment]] = defaultdict(deque)
        self._island_hosts: dict[int, int] = {}
        self._genome_seconds: dict[str, float] = defaultdict(lambda: np.inf)
        self._crash_counts: Counter[int] = Counter()
        self._loss_count = 0
        self.dispatched_stop_id = 0
        """One more than the highest id that a worker has been given."""

    def dispatch_jobs(self, jobs: list[Job], limit: int, can_step: bool = True) -> None:
        """Fill the workers' queues from `jobs`, in order, with ids below `limit`.

        Steps are run only if `can_step`.
        """
        ready = self._pool.get_ready_workers()
        idle = [worker for worker in ready if not self._queues[worker]]
        queueable = list(filter(self._can_queue, ready))
        # The genomes in flight are divided so that they can fill every worker's queue.
        chunk_size = sum(len(job.batch) for job in jobs) // (
            self._pool.size * self._pool.queue_depth
        )
        for job in jobs:
            if not idle and not queueable:
                return
            if job.is_stepping or job.result:
                continue
            if can_step and self._is_ready_to_step(job, limit, len(jobs)):
                choices, host = idle or queueable, self._island_hosts.get(job.batch.island, -1)
                choices.remove(worker := host if host in choices else choices[0])
                self._submit_step(job, worker)
                queueable += filter(self._can_queue, [worker])
                continue
            while len(job.unassigned_rows) and job.batch.start_id + job.unassigned_rows[0] < limit:
                if not (choices := idle or (queueable if self._is_short(job) else [])):
                    break
                self._submit_chunk(job, choices.pop(0), limit, chunk_size)

    def collect_results(self, results: Iterable[PoolResult]) -> None:
        """Process the pool's `results`, and end evaluations that have exceeded the timeout.

        Raises:
            RunError: Workers keep dying for a reason other than one genome.
        """
        for worker, result in results:
            if isinstance(result, TaskResult):
                self._complete_task(self._queues[worker].popleft(), result)
            elif result is WorkerFailure.CRASH:
                self._handle_crash(
                    worker, "the fitness crashed its worker twice", MAX_GENOME_CRASHES
                )
            else:
                self._handle_lost_worker(worker, result)
        for worker, queue in self._queues.items() if self._timeout else ():
            is_scoring = queue and not queue[0].is_step
            if is_scoring and time.monotonic() - queue[0].start_time > (self._timeout or 0):
                self._pool.restart_worker(worker)
                self._handle_crash(
                    worker, f"the fitness exceeded its time limit of {self._timeout:g} s", 1
                )

    def _can_queue(self, worker: int) -> bool:
        """A worker that runs a short task can queue another, which hides the round trip."""
        queue = self._queues[worker]
        if not 0 < len(queue) < self._pool.queue_depth:
            return False
        return len(queue[0].rows) > 0 if queue[0].is_step else self._is_short(queue[0].job)

    def _is_short(self, job: Job) -> bool:
        """Return whether a round trip is a large part of the time that one of its chunks takes."""
        is_excluded = self._plan.problem.is_batched or self._timeout or job.has_crashed
        return not is_excluded and self._genome_seconds[job.batch.kind] < SHORT_EVALUATION_SECONDS

    def _is_ready_to_step(self, job: Job, limit: int, job_count: int) -> bool:
        batch = job.batch
        if job.island is None or batch.stop_id > limit:
            return False
        if not batch.is_scored.all():
            max_seconds = (
                self._task_seconds if job_count >= self._pool.size else UNBATCHED_TASK_SECONDS
            )
            is_slow = len(batch) * self._genome_seconds[batch.kind] > max_seconds
            if (
                len(job.unassigned_rows) < len(batch)
                or is_slow
                or job.has_crashed
                or self._timeout
                or self._plan.settings.noisy
            ):
                return False
        ids = job.island.step.ids
        return not np.isnan(self._memo.get_scores(ids[ids < batch.start_id])).any()

    def _submit_step(self, job: Job, worker: int) -> None:
        assert job.island
        step, is_hosted = job.island.step, self._island_hosts.get(job.batch.island) == worker
        state = None if is_hosted else job.island.strategy_state
        job.is_stepping, self._island_hosts[step.island] = True, worker
        task = StepTask(step, self._memo.get_scores(step.ids), state)
        self._submit_task(worker, _Assignment(job, job.unassigned_rows, True), task)

    def _submit_chunk(self, job: Job, worker: int, limit: int, size: int) -> None:
        size = max(size, -(-len(job.batch) // self._pool.size))
        size = min(size, int(self._task_seconds / self._genome_seconds[job.batch.kind]))
        rows = job.unassigned_rows[: 1 if job.has_crashed or self._timeout else max(1, size)]
        rows = rows[rows < limit - job.batch.start_id]
        seeds = self._plan.get_seeds(job.batch.start_id + rows)
        task = ScoreTask(job.batch.island, job.batch.candidates.genomes[rows], seeds)
        self._submit_task(worker, _Assignment(job, rows, False), task)

    def _submit_task(self, worker: int, assignment: _Assignment, task: Task) -> None:
        job, rows = assignment.job, assignment.rows
        job.unassigned_rows = job.unassigned_rows[len(rows) :]
        if len(rows):
            stop_id = job.batch.start_id + int(rows[-1]) + 1
            self.dispatched_stop_id = max(self.dispatched_stop_id, stop_id)
        self._queues[worker].append(assignment)
        self._pool.submit_task(worker, task)

    def _complete_task(self, assignment: _Assignment, result: TaskResult) -> None:
        job, self._loss_count = assignment.job, 0
        job.result = result.step_result or job.result
        if result.scores:
            self._record_scores(job.batch, assignment.rows, result.scores)
            previous = self._genome_seconds[job.batch.kind]
            seconds = result.seconds / len(assignment.rows) + 1e-9
            self._genome_seconds[job.batch.kind] = (
                seconds if previous == np.inf else max(seconds, previous / 2)
            )

    def _handle_crash(self, worker: int, reason: str, max_crashes: int) -> None:
        """Count a crash against the genome or the step that ran alone, and requeue the rest."""
        running = self._queues[worker][0] if self._queues[worker] else None
        if running and len(running.rows):
            batch, running.job.has_crashed = running.job.batch, True
            if not running.is_step and len(running.rows) == 1:
                self._crash_counts[id := batch.start_id + int(running.rows[0])] += 1
                if self._crash_counts[id] >= max_crashes:
                    self._record_scores(
                        batch, running.rows, create_failure(batch.values.shape[1], reason)
                    )
                    self._queues[worker].popleft()
        elif running:
            running.job.step_crash_count += 1
            if running.job.step_crash_count >= MAX_STEP_CRASHES:
                raise RunError(f"The strategy of island {running.job.batch.island} keeps crashing.")
        self._requeue_tasks(worker)

    def _handle_lost_worker(self, worker: int, failure: WorkerFailure) -> None:
        """Requeue the tasks of a worker that its environment ended. No genome is at fault."""
        self._loss_count += 1
        if self._loss_count >= MAX_LOSSES_PER_WORKER * self._pool.size:
            cause = "out of memory" if failure is WorkerFailure.OUT_OF_MEMORY else "node lost"
            raise RunError(
                f"Ray ended {self._loss_count} workers in a row ({cause}). Resume the run with "
                "fewer workers, a larger evaluation.memory_gb, or on other nodes."
            )
        self._requeue_tasks(worker)

    def _requeue_tasks(self, worker: int) -> None:
        self._island_hosts = {i: host for i, host in self._island_hosts.items() if host != worker}
        for assignment in self._queues[worker]:
            assignment.job.is_stepping = False
            assignment.job.unassigned_rows = np.union1d(
                assignment.job.unassigned_rows, assignment.rows
            )
        self._queues[worker].clear()
