"""`islands.Optimizer`: ask and tell, for evaluations that happen elsewhere."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from islands.api.evolve import Constraints, get_output_directory
from islands.api.problem import InitialArgument, SpaceArgument, create_problem, parse_initial
from islands.core.config import load_config
from islands.core.errors import InputError
from islands.problems.base import Direction
from islands.problems.function import FunctionProblem
from islands.runtime.launch import create_scheduler, load_plan
from islands.runtime.live_run import LiveRun
from islands.runtime.summary import write_summary
from islands.search.batch import Batch
from islands.search.scheduling.steady_state import SteadyStateScheduler
from islands.search.scheduling.stopping import StopReason
from islands.storage.reading.records import GenomeRecord
from islands.storage.reading.run import Run
from islands.storage.writing.checkpoint import CheckpointStore
from islands.storage.writing.directory import mark_running, open_run_directory
from islands.workers.worker import create_scores

MAX_STEPS_PER_ASK = 16
MAX_ASK_COUNT = 100_000


@dataclass(frozen=True)
class Candidate:
    """A genome to evaluate.

    Attributes:
        id: What to pass to `Optimizer.tell`. It is the genome's memo id.
        parameters: What a fitness would receive.
        seed: Under `noisy=True`, the seed of this evaluation.
    """

    id: int
    parameters: Any
    seed: int | None = None


class Optimizer:
    """Proposes genomes, and takes their results in any order. Use it in a `with` block.

    With `out`, every `ask` and `tell` is on disk when it returns.

    Args:
        space: A space, or a dict of named spaces.
        direction: `maximize`, the default, or `minimize`.
        objectives: The direction of each measure to optimize.
        constraints: The feasible (lowest, highest) of measures, with None for no bound.
        is_valid: Takes one genome. A genome for which it is false is never proposed.
        noisy: Propose promising genomes again, each time with a new seed.
        initial: Genomes to propose first, or an earlier run whose best genomes are.
        seed: The same seed and the same calls give the same candidates. Default: 0.
        config: Further settings, as for `evolve`. Its islands must be steady-state ones.
        out: The run directory. Default: a temporary one that lasts until Python exits.
        resume: Continue the run at `out`, if there is one.

    Attributes:
        run: The run so far, for `memo` and `pareto_front`.

    Raises:
        InputError: An argument is invalid, or `out` holds a different run.
    """

    def __init__(
        self,
        space: SpaceArgument,
        *,
        direction: Direction | None = None,
        objectives: Mapping[str, Direction] | None = None,
        constraints: Constraints | None = None,
        is_valid: Callable[[Any], Any] | None = None,
        noisy: bool | None = None,
        initial: InitialArgument = None,
        seed: int | None = None,
        config: Mapping[str, Any] | str | Path | None = None,
        out: str | Path | None = None,
        resume: bool = False,
    ) -> None:
        goal = {
            "direction": direction,
            "objectives": objectives,
            "constraints": constraints,
            "noisy": noisy,
        }
        tables = load_config(config, goal, {"seed": seed}, parse_initial(initial))
        problem, settings = create_problem(_ExternalFitness(), space, tables, is_valid)
        directory, _ = get_output_directory(out, resume)
        plan = load_plan(problem, settings, directory, resume, has_budget=False)
        if not plan.is_steady_state:
            raise InputError(
                "Optimizer needs steady-state islands. Remove islands from the config."
            )
        with ExitStack() as stack:
            stack.enter_context(open_run_directory(directory, plan, resume))
            self._store = stack.enter_context(closing(CheckpointStore(directory, plan)))
            scheduler = create_scheduler(plan, directory, self._store)
            mark_running(directory, plan)
            self._exit_stack: ExitStack | None = stack.pop_all()
        assert isinstance(scheduler, SteadyStateScheduler) and isinstance(problem, FunctionProblem)
        self._scheduler, self._problem, self._is_durable = scheduler, problem, out is not None
        self._lock, self._thread_pools = threading.RLock(), ThreadpoolController()
        self.run: Run = LiveRun(directory, scheduler, self._publish_rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def best(self) -> GenomeRecord:
        """The best genome so far. It raises InputError until a feasible result has been told."""
        return self.run.best

    @property
    def pending(self) -> list[Candidate]:
        """The candidates that have been asked for and not told, also before a restart."""
        state = self._scheduler.state
        return [
            self._create_candidate(b)
            for b in state.pending_batches
            if b.start_id < state.issued_count
        ]

    def ask(self, count: int = 1) -> list[Candidate]:
        """Return `count` new candidates, or fewer if the space is exhausted.

        Raises:
            InputError: `count` is out of range, or the optimizer is closed.
        """
        if not isinstance(count, Integral) or not 0 <= count <= MAX_ASK_COUNT:
            raise InputError(f"count is {count!r}. Use an integer from 0 to {MAX_ASK_COUNT:,}.")
        scheduler, state = self._scheduler, self._scheduler.state
        with self._update_run(), self._thread_pools.limit(limits=1):
            stop_id = state.issued_count + count
            while scheduler.memo.size < stop_id and scheduler.can_allocate:
                size = min(stop_id - scheduler.memo.size, -(-count // MAX_STEPS_PER_ASK))
                scheduler.split_batch(scheduler.allocate_batch(size))
            batches = [
                b for b in state.pending_batches if state.issued_count <= b.start_id < stop_id
            ]
            state.issued_count += len(batches)
        return [*map(self._create_candidate, batches)]

    def tell(self, id: int, result: Any) -> None:
        """Record the `result` of the candidate `id`.

        Args:
            id: A pending candidate's id.
            result: A number or a dict of measures. None or NaN records a failure.

        Raises:
            InputError: The candidate is not pending, or the result is invalid. Nothing changes.
        """
        scheduler, state = self._scheduler, self._scheduler.state
        with self._update_run():
            is_issued = isinstance(id, Integral) and 0 <= id < state.issued_count
            batch = next((b for b in state.pending_batches if is_issued and b.start_id == id), None)
            if batch is None:
                cause = "already has a result" if is_issued else "is unknown"
                raise InputError(f"The candidate {id!r:.80} {cause}. Use the id of a pending one.")
            try:
                values, measures = self._problem.split_result(
                    np.nan if result is None else result, 1
                )
            except TypeError:
                raise InputError(
                    f"The result is {result!r:.80}. Tell a number or a dict of them."
                ) from None
            scheduler.record_scores(
                batch, np.zeros(1, np.int64), create_scores(self._problem, values, measures)
            )
            scheduler.consume_batch(batch)

    def close(self) -> None:
        """Write the tables and the summary, and release the run directory."""
        with self._lock:
            if self._exit_stack:
                self._publish_rows()
                plan, exit_stack, self._exit_stack = self._scheduler.plan, self._exit_stack, None
                with exit_stack:
                    self.run = Run(self.run.path, plan.spaces)
                    write_summary(self.run, plan, self._scheduler.state, StopReason.CLOSED)

    @contextmanager
    def _update_run(self) -> Iterator[None]:
        with self._lock:
            if self._exit_stack is None:
                raise InputError(
                    "This Optimizer is closed. Create one with resume=True to continue."
                )
            yield
            if self._is_durable:
                self._commit_state()

    def _commit_state(self) -> None:
        self._store.commit_state(self._scheduler.state, self._scheduler.pop_rows(None))
        self._store.wait_for_commit()

    def _publish_rows(self) -> None:
        with self._lock:
            if self._exit_stack:
                self._commit_state()
                self._store.publish_segments()

    def _create_candidate(self, batch: Batch) -> Candidate:
        plan = self._scheduler.plan
        arguments = self._problem.decode_arguments(
            plan.spaces[batch.kind], batch.candidates.genomes
        )
        seeds = plan.get_seeds(np.array([batch.start_id]))
        return Candidate(batch.start_id, arguments[0], None if seeds is None else int(seeds[0]))


class _ExternalFitness:
    """Stands for the fitness in the run's config and fingerprint."""

    def __call__(self, genome: Any) -> float:
        raise InputError("This run belongs to an islands.Optimizer. Continue it with one.")
