"""The settings of additive noise."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from islands.core.section import Section

WHITE = "white"
MIN_SNR_DB, MAX_SNR_DB = -60, 120


def parse_snr(value: Any) -> float | tuple[float, float]:
    """Return one ratio or a range, from a number, a pair or a string such as "0:20".

    Raises:
        ValueError: `value` is none of those, or is out of range.
    """
    parts = value.split(":") if isinstance(value, str) else value
    try:
        bounds = [
            float(str(part)) for part in (parts if isinstance(parts, list | tuple) else [parts])
        ]
    except ValueError:
        bounds = []
    if len(bounds) not in (1, 2) or not MIN_SNR_DB <= bounds[0] <= bounds[-1] <= MAX_SNR_DB:
        raise ValueError(
            f"Use a number from {MIN_SNR_DB} to {MAX_SNR_DB}, or an ascending range such as 0:20"
        )
    return bounds[0] if bounds[0] == bounds[-1] else (bounds[0], bounds[1])


class NoiseSettings(Section):
    """The noise to adapt to."""

    source: str | list[str] | None = None
    """A recording, a directory of recordings, "white", or a list of those."""
    snr_db: Annotated[float | tuple[float, float], BeforeValidator(parse_snr)] = 0.0
    """The ratio of speech to noise power over the spoken part, or a range such as `[0, 20]`."""

    @property
    def sources(self) -> list[str]:
        """`source` as a list."""
        return [self.source] if isinstance(self.source, str) else self.source or []

    @property
    def snr_range_db(self) -> tuple[float, float]:
        """`snr_db` as a range."""
        return self.snr_db if isinstance(self.snr_db, tuple) else (self.snr_db, self.snr_db)

    def resolve_paths(self) -> NoiseSettings:
        """Return these settings with absolute paths."""
        sources = [s if s == WHITE else str(Path(s).expanduser().absolute()) for s in self.sources]
        return self.model_copy(
            update={"source": sources[0] if len(sources) == 1 else sources or None}
        )
