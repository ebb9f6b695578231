"""The mutable data of a run, as plain values. A checkpoint stores one `SearchState`."""

from dataclasses import dataclass, field
from typing import Any

from islands.core.arrays import Array, Genomes
from islands.search.batch import Batch
from islands.search.scheduling.budget import BudgetStatistics
from islands.search.scheduling.resampling import Contenders
from islands.search.step import StepInput
from islands.strategies.base import Individuals, State

type Row = dict[str, Any]


@dataclass
class IslandState:
    """One island between steps.

    Attributes:
        strategy_state: What its strategy's `tell` last returned.
        step: Its next step.
        batch: The new genomes of that step.
        virtual_end_time: When that step ends, by declared costs.
        migration_rows: The migrants of that step, as rows of the `migrations` table.
        inbox: The latest migrants from each source island, for the step after it.
        idle_step_count: The number of consecutive steps without a new genome.
        stop_reason: Why the island finished, if it has.
        novelty: The fraction of its latest candidates that were new.
        accepted_count: The number of migrants that it has accepted.
        best_fitness: The best oriented fitness that its population has had.
        mean_history: The mean fitness of its generations, the older ones downsampled.
        evaluation_count: The number of its evaluations that have been reported.
        improvement_count: The number of its batches that improved the run's best genome.
    """

    strategy_state: State
    step: StepInput
    batch: Batch
    virtual_end_time: float = 0.0
    migration_rows: list[Row] = field(default_factory=list)
    inbox: dict[int, Individuals] = field(default_factory=dict)
    idle_step_count: int = 0
    stop_reason: str | None = None
    novelty: float = 1.0
    accepted_count: int = 0
    best_fitness: float | None = None
    mean_history: list[float] = field(default_factory=list)
    evaluation_count: int = 0
    improvement_count: int = 0


@dataclass(frozen=True)
class BestGenome:
    """The best feasible genome that has been reported: its memo id, kind, row and measures."""

    id: int
    kind: str
    genes: Array
    measures: dict[str, float]


@dataclass
class SearchState:
    """A whole search between steps.

    Attributes:
        islands: The state of each island.
        archives: Each strategy's extract of the memo, by group name.
        enumerated_counts: How far each space has been enumerated, by kind.
        unrecorded_batches: Batches that the memo's table does not fully hold, in id order.
        recorded_count: The number of rows in the memo's table.
        reported_count: The number of genomes whose scores have been reported to the islands.
        duplicate_count: The number of candidates that the memo already held.
        best_fitness: The best oriented fitness that has been reported.
        improved_at: The value of `reported_count` when `best_fitness` last improved.
        stop_reason: The stop rule that has been met, if any.
        stop_size: With `stop_reason`, the size at which the memo ends.
        elapsed_seconds: The search time of all launches, without start-up.
        best_genome: The genome of `best_fitness`, if it is feasible.
        measure_names: The memo columns that the fitness has added.
        required_genomes: By kind, the user's initial genomes, until they have ids.
        contenders: By kind, under `noisy`, the genomes that may be evaluated again.
        pending_batches: Of steady-state islands, the batches not yet reported, oldest first.
        statistics: Of steady-state islands, what their shares of the budget follow.
        idle_step_count: Of steady-state islands, the consecutive steps without a new genome.
        issued_count: The number of candidates that `Optimizer.ask` has returned.
        failure_count: The number of reported evaluations that failed.
    """

    islands: list[IslandState]
    archives: dict[str, Individuals]
    enumerated_counts: dict[str, int]
    unrecorded_batches: list[Batch] = field(default_factory=list)
    recorded_count: int = 0
    reported_count: int = 0
    duplicate_count: int = 0
    best_fitness: float = float("-inf")
    improved_at: int = 0
    stop_reason: str | None = None
    stop_size: int = 0
    elapsed_seconds: float = 0.0
    best_genome: BestGenome | None = None
    measure_names: list[str] = field(default_factory=list)
    required_genomes: dict[str, Genomes] = field(default_factory=dict)
    contenders: dict[str, Contenders] = field(default_factory=dict)
    pending_batches: list[Batch] = field(default_factory=list)
    statistics: BudgetStatistics | None = None
    idle_step_count: int = 0
    issued_count: int = 0
    failure_count: int = 0
