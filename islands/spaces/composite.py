"""A space of named parameters, some of which are active only under a condition."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Flags, Floats, Genomes
from islands.core.errors import InputError
from islands.spaces.base import MAX_GENES, BoundedSpace, Space, get_genome_count
from islands.spaces.members import check_member_name, parse_member, resolve_conditions
from islands.spaces.tables import get_space_table
from islands.spaces.weights import MAX_GENOME_COUNT

MAX_BRANCHES = 10_000
"""A space whose conditions have more combinations is not enumerated."""


class Composite(Space):
    """The members' genes side by side. The fitness gets a dict of the active members' values.

    An inactive member keeps its genes, so that they return when its condition holds again. The
    space is a `BoundedSpace` if all of its members are.

    Args:
        members: A space, or a table of its settings, for each parameter name.

    Raises:
        InputError: A member is no space, or a condition is invalid or circular.
    """

    kind = "parameters"
    key_salt = 6
    dtype = np.float64

    def __init__(self, members: Mapping[str, Space | Mapping[str, Any]]) -> None:
        if not isinstance(members, Mapping) or not members:
            raise InputError(f'The space is {members!r}. Use a dict such as {{"x": Real(0, 1)}}.')
        self.members = {name: parse_member(name, member) for name, member in members.items()}
        stops = list(accumulate(member.gene_count for member in self.members.values()))
        if stops[-1] > MAX_GENES:
            raise InputError(f"The space has {stops[-1]:,} genes. Use at most {MAX_GENES:,}.")
        self.slices = dict(zip(self.members, starmap(slice, pairwise([0, *stops])), strict=True))
        """The columns of each member in a genome."""
        self._shape = (stops[-1],)
        self._conditions = resolve_conditions(self.members)
        bounded = [member for member in self.members.values() if isinstance(member, BoundedSpace)]
        if len(bounded) == len(self.members):
            self.level_counts = np.concatenate([member.level_counts for member in bounded])
            self.is_categorical = np.concatenate([member.is_categorical for member in bounded])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one genome."""
        return self._shape

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values."""
        return {"members": {name: get_space_table(space) for name, space in self.members.items()}}

    def get_member_genomes(self, name: str, genomes: Genomes) -> Genomes:
        """Return the genes of the member `name`, in that member's dtype."""
        return genomes[:, self.slices[name]].astype(self.members[name].dtype)

    def _map_members(self, function: Callable[[Any, Genomes], Array], genomes: Genomes) -> Floats:
        parts = [
            function(member, self.get_member_genomes(name, genomes))
            for name, member in self.members.items()
        ]
        return np.concatenate(parts, axis=1, dtype=float)

    def get_active_members(self, genomes: Genomes) -> dict[str, Flags]:
        """Returns, for each member, whether it is active in each genome."""
        is_active = {name: np.ones(len(genomes), bool) for name in self.members}
        for name, condition in self._conditions.items():
            for parent, is_allowed in condition.items():
                indices = genomes[:, self.slices[parent].start].astype(np.int64)
                is_active[name] &= is_active[parent] & is_allowed[indices]
        return is_active

    def get_active_genes(self, genomes: Genomes) -> Flags:
        """Flag the genes of `genomes` that the fitness receives."""
        is_active = np.stack(list(self.get_active_members(genomes).values()), axis=1)
        return is_active.repeat([member.gene_count for member in self.members.values()], axis=1)

    def sample(self, count: int, rng: Generator) -> Genomes:
        """Return `count` genomes, drawn uniformly from `rng`."""
        parts = [member.sample(count, rng) for member in self.members.values()]
        return np.concatenate(parts, axis=1, dtype=float)

    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return `genomes` with about `strength` active members mutated, and at least one."""
        is_active = np.stack(list(self.get_active_members(genomes).values()))
        draws = np.where(is_active, rng.random(is_active.shape), np.inf)
        is_mutated = draws <= np.maximum(draws.min(axis=0), (strength - 1) / is_active.sum(axis=0))
        mutants = genomes.copy()
        for (name, member), rows in zip(self.members.items(), is_mutated, strict=True):
            if rows.any():
                genes = self.get_member_genomes(name, genomes[rows])
                mutants[rows, self.slices[name]] = member.mutate(genes, strength, rng)
        return mutants

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Return the members of the space that are nearest to `genomes`."""
        parts = [
            member.repair(genomes[:, self.slices[name]], rng)
            for name, member in self.members.items()
        ]
        return np.concatenate(parts, axis=1, dtype=float)

    def canonicalize_genomes(self, genomes: Genomes) -> Genomes:
        """Return `genomes` with 0 in every inactive gene."""
        canonical = self._map_members(lambda space, rows: space.canonicalize_genomes(rows), genomes)
        return np.where(self.get_active_genes(genomes), canonical, 0.0)

    def decode_genomes(self, genomes: Genomes) -> list[dict[str, Any]]:
        """Return the value that the fitness receives for each of `genomes`."""
        parameters: list[dict[str, Any]] = [{} for _ in genomes]
        for name, is_active in self.get_active_members(genomes).items():
            rows = np.flatnonzero(is_active)
            values = self.members[name].decode_genomes(self.get_member_genomes(name, genomes[rows]))
            for row, value in zip(rows, values, strict=True):
                parameters[row][name] = value
        return parameters

    def encode_values(self, values: Sequence[Any]) -> Genomes:
        """Return the genome of each dict in `values`. Inactive parameters may be absent.

        Raises:
            InputError: A name is unknown or missing, or a value is outside its space.
        """
        for parameters in values:
            if not isinstance(parameters, Mapping):
                raise InputError(f"{parameters!r} is no dict. Use the keys {list(self.members)}.")
            for name in parameters:
                check_member_name(name, self.members, f"The dict {parameters!r}")
        genomes = self.sample(len(values), np.random.default_rng(0))
        for name in self._conditions:
            for row in np.flatnonzero(self.get_active_members(genomes)[name]).tolist():
                if name not in values[row]:
                    raise InputError(f"The dict {values[row]!r} lacks {name!r}. Give it a value.")
                try:
                    genes = self.members[name].encode_values([values[row][name]])
                except InputError as error:
                    raise InputError(f"Parameter {name!r}: {error}") from None
                genomes[row, self.slices[name]] = genes[0]
        return genomes

    def encode_unit(self, genomes: Genomes) -> Floats:
        """Return `genomes` as points in the unit cube."""
        return self._map_members(lambda space, rows: space.encode_unit(rows), genomes)

    def decode_unit(self, points: Floats) -> Genomes:
        """Return the genomes that are nearest to `points`."""
        members: dict[str, Any] = self.members
        parts = [members[name].decode_unit(points[:, self.slices[name]]) for name in members]
        return np.concatenate(parts, axis=1, dtype=float)

    @cached_property
    def _branches(self) -> list[dict[str, range]]:
        """For each combination of the conditions' choices, each active member's genome ranks."""
        parents = {parent for condition in self._conditions.values() for parent in condition}
        branches: list[dict[str, range]] = [{}]
        for name, condition in self._conditions.items():
            count = get_genome_count(self.members[name])
            if count is None or len(branches) > MAX_BRANCHES:
                return []
            splits = [range(i, i + 1) for i in range(count)] if name in parents else [range(count)]
            previous, branches = branches, []
            for branch in previous:
                if all(key in branch and condition[key][branch[key][0]] for key in condition):
                    branches += [branch | {name: ranks} for ranks in splits]
                else:
                    branches.append(branch)
        return branches

    @cached_property
    def genome_count(self) -> int | None:
        """The number of genomes that differ in an active gene, or None if there are too many."""
        count = sum(prod(map(len, branch.values())) for branch in self._branches)
        return count if 0 < count <= MAX_GENOME_COUNT else None

    def enumerate_genomes(self, start: int, stop: int) -> Genomes:
        """Return the genomes with indices from `start` up to `stop`, or up to the last."""
        members: dict[str, Any] = self.members
        parts, offset = [np.empty((0, self.gene_count))], 0
        for branch in self._branches:
            size = prod(map(len, branch.values()))
            ranks = np.arange(min(max(start - offset, 0), size), min(stop - offset, size))
            offset += size
            if not len(ranks):
                continue
            parts.append(np.empty((len(ranks), self.gene_count)))
            for name, member in members.items():
                member_ranks = branch.get(name, range(1))
                ranks, digits = np.divmod(ranks, len(member_ranks))
                distinct, inverse = np.unique(digits + member_ranks.start, return_inverse=True)
                runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
                genes = [member.enumerate_genomes(int(run[0]), int(run[-1]) + 1) for run in runs]
                parts[-1][:, self.slices[name]] = np.concatenate(genes)[inverse]
        return np.concatenate(parts)
