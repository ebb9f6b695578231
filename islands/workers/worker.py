"""What a worker does, the same in this process and in a Ray actor."""

import os
import time
import traceback
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats, Genomes, Ints
from islands.problems.base import Problem
from islands.problems.measures import MeasureError, join_columns
from islands.search.batch import Scores, create_failure
from islands.search.plan import SearchPlan
from islands.search.step import StepInput, StepResult, run_step
from islands.spaces import Space
from islands.strategies.base import State

MAX_ERROR_LENGTH = 4_000


@dataclass(frozen=True)
class ScoreTask:
    """Score `genomes` of the space of `island`, under `seeds` if the fitness is noisy."""

    island: int
    genomes: Genomes
    seeds: Ints | None = None


@dataclass(frozen=True)
class StepTask:
    """Run `step`, after scoring its new genomes if their oriented `scores` are still NaN.

    `state` is None if the worker hosts the island, and so has its state.
    """

    step: StepInput
    scores: Floats
    state: State | None


type Task = ScoreTask | StepTask


@dataclass(frozen=True)
class TaskResult:
    """The `scores` that a task computed, the `seconds` that they took, and its step's result."""

    scores: Scores | None = None
    seconds: float = 0.0
    step_result: StepResult | None = None


class Worker:
    """Hosts islands of `plan`, and scores genomes for any of its islands."""

    def __init__(self, plan: SearchPlan) -> None:
        self._plan = plan
        self._states: dict[int, State] = {}

    def run_task(self, task: Task) -> TaskResult:
        """Return the result of `task`."""
        if isinstance(task, ScoreTask):
            return self._score_genomes(task)
        step, scores, result = task.step, task.scores, TaskResult()
        if (is_unscored := np.isnan(scores[:, 0])).any():
            result = self._score_genomes(
                ScoreTask(step.island, step.genomes.take(step.new_rows, axis=0))
            )
            assert result.scores
            new_scores, scores = (
                self._plan.ranking.orient_scores(result.scores.values),
                scores.copy(),
            )
            scores[is_unscored] = new_scores[step.ids[is_unscored] - step.ids[step.new_rows[0]]]
        step_result = run_step(self._plan, step, task.state or self._states[step.island], scores)
        self._states[step.island] = step_result.state
        return TaskResult(result.scores, result.seconds, step_result)

    def _score_genomes(self, task: ScoreTask) -> TaskResult:
        start_time, space = time.perf_counter(), self._plan.islands[task.island].space
        scores = evaluate_genomes(self._plan.problem, space, task.genomes, task.seeds)
        return TaskResult(scores, time.perf_counter() - start_time)


def limit_threads(cpus: float) -> Any:
    """Limit BLAS, whose rounding depends on it, to `cpus` threads until the result is exited."""
    thread_count = max(1, int(cpus))
    if os.environ.get("OPENBLAS_NUM_THREADS") != str(thread_count):
        import_module("scipy.linalg")  # Its own BLAS would escape the limit if it loaded later.
    return threadpool_limits(thread_count)


def evaluate_genomes(
    problem: Problem, space: Space, genomes: Genomes, seeds: Ints | None = None
) -> Scores:
    """Return the scores and durations of `genomes` of `space`. One that raises has failed.

    Raises:
        MeasureError: The fitness returned the wrong measures.
    """
    if problem.is_batched or len(genomes) == 1:
        start_time, scores = time.perf_counter(), None
        try:
            scores = create_scores(problem, *problem.compute_measures(space, genomes, seeds))
        except MeasureError:
            raise
        except (Exception, SystemExit) as error:
            if len(genomes) == 1:
                scores = create_failure(len(problem.metrics), _format_error(error))
        if scores:
            duration = (time.perf_counter() - start_time) / len(genomes)
            scores.measures["duration"] = np.full(len(genomes), duration)
            return scores
    # A batch that raised has no scores, and only single calls can tell which genome caused it.
    results = [
        evaluate_genomes(problem, space, genome[None], None if seeds is None else seeds[row, None])
        for row, genome in enumerate(genomes)
    ]
    errors = {row: result.errors[0] for row, result in enumerate(results) if result.errors}
    measures = join_columns([result.measures for result in results], [1] * len(results))
    return Scores(np.concatenate([result.values for result in results]), errors, measures)


def create_scores(problem: Problem, values: Floats, measures: dict[str, Floats]) -> Scores:
    """Return `values` of the metrics of `problem` and further `measures`, with failures marked.

    NaN or infinity is a failure, except that an infinitely bad fitness is only infeasible.
    """
    if np.isfinite(values).all():
        return Scores(values, {}, measures)
    errors: dict[int, str] = {}
    is_scored = values[:, 0] != -problem.metrics[0].sign * np.inf
    for metric, column in reversed(list(zip(problem.metrics, values.T, strict=True))):
        is_ranked = metric.name == "fitness" or metric.role == "objective"
        is_bounded = metric.lower is not None or metric.upper is not None
        is_failed = is_scored & (
            ~np.isfinite(column) if is_ranked else np.isnan(column) & is_bounded
        )
        errors |= {
            int(row): f"the {metric.name} was {column[row]}" for row in np.flatnonzero(is_failed)
        }
    values = values.copy()
    values[list(errors)] = np.nan
    return Scores(values, errors, measures)


def _format_error(error: BaseException) -> str:
    cause = "".join(traceback.format_exception_only(error))[: MAX_ERROR_LENGTH // 2]
    trace = "".join(traceback.format_tb(error.__traceback__)[1:][-8:])
    return (cause + trace)[:MAX_ERROR_LENGTH].strip().encode(errors="replace").decode()
