"""`export`: write a recognizer of a run as a model file, or as C."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from cli.commands.launch import load_recognizer
from cli.output.formatting import format_percent
from cli.output.terminal import console, print_line
from cli.settings import load_run_settings
from islands.core.errors import InputError
from islands.storage.reading.records import GenomeRecord
from islands.storage.reading.run import Run
from islands.storage.writing.compatibility import check_fingerprint
from recognizer import Model
from recognizer.export.sources import EXAMPLE_NAME, check_export_directory, export_c
from recognizer.inference.rejection import check_matcher


class Selection(NamedTuple):
    """Which model to export: the best within both limits, or the one of a memo row."""

    max_size: int | None = None
    max_bytes: int | None = None
    memo_id: int | None = None


def export_model(run_directory: Path, output_path: Path, selection: Selection, as_c: bool) -> None:
    """Write the recognizer that `selection` describes to `output_path`, a directory if `as_c`.

    Raises:
        InputError: The run has no such recognizer, its data has changed, or the export would
            overwrite a file that no export wrote.
    """
    settings = load_run_settings(run_directory)
    if settings.fitness or not settings.recognizer.matcher:
        raise InputError(
            f"{run_directory} optimized a fitness function, so it has no recognizer to export. "
            "Read its result with islands.open_run(...).best."
        )
    if as_c:
        check_matcher(settings.recognizer.matcher, "--format c")
    (check_export_directory if as_c else _check_replaceable)(output_path)
    record = select_record(Run(run_directory), selection)
    problem = load_recognizer(settings)
    check_fingerprint(run_directory, problem)
    space = next(space for space in problem.spaces if space.kind == record.kind)
    with console.status("Retraining on all speakers"):
        model, scores = (
            problem.model(space, record.genes),
            problem.assess_genome(space, record.genes),
        )
    (_write_sources if as_c else _write_model)(model, output_path)
    _print_scores(record, scores)
    print_line(f"It uses {len(model.features)} features: {', '.join(model.features)}")


def select_record(run: Run, selection: Selection) -> GenomeRecord:
    """Return the memo row of `run` that `selection` describes.

    Raises:
        InputError: There is none, or the options conflict.
    """
    max_size, max_bytes, memo_id = selection
    if memo_id is not None:
        if max_size is not None or max_bytes is not None:
            raise InputError("--id names one model, so it takes neither --size nor --max-bytes.")
        return run.get_records([memo_id])[0]
    if "bytes" not in run.memo.collect_schema():
        if max_bytes is not None:
            raise InputError(
                f"--max-bytes needs a run of the matcher tdnn. For {run.path}, use --size."
            )
        return run.find_best(max_size)
    condition = pl.lit(True)
    for column, limit, advice in (
        ("bytes", max_bytes, f"Launch with --max-bytes {max_bytes}"),
        ("bands", max_size, "Launch with --config masks"),
    ):
        least = run.scan_ranked().filter(condition).select(pl.min(column)).collect().item()
        if limit is not None and least is not None and least > limit:
            raise InputError(
                f"No model of {run.path} has at most {limit:,} {column}: the least is "
                f"{least:,.0f}. {advice} to search for one."
            )
        condition &= True if limit is None else pl.col(column) <= limit
    return next(iter(run.top(1, condition)), None) or run.find_best(None)


def _write_model(model: Model, path: Path) -> None:
    byte_count = model.save(path)
    print_line(f"Wrote {path}: {byte_count:,} bytes, {len(model.vocabulary)} words.", "bold")


def _write_sources(model: Model, directory: Path) -> None:
    had_example = (directory / EXAMPLE_NAME).exists()
    footprint = export_c(model, directory)
    print_line(
        f"Wrote {directory}: C99 for {len(model.vocabulary)} words at {model.sample_rate:,} Hz.",
        "bold",
    )
    if had_example:
        print_line(f"The existing {EXAMPLE_NAME} is unchanged.")
    print_line(
        f"On a Cortex-M4F it needs about {footprint.constant_bytes + footprint.code_bytes:,} bytes "
        f"of flash and {footprint.state_bytes + footprint.stack_bytes:,} bytes of RAM."
    )


def _print_scores(record: GenomeRecord, scores: dict[str, Any]) -> None:
    accuracy = f"search accuracy {format_percent(scores['search'])}"
    if scores["held_out"] is not None:
        accuracy += f", held-out accuracy {format_percent(scores['held_out'])}"
    if scores.get("held_out_noisy") is not None:
        accuracy += f" ({format_percent(scores['held_out_noisy'])} in noise)"
    print_line(
        f"Genome {record.kind} {record.id}: {accuracy}, before the retraining on all speakers."
    )
    if "network" in scores:
        print_line(f"On a device: {scores['bytes']:,} bytes and {scores['macs']:,} MACs a second.")


def _check_replaceable(path: Path) -> None:
    """Refuse to overwrite a file that is not a model, such as a recording or a table."""
    try:
        if path.exists() and path.stat().st_size:
            Model.load(path)
    except InputError:
        raise InputError(f"{path} exists and is not a model. Choose another --out.") from None
