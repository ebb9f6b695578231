"""Makes a run durable: scores go to a journal, rows to segments, and segments to Parquet parts.

Commit N writes each table's segment N, then the checkpoint. A part is named by the last segment
in it and holds only committed rows, so no row that a reader has seen is ever removed.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from islands.core.arrays import Array
from islands.search.batch import Scores
from islands.search.plan import SearchPlan
from islands.search.state import SearchState
from islands.storage.format import layout, schema, tables
from islands.storage.format.codec import decode_value, encode_value, restore_state
from islands.storage.writing.journal import Journal, JournalEntry, RecoveredScores, read_journal

PUBLISH_AGE_FRACTION = 0.2
PUBLISH_SECONDS = (1, 600)
"""Rows are published after `PUBLISH_AGE_FRACTION` of the run's age, within these bounds."""
PUBLISH_BYTES = 128 * 2**20


class CheckpointStore:
    """Reads the last checkpoint of `plan` in `directory`, and writes the following ones.

    Attributes:
        state: The checkpoint's search state; None for a new run.
        recovered: The scores that were journaled after it.

    Raises:
        InputError: The checkpoint or a journal is corrupt.
    """

    def __init__(self, directory: Path, plan: SearchPlan) -> None:
        self._directory, self._plan = directory, plan
        self._commit_count, self._published_at = 0, time.monotonic()
        tables.import_optional_modules()
        self._executor = ThreadPoolExecutor(1)
        self._pending_write: Future[None] | None = None
        self._journal: Journal | None = None
        self.state: SearchState | None = None
        entries, journal_paths = self._read_checkpoint(), self._list_files("journal")
        for path in journal_paths.values():
            with _report_corruption(path):
                entries += read_journal(path)
        self._measure_names: list[str] = self.state.measure_names if self.state else []
        self._journal_count = max(journal_paths, default=0)
        self.recovered = RecoveredScores(entries, len(plan.problem.metrics))

    def append_scores(self, keys: Array, scores: Scores) -> None:
        """Journal the `scores` of the genomes with these memo `keys`."""
        if self._journal is None:
            self._journal_count += 1
            self._journal = Journal(
                self._directory / layout.STATE / f"journal-{self._journal_count}"
            )
        self._journal.append_scores(keys, scores)

    def commit_state(self, state: SearchState, rows: Mapping[str, Sequence[Any]]) -> None:
        """Snapshot `state` now, and write it and each table's new `rows` in the background."""
        self.wait_for_commit()
        self._commit_count, self._measure_names = self._commit_count + 1, state.measure_names
        checkpoint = encode_value((self._commit_count, state, self.recovered.get_unclaimed()))
        self._close_journal()
        journal_paths = list(self._list_files("journal").values())
        arguments = rows, checkpoint, journal_paths, state.elapsed_seconds
        self._pending_write = self._executor.submit(self._write_commit, *arguments)

    def wait_for_commit(self) -> None:
        """Wait for the commit that is being written, and raise its error, if any."""
        pending_write, self._pending_write = self._pending_write, None
        if pending_write:
            pending_write.result()

    def publish_segments(self) -> None:
        """Move every committed segment into its table."""
        for table in layout.TABLES:
            paths = {
                n: path for n, path in self._list_files(table).items() if n <= self._commit_count
            }
            parts = layout.list_parts(self._directory, table)
            last_number = int(parts[-1].stem) if parts else 0
            if unpublished := [path for number, path in paths.items() if number > last_number]:
                rows = (row for path in unpublished for row in _read_segment(path, table))
                tables.append_rows(
                    self._directory, self._plan, table, max(paths), rows, self._measure_names
                )
            for path in paths.values():
                path.unlink()
        self._published_at = time.monotonic()

    def close(self) -> None:
        """Close the journal, and wait for the writer thread."""
        self._close_journal()
        self._executor.shutdown()

    def _read_checkpoint(self) -> list[JournalEntry]:
        path = self._directory / layout.CHECKPOINT
        if not path.exists():
            if len(layout.list_parts(self._directory, "memo")) > 1:
                raise layout.create_corruption_error(path, "it is missing")
            return []
        with _report_corruption(path):
            self._commit_count, state, unclaimed = decode_value(
                path.read_bytes(), schema.CHECKPOINT
            )
            for spec, island in zip(self._plan.islands, state.islands, strict=True):
                initial_state = spec.strategy.start(spec.space)
                island.strategy_state = restore_state(initial_state, island.strategy_state)
        self.state = state
        return [unclaimed]

    def _write_commit(
        self, rows: Any, checkpoint: bytes, journal_paths: list[Path], age: float
    ) -> None:
        for table in layout.TABLES:
            segment = f"{layout.STATE}/{table}-{self._commit_count}"
            if rows[table]:
                layout.write_file(self._directory, segment, encode_value(rows[table]))
            else:  # A commit that a crash interrupted may have left a segment of this number.
                (self._directory / segment).unlink(missing_ok=True)
        layout.write_file(self._directory, layout.CHECKPOINT, checkpoint)
        for path in journal_paths:
            path.unlink()
        interval = min(max(PUBLISH_AGE_FRACTION * age, PUBLISH_SECONDS[0]), PUBLISH_SECONDS[1])
        byte_count = sum(path.stat().st_size for path in self._list_files("memo").values())
        if time.monotonic() - self._published_at >= interval or byte_count >= PUBLISH_BYTES:
            self.publish_segments()

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = None

    def _list_files(self, prefix: str) -> dict[int, Path]:
        paths = (self._directory / layout.STATE).glob(f"{prefix}-*[0-9]")
        return dict(sorted((int(path.name.rpartition("-")[2]), path) for path in paths))


def _read_segment(path: Path, table: str) -> Any:
    with _report_corruption(path):
        return decode_value(path.read_bytes(), schema.SEGMENTS[table])


@contextmanager
def _report_corruption(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise layout.create_corruption_error(path, error) from None
