"""`evaluate`: score a model on a labelled source."""

from pathlib import Path

import polars as pl

from cli.output.evaluation import print_evaluation
from cli.output.terminal import print_line, show_progress
from islands.core.config import Config, merge_configs, parse_assignment
from islands.core.errors import InputError
from islands.core.files import write_atomically
from islands.core.section import validate_settings
from recognizer import Model, SpeechSettings
from recognizer.audio.noise import Noise
from recognizer.evaluation.evaluate import SCHEMA, evaluate_model


def evaluate_source(
    model_path: Path,
    source: Path,
    assignments: list[str],
    overrides: Config,
    threshold: float | None,
    output_path: Path | None,
) -> None:
    """Print the accuracy and the error rates of a model.

    Args:
        model_path: The model file.
        source: A directory of recordings, a manifest or a table of features.
        assignments: `KEY=VALUE` strings for the tables `data` and `noise`.
        overrides: The values of other options, which override them. None values are ignored.
        threshold: The least confidence to accept. Default: the model's.
        output_path: A Parquet file for one row per recording.

    Raises:
        InputError: An argument is invalid, or `output_path` is a file that no evaluation wrote.
    """
    config = merge_configs(*map(parse_assignment, assignments), overrides)
    if config.get("noise", {}).keys() == {"snr_db"}:
        raise InputError("--snr needs --noise: a file, a directory or white.")
    settings = validate_settings(SpeechSettings, config).resolve_paths()
    model, noise = Model.load(model_path), Noise.from_settings(settings.noise)
    if output_path:
        _check_replaceable(output_path, source)
    with show_progress("Evaluating", final_title="Summarizing") as progress:
        evaluation = evaluate_model(model, source, settings.data, noise, threshold, progress)
    print_evaluation(evaluation)
    if output_path:
        _write_rows(evaluation.rows, output_path)
        print_line(f"Wrote {len(evaluation.rows):,} rows to {output_path}.")


def _check_replaceable(path: Path, source: Path) -> None:
    if path.suffix.lower() != ".parquet":
        raise InputError(f"--out is {path}, but the rows are Parquet. Name a .parquet file.")
    if not path.exists() or not path.stat().st_size:
        return
    try:
        with path.open("rb") as file:
            is_evaluation = list(pl.read_parquet_schema(file)) == list(SCHEMA)
    except OSError, pl.exceptions.PolarsError:
        is_evaluation = False
    if not is_evaluation or path.resolve() == source.resolve():
        raise InputError(f"{path} exists and is not an earlier result. Choose another --out.")


def _write_rows(rows: pl.DataFrame, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            rows.write_parquet(file)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
