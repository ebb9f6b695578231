"""Creating a run directory, or opening one to resume it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import tomli_w

from islands.core.errors import InputError
from islands.search.plan import SearchPlan
from islands.search.settings.spaces import LIMITED_KINDS
from islands.storage.format import columns, layout, schema, tables
from islands.storage.format.parameters import describe_space
from islands.storage.writing import compatibility
from islands.storage.writing.lock import lock_run


@contextmanager
def open_run_directory(directory: Path, plan: SearchPlan, resume: bool) -> Iterator[None]:
    """Lock `directory`, and create a run of `plan` in it or, with `resume`, verify the one there.

    Raises:
        InputError: The directory is in use, holds other files, or holds a different run.
    """
    check_output_directory(directory, resume)
    fingerprint, existed = plan.problem.fingerprint(), directory.exists()
    with lock_run(directory):
        check_output_directory(directory, resume)  # Another launch may have taken the lock first.
        if is_new := not (directory / layout.MANIFEST).exists():
            _create_run(directory, plan, fingerprint)
        else:
            compatibility.check_settings(directory, plan)
            compatibility.check_fingerprint(directory, plan.problem)
            _upgrade_run(directory, fingerprint)
        try:
            yield
        except InputError:
            if is_new and not _has_scores(directory):
                _remove_empty_run(directory, plan, existed)
            raise
        finally:
            if (directory / layout.MANIFEST).exists():
                compatibility.exclude_mutated_variables(
                    directory, fingerprint, plan.problem.fingerprint()
                )


def mark_running(directory: Path, plan: SearchPlan) -> None:
    """Store the current settings of `plan` in `directory`, and remove the previous summary."""
    config = tomli_w.dumps(compatibility.get_run_config(plan))
    layout.write_file(directory, layout.CONFIG, config.encode())
    (directory / layout.SUMMARY).unlink(missing_ok=True)


def check_output_directory(directory: Path, resume: bool) -> None:
    """Verify that `directory` is unused or, with `resume`, holds a run.

    Raises:
        InputError: It holds anything else.
    """
    if (directory / layout.MANIFEST).exists():
        if not resume:
            raise InputError(
                f"{directory} already holds a run. Choose another --out, or continue it with "
                "--resume."
            )
    elif directory.exists() and not (directory.is_dir() and _is_unused(directory)):
        raise InputError(f"{directory} already exists, and is not a run. Choose another --out.")


def _is_unused(directory: Path) -> bool:
    """Return whether it is empty, or left by a launch that was killed before any score."""
    was_started = (directory / layout.LOCK).exists() and not _has_scores(directory)
    return was_started or not any(directory.iterdir())


def _has_scores(directory: Path) -> bool:
    unpublished = (
        path
        for name in ("journal", "memo")
        for path in directory.glob(f"{layout.STATE}/{name}-*[0-9]")
    )
    return len(layout.list_parts(directory, "memo")) > 1 or any(unpublished)


def _create_run(directory: Path, plan: SearchPlan, fingerprint: dict[str, str]) -> None:
    problem = plan.problem
    for table in layout.TABLES:
        (directory / table).mkdir(exist_ok=True)
        tables.write_part(directory, table, 0, columns.get_schema(table, plan), [])
    for name, content in problem.get_files().items():
        layout.write_file(directory, name, content)
    mark_running(directory, plan)
    manifest = schema.Manifest(
        format=schema.RUN_FORMAT,
        fingerprint=fingerprint,
        fingerprint_version=schema.FINGERPRINT_VERSION,
        settings=compatibility.get_fixed_settings(plan),
        feature_names=list(problem.feature_names),
        shapes={kind: list(space.shape) for kind, space in plan.spaces.items()},
        islands=[
            schema.IslandEntry(s.group_name, s.space.kind, s.strategy.name) for s in plan.islands
        ],
        metrics=msgspec.convert(problem.metrics, list[schema.MetricEntry], from_attributes=True),
        search_metric=problem.search_metric,
        spaces={
            kind: describe_space(space)
            for kind, space in plan.spaces.items()
            if kind not in LIMITED_KINDS
        },
    )
    layout.write_json(directory, layout.MANIFEST, manifest)


def _upgrade_run(directory: Path, fingerprint: dict[str, str]) -> None:
    """Mark a run of an earlier format as current. Its parts gain columns at the next write."""
    manifest = layout.read_manifest(directory)
    if manifest.fingerprint_version < schema.FINGERPRINT_VERSION:
        manifest.fingerprint, manifest.fingerprint_version = fingerprint, schema.FINGERPRINT_VERSION
    if manifest.format < schema.RUN_FORMAT:
        manifest.format = schema.RUN_FORMAT
        layout.write_json(directory, layout.MANIFEST, manifest)


def _remove_empty_run(directory: Path, plan: SearchPlan, existed: bool) -> None:
    """Undo `_create_run`, so that the corrected launch can use the same directory."""
    for name in (*layout.TABLES, layout.STATE):
        shutil.rmtree(directory / name)
    for name in (layout.CONFIG, *plan.problem.get_files()):
        (directory / name).unlink()
    if not existed:
        directory.rmdir()
