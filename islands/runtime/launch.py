"""One launch of a run: lock the directory, start workers, search, and write the summary."""

import errno
import os
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from islands.core.errors import InputError, RunError
from islands.core.section import validate_settings
from islands.problems.base import Problem
from islands.runtime.display.monitor import StatusMonitor
from islands.runtime.driver import Driver
from islands.runtime.initial import encode_required_genomes, load_initial_genomes
from islands.runtime.live_run import LiveRun
from islands.runtime.signals import SignalHandler
from islands.runtime.summary import write_summary
from islands.search.memo import Memo
from islands.search.plan import SearchPlan, create_plan
from islands.search.scheduling.budget import get_default_in_flight
from islands.search.scheduling.generational import GenerationalScheduler
from islands.search.scheduling.scheduler import IslandScheduler, create_search_state
from islands.search.scheduling.steady_state import SteadyStateScheduler
from islands.search.scheduling.stopping import StopReason
from islands.search.settings.search import MAX_BUDGET, Settings
from islands.storage.format import layout
from islands.storage.reading.run import Run
from islands.storage.writing import recovery
from islands.storage.writing.checkpoint import CheckpointStore
from islands.storage.writing.directory import mark_running, open_run_directory
from islands.workers.factory import create_pool

IN_FLIGHT_PER_WORKER = 4
DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def launch_run(
    problem: Problem,
    settings: Settings,
    directory: Path,
    console: Console | None,
    *,
    resume: bool = False,
    retry_failed: bool = False,
    workers: int | None = None,
    address: str | None = None,
    callback: Callable[[Run], Any] | None = None,
) -> Run:
    """Run or resume a search.

    Args:
        problem: What to optimize.
        settings: How to search.
        directory: The run directory.
        console: Where to show progress, if anywhere.
        resume: Whether to continue a run that `directory` holds.
        retry_failed: Whether to evaluate failed genomes again first.
        workers: The number of Ray actors; 0 for none, None for one per core.
        address: A Ray cluster to join.
        callback: Gets the run after each batch, once it has a best genome. True stops the run.

    Returns:
        The run. Its summary has the stop reason, which may be `interrupted`.

    Raises:
        InputError: The settings or the directory do not suit the problem.
        RunError: Every evaluation failed, the disk is full, or the workers cannot run.
    """
    directory = directory.expanduser().absolute()  # The fitness may change the working directory.
    plan = load_plan(problem, settings, directory, resume)
    try:
        with (
            SignalHandler() as signals,
            open_run_directory(directory, plan, resume),
            closing(CheckpointStore(directory, plan)) as store,
        ):
            scheduler = create_scheduler(plan, directory, store)
            with (
                StatusMonitor(directory, scheduler, console) as monitor,
                create_pool(plan, workers, address) as pool,
            ):
                signals.install_handlers()
                mark_running(directory, plan)
                driver = Driver(scheduler, store, signals, pool, monitor)
                _warn_of_idle_workers(plan, pool.size, console)
                stop_reason = _run_search(driver, scheduler, directory, retry_failed, callback)
                driver.publish_all()
            spinner = (
                console and console.is_terminal and console.status("Assessing the best genomes")
            )
            with spinner or nullcontext():
                write_summary(
                    run := Run(directory, plan.spaces), plan, scheduler.state, stop_reason
                )
    except OSError as error:
        if error.errno not in DISK_FULL_ERRORS:
            raise
        raise RunError(
            f"Could not write {directory}: {os.strerror(error.errno)}. No recorded row is lost. "
            f"Free some space, then run: islands resume {directory}"
        ) from error
    if (summary := run.summary)["stop_reason"] == StopReason.FAILED:
        raise RunError(f"Every evaluation failed. The first:\n{summary['first_error']}")
    if not summary["evaluations"] and summary["stop_reason"] in ("exhausted", "stagnation"):
        raise RunError(
            "is_valid rejected every candidate. Relax it, or give a valid genome in initial."
        )
    return run


def load_plan(
    problem: Problem, settings: Settings, directory: Path, resume: bool, has_budget: bool = True
) -> SearchPlan:
    """Return `create_plan(problem, settings)`, with the defaults of the run that it will `resume`.

    A run in `directory` keeps its budget and its islands unless `settings` has others. Without
    `has_budget` there is no limit.
    """
    if resume and (directory / layout.MANIFEST).exists():
        stored = Run(directory).config
        if not (settings.budget or settings.time):
            settings = settings.model_copy(update={"budget": stored.get("budget")})
        # Only built-in strategies are taken over, because opening a run never imports a module.
        if not settings.islands and not any(
            ":" in t["strategy"] for t in stored["islands"].values()
        ):
            islands = validate_settings(Settings, {"islands": stored["islands"]}).islands
            settings = settings.model_copy(update={"islands": islands})
    return create_plan(
        problem, settings if has_budget else settings.model_copy(update={"budget": MAX_BUDGET})
    )


def create_scheduler(plan: SearchPlan, directory: Path, store: CheckpointStore) -> IslandScheduler:
    """Return the scheduler for `plan`, restored from `store` and `directory` if they hold a run.

    Raises:
        InputError: The budget is below the number of recorded rows.
    """
    scheduler_type = SteadyStateScheduler if plan.is_steady_state else GenerationalScheduler
    if (state := store.state) is None:
        initial, required = load_initial_genomes(plan), encode_required_genomes(plan)
        if plan.is_steady_state:  # Its islands read the archive, so one evaluation serves all.
            required = {
                kind: np.concatenate([required.get(kind, genomes[:0]), genomes])
                for kind, genomes in initial.items()
                if kind in required or len(genomes)
            }
            initial = {kind: genomes[:0] for kind, genomes in initial.items()}
        return scheduler_type(
            plan, Memo(len(plan.ranking.names)), create_search_state(plan, initial, required)
        )
    if state.recorded_count > (plan.settings.budget or state.recorded_count):
        raise InputError(
            f"The budget is {plan.settings.budget:,}, but {directory} already has "
            f"{state.recorded_count:,} evaluations. It is the run's total: give a larger one."
        )
    store.publish_segments()
    return scheduler_type(plan, recovery.rebuild_memo(directory, plan, state), state)


def _warn_of_idle_workers(plan: SearchPlan, worker_count: int, console: Console | None) -> None:
    in_flight = plan.settings.evaluation.in_flight
    if console and plan.is_steady_state and (in_flight or get_default_in_flight(0)) < worker_count:
        count = f"is {in_flight}" if in_flight else f"starts at {get_default_in_flight(0)}"
        console.out(
            f"evaluation.in_flight {count}, which leaves some of the {worker_count} workers idle. "
            f"Set it to {IN_FLIGHT_PER_WORKER * worker_count} to keep them busy.",
            highlight=False,
        )


def _run_search(
    driver: Driver,
    scheduler: IslandScheduler,
    directory: Path,
    retry_failed: bool,
    callback: Callable[[Run], Any] | None,
) -> str:
    plan, live_run = scheduler.plan, LiveRun(directory, scheduler, driver.publish_all)
    try:
        failed_rows = recovery.read_failed_rows(directory, plan) if retry_failed else {}
        for part, batches in failed_rows.items():
            driver.evaluate_batches(batches)
            recovery.update_failed_rows(directory, plan, scheduler.state, part, batches)
        return driver.run_search(partial(callback, live_run) if callback else None)
    except KeyboardInterrupt:
        return StopReason.INTERRUPTED
