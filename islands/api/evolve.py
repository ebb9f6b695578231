"""`islands.evolve`."""

import atexit
import shutil
import tempfile
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console

from islands.api.problem import InitialArgument, SpaceArgument, create_problem, parse_initial
from islands.core.config import load_config
from islands.core.errors import EvaluationWarning, InputError
from islands.problems.base import Direction, Problem
from islands.runtime.launch import launch_run
from islands.storage.reading.run import Run

type Constraints = Mapping[str, tuple[float | None, float | None]]


def evolve(
    fitness: Callable[..., Any] | Problem,
    space: SpaceArgument = (),
    *,
    direction: Direction | None = None,
    objectives: Mapping[str, Direction] | None = None,
    constraints: Constraints | None = None,
    is_valid: Callable[[Any], Any] | None = None,
    noisy: bool | None = None,
    initial: InitialArgument = None,
    callback: Callable[[Run], Any] | None = None,
    budget: int | None = None,
    time: str | float | None = None,
    seed: int | None = None,
    batch: bool | None = None,
    in_flight: int | None = None,
    config: Mapping[str, Any] | str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    retry_failed: bool = False,
    workers: int | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> Run:
    """Search for the genome with the best `fitness`, and evaluate none twice.

    Args:
        fitness: Takes one genome, and returns a number or a dict of named measures. Or a problem,
            such as a `recognizer.Recognizer`, which has its own spaces.
        space: A space, a dict of named spaces, or a list of `Mask`, `Weights` and `Projection`.
        direction: `maximize`, the default, or `minimize`.
        objectives: The direction of each measure to optimize. `fitness` follows the first.
        constraints: The feasible (lowest, highest) of measures, with None for no bound.
        is_valid: Takes one genome. A genome for which it is false is never evaluated.
        noisy: Evaluate promising genomes again, as `fitness(genome, seed=...)` if it takes a seed.
        initial: Genomes to evaluate first, or an earlier run whose best genomes are.
        callback: Gets the run after each batch, once it has a best genome. True stops the run.
        budget: The total number of evaluations. Default: 2,000, unless something else ends the run.
        time: How long to search, in seconds or like "10m".
        seed: The same seed gives the same memo on any number of workers. Default: 0.
        batch: Whether `fitness` takes and returns a batch.
        in_flight: How many evaluations may be pending. Default: few at first, and more later.
        config: Settings as in a TOML file: a mapping, a path or a built-in config's name.
        out: The run directory. Default: a temporary one that lasts until Python exits.
        resume: Continue the run at `out`, if there is one.
        retry_failed: With `resume`, first evaluate the failed genomes again.
        workers: The number of Ray actors; 0 runs in this process. Default: one for each core.
        address: A Ray cluster to join.
        quiet: Show no progress.

    Returns:
        The finished run.

    Raises:
        InputError: An argument, a setting or a returned measure is invalid.
        RunError: Every evaluation failed, or the run could not continue.
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once the run is saved.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback is {callback!r:.60}. Pass a function that takes the run.")
    goal = {
        "direction": direction,
        "objectives": objectives,
        "constraints": constraints,
        "noisy": noisy,
    }
    options = {"budget": budget, "time": time, "seed": seed, "batch": batch}
    tables = load_config(
        config, goal, options, {"evaluation": {"in_flight": in_flight}}, parse_initial(initial)
    )
    problem, settings = create_problem(fitness, space, tables, is_valid)
    directory, remove_directory = get_output_directory(out, resume)
    run = launch_run(
        problem,
        settings,
        directory,
        None if quiet else Console(stderr=True),
        resume=resume,
        retry_failed=retry_failed,
        workers=workers,
        address=address,
        callback=callback,
    )
    summary = run.summary
    if summary["stop_reason"] == "interrupted":
        atexit.unregister(remove_directory)
        best_fitness = summary["best"]["fitness"] if summary["best"] else None
        raise KeyboardInterrupt(
            f"The best fitness so far is {best_fitness}. To continue, call evolve again with "
            f"out={str(run.path)!r}, resume=True."
        )
    if summary["failed"]:
        message = f"{summary['failed']:,} of {summary['evaluations']:,} evaluations failed."
        warnings.warn(f"{message} The first:\n{summary['first_error']}", EvaluationWarning, 2)
    if not summary["best"]:
        message = f"None of the {summary['evaluations']:,} evaluated genomes is feasible."
        warnings.warn(message, EvaluationWarning, 2)
    return run


def get_output_directory(out: str | Path | None, resume: bool) -> tuple[Path, Callable[[], None]]:
    """Return `out`, or else a temporary directory, and the exit handler that removes the latter.

    Raises:
        InputError: `resume` is set without `out`.
    """
    if out is None and resume:
        raise InputError("resume=True needs out=, the directory of the run to continue.")
    directory = (
        Path(tempfile.mkdtemp(prefix="islands-") if out is None else out).expanduser().absolute()
    )
    remove_directory = partial(shutil.rmtree, directory, ignore_errors=True)
    if out is None:
        atexit.register(remove_directory)
    return directory, remove_directory
