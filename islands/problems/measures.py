"""From what a user's fitness returns to named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.problems.base import Metric

RESERVED_NAMES = frozenset(
    {"id", "kind", "genome", "parameters", "fitness", "feasible", "duration", "seed", "size"}
    | {"island", "generation", "origin", "parents", "error", "key"}
)
MAX_MEASURES = 1_000


class MeasureError(InputError):
    """The fitness returned the wrong measures. It ends the run instead of failing one genome."""


def check_measure_name(name: Any) -> None:
    """Verify that `name` can be a memo column.

    Raises:
        MeasureError: It is not a plain string, or the memo already uses it.
    """
    if not isinstance(name, str) or name in ("", "*") or name.startswith(("^", "(")):
        raise MeasureError(f"A measure is named {name!r}. Use a name such as 'error_rate'.")
    if name in RESERVED_NAMES:
        raise MeasureError(
            f"A measure is named {name!r}, which is a column of the memo itself. Rename it, "
            f"for example to 'model_{name}'."
        )


def parse_result(result: Any, metrics: Sequence[Metric], count: int) -> dict[str, Floats]:
    """Convert the `result` of a fitness for `count` genomes to a column for each measure.

    Args:
        result: Numbers, a dict of numbers, a number for each objective, or a dict for each genome.
        metrics: `fitness`, then the measures that objectives and constraints name.
        count: The number of genomes.

    Returns:
        (count,) values by name, including each of `metrics`.

    Raises:
        MeasureError: A measure is missing, misnamed or not numeric.
        TypeError: `result` is neither a dict nor `count` numbers.
    """
    if (
        isinstance(result, list)
        and len(result) == count
        and any(isinstance(r, Mapping) for r in result)
    ):
        return join_columns([parse_result(row, metrics, 1) for row in result], [1] * count)
    objectives = [metric.name for metric in metrics if metric.role == "objective"]
    if isinstance(result, tuple | list) and count == 1 and len(result) == len(objectives) > 1:
        result = dict(zip(objectives, result, strict=True))
    if isinstance(result, Mapping):
        columns = _parse_measures(result, metrics, count)
    elif (values := _parse_numbers(result, count)) is not None:
        columns = {"fitness": values}
    else:
        raise TypeError(f"the fitness returned {result!r:.80}, not {count} number(s)")
    for metric in metrics:
        if metric.name not in columns and np.isfinite(columns["fitness"]).any():
            raise _create_missing_error(metric.name, result)
        columns.setdefault(metric.name, np.full(count, np.nan))
    return columns


def join_columns(parts: Sequence[Mapping[str, Floats]], counts: Sequence[int]) -> dict[str, Floats]:
    """Concatenate the columns of `parts`, which have `counts` rows. A missing one is NaN."""
    return {
        name: np.concatenate(
            [
                part[name] if name in part else np.full(count, np.nan)
                for part, count in zip(parts, counts, strict=True)
            ]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def _parse_measures(
    result: Mapping[Any, Any], metrics: Sequence[Metric], count: int
) -> dict[str, Floats]:
    objective = next((metric.name for metric in metrics if metric.role == "objective"), None)
    if len(result) > MAX_MEASURES:
        raise MeasureError(
            f"The fitness returned {len(result):,} measures. Use at most {MAX_MEASURES:,}."
        )
    columns = {}
    for name, value in result.items():
        if objective or name != "fitness":
            check_measure_name(name)
        if (values := _parse_numbers(value, count)) is None:
            raise MeasureError(f"The measure {name!r} is {value!r:.80}. Return a number for it.")
        columns[name] = values
    if objective is None:
        candidates = (
            {"fitness"} & set(columns) or set(columns) - {m.name for m in metrics} or set(columns)
        )
        if len(candidates) != 1:
            raise MeasureError(
                f"The fitness returned the measures {list(columns)}. Name the ones to optimize, "
                f"as in objectives={{{next(iter(columns), 'loss')!r}: 'minimize'}}."
            )
        objective = candidates.pop()
    if objective not in columns:
        raise _create_missing_error(objective, result)
    return columns | {"fitness": columns[objective]}


def _create_missing_error(name: str, result: Any) -> MeasureError:
    return MeasureError(
        f"The fitness returned {result!r:.200}, which lacks the measure {name!r}. Return a dict "
        "with every name in objectives and constraints."
    )


def _parse_numbers(value: Any, count: int) -> Floats | None:
    if count == 1 and isinstance(value, float | int | np.floating | np.integer):
        return np.array([value], np.float64)
    try:
        array = np.ma.asarray(value)
        if value is None or array.dtype.kind not in "biufO" or array.size != count:
            return None
        return np.ma.filled(array.astype(np.float64), np.nan).ravel()
    except TypeError, ValueError:
        return None
