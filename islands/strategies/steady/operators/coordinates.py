"""Genomes as points on a common scale: the unit cube, or around it if the space is unbounded."""

from typing import Any

import numpy as np

from islands.core.arrays import Floats, Genomes
from islands.spaces.base import BoundedSpace, ContinuousSpace, Space


def is_numeric(space: Space) -> bool:
    """Return whether every gene is an ordered number, so that points can be interpolated."""
    if isinstance(space, BoundedSpace):
        return not (space.is_categorical | (space.level_counts == 2)).any()
    return isinstance(space, ContinuousSpace)


def encode_points(space: Any, genomes: Genomes) -> Floats:
    """Return the points of `genomes` in a bounded or continuous space."""
    if isinstance(space, BoundedSpace):
        return space.encode_unit(genomes)
    return np.asarray(0.5 + (genomes - space.initial_mean) / space.scale)


def decode_points(space: Any, points: Floats) -> Genomes:
    """Return the genomes nearest to `points`."""
    if isinstance(space, BoundedSpace):
        return space.decode_unit(points)
    return np.asarray(space.initial_mean + (points - 0.5) * space.scale)


def clip_points(space: Space, points: Floats) -> Floats:
    """Return `points` within the bounds of the space, if it has any."""
    return points.clip(0, 1) if isinstance(space, BoundedSpace) else points


def compute_squared_distances(rows: Floats, columns: Floats) -> Floats:
    """Return the (rows, columns) squared Euclidean distances between two sets of points."""
    distances = rows @ (-2 * columns.T)
    distances += np.einsum("ij,ij->i", columns, columns)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.asarray(np.abs(distances, out=distances))


def compute_matern(distances: Floats) -> Floats:
    """Return the Matérn 5/2 correlation at `distances`, in units of length scale / sqrt(5)."""
    return np.asarray((1 + distances * (1 + distances / 3)) * np.exp(-distances))
