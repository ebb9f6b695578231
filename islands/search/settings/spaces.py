"""The `space` table of a config."""

from collections.abc import Sequence
from typing import Any

from islands.core.errors import InputError
from islands.core.section import Section, find_nearest_name
from islands.spaces import Space
from islands.spaces.tables import create_space, get_space_table

LIMITED_KINDS = ("mask", "weights", "projection")
"""The kinds whose table may only add limits to a problem's own space."""


class MaskSettings(Section):
    """The masks that may be evaluated."""

    features: int | None = None
    """The number of features that your own fitness takes. A recognizer sets it itself."""
    max_size: int | None = None
    """The most features that a genome may use."""
    keep: list[int | str] | None = None
    """Features that every genome must use, by name or by index from 0."""


class WeightSettings(MaskSettings):
    """The weights that may be evaluated."""

    top: int | None = None
    """The highest weight. Default: 3."""


class ProjectionSettings(Section):
    """The matrices that may be evaluated."""

    start: list[list[float]] | None = None
    """The initial matrix, (outputs, inputs), for your own fitness. A recognizer sets it itself."""


class SpaceSettings(Section):
    """A table for each kind of space."""

    mask: MaskSettings | None = None
    weights: WeightSettings | None = None
    projection: ProjectionSettings | None = None

    real: dict[str, Any] | None = None
    """The arguments of `Real`: `low`, `high`, `log` and `shape`."""
    integer: dict[str, Any] | None = None
    """The arguments of `Integer`."""
    choice: dict[str, Any] | None = None
    """The argument of `Choice`: `options`."""
    parameters: dict[str, dict[str, Any]] | None = None
    """A table for each named parameter: its `kind`, such as `real`, and that space's arguments."""
    custom: dict[str, Any] | None = None
    """Your own space: `kind = "module:Class"`, and its arguments."""

    def create_spaces(self, given: Sequence[Space] = ()) -> list[Space]:
        """Return the `given` spaces, and the others that these settings describe completely."""
        spaces = list(given)
        given_names = {name for space in given for name in get_space_settings(space)}
        for name, table in self.model_dump(exclude_none=True).items():
            has_only_limits = name in LIMITED_KINDS and not {"features", "start"} & {*table}
            if name not in given_names and not has_only_limits:
                arguments = {"members": table} if name == "parameters" else table
                spaces.append(create_space({"kind": name} | arguments))
        return spaces

    def apply_limits(self, space: Space, feature_names: Sequence[str]) -> Space:
        """Return a problem's `space` under these settings. `keep` may use `feature_names`.

        Raises:
            InputError: A limit is invalid, or changes the shape of the genomes.
        """
        table = getattr(self, space.kind) if space.kind in LIMITED_KINDS else None
        changes: dict[str, Any] = table.model_dump(exclude_none=True) if table else {}
        if "keep" in changes:
            setting = f"space.{space.kind}.keep"
            changes["keep"] = [
                find_feature_index(each, feature_names, setting) for each in changes["keep"]
            ]
        if not changes or changes.items() <= space.get_settings().items():
            return space
        limited = type(space)(**space.get_settings() | changes)
        if limited.shape != space.shape:
            raise InputError(
                f"space.{space.kind} describes genomes of shape {limited.shape}, but this "
                f"problem takes {space.shape}. Remove its features or start."
            )
        return limited


def get_space_settings(space: Space) -> dict[str, dict[str, Any]]:
    """Return the one entry of the `space` table that describes `space`."""
    table = get_space_table(space)
    if ":" in table["kind"]:
        return {"custom": table}
    kind = table.pop("kind")
    return {kind: table.get("members", table)}


def find_feature_index(feature: int | str, names: Sequence[str], setting: str) -> int:
    """Return the index of `feature` in `names`. Case is ignored only if no name matches exactly.

    Raises:
        InputError: There is no match, or several. The message names `setting`.
    """
    if not isinstance(feature, str):
        return feature
    matches = [name for name in names if name.casefold() == feature.casefold()]
    if feature in names or len(matches) == 1:
        return names.index(feature if feature in names else matches[0])
    candidates = matches or ([find_nearest_name(feature, names)] if names else [])
    fix = f"Did you mean {' or '.join(candidates)}?" if candidates else "Use an index."
    raise InputError(f"{setting} has {feature!r}, which is not a feature name. {fix}")
