"""Formatting of numbers and lists."""

from collections.abc import Sequence


def format_percent(fraction: float | None) -> str:
    """Return `fraction` as a percentage with one decimal; "-" for None."""
    return "-" if fraction is None else f"{fraction:.1%}"


def format_interval(bounds: Sequence[float] | None, sign: str = "") -> str:
    """Return two fractions as percentage points; "-" for None. `sign` is a format sign option."""
    return f"{100 * bounds[0]:{sign}.1f} to {100 * bounds[1]:{sign}.1f}" if bounds else "-"


def format_names(names: Sequence[str], max_count: int) -> str:
    """Return the first `max_count` of `names`, and the number of the others."""
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix
