"""The search strategies, by their names in the settings."""

from collections.abc import Sequence
from typing import Any

from pydantic import SerializationInfo

from islands.core.imports import get_reference, resolve_reference
from islands.core.section import find_nearest_name
from islands.spaces import Space
from islands.strategies.base import Strategy
from islands.strategies.cma import DiagonalCma
from islands.strategies.es import EvolutionStrategy
from islands.strategies.exhaustive import Exhaustive
from islands.strategies.ga import Genetic
from islands.strategies.guided import Guided
from islands.strategies.real_ga import RealGenetic
from islands.strategies.smith import Smith
from islands.strategies.steady.defaults import STEADY_STRATEGIES, create_default_members
from islands.strategies.stepwise import AddOn, KnockOut

_BUILTIN_STRATEGIES: tuple[type[Strategy[Any]], ...] = (
    Guided,  # The first strategy that supports a space is its default.
    Genetic,
    Smith,
    AddOn,
    KnockOut,
    Exhaustive,
    DiagonalCma,
    EvolutionStrategy,
    RealGenetic,
    *STEADY_STRATEGIES,
)
STRATEGIES = {strategy.name: strategy for strategy in _BUILTIN_STRATEGIES}


def get_default_islands(spaces: Sequence[Space], objective_count: int) -> dict[str, Strategy[Any]]:
    """Return the groups of islands, by name, for `spaces` and `objective_count` objectives.

    Several spaces get generational islands, because only those exchange migrants across kinds.
    """
    if len(spaces) == 1:
        return {each.name: each for each in create_default_members(spaces[0], objective_count)}
    return {
        space.kind: next(s for s in STRATEGIES.values() if s.supports_space(space))(kind=space.kind)
        for space in spaces
    }


def create_strategy(table: Any) -> Strategy[Any]:
    """Return the strategy that `table["strategy"]` names, with the other keys as its settings.

    Raises:
        ValueError: The name or a setting is invalid.
    """
    if isinstance(table, Strategy):
        return table
    if not isinstance(table, dict) or not isinstance(name := table.get("strategy"), str):
        raise ValueError(f"Set `strategy` to one of {', '.join(STRATEGIES)}")
    strategy_class = resolve_reference(name) if ":" in name else STRATEGIES.get(name.lower())
    if not (isinstance(strategy_class, type) and issubclass(strategy_class, Strategy)):
        raise ValueError(
            f"There is no strategy {name!r}. Did you mean {find_nearest_name(name, STRATEGIES)}?"
        )
    return strategy_class.model_validate({key: table[key] for key in table if key != "strategy"})


def get_strategy_table(strategy: Strategy[Any], info: SerializationInfo) -> dict[str, Any]:
    """Return the table for `create_strategy`. `info` says whether to omit default settings."""
    strategy_class = type(strategy)
    name = (
        strategy_class.name
        if strategy_class in STRATEGIES.values()
        else get_reference(strategy_class)
    )
    options = {"exclude_none": True, "exclude_defaults": info.exclude_defaults}
    return {"strategy": name, **strategy.model_dump(mode="json", **options)}  # type: ignore[arg-type]
