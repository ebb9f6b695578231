"""Every record that a run stores. Each stored name is a literal here, so it outlives a rename.

A new field needs a default. Any other change needs a new `RUN_FORMAT` and an upgrade function.
"""

from typing import Any

from msgspec import Struct, field

RUN_FORMAT = 2
FINGERPRINT_VERSION = 2


class IslandEntry(Struct):
    """One island in `run.json`."""

    group_name: str = field(name="table")
    kind: str
    strategy: str


class MetricEntry(Struct):
    """One metric in `run.json`."""

    name: str
    direction: str = "maximize"
    role: str = "diagnostic"
    lower: float | None = None
    upper: float | None = None


class Manifest(Struct):
    """`state/run.json`: what a run was launched with."""

    format: int
    fingerprint: dict[str, str]
    settings: dict[str, Any]
    feature_names: list[str]
    shapes: dict[str, list[int]]
    islands: list[IslandEntry]
    fingerprint_version: int = 1
    mutated_paths: list[str] = field(name="mutated", default_factory=list)
    metrics: list[MetricEntry] = field(default_factory=lambda: [MetricEntry("fitness")])
    search_metric: str = "accuracy"
    """The column that the summary reports as `search`, if the memo has it."""
    spaces: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By kind, a table that decodes genomes. Masks, weights and projections need only `shapes`."""


class IslandStatus(Struct):
    """One island in `status.json`."""

    name: str
    kind: str
    best_fitness: float | None = field(name="best")
    generation: int
    mean_history: list[float] = field(name="means")
    novelty: float
    accepted_count: int = field(name="migrants")
    evaluation_share: float = 0.0
    improvement_count: int = 0


class Status(Struct):
    """`state/status.json`: the live display's data."""

    progress: float | None = field(name="share")
    remaining_seconds: float | None = field(name="left")
    elapsed_seconds: float = field(name="seconds")
    evaluation_count: int = field(name="memo")
    duplicate_count: int = field(name="refused")
    rate: float
    message: str = field(name="waiting")
    islands: list[IslandStatus]
    fitness_sign: int = 1
    failure_count: int = 0


class SummaryHeader(Struct):
    """The keys of `summary.json` that do not depend on the problem."""

    format: int
    evaluation_count: int = field(name="evaluations")
    search_seconds: float
    stop_reason: str | None
    duplicate_count: int = field(name="refused")
    failure_count: int = field(name="failed")
    first_error: str | None


class StoredArray(Struct):
    """A NumPy array in MessagePack."""

    content: bytes = field(name="$array")
    dtype: str
    shape: tuple[int, ...]


class Record(Struct, tag_field="$record"):
    """A value in a checkpoint, journal or segment. Its attributes mirror a runtime type's."""


class IndividualsRecord(Record, tag="Individuals"):
    ids: StoredArray
    genomes: StoredArray
    fitness: StoredArray
    merit: StoredArray
    objectives: StoredArray | None = None


class ProposalRecord(Record, tag="Proposal"):
    genomes: StoredArray
    parents: StoredArray
    origins: StoredArray
    origin_names: list[str]
    requested_count: int | None = field(name="wanted")
    includes_known: bool = field(name="revisits")


class ScoresRecord(Record, tag="Scores"):
    values: StoredArray
    errors: dict[int, str]
    measures: dict[str, StoredArray] = {}


class BatchRecord(Record, tag="Batch"):
    start_id: int = field(name="first")
    kind: str
    island: int
    generation: int
    candidates: ProposalRecord = field(name="rows")
    keys: StoredArray
    values: StoredArray
    is_scored: StoredArray = field(name="scored")
    errors: dict[int, str]
    measures: dict[str, StoredArray] = {}
    replicate_count: int = 0


class StepRecord(Record, tag="Turn"):
    island: int
    generation: int
    ids: StoredArray
    genomes: StoredArray
    migrant_count: int = field(name="migrants")
    new_rows: StoredArray = field(name="new")
    stalls: int
    archive: IndividualsRecord = field(name="known")
    initial_genomes: StoredArray = field(name="starts")


class IslandRecord(Record, tag="Island"):
    strategy_state: dict[str, Any] = field(name="state")
    step: StepRecord = field(name="turn")
    batch: BatchRecord
    virtual_end_time: float = field(name="due")
    migration_rows: list[dict[str, Any]] = field(name="arrivals")
    inbox: dict[int, IndividualsRecord] = field(name="mailbox")
    idle_step_count: int = field(name="barren")
    stop_reason: str | None = field(name="finished")
    novelty: float
    accepted_count: int = field(name="migrants_taken")
    best_fitness: float | None = field(name="best")
    mean_history: list[float] = field(name="means")
    evaluation_count: int = 0
    improvement_count: int = 0


class BestGenomeRecord(Record, tag="BestGenome"):
    id: int
    kind: str
    genes: StoredArray
    measures: dict[str, float]


class ContendersRecord(Record, tag="Contenders"):
    ids: StoredArray
    genomes: StoredArray
    means: StoredArray
    scored_counts: StoredArray
    allocated_counts: StoredArray
    squared_error: float
    replicate_count: int
    credit: float


class StatisticsRecord(Record, tag="BudgetStatistics"):
    weights: StoredArray
    initial_weights: StoredArray
    credits: StoredArray
    evaluation_counts: StoredArray
    improvement_counts: StoredArray
    recent_evaluations: StoredArray
    recent_rewards: StoredArray
    best_merit: float
    typical_gain: float


class SearchRecord(Record, tag="Progress"):
    islands: list[IslandRecord]
    archives: dict[str, IndividualsRecord] = field(name="known")
    enumerated_counts: dict[str, int] = field(name="listed")
    unrecorded_batches: list[BatchRecord] = field(name="unrecorded")
    recorded_count: int = field(name="recorded")
    reported_count: int = field(name="told")
    duplicate_count: int = field(name="refused")
    best_fitness: float = field(name="best")
    improved_at: int = field(name="best_since")
    stop_reason: str | None = field(name="halt")
    stop_size: int = field(name="halt_at")
    elapsed_seconds: float = field(name="seconds")
    best_genome: BestGenomeRecord | None = None
    measure_names: list[str] = []
    required_genomes: dict[str, StoredArray] = {}
    contenders: dict[str, ContendersRecord] = {}
    pending_batches: list[BatchRecord] = []
    statistics: StatisticsRecord | None = None
    idle_step_count: int = 0
    issued_count: int = 0
    failure_count: int = 0


JOURNAL_ENTRY = tuple[StoredArray, ScoresRecord]
"""Memo keys and their scores."""
CHECKPOINT = tuple[int, SearchRecord, JOURNAL_ENTRY]
"""The commit's number, the search, and journaled scores whose genomes have no id yet."""
SEGMENTS = {
    "memo": list[BatchRecord],
    "generations": list[dict[str, Any]],
    "migrations": list[dict[str, Any]],
}
"""Each table's rows of one commit."""
