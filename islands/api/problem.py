"""From a caller's arguments, or from settings, to a problem."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from islands.core.config import Config, flatten_config, merge_configs
from islands.core.errors import InputError
from islands.core.imports import get_import_root, get_reference, resolve_reference
from islands.core.section import validate_settings
from islands.problems.base import Problem
from islands.problems.function import FunctionProblem
from islands.search.settings.objectives import ObjectiveSettings
from islands.search.settings.search import Settings
from islands.search.settings.spaces import get_space_settings
from islands.spaces import Composite, Mask, Projection, Space, Weights
from islands.storage.reading.run import Run

type SpaceArgument = Space | Mapping[str, Space] | Sequence[Space]
type InitialArgument = Iterable[Any] | Run | str | Path | None


def create_problem(
    fitness: Callable[..., Any] | Problem,
    space: SpaceArgument,
    config: Config,
    is_valid: Callable[[Any], Any] | None = None,
) -> tuple[Problem, Settings]:
    """Return the problem and the settings for these arguments of `evolve`.

    Raises:
        InputError: An argument is invalid, or conflicts with `config`.
    """
    if is_valid is not None:
        if not callable(is_valid):
            raise InputError(f"is_valid is {is_valid!r:.60}. Pass a function.")
        config = config | {"is_valid": get_reference(is_valid)}
    if isinstance(fitness, Problem):
        settings = validate_settings(Settings, _remove_problem_settings(fitness, config))
        check_problem_settings(settings)
        return fitness, settings
    spaces = _parse_spaces(space)
    references = {"fitness": get_reference(fitness), "import_from": get_import_root(fitness)}
    for each in spaces:
        _check_conflicts(each, config.get("space", {}))
    tables = {"space": merge_configs(*map(get_space_settings, spaces))}
    settings = validate_settings(Settings, merge_configs(tables, config, references))
    return load_function_problem(settings, fitness, spaces, is_valid), settings


def load_function_problem(
    settings: Settings,
    function: Callable[..., Any] | None = None,
    spaces: Sequence[Space] = (),
    predicate: Callable[[Any], Any] | None = None,
) -> FunctionProblem:
    """Return the problem in `settings`. A given `function`, space or `predicate` is not rebuilt."""
    function = resolve_reference(settings.fitness or "") if function is None else function
    if predicate is None and settings.is_valid:
        predicate = resolve_reference(settings.is_valid)
    spaces = settings.space.create_spaces(spaces)
    metrics = settings.create_metrics()
    return FunctionProblem(
        function, spaces, settings.batch, settings.fitness_version, metrics, predicate
    )


def check_problem_settings(settings: Settings) -> None:
    """Verify that `settings` leave the objectives to a problem that defines its own.

    Raises:
        InputError: They set one that applies only to a function.
    """
    for name in ObjectiveSettings.model_fields:
        if getattr(settings, name):
            raise InputError(f"{name} applies only to your own fitness function. Remove it.")


def parse_initial(initial: InitialArgument) -> Config:
    """Return the settings for the `initial` argument of `evolve`.

    Raises:
        InputError: It is neither a run nor a list.
    """
    if isinstance(initial, Run | str | Path | None):
        return {"start_from": initial.path if isinstance(initial, Run) else initial}
    if isinstance(initial, Mapping) or not isinstance(initial, Iterable):
        raise InputError(f"initial is {initial!r:.80}. Pass a list of genomes, or a run.")
    return {"initial": _convert_to_toml(list(initial))}


def _convert_to_toml(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _convert_to_toml(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_convert_to_toml, value)]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return {} if value is None else value  # TOML has no null.


def _parse_spaces(space: Any) -> list[Space]:
    if isinstance(space, Mapping):
        return [Composite(space)]
    spaces = list(space) if isinstance(space, list | tuple) else [space]
    if not all(isinstance(each, Space) for each in spaces):
        raise InputError(
            f"space is {space!r:.80}. Pass a space such as islands.Real(0, 1) or islands.Mask(19), "
            "or a dict of named spaces."
        )
    if len({each.kind for each in spaces}) < len(spaces):
        raise InputError("space has two spaces of one kind. To combine them, pass a dict of names.")
    if any(each.when for each in spaces):
        raise InputError("A space has `when`, which needs a dict of named spaces. Remove it.")
    return spaces


def _check_conflicts(space: Space, tables: Config) -> None:
    """Reject a config that overrides a value which the caller gave to `space`."""
    ((name, settings),) = get_space_settings(space).items()
    table, defaults = tables.get(name, {}), {}
    if type(space) in (Mask, Weights, Projection):  # A config may add limits to these.
        required = {key: settings[key] for key in ("features", "start") if key in settings}
        defaults = type(space)(**required).get_settings() | dict.fromkeys(required)
    for key in table if isinstance(table, dict) else ():
        if settings.get(key) not in (table[key], defaults.get(key, ...)):
            raise InputError(
                f"The config sets space.{name}.{key} = {table[key]!r:.60}, but the space "
                f"argument has {settings.get(key)!r:.60}. Remove one of them."
            )


def _remove_problem_settings(problem: Problem, config: Config) -> Config:
    """Return `config` without the tables that built `problem`, which must agree with it."""
    tables = problem.get_settings()
    actual = dict(flatten_config(tables))
    for key, value in flatten_config({key: config[key] for key in config if key in tables}):
        if actual.get(key) != value:
            raise InputError(
                f"The config sets {key} = {value!r}, but this {type(problem).__name__} was built "
                f"with {actual.get(key)!r}. Build it with that setting."
            )
    return {key: value for key, value in config.items() if key not in tables}
