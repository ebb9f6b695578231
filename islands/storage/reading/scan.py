"""One table of many runs."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from islands.core.config import flatten_config
from islands.core.errors import InputError
from islands.storage.reading.run import Run


def scan_runs(paths: Iterable[str | Path], table: str = "memo") -> pl.LazyFrame:
    """Concatenate one table of many runs.

    Args:
        paths: The run directories.
        table: `memo`, `generations` or `migrations`.

    Returns:
        The rows, with a column `run` and a column for each setting, under its dotted key.

    Raises:
        InputError: `paths` is empty, or one of them holds no run.
    """
    frames = []
    for path in paths:
        run = Run(path)
        frame = run.scan_table(table)
        existing_columns = frame.collect_schema()
        settings = {"run": str(path)} | dict(flatten_config(run.config))
        frames.append(
            frame.with_columns(
                pl.lit(str(value) if isinstance(value, list) else value).alias(
                    f"settings.{key}" if key in existing_columns else key
                )
                for key, value in settings.items()
            )
        )
    if not frames:
        raise InputError("scan_runs got no paths. Pass at least one run directory.")
    return pl.concat(frames, how="diagonal_relaxed")
