"""A categorical parameter."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Flags, Floats, Genomes, Ints
from islands.core.errors import InputError
from islands.spaces.base import Space
from islands.spaces.conditions import (
    format_option,
    get_condition_settings,
    parse_condition,
    parse_option,
)


class Choice(Space):
    """One of several unordered options. The gene holds the option's index.

    Args:
        options: Distinct strings, numbers, booleans, None, or tuples of them.
        when: In a dict space, the options of other parameters under which this one is active.

    Raises:
        InputError: `options` is empty, repeats an option or holds another type.
    """

    kind = "choice"
    key_salt = 5
    dtype = np.float64

    def __init__(self, options: Iterable[Any], when: Mapping[str, Any] | None = None) -> None:
        if isinstance(options, str | bytes | Mapping) or not isinstance(options, Iterable):
            raise InputError(f'Choice: options is {options!r}. Use a list such as ["rbf", "poly"].')
        # The iteration order of a set differs between processes.
        ordered = sorted(options, key=repr) if isinstance(options, Set) else options
        self.options = tuple(map(parse_option, ordered))
        if not self.options:
            raise InputError("Choice: options is empty. List at least one option.")
        # By repr, because 1, 1.0 and True compare equal but mean different things to an estimator.
        self._indices = {repr(option): index for index, option in enumerate(self.options)}
        if len(self._indices) < len(self.options):
            repeated = Counter(map(repr, self.options)).most_common(1)[0][0]
            raise InputError(f"Choice: options holds {repeated} more than once. List it once.")
        self.when = parse_condition(when)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one genome."""
        return ()

    def get_settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as TOML values."""
        return {"options": format_option(self.options)} | get_condition_settings(self.when)

    def get_index(self, option: Any) -> int:
        """Return the index of `option`. Raises InputError if it is not among the options."""
        option = parse_option(option)
        if repr(option) in self._indices:
            return self._indices[repr(option)]
        if option not in self.options:
            raise InputError(f"{option!r} is not an option. Use one of {list(self.options)}.")
        return self.options.index(option)

    def sample(self, count: int, rng: Generator) -> Genomes:
        """Return `count` genomes, drawn uniformly from `rng`."""
        return rng.integers(0, len(self.options), (count, 1)).astype(float)

    def mutate(self, genomes: Genomes, strength: float, rng: Generator) -> Genomes:
        """Return another option for each of `genomes`, whatever the `strength`."""
        offsets = rng.integers(1, max(len(self.options), 2), genomes.shape)
        return np.asarray((genomes + offsets) % len(self.options))

    def repair(self, genomes: Genomes, rng: Generator) -> Genomes:
        """Return the members of the space that are nearest to `genomes`."""
        indices = np.rint(np.nan_to_num(genomes.astype(float)))
        return np.asarray(indices.clip(0, len(self.options) - 1) + 0.0)

    def decode_genomes(self, genomes: Genomes) -> list[Any]:
        """Return the value that the fitness receives for each of `genomes`."""
        return [self.options[int(index)] for index in genomes[:, 0]]

    def encode_values(self, values: Sequence[Any]) -> Genomes:
        """Return the genome of each of `values`. Raises InputError for one outside the space."""
        return np.array([self.get_index(value) for value in values], float).reshape(-1, 1)

    @property
    def genome_count(self) -> int:
        """The number of genomes, or None if they cannot be enumerated."""
        return len(self.options)

    def enumerate_genomes(self, start: int, stop: int) -> Genomes:
        """Return the genomes with indices from `start` up to `stop`, or up to the last."""
        return np.arange(start, min(stop, len(self.options)), dtype=float)[:, None]

    @property
    def level_counts(self) -> Ints:
        """(genes,): how many values each gene takes; 0 if it is continuous."""
        return np.array([len(self.options)])

    @property
    def is_categorical(self) -> Flags:
        """(genes,): whether the values of a gene have no order."""
        return np.array([True])

    def get_active_genes(self, genomes: Genomes) -> Flags:
        """Flag the genes of `genomes` that the fitness receives."""
        return np.ones(genomes.shape, bool)

    def encode_unit(self, genomes: Genomes) -> Floats:
        """Return `genomes` as points in the unit cube."""
        return np.asarray((genomes + 0.5) / len(self.options))

    def decode_unit(self, points: Floats) -> Genomes:
        """Return the genomes that are nearest to `points`."""
        return np.asarray(np.floor(points * len(self.options)).clip(0, len(self.options) - 1) + 0.0)
