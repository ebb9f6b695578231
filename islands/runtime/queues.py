"""The jobs that each scheduler has ready for workers, and the order in which they end."""

from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Callable

from islands.search.batch import Batch
from islands.search.scheduling.generational import GenerationalScheduler
from islands.search.scheduling.scheduler import IslandScheduler
from islands.search.scheduling.steady_state import SteadyStateScheduler
from islands.search.state import IslandState
from islands.storage.writing.journal import RecoveredScores
from islands.workers.dispatch import Job


class JobQueue[S: IslandScheduler](ABC):
    """Connects `scheduler` to the dispatcher. New batches take their scores from `recovered`.

    Attributes:
        jobs: The unfinished jobs, most urgent first. The search has ended when none is left.
    """

    def __init__(self, scheduler: S, recovered: RecoveredScores) -> None:
        self._scheduler, self._recovered = scheduler, recovered
        self._is_ordered = scheduler.plan.settings.evaluation.order == "fixed"
        self.jobs: list[Job] = []
        self._restore_jobs()

    @abstractmethod
    def advance_search(self, budget: int, on_report: Callable[[], None]) -> bool:
        """Make one decision that needs no further result, and return whether there was one.

        Args:
            budget: No decision may depend on a genome with this id or a higher one.
            on_report: Called after a batch has been reported to the islands.
        """

    @abstractmethod
    def can_continue(self, budget: int) -> bool:
        """Return whether further results can lead to a decision within `budget`."""

    @abstractmethod
    def _restore_jobs(self) -> None: ...

    def _get_candidates(self) -> list[Job]:
        return self.jobs[:1] if self._is_ordered else self.jobs

    def _create_job(self, batch: Batch, island: IslandState | None = None) -> Job:
        rows, scores = self._recovered.claim_scores(batch.keys)
        if len(rows):
            self._scheduler.record_scores(batch, rows, scores)
        return Job(batch, island)


class GenerationalQueue(JobQueue[GenerationalScheduler]):
    """A job for each island's next step, in the order of their virtual end times."""

    def advance_search(self, budget: int, on_report: Callable[[], None]) -> bool:
        job = next(
            (j for j in self._get_candidates() if j.result and j.batch.stop_id <= budget), None
        )
        if job and job.result and job.island:
            self.jobs.remove(job)
            self._scheduler.apply_step_result(job.batch.island, job.result)
            self._enqueue_step(job.island)
            if len(job.batch):
                on_report()
        return job is not None

    def can_continue(self, budget: int) -> bool:
        return any(job.batch.stop_id <= budget for job in self._get_candidates())

    def _restore_jobs(self) -> None:
        for island in self._scheduler.state.islands:
            self._enqueue_step(island)

    def _enqueue_step(self, island: IslandState) -> None:
        if not island.stop_reason:
            insort(self.jobs, self._create_job(island.batch, island), key=_get_virtual_order)


class SteadyStateQueue(JobQueue[SteadyStateScheduler]):
    """A job for each pending batch, oldest first."""

    def advance_search(self, budget: int, on_report: Callable[[], None]) -> bool:
        if not self.can_continue(budget):
            return False
        if size := self._scheduler.get_due_batch_size():
            if len(batch := self._scheduler.allocate_batch(size)):
                self.jobs.append(self._create_job(batch))
            return True
        if job := next((job for job in self._get_candidates() if job.batch.is_scored.all()), None):
            self.jobs.remove(job)
            self._scheduler.consume_batch(job.batch)
            on_report()
        return job is not None

    def can_continue(self, budget: int) -> bool:
        if self._scheduler.get_due_batch_size():
            return self._scheduler.memo.size < budget
        return any(job.batch.stop_id <= budget for job in self._get_candidates())

    def _restore_jobs(self) -> None:
        self.jobs = [*map(self._create_job, self._scheduler.state.pending_batches)]


def create_queue(
    scheduler: IslandScheduler, recovered: RecoveredScores
) -> GenerationalQueue | SteadyStateQueue:
    """Return the queue for `scheduler`, whose new batches take their scores from `recovered`."""
    if isinstance(scheduler, SteadyStateScheduler):
        return SteadyStateQueue(scheduler, recovered)
    assert isinstance(scheduler, GenerationalScheduler)
    return GenerationalQueue(scheduler, recovered)


def _get_virtual_order(job: Job) -> tuple[float, int]:
    return job.island.virtual_end_time if job.island else 0, job.batch.island
