"""The event loop: apply finished steps, dispatch work, wait, and commit."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from islands.core.arrays import Ints
from islands.runtime.display.monitor import StatusMonitor
from islands.runtime.queues import create_queue
from islands.runtime.signals import SignalHandler
from islands.search.batch import Batch, Scores
from islands.search.scheduling.scheduler import IslandScheduler
from islands.search.scheduling.stopping import StopReason, combine_stop_reasons
from islands.search.settings.search import MAX_BUDGET
from islands.storage.writing.checkpoint import CheckpointStore
from islands.strategies.base import INFEASIBLE_SCORE
from islands.workers.dispatch import Dispatcher, Job
from islands.workers.pool import Pool

WAIT_SECONDS = 0.1
COMMIT_SECONDS = 1.0
COMMIT_BYTES = 16 * 2**20
MAX_COMMIT_TIME_FRACTION = 0.05


class Driver:
    """Drives `scheduler` on the workers of `pool`, commits to `store`, and updates `monitor`."""

    def __init__(
        self,
        scheduler: IslandScheduler,
        store: CheckpointStore,
        signals: SignalHandler,
        pool: Pool,
        monitor: StatusMonitor,
    ) -> None:
        self._scheduler, self._store, self._signals = scheduler, store, signals
        self._pool, self._monitor = pool, monitor
        self._dispatcher = Dispatcher(scheduler.plan, scheduler.memo, pool, self._record_scores)
        self._state, self._settings = scheduler.state, scheduler.plan.settings
        self._budget = self._settings.budget or MAX_BUDGET
        self._size_at_deadline: int | None = None
        self._next_commit_time, self._has_changes, self._uncommitted_bytes = 0.0, True, 0
        self._now = time.monotonic()
        self._queue = create_queue(scheduler, store.recovered)
        monitor.set_worker_count(pool.size)

    def run_search(self, should_stop: Callable[[], Any] | None = None) -> str:
        """Search until a stop rule is met or `should_stop` is true, and return the stop reason."""
        state, queue = self._state, self._queue
        deadline = state.elapsed_seconds + (self._settings.time or np.inf)
        if state.stop_reason == StopReason.CALLBACK:
            state.stop_reason = None

        def check_callback() -> None:
            if should_stop and state.best_fitness > INFEASIBLE_SCORE and should_stop():
                state.stop_reason = state.stop_reason or StopReason.CALLBACK

        while True:
            if self._size_at_deadline is None and state.elapsed_seconds >= deadline:
                self._size_at_deadline = max(
                    self._dispatcher.dispatched_stop_id, state.recorded_count
                )
            if state.stop_reason == StopReason.FAILED and self._scheduler.memo.has_score:
                state.stop_reason = None  # An evaluation that was in flight has succeeded.
            while self._is_active() and queue.advance_search(self._budget, check_callback):
                self._has_changes = True
            limit = self._get_size_limit()
            can_step = self._is_active() and queue.can_continue(self._budget)
            flags = (b.is_scored[: max(0, limit - b.start_id)] for b in state.unrecorded_batches)
            if not can_step and all(is_scored.all() for is_scored in flags):
                return self._get_stop_reason()
            self._dispatcher.dispatch_jobs(queue.jobs, limit, can_step)
            is_due = self._now >= self._next_commit_time or self._uncommitted_bytes > COMMIT_BYTES
            if self._has_changes and is_due:
                self._commit_state()
            self._wait_for_results()

    def evaluate_batches(self, batches: list[Batch]) -> None:
        """Score `batches` that belong to no step."""
        jobs = [Job(batch) for batch in batches]
        while jobs := [job for job in jobs if not job.batch.is_scored.all()]:
            self._dispatcher.dispatch_jobs(jobs, MAX_BUDGET)
            self._wait_for_results()
        scores = self._scheduler.memo.get_scores(np.array([batch.start_id for batch in batches]))
        if (fitness := float(scores[:, 0].max())) > self._state.best_fitness:
            self._state.best_fitness, self._state.best_genome = fitness, None
        self._state.failure_count = max(
            0, self._state.failure_count - sum(not b.errors for b in batches)
        )

    def publish_all(self) -> None:
        """Commit the current state, and move every recorded row into its table."""
        self._commit_state()
        self._store.wait_for_commit()
        self._store.publish_segments()

    def _get_size_limit(self) -> int:
        """Return the size at which the memo ends, as far as it is known."""
        stop_size = self._state.stop_size if self._state.stop_reason else None
        limits = (self._budget, stop_size, self._size_at_deadline)
        return min(limit for limit in limits if limit is not None)

    def _commit_state(self) -> None:
        self._store.wait_for_commit()
        start_time = time.monotonic()
        self._store.commit_state(self._state, self._scheduler.pop_rows(self._get_size_limit()))
        now = time.monotonic()
        self._next_commit_time = now + max(
            COMMIT_SECONDS, (now - start_time) / MAX_COMMIT_TIME_FRACTION
        )
        self._has_changes, self._uncommitted_bytes = False, 0

    def _wait_for_results(self) -> None:
        self._monitor.ready_count = ready_count = len(self._pool.get_ready_workers())
        with self._signals.allow_interrupt():
            results = self._pool.wait_for_results(WAIT_SECONDS)
        self._dispatcher.collect_results(results)
        previous, self._now = self._now, time.monotonic()
        if ready_count:
            self._state.elapsed_seconds += self._now - previous

    def _record_scores(self, batch: Batch, rows: Ints, scores: Scores) -> None:
        self._store.append_scores(batch.keys[rows], scores)
        self._scheduler.record_scores(batch, rows, scores)
        self._uncommitted_bytes += len(rows) * batch.candidates.genomes[0].nbytes
        self._has_changes = True

    def _is_active(self) -> bool:
        return not self._state.stop_reason and self._size_at_deadline is None

    def _get_stop_reason(self) -> str:
        if self._state.stop_reason:
            return self._state.stop_reason
        if not self._queue.jobs and all(island.stop_reason for island in self._state.islands):
            return combine_stop_reasons(island.stop_reason for island in self._state.islands)
        return StopReason.TIME if self._get_size_limit() < self._budget else StopReason.BUDGET
