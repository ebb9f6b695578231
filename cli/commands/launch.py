"""`launch` and `resume`: load a problem, run the search and print its result."""

import secrets
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from cli.output.dataset import print_dataset
from cli.output.result import print_result
from cli.output.terminal import console, show_progress
from cli.settings import LaunchSettings, restore_implied_settings
from islands.api.problem import check_problem_settings, load_function_problem
from islands.core.errors import InputError
from islands.problems.base import Problem
from islands.runtime.launch import launch_run
from islands.storage.writing.directory import check_output_directory
from islands.workers.environment import resolve_address
from recognizer import Recognizer
from recognizer.corpus.extraction.tasks import ClipTask, map_locally
from recognizer.matchers.tdnn.data.loader import load_training_data
from recognizer.matchers.tdnn.inference.tdnn import NAME as TDNN

INTERRUPTED_STATUS = 130


def load_problem(settings: LaunchSettings, address: str | None) -> Problem:
    """Return the problem of `settings`, read on the cluster at `address`, and describe its data."""
    if settings.fitness:
        return load_function_problem(settings)
    check_problem_settings(settings)
    problem = load_recognizer(settings, address)
    print_dataset(problem.dataset, verbose=False, has_features=settings.recognizer.matcher != TDNN)
    return problem


def preview_source(settings: LaunchSettings) -> None:
    """Describe the data of `settings` with its names, and train no network."""
    if settings.fitness:
        load_function_problem(settings)
    elif settings.recognizer.matcher == TDNN:
        with show_progress("Reading audio", final_title="Checking the data") as progress:
            dataset = load_training_data(settings, progress).dataset
        print_dataset(dataset, verbose=True, has_features=False)
    else:
        print_dataset(load_recognizer(settings).dataset, verbose=True)


def load_recognizer(settings: LaunchSettings, address: str | None = None) -> Recognizer:
    """Return the recognizer problem of `settings`, and show a progress bar while it loads.

    With an `address`, the nodes of that cluster decode the audio and extract the features.
    """
    map_tasks = partial(_map_clip_tasks, address) if address else map_locally
    with show_progress("Reading audio", final_title="Training the recognizer") as progress:
        return Recognizer.from_settings(settings, progress, map_tasks)


def run_search(
    settings: LaunchSettings, output_directory: Path | None, resume: bool, **options: Any
) -> None:
    """Run a search and print its result. Exit with status 130 if it is interrupted.

    Args:
        settings: The problem and the search.
        output_directory: The run directory. Default: a new one in `runs/`.
        resume: Whether to continue a run that `output_directory` already holds.
        **options: Passed to `launch_run`.

    Raises:
        InputError: The data or the directory cannot be used.
    """
    if resume and output_directory is None:
        raise InputError("--resume needs --out, the directory of the run to continue.")
    if output_directory:
        check_output_directory(output_directory, resume)
        settings = restore_implied_settings(settings, output_directory)
    address = None if options.get("workers") == 0 else resolve_address(options.get("address"))
    problem = load_problem(settings, address)
    output_directory = output_directory or _generate_run_path(settings)
    run = launch_run(
        problem, settings.get_search_settings(), output_directory, console, resume=resume, **options
    )
    print_result(output_directory, summary := run.summary)
    if summary["stop_reason"] == "interrupted":
        sys.exit(INTERRUPTED_STATUS)


def _map_clip_tasks(
    address: str, function: Callable[[ClipTask[Any]], Any], tasks: Sequence[ClipTask[Any]]
) -> Iterator[Any]:
    from islands.workers.ray_map import map_on_cluster

    return map_on_cluster(address, function, (task.embed_files() for task in tasks))


def _generate_run_path(settings: LaunchSettings) -> Path:
    name = settings.source.stem if settings.source else "fitness" if settings.fitness else "demo"
    return Path("runs", f"{name[:60]}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
