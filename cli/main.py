"""The commands and their options. Implementations are imported late, so `--help` is fast."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli import options
from cli.options import create_option, create_path_argument, create_path_option
from islands.core.errors import InputError, RunError

app = typer.Typer(
    help="Optimize a voice command recognizer, or any fitness function, with island evolution.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


@app.command()
def launch(
    source: Annotated[
        Path | None,
        create_path_argument(
            "A directory of recordings, a manifest, a feature table or a .toml config. "
            "Default: a built-in synthetic corpus.",
            "SOURCE",
        ),
    ] = None,
    config: Annotated[
        str | None,
        create_option(
            "A TOML file, or one of default, neural, masks, weights, add-on, knock-out, "
            "exhaustive, smith-masks, smith-weights, spalanzani and cluster.",
            "NAME|FILE",
        ),
    ] = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, create_path_option("The run directory. Default: a new one in runs/.", "DIR")
    ] = None,
    resume: Annotated[
        bool, create_option("Continue the run at --out, if it exists.", None, "--resume")
    ] = False,
    seed: Annotated[
        int | None, create_option("The seed of the search, not of the split. Default: 0.", "N")
    ] = None,
    budget: options.Budget = None,
    time: options.Time = None,
    workers: options.Workers = None,
    address: options.Address = None,
    pattern: options.Pattern = None,
    exclude: options.Exclude = None,
    dry_run: Annotated[
        bool, create_option("Show how the data was read, and stop.", None, "--dry-run")
    ] = False,
    label: options.Label = None,
    group: options.Group = None,
    negatives: options.Negatives = None,
    noise: options.Noise = None,
    snr: options.Snr = None,
    max_bytes: Annotated[
        int | None, create_option("Search for models of at most N bytes.", "N")
    ] = None,
    max_macs: Annotated[
        int | None, create_option("Search for at most N multiply-accumulates a second.", "N")
    ] = None,
) -> None:
    """Run a search."""
    from cli.commands.launch import preview_source, run_search
    from cli.settings import create_settings

    overrides = options.create_source_config(pattern, exclude, label, group, negatives, noise, snr)
    overrides |= {
        "seed": seed,
        "budget": budget,
        "time": time,
        "recognizer": {"max_bytes": max_bytes, "max_macs": max_macs},
    }
    settings = create_settings(
        source, config, assignments or [], overrides, out if resume else None
    )
    if dry_run:
        preview_source(settings)
    else:
        run_search(settings, out, resume=resume, workers=workers, address=address)


@app.command()
def resume(
    run: options.RunDirectory,
    budget: options.Budget = None,
    time: options.Time = None,
    workers: options.Workers = None,
    address: options.Address = None,
    retry_failed: Annotated[
        bool, create_option("First evaluate the failed genomes again.", None, "--retry-failed")
    ] = False,
) -> None:
    """Continue a stopped, killed or finished run."""
    from cli.commands.launch import run_search
    from cli.settings import load_run_settings

    settings = load_run_settings(run, budget, time)
    run_search(
        settings, run, resume=True, retry_failed=retry_failed, workers=workers, address=address
    )


@app.command()
def show(
    run: options.RunDirectory,
    follow: Annotated[
        bool, create_option("Display a live run's status until it ends.", None, "--follow")
    ] = False,
) -> None:
    """Print a run's result."""
    from cli.commands.show import show_run

    show_run(run, follow)


@app.command()
def query(
    run: options.RunDirectory,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="Such as: SELECT * FROM memo LIMIT 5")],
    csv: Annotated[bool, create_option("Print CSV instead of a table.", None, "--csv")] = False,
) -> None:
    """Run polars SQL on memo, generations and migrations."""
    from cli.commands.query import print_query_result

    print_query_result(run, sql, csv)


@app.command()
def report(run: options.RunDirectory) -> None:
    """Write a run's plots to RUN/report.html."""
    from cli.output.terminal import escape_for_stdout
    from cli.report.page import write_report

    print(escape_for_stdout(write_report(run)))


@app.command()
def export(
    run: options.RunDirectory,
    out: Annotated[
        Path, create_path_option("The model file to write, or the directory for C.", "MODEL|DIR")
    ],
    output_format: Annotated[
        Literal["model", "c"],
        typer.Option("--format", help="A model file, or C99 for a device.", case_sensitive=False),
    ] = "model",
    size: Annotated[
        int | None, create_option("Export the best model with at most K input features.", "K")
    ] = None,
    max_bytes: Annotated[
        int | None, create_option("Export the best model of at most N bytes.", "N")
    ] = None,
    memo_id: Annotated[int | None, create_option("Export this memo row.", "ID", "--id")] = None,
) -> None:
    """Write a run's best recognizer as a model file, or as C."""
    from cli.commands.export import Selection, export_model

    export_model(run, out, Selection(size, max_bytes, memo_id), output_format == "c")


@app.command()
def recognize(
    model: options.ModelPath,
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Recordings, or tables.")],
    scores: Annotated[bool, create_option("Add each word's score.", None, "--scores")] = False,
    closed_set: Annotated[
        bool, create_option("Always print a word, never _unknown_.", None, "--closed-set")
    ] = False,
    threshold: options.Threshold = None,
) -> None:
    """Print each file's path, a tab, and its word or _unknown_."""
    from cli.commands.recognize import recognize_files

    recognize_files(model, files, scores, closed_set, threshold)


@app.command()
def detect(
    model: options.ModelPath,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE|-",
            help="A recording, or - for raw 16-bit little-endian mono PCM on standard input.",
        ),
    ],
    threshold: options.Threshold = None,
    rate: Annotated[
        int | None, create_option("The rate of standard input. Default: the model's.", "HZ")
    ] = None,
) -> None:
    """Print the start, end, word and confidence of each word in a stream."""
    from cli.commands.detect import detect_words

    detect_words(model, file, threshold, rate)


@app.command()
def evaluate(
    model: options.ModelPath,
    source: Annotated[
        Path,
        create_path_argument("A directory of recordings, a manifest or a feature table.", "SOURCE"),
    ],
    out: Annotated[
        Path | None, create_path_option("Write a row for each recording.", "FILE.parquet")
    ] = None,
    threshold: options.Threshold = None,
    assignments: options.Assignments = None,
    pattern: options.Pattern = None,
    exclude: options.Exclude = None,
    label: options.Label = None,
    group: options.Group = None,
    negatives: options.Negatives = None,
    noise: options.Noise = None,
    snr: options.Snr = None,
) -> None:
    """Score a model on labelled recordings."""
    from cli.commands.evaluate import evaluate_source

    overrides = options.create_source_config(pattern, exclude, label, group, negatives, noise, snr)
    evaluate_source(model, source, assignments or [], overrides, threshold, out)


def main() -> None:
    """Run the command in `sys.argv`. Exit with 2 for invalid input and 1 for other failures."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):  # Any name can be printed, in any locale.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (InputError, RunError, OSError) as error:
        from cli.output.terminal import print_error

        print_error(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
