"""Trust region steps along the boundary of the feasible region, as in Powell's COBYLA (1994)."""

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Floats
from islands.strategies.base import INFEASIBLE_SCORE
from islands.strategies.steady.models.regression import solve_trust_region


def fit_violation_model(points: Floats, merits: Floats) -> tuple[Floats, float] | None:
    """Return the gradient and the intercept of the constraint violation near the origin.

    `points` (count, dimension) and `merits` (count,) are those of infeasible genomes. The result is
    None if they are too few, or show no slope.
    """
    size, distances = points.shape[1], np.linalg.norm(points, axis=1)
    if len(points) <= size:
        return None
    rows = np.argsort(distances)[: 2 * size + 2]
    scale = distances[rows[size]] or 1.0
    violations = np.expm1((merits[rows] / INFEASIBLE_SCORE - 1).clip(max=300))
    weights = 1 / (0.1 + (distances[rows] / scale) ** 2)
    design = np.column_stack([points[rows] / scale, np.ones(len(rows))]) * weights[:, None]
    *gradient, intercept = np.linalg.lstsq(design, violations * weights)[0]
    if np.linalg.norm(gradient) <= 1e-9 * violations.max():
        return None
    return np.array(gradient) / scale, min(float(intercept), 0)  # The origin is feasible.


def constrain_steps(
    steps: Floats,
    radii: Floats,
    quadratic: tuple[Floats, Floats],
    violation: tuple[Floats, float],
    rng: Generator,
) -> Floats:
    """Return `steps`, with each predicted infeasible one replaced by a step along the boundary.

    Args:
        steps: (count, dimension), the unconstrained minima of `quadratic`.
        radii: (count,), the limit on each step's length.
        quadratic: The gradient and the Hessian of the loss.
        violation: The gradient and the intercept of the violation.
        rng: Draws a margin, because the boundary may be curved.
    """
    (gradient, hessian), (slopes, intercept) = quadratic, violation
    norm = np.linalg.norm(slopes)
    if not norm:
        return steps
    normal, steps = slopes / norm, steps.copy()
    tangents = np.linalg.svd(normal[None])[2][1:]
    for step, radius in zip(steps, radii, strict=True):
        limit = -intercept / norm - 0.3 * rng.random() ** 2 * radius
        if step @ normal > limit:
            slope = tangents @ (gradient + limit * hessian @ normal)
            along = solve_trust_region(slope, tangents @ hessian @ tangents.T, np.array([radius]))
            step[:] = limit * normal + along[0] @ tangents
    return steps
