"""The immutable data of a run, which the driver and every worker share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Ints
from islands.core.errors import InputError
from islands.problems.base import Problem
from islands.search.ranking import Ranking
from islands.search.settings.search import DEFAULT_BUDGET, Settings
from islands.spaces import Space
from islands.strategies import get_default_islands
from islands.strategies.base import State, Strategy

SEED_STRIDE = 1_327_217_885
"""2**31 over the golden ratio, so that runs of nearby seeds use distant evaluation seeds."""
MAX_ISLANDS = 2_000
MAX_GENES_IN_FLIGHT = 2_000_000_000


@dataclass(frozen=True)
class IslandSpec:
    """One island: the name of its table under `islands`, and its index in that group.

    It reads the archive `archive_name`, and its genomes go to all of `shared_archive_names`.
    """

    group_name: str
    group_index: int
    strategy: Strategy[State]
    space: Space
    archive_name: str = ""
    shared_archive_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class SearchPlan:
    """A problem with complete settings, its islands, and the searched spaces by kind."""

    problem: Problem
    settings: Settings
    islands: list[IslandSpec]
    spaces: dict[str, Space]
    ranking: Ranking

    @property
    def is_steady_state(self) -> bool:
        """Whether no island has to wait for its own batch."""
        return all(island.strategy.is_steady_state for island in self.islands)

    def get_seeds(self, ids: Ints) -> Ints | None:
        """Return a distinct 31-bit seed for each of `ids`, or None if the fitness is not noisy."""
        if not self.settings.noisy:
            return None
        return (ids + (self.settings.seed + 1) * SEED_STRIDE % 2**31) % 2**31

    def create_rng(self, island: int, generation: int, in_driver: bool = False) -> Generator:
        """Return the generator for `generation` of `island`: its step's, or the driver's."""
        return np.random.default_rng([self.settings.seed, island, generation, in_driver])


def create_plan(problem: Problem, settings: Settings) -> SearchPlan:
    """Return the plan for `problem`, with default islands and budget where `settings` has none.

    Raises:
        InputError: The settings do not suit the problem, or exceed a limit.
    """
    spaces = [settings.space.apply_limits(each, problem.feature_names) for each in problem.spaces]
    settings = _add_defaults(settings, problem, spaces)
    if (island_count := sum(group.count for group in settings.islands.values())) > MAX_ISLANDS:
        raise InputError(
            f"The settings have {island_count:,} islands. Use {MAX_ISLANDS:,} or fewer."
        )
    islands, ranked_names = [], []
    metric_names = [metric.name for metric in problem.metrics]
    for name, strategy in settings.islands.items():
        space = _select_space(name, strategy, spaces)
        strategy.start(space)  # It may reject the limits of the space.
        if strategy.rank_by not in metric_names:
            raise InputError(
                f"islands.{name}.rank_by is {strategy.rank_by}, but this problem measures "
                f"only {' and '.join(metric_names)}. Use one of those."
            )
        ranked_names.append(strategy.rank_by)
        islands += [IslandSpec(name, index, strategy, space) for index in range(strategy.count)]
    searched_spaces = {island.space.kind: island.space for island in islands}
    ranking = Ranking(problem.metrics, ranked_names)
    plan = SearchPlan(
        problem, settings, _assign_archives(islands, settings), searched_spaces, ranking
    )
    if not plan.is_steady_state:
        _check_migration(plan)
    _check_gene_count(plan)
    return plan


def _add_defaults(settings: Settings, problem: Problem, spaces: list[Space]) -> Settings:
    objective_count = Ranking(problem.metrics).objective_count
    groups = settings.islands or get_default_islands(spaces, objective_count)
    is_finite = settings.time or settings.stagnation or all(g.is_finite for g in groups.values())
    budget = settings.budget or (None if is_finite else DEFAULT_BUDGET)
    return settings.model_copy(update={"islands": groups, "budget": budget})


def _assign_archives(islands: list[IslandSpec], settings: Settings) -> list[IslandSpec]:
    """Generational groups keep their own archives. Steady-state islands of a kind share one."""
    is_steady_state = all(island.strategy.is_steady_state for island in islands)
    is_isolated = is_steady_state and settings.migration.topology == "none"
    names, names_by_kind = [], dict[str, dict[str, None]]()
    for index, island in enumerate(islands):
        shared_name = f"{island.space.kind} {island.strategy.rank_by}"
        name = str(index) if is_isolated else shared_name if is_steady_state else island.group_name
        names.append(name)
        names_by_kind.setdefault(island.space.kind, {})[name] = None
    return [
        replace(
            island,
            archive_name=name,
            shared_archive_names=(name,)
            if is_isolated
            else tuple(names_by_kind[island.space.kind]),
        )
        for island, name in zip(islands, names, strict=True)
    ]


def _select_space(name: str, strategy: Strategy[State], spaces: list[Space]) -> Space:
    candidates = [space for space in spaces if strategy.kind in ("", space.kind)]
    if not candidates:
        raise InputError(
            f"islands.{name} searches {strategy.kind} genomes, but this problem has only "
            f"{' and '.join(space.kind for space in spaces)}. Change islands.{name}.kind."
        )
    # Masks come first, whatever the order in which the problem lists its spaces.
    for space in sorted(
        candidates, key=lambda space: (space.kind != "mask", space.kind != "weights")
    ):
        if strategy.supports_space(space):
            return space
    raise InputError(
        f"islands.{name} has {' or '.join(space.kind for space in candidates)} genomes, which "
        f"the strategy {strategy.name} cannot search. Change its strategy or its kind."
    )


def _check_migration(plan: SearchPlan) -> None:
    migration = plan.settings.migration
    for source, targets in zip(plan.islands, migration.get_targets(len(plan.islands)), strict=True):
        population_size = getattr(source.strategy, "population", migration.count)
        if targets and migration.count > population_size:
            raise InputError(
                f"migration.count is {migration.count}, but each of islands.{source.group_name} "
                f"holds {population_size}. Use {population_size} or fewer."
            )
        for space in {plan.islands[target].space for target in targets} - {source.space}:
            if not plan.problem.can_convert(source.space, space):
                raise InputError(
                    f"migration.topology connects {source.space.kind} genomes of shape "
                    f"{source.space.shape} to {space.kind} genomes of shape {space.shape}. Give "
                    'both the same number of features, or set migration.topology = "none".'
                )


def _check_gene_count(plan: SearchPlan) -> None:
    gene_count = 0
    for island in plan.islands:
        population_size = getattr(island.strategy, "population", 1)
        offspring_count = getattr(island.strategy, "offspring", population_size)
        gene_count += (population_size + offspring_count) * island.space.gene_count
    if gene_count > MAX_GENES_IN_FLIGHT:
        raise InputError(
            f"The islands would hold {gene_count:,} genes at once, and the limit is "
            f"{MAX_GENES_IN_FLIGHT:,}. Use fewer islands or smaller populations."
        )
