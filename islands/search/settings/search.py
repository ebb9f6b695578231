"""The settings of a search."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from islands.core.imports import add_import_path
from islands.core.section import ANY_CASE, Section
from islands.search.settings.migration import Migration
from islands.search.settings.objectives import ObjectiveSettings
from islands.search.settings.spaces import SpaceSettings
from islands.strategies import create_strategy, get_strategy_table
from islands.strategies.base import Strategy

DEFAULT_BUDGET = 2_000
MAX_BUDGET = 4_000_000_000
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
DURATION_PATTERN = (
    r"(\d*\.?\d+) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) *"
)


def _parse_duration(value: Any) -> Any:
    if not isinstance(value, str) or re.fullmatch(r"[\d.]+", text := value.strip().lower()):
        return value
    if not re.fullmatch(f"(?:{DURATION_PATTERN})+", text):
        raise ValueError("Use a time such as 90s, 10m or 1h30m")
    terms = re.findall(DURATION_PATTERN, text)
    return sum(float(number) * UNIT_SECONDS[unit[0]] for number, unit in terms)


Duration = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]
StrategyTable = Annotated[
    Strategy[Any], PlainValidator(create_strategy), PlainSerializer(get_strategy_table)
]


class EvaluationSettings(Section):
    """How evaluations run."""

    cpus: float = Field(1, gt=0)
    """CPUs that each evaluation reserves, and its number of threads."""
    gpus: float = Field(0, ge=0)
    """GPUs that each evaluation reserves."""
    memory_gb: float = Field(0, ge=0)
    """Memory that each evaluation reserves."""
    in_flight: int | None = Field(None, ge=1, le=100_000)
    """How many evaluations steady-state islands keep pending. The memo depends on it, and not
    on the number of workers. Default: few at first, and more as the memo grows."""
    timeout: Duration | None = None
    """An evaluation that takes longer fails. It needs workers, and is not reproducible."""
    order: Annotated[Literal["fixed", "arrival"], ANY_CASE] = "fixed"
    """`arrival` uses results as they arrive, for slow and uneven fitness. Not reproducible."""


class Settings(ObjectiveSettings):
    """The search, and when it stops."""

    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the search, not the split."""
    budget: int | None = Field(None, ge=1, le=MAX_BUDGET)
    """Stop at this many memo rows, failures included. Default: 2,000, unless `time`,
    `stagnation` or the islands themselves end the run."""
    time: Duration | None = None
    """Stop after this long, such as `90s` or `10m`. Each launch or resume gets the whole time."""
    target: float | None = None
    """Stop once a genome reaches this fitness."""
    stagnation: int | None = Field(None, ge=1)
    """Stop after this many evaluations without a better fitness."""
    start_from: str | None = None
    """An earlier run, whose best genomes are evaluated first. Its scores are not reused."""
    initial: list[Any] | None = None
    """Genomes to evaluate first, as your own fitness receives them."""
    fitness: str | None = None
    """Your own function, as `module:function`, instead of a recognizer."""
    import_from: str | None = None
    """The directory of your own modules. Default: the config's directory."""
    batch: bool = False
    """Whether that function takes and returns a batch."""
    fitness_version: str | None = None
    """Your own name for that function's version. A resume then checks it instead of the code."""
    islands: dict[str, StrategyTable] = Field(default_factory=dict)
    """A table for each group of identical islands, under a name of your choice."""
    space: SpaceSettings = SpaceSettings()
    migration: Migration = Migration()
    evaluation: EvaluationSettings = EvaluationSettings()

    @model_validator(mode="before")
    @classmethod
    def _add_import_path(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("import_from"), str):
            add_import_path(Path(values["import_from"]))
        return values
