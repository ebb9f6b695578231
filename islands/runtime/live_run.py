"""A run as a callback or an `Optimizer` sees it, while this process writes it."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from islands.search.scheduling.scheduler import IslandScheduler
from islands.storage.reading.records import GenomeRecord
from islands.storage.reading.run import Run


class LiveRun(Run):
    """The run of `scheduler` in the directory `path`. Reading a table first calls `publish`."""

    def __init__(self, path: Path, scheduler: IslandScheduler, publish: Callable[[], None]) -> None:
        super().__init__(path, scheduler.plan.spaces)
        self._scheduler, self._publish = scheduler, publish

    @property
    def best(self) -> GenomeRecord:
        """The best genome that the islands have been told of, without reading the disk."""
        state, plan = self._scheduler.state, self._scheduler.plan
        if (best := state.best_genome) is None:
            return super().best
        row = {"id": best.id, "kind": best.kind, "genome": best.genes} | best.measures
        return self._decoder.create_record(
            row | {"fitness": plan.ranking.fitness_sign * state.best_fitness}
        )

    def scan_table(self, table: str) -> pl.LazyFrame:
        self._publish()
        return super().scan_table(table)
