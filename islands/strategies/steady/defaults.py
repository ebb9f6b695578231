"""The default archipelago of each kind of space."""

from typing import Any

from islands.spaces.base import BoundedSpace, Space
from islands.spaces.composite import Composite
from islands.spaces.weights import Weights
from islands.strategies.steady.bayesian import Bayesian
from islands.strategies.steady.cma_es import CmaEs
from islands.strategies.steady.coordinate_search import CoordinateSearch
from islands.strategies.steady.differential import DifferentialEvolution
from islands.strategies.steady.guided import GuidedGa, Linkage
from islands.strategies.steady.local_search import LocalSearch
from islands.strategies.steady.member import SteadyStrategy
from islands.strategies.steady.one_plus_lambda import OnePlusLambda
from islands.strategies.steady.pareto import Pareto
from islands.strategies.steady.trust_region import TrustRegion

type Weighting = dict[type[SteadyStrategy[Any]], tuple[float, float]]
"""The `initial_weight` and the `weight` of each strategy."""

STEADY_STRATEGIES: tuple[type[SteadyStrategy[Any]], ...] = (
    Bayesian,
    CmaEs,
    CoordinateSearch,
    DifferentialEvolution,
    GuidedGa,
    Linkage,
    LocalSearch,
    OnePlusLambda,
    Pareto,
    TrustRegion,
)
PARETO_ISLAND_COUNT = 3


def create_default_members(space: Space, objective_count: int) -> list[SteadyStrategy[Any]]:
    """Return the groups of islands that search `space` for `objective_count` objectives."""
    if objective_count > 1:
        return [Pareto(kind=space.kind, count=PARETO_ISLAND_COUNT)]
    return [
        strategy(kind=space.kind, initial_weight=initial_weight, weight=weight)
        for strategy, (initial_weight, weight) in _get_weights(space).items()
        if strategy.supports_space(space)
    ]


def _get_weights(space: Space) -> Weighting:
    if isinstance(space, Weights):
        return {GuidedGa: (8, 2), LocalSearch: (2, 2), Linkage: (0.5, 1), OnePlusLambda: (0.3, 0.5)}
    if isinstance(space, Composite) and isinstance(space, BoundedSpace):
        return {
            Bayesian: (8, 1.5),
            CmaEs: (1, 4),
            TrustRegion: (1, 1),
            LocalSearch: (1, 1),
            CoordinateSearch: (1, 1),
            DifferentialEvolution: (1, 1),
        }
    if isinstance(space, BoundedSpace) and space.level_counts.all():
        return {Bayesian: (6, 1), CmaEs: (1, 2), LocalSearch: (2, 2), OnePlusLambda: (0.5, 0.5)}
    if not CmaEs.supports_space(space):
        return {OnePlusLambda: (1, 4), Bayesian: (1, 1)}
    local = TrustRegion if TrustRegion.supports_space(space) else OnePlusLambda
    return {CmaEs: (2, 4), local: (2.5, 1), CoordinateSearch: (0.3, 0.6)}
