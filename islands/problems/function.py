"""A user's function as a problem."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.core.arrays import Flags, Floats, Genomes, Ints
from islands.core.errors import InputError
from islands.core.imports import is_user_module
from islands.problems.base import Metric, Problem
from islands.problems.fingerprint import compute_fingerprint
from islands.problems.fingerprint_v1 import compute_fingerprint_v1
from islands.problems.measures import parse_result
from islands.spaces import Space


@dataclass(eq=False)
class FunctionProblem(Problem):
    """Optimizes a user's function.

    Attributes:
        function: Takes one decoded genome, or a batch of them if `is_batched`.
        spaces: What to search.
        is_batched: Whether `function` takes and returns a batch.
        version: Replaces the fingerprint of `function`.
        metrics: `fitness`, then the measures that objectives and constraints name.
        predicate: Takes one decoded genome, and returns whether it may be evaluated.

    Raises:
        InputError: `function` is not callable, or there is no space.
    """

    function: Callable[..., Any]
    spaces: Sequence[Space]
    is_batched: bool = False
    version: str | None = None
    metrics: tuple[Metric, ...] = Problem.metrics
    predicate: Callable[[Any], Any] | None = None
    shares_arrays = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"The fitness is {self.function!r:.60}. Pass a function.")
        if not self.spaces:
            raise InputError(
                "The fitness needs a space to search: pass one such as islands.Mask(19), "
                "or in a config set space.mask.features = 19."
            )
        self._takes_seed = False
        with suppress(ValueError, TypeError):  # Some built-in functions have no signature.
            inspect.signature(self.function).bind_partial(None, seed=0)
            self._takes_seed = True

    def score(self, space: Space, genomes: Genomes) -> Floats:
        return self.compute_measures(space, genomes, None)[0]

    def compute_measures(
        self, space: Space, genomes: Genomes, seeds: Ints | None
    ) -> tuple[Floats, dict[str, Floats]]:
        arguments, options = self.decode_arguments(space, genomes), {}
        if seeds is not None and self._takes_seed:
            options["seed"] = seeds if self.is_batched else int(seeds[0])
        result = self.function(arguments if self.is_batched else arguments[0], **options)
        return self.split_result(result, len(genomes))

    def split_result(self, result: Any, count: int) -> tuple[Floats, dict[str, Floats]]:
        """Return the function's `result` for `count` genomes as `compute_measures` does."""
        columns = parse_result(result, self.metrics, count)
        return np.array([columns.pop(metric.name) for metric in self.metrics]).T, columns

    def decode_arguments(self, space: Space, genomes: Genomes) -> Any:
        """Return what the function receives for each of `genomes` of `space`."""
        if space.kind == "mask":  # It is one memo entry with the same weights, so both look alike.
            space = next((other for other in self.spaces if other.kind == "weights"), space)
        return space.decode_genomes(genomes)

    def find_valid_genomes(self, space: Space, genomes: Genomes) -> Flags | None:
        if self.predicate is None:
            return None
        is_valid = np.zeros(len(genomes), bool)
        for row, argument in enumerate(self.decode_arguments(space, genomes)):
            try:
                is_valid[row] = bool(self.predicate(argument))
            except Exception as error:
                raise InputError(
                    f"is_valid raised {error!r} for {argument!r:.200}. It must return a bool."
                ) from error
        return is_valid

    def get_settings(self) -> dict[str, Any]:
        return {}

    def fingerprint(self) -> dict[str, str]:
        if self.version:
            return {"fitness_version": self.version}
        members = [
            m for space in self.spaces for m in getattr(space, "members", {0: space}).values()
        ]
        # Built-in spaces are compared by their settings.
        user_spaces = [space for space in members if is_user_module(type(space).__module__)]
        inputs = {"fitness": self.function, "is_valid": self.predicate, "space": user_spaces}
        return {
            path: digest
            for name, value in inputs.items()
            for path, digest in compute_fingerprint(value, name).items()
        }

    def compute_fingerprint_v1(self) -> dict[str, str]:
        return self.fingerprint() if self.version else compute_fingerprint_v1(self.function)
