"""Keeps the screen and the run's status file up to date, also while an evaluation blocks."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from rich.console import Console

from islands.runtime.display.screen import Screen
from islands.search.scheduling.scheduler import IslandScheduler
from islands.storage.format import layout
from islands.storage.format.schema import IslandStatus, Status

REFRESH_SECONDS = 0.4
WORKER_START_SECONDS = 8
"""Workers that have not started after this long are waiting for resources."""


class StatusMonitor:
    """A context manager that reports on `scheduler` to the run `directory` and to `console`."""

    def __init__(
        self, directory: Path, scheduler: IslandScheduler, console: Console | None
    ) -> None:
        self._directory, self._plan, self._state = directory, scheduler.plan, scheduler.state
        self._screen = Screen(console) if console else None
        self.ready_count = self._worker_count = 0
        self._worker_start_time = time.monotonic()
        self._initial_seconds, self._initial_count = (
            self._state.elapsed_seconds,
            self._count_evaluations(),
        )
        self._stop_event, self._exit_stack = threading.Event(), ExitStack()
        self._thread = threading.Thread(target=self._refresh_periodically, daemon=True)

    def __enter__(self) -> Self:
        if self._screen:
            self._exit_stack.enter_context(self._screen)
        self._thread.start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._stop_event.set()
        self._thread.join()
        with self._exit_stack:
            if not error:
                self._refresh_status(is_final=True)

    def set_worker_count(self, worker_count: int) -> None:
        """Note that `worker_count` workers are starting now."""
        self._worker_count, self._worker_start_time = worker_count, time.monotonic()

    def _refresh_periodically(self) -> None:
        while not self._stop_event.wait(REFRESH_SECONDS):
            self._refresh_status(is_final=False)

    def _refresh_status(self, is_final: bool) -> None:
        status = self._create_status(is_final)
        with suppress(OSError):  # A full disk is reported by the next commit.
            layout.write_json(self._directory, layout.STATUS, status, sync=False)
        if self._screen:
            self._screen.show_status(status, is_final)

    def _count_evaluations(self) -> int:
        batches = list(self._state.unrecorded_batches)
        complete_count = batches[0].start_id if batches else self._state.recorded_count
        return complete_count + sum(int(batch.is_scored.sum()) for batch in batches)

    def _create_status(self, is_final: bool) -> Status:
        state, sign = self._state, self._plan.ranking.fitness_sign
        count = state.recorded_count if is_final else self._count_evaluations()
        seconds = state.elapsed_seconds - self._initial_seconds
        rate = max(0, count - self._initial_count) / seconds if seconds else 0
        estimates = list(self._estimate_progress(count, seconds, rate))
        remaining = min((max(0, each) for _, each in estimates if each is not None), default=None)
        islands = [
            IslandStatus(
                name=f"{index} {spec.group_name}",
                kind=spec.space.kind,
                best_fitness=None if island.best_fitness is None else sign * island.best_fitness,
                generation=max(0, island.step.generation),
                mean_history=island.mean_history,
                novelty=island.novelty,
                accepted_count=island.accepted_count,
                evaluation_share=island.evaluation_count / max(1, state.reported_count),
                improvement_count=island.improvement_count,
            )
            for index, (spec, island) in enumerate(
                zip(self._plan.islands, state.islands, strict=True)
            )
        ]
        return Status(
            progress=min(1, max(progress for progress, _ in estimates)) if estimates else None,
            remaining_seconds=None if is_final else remaining,
            elapsed_seconds=state.elapsed_seconds,
            evaluation_count=count,
            duplicate_count=state.duplicate_count,
            rate=rate,
            message="" if is_final else self._describe_workers(),
            islands=islands,
            fitness_sign=sign,
            failure_count=state.failure_count,
        )

    def _estimate_progress(
        self, count: int, seconds: float, rate: float
    ) -> Iterator[tuple[float, float | None]]:
        """Yield the completed fraction and the remaining seconds under each limit of the run."""
        settings = self._plan.settings
        if settings.budget:
            yield count / settings.budget, (settings.budget - count) / rate if rate else None
        if settings.time:
            yield seconds / settings.time, settings.time - seconds
        limits = [spec.strategy.generations or 0 for spec in self._plan.islands]
        if all(limits):
            pairs = zip(self._state.islands, limits, strict=True)
            progress = min((island.step.generation + 1) / limit for island, limit in pairs)
            yield (
                progress,
                self._state.elapsed_seconds * (1 - progress) / progress if progress else None,
            )

    def _describe_workers(self) -> str:
        missing_count, settings = (
            self._worker_count - self.ready_count,
            self._plan.settings.evaluation,
        )
        if missing_count and time.monotonic() - self._worker_start_time > WORKER_START_SECONDS:
            amounts = {"CPU": settings.cpus, "GPU": settings.gpus, "GB": settings.memory_gb}
            resources = ", ".join(
                f"{amount:g} {unit}" for unit, amount in amounts.items() if amount
            )
            return (
                f"Waiting for resources for {missing_count} of {self._worker_count} workers, "
                f"each with {resources}."
            )
        return "" if self.ready_count else "Starting workers."
