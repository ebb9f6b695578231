"""Read-only access to a run."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from islands.core.config import Config
from islands.core.errors import InputError
from islands.spaces import Space
from islands.storage.format import layout
from islands.storage.reading import records
from islands.storage.reading.decoding import GenomeDecoder
from islands.storage.reading.records import GenomeRecord


class Run:
    """The finished or running run in the directory `path`. Each access reads a table again.

    `spaces` decode genomes by kind. Without them, a user's own space gives its raw genes.

    Raises:
        InputError: The directory holds no run.
    """

    def __init__(self, path: str | Path, spaces: Mapping[str, Space] | None = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest = layout.read_manifest(self.path)
        self._decoder = GenomeDecoder(self.path, self.manifest, spaces or {})

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def memo(self) -> pl.LazyFrame:
        """A row for each evaluation."""
        return self.scan_table("memo")

    @property
    def generations(self) -> pl.LazyFrame:
        """A row for each island and generation."""
        return self.scan_table("generations")

    @property
    def migrations(self) -> pl.LazyFrame:
        """A row for each migrant."""
        return self.scan_table("migrations")

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`. It is empty while the run is live, and after a kill."""
        return layout.read_json(self.path, layout.SUMMARY, dict) or {}

    @cached_property
    def config(self) -> Config:
        """The content of `config.toml`."""
        try:
            return tomllib.loads((self.path / layout.CONFIG).read_text(encoding="utf-8"))
        except (ValueError, OSError) as error:
            raise layout.create_corruption_error(self.path / layout.CONFIG, error) from None

    @property
    def feature_names(self) -> list[str]:
        """The name of each input feature, or else its index."""
        shapes = [
            shape
            for kind, shape in self.manifest.shapes.items()
            if kind not in self.manifest.spaces
        ]
        feature_count = shapes[0][-1] if shapes else 0
        return list(self.manifest.feature_names or map(str, range(feature_count)))

    @property
    def fitness_sign(self) -> int:
        """1 if the fitness is maximized, and -1 if it is minimized."""
        return 1 if self.manifest.metrics[0].direction == "maximize" else -1

    @property
    def best(self) -> GenomeRecord:
        """The genome with the best fitness. Ties go to the smaller size, then the lower id."""
        return self.find_best(None)

    @property
    def pareto_front(self) -> pl.DataFrame:
        """The feasible memo rows that no other dominates in all objectives, best fitness first."""
        rows = records.select_nondominated(self.scan_ranked(), self.get_objectives())
        rows = rows.sort("fitness", "id", descending=[self.fitness_sign > 0, False])
        return rows.select(*self.memo.collect_schema()).collect()

    def get_objectives(self) -> dict[str, str]:
        """Return the direction of each memo column that the run optimizes."""
        objectives = [metric for metric in self.manifest.metrics if metric.role == "objective"]
        return {each.name: each.direction for each in objectives or self.manifest.metrics[:1]}

    def find_best(self, max_size: int | None) -> GenomeRecord:
        """Return the best genome that needs at most `max_size` input features.

        Raises:
            InputError: There is none.
        """
        if found := self.top(1, None if max_size is None else pl.col("size") <= max_size):
            return found[0]
        min_size = self.scan_ranked().select(pl.min("size")).collect().item()
        if min_size is None:
            raise InputError(f"{self.path} has no feasible genome with a score yet.")
        raise InputError(
            f"No genome of this run needs {max_size} features or fewer: the smallest needs "
            f"{min_size}. A run with `--config masks` finds the best set of each size."
        )

    def top(self, count: int, where: pl.Expr | None = None) -> list[GenomeRecord]:
        """Return the `count` best feasible genomes, among the rows for which `where` holds."""
        rows = self.scan_ranked().filter(pl.lit(True) if where is None else where)
        ranked = records.sort_rows(rows.select("id", records.RANK, "size"))
        return self.get_records(ranked.head(count).collect()["id"])

    def get_records(self, ids: Iterable[int]) -> list[GenomeRecord]:
        """Return the feasible genomes with these memo `ids`, in the same order.

        Raises:
            InputError: One of them is not in the memo, has failed or is infeasible.
        """
        ids = list(ids)
        rows = self.scan_ranked().filter(pl.col("id").is_in(ids)).drop("parameters", strict=False)
        found = {
            row["id"]: self._decoder.create_record(row)
            for row in rows.collect().iter_rows(named=True)
        }
        if missing := [id for id in ids if id not in found]:
            raise InputError(f"{self.path} has no feasible genome with the id {missing[0]}.")
        return [found[id] for id in ids]

    def scan_ranked(self) -> pl.LazyFrame:
        """Return a memo row for each feasible genome, with the columns that rank it."""
        memo, sign = self.memo, self.fitness_sign
        if self.manifest.settings.get("noisy"):
            return records.rank_means(memo, sign, records.select_measures(memo.collect_schema()))
        return records.rank_rows(memo, sign)

    def query(self, sql: str) -> pl.DataFrame:
        """Return the result of polars `sql` on the tables `memo`, `generations` and `migrations`.

        Raises:
            InputError: The query is invalid.
        """
        context = pl.SQLContext({table: self.scan_table(table) for table in layout.TABLES})
        try:
            return context.execute(sql, eager=True)
        except pl.exceptions.PolarsError as error:
            columns = ", ".join(self.memo.collect_schema())
            raise InputError(
                f"The query failed: {str(error).splitlines()[0]}\n"
                f"The tables are {', '.join(layout.TABLES)}. The memo's columns are {columns}."
            ) from None

    def scan_table(self, table: str) -> pl.LazyFrame:
        """Return the published rows of `table`.

        Raises:
            InputError: A part is corrupt, or all are missing.
        """
        parts = layout.list_parts(self.path, table)
        schemas = []
        for part in parts:
            try:
                schemas.append(pl.scan_parquet(part, glob=False).collect_schema())
            except pl.exceptions.PolarsError, OSError:
                raise layout.create_corruption_error(
                    part, "it is not a complete Parquet file"
                ) from None
        if not parts:
            raise layout.create_corruption_error(self.path / table, "its parts are missing")
        # The parts differ only while a writer is adding a column to them.
        options: dict[str, Any] = {"schema": max(schemas, key=len), "missing_columns": "insert"}
        return pl.scan_parquet(parts, glob=False, hive_partitioning=False, **options)


def open_run(path: str | Path) -> Run:
    """Open a run for reading. No code in it is executed.

    Args:
        path: The run directory.

    Returns:
        The run.

    Raises:
        InputError: The directory holds no run.
    """
    return Run(path)
