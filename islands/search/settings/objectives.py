"""The settings that say what is optimized."""

from math import isinf
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from islands.core.section import ANY_CASE, Section
from islands.problems.base import Metric
from islands.problems.measures import check_measure_name

Direction = Annotated[Literal["maximize", "minimize"], ANY_CASE]


class Bounds(Section):
    """The feasible range of a measure."""

    min: float | None = None
    """The lowest feasible value."""
    max: float | None = None
    """The highest feasible value."""

    @model_validator(mode="before")
    @classmethod
    def _parse_pair(cls, value: Any) -> Any:
        if isinstance(value, dict | Bounds):
            return value
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError("Use a pair (lowest, highest), with None or inf for no bound")
        bounds = (None if isinstance(each, float) and isinf(each) else each for each in value)
        return dict(zip(("min", "max"), bounds, strict=True))

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"The lowest value {self.min} is above the highest. Swap them")
        return self


class ObjectiveSettings(Section):
    """What your own fitness optimizes."""

    direction: Direction | None = None
    """`maximize` or `minimize` your own fitness. Default: `maximize`."""
    objectives: dict[str, Direction] = Field(default_factory=dict)
    """The direction of each measure to optimize. `fitness` and `best` follow the first."""
    constraints: dict[str, Bounds] = Field(default_factory=dict)
    """The feasible range of measures, as `[lowest, highest]` or a table of `min` and `max`."""
    is_valid: str | None = None
    """A predicate, as `module:function`. A genome for which it is false is never evaluated."""
    noisy: bool = False
    """Evaluate promising genomes again under new seeds, and choose the best by their means."""

    def create_metrics(self) -> tuple[Metric, ...]:
        """Return `fitness`, then the measures that the objectives and constraints name.

        Raises:
            InputError: A name is reserved.
        """
        direction = next(iter(self.objectives.values()), self.direction or "maximize")
        named = self.objectives | self.constraints
        metrics = []
        for name in dict.fromkeys(["fitness", *named]):
            if name != "fitness" or (len(self.objectives) > 1 and name in self.objectives):
                check_measure_name(name)
            bounds = self.constraints.get(name, Bounds())
            if name == "fitness":
                metrics.append(Metric(name, direction, "diagnostic", bounds.min, bounds.max))
            else:
                role: Any = "objective" if name in self.objectives else "constraint"
                metrics.append(
                    Metric(
                        name, self.objectives.get(name, "maximize"), role, bounds.min, bounds.max
                    )
                )
        return tuple(metrics)

    @model_validator(mode="after")
    def _check_direction(self) -> Self:
        if self.direction and set(self.objectives.values()) - {self.direction}:
            raise ValueError(
                f"direction is {self.direction}, but objectives has its own. Remove it"
            )
        return self
