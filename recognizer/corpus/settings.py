"""The settings of how a source is read and split."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from islands.core.section import ANY_CASE, Section


class DataSettings(Section):
    """How the source is read and split."""

    held_out: float = Field(0.25, ge=0, lt=1)
    """The fraction of the speakers that the search never uses; 0 for none."""
    split: Annotated[Literal["source", "random"], ANY_CASE] = "source"
    """`source` uses the source's own test set, if it has one. `random` ignores it."""
    split_seed: int = Field(0, ge=0)
    """Seeds the shuffle that chooses the held-out speakers."""
    fold: int = Field(0, ge=0)
    """Which part of the shuffled speakers is held out: 0 to 3 are the four disjoint quarters."""
    layout: Annotated[Literal["auto", "paths"], ANY_CASE] = "auto"
    """`auto` detects a directory's format and split. `paths` only parses the files' paths."""
    pattern: str | None = None
    """Where a path below the source, without its extension, has the word and the speaker."""
    exclude: tuple[str, ...] = ()
    """Globs of files and directories to ignore."""
    label: str | None = None
    """The column of a table or manifest that holds the word or class."""
    group: str | None = None
    """The column of a table or manifest that holds the speaker or other group."""
    negatives: Path | None = None
    """A directory of audio that contains no word of the vocabulary."""

    @field_validator("negatives")
    @classmethod
    def _resolve_path(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()
