"""The memo's `parameters` column, and the stored description of a space."""

from typing import Any

import numpy as np
import pyarrow as pa

from islands.core.arrays import Flags, Genomes
from islands.spaces import Choice, Composite, Integer, Mask, Space, Weights
from islands.spaces.tables import get_space_table

UNBOUNDED = {"kind": "real", "low": -1e100, "high": 1e100}


def describe_space(space: Space) -> dict[str, Any]:
    """Return a table that decodes genomes of `space` with no user code, which gives raw genes."""
    if type(space) is Composite:
        return {
            "kind": space.kind,
            "members": {k: describe_space(m) for k, m in space.members.items()},
        }
    if ":" not in (table := get_space_table(space))["kind"]:
        return table
    return UNBOUNDED | {"shape": list(space.shape) or None, "when": space.when}


def create_parameter_array(space: Composite, genomes: Genomes) -> pa.StructArray:
    """Return a typed field for each member of `space` in `genomes`, null where it is inactive."""
    is_active = space.get_active_members(genomes)
    fields = [
        _create_field(member, space.get_member_genomes(name, genomes), ~is_active[name])
        for name, member in space.members.items()
    ]
    return pa.StructArray.from_arrays(fields, list(space.members))


def _create_field(space: Space, genes: Genomes, is_null: Flags) -> pa.Array:
    if isinstance(space, Choice):
        return _create_options(space.options).take(pa.array(genes[:, 0].astype(int), mask=is_null))
    dtype = (
        bool
        if isinstance(space, Mask)
        else np.int64
        if isinstance(space, Weights | Integer)
        else float
    )
    values = genes.astype(dtype).ravel()
    if not space.shape:
        return pa.array(values, mask=is_null)
    offsets = np.arange(len(genes) + 1, dtype=np.int32) * space.gene_count
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(is_null))


def _create_options(options: tuple[Any, ...]) -> pa.Array:
    """Options of one type keep it. Of mixed types, they become text."""
    types = {type(option) for option in options if option is not None}
    if types in ({str}, {bool}, {int}, {float}, {int, float}):
        return pa.array(options)
    return pa.array([None if option is None else str(option) for option in options], pa.string())
