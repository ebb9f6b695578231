"""Which islands are connected, who emigrates and who is replaced: three independent choices."""

from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field, WrapValidator

from islands.core.errors import InputError
from islands.core.section import ANY_CASE, Section
from islands.strategies.base import Individuals


def _validate_topology(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise ValueError('Use "ring", "full", "none" or edges such as [[0, 1], [1, 0]]') from None


Topology = Annotated[
    Literal["ring", "full", "none"] | list[tuple[int, int]],
    WrapValidator(_validate_topology),
    ANY_CASE,
]


class Migration(Section):
    """How islands exchange genomes."""

    topology: Topology = "ring"
    """`ring`, `full`, `none`, or a list of `[source, target]` edges. Islands count from 0."""
    interval: int = Field(5, ge=1)
    """The number of an island's generations between two migrations."""
    count: int = Field(2, ge=1)
    """The number of migrants along each edge."""
    leaving: Annotated[Literal["best", "random"], ANY_CASE] = "best"
    """Which members are copied: the `best`, or `random` ones."""
    displaced: Annotated[Literal["worst", "random"], ANY_CASE] = "worst"
    """Which member a migrant replaces: the `worst`, if the migrant is better, or a `random` one."""

    def get_targets(self, island_count: int) -> list[list[int]]:
        """Return the islands to which each of `island_count` islands sends migrants.

        Raises:
            InputError: An edge names an island that does not exist.
        """
        indices = range(island_count)
        match self.topology:
            case "ring":
                edges = [(source, (source + 1) % island_count) for source in indices]
            case "full":
                edges = list(product(indices, indices))
            case "none":
                edges = []
            case _:
                edges = self.topology
        targets: list[list[int]] = [[] for _ in indices]
        for source, target in dict.fromkeys(edges):
            if source not in indices or target not in indices:
                raise InputError(
                    f"migration.topology has the edge [{source}, {target}], but there are "
                    f"{island_count} islands. Number them from 0 to {island_count - 1}."
                )
            if source != target:
                targets[source].append(target)
        return targets

    def select_migrants(self, population: Individuals, rng: Generator) -> Individuals:
        """Return up to `count` distinct members of `population` that have a score."""
        eligible = _select_distinct_scored(population)
        if self.leaving == "best":
            return eligible.best(self.count)
        return eligible[rng.permutation(len(eligible))[: self.count]]

    def insert_migrants(
        self, population: Individuals, migrants: Individuals, rng: Generator
    ) -> Individuals:
        """Return `population`, at its previous size, after `migrants` have replaced members."""
        migrants = _select_distinct_scored(migrants)
        migrants = migrants[~np.isin(migrants.ids, population.ids)]
        if self.displaced == "worst":
            return (population + migrants).best(len(population))
        migrants = migrants.best(len(population))
        return population[rng.permutation(len(population))[len(migrants) :]] + migrants


def _select_distinct_scored(individuals: Individuals) -> Individuals:
    _, rows = np.unique(individuals.ids, return_index=True)
    return individuals[rows[np.isfinite(individuals.fitness[rows])]]
