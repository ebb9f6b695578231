"""A derivative-free trust region method, with a quadratic model fitted to the archive."""

from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Floats
from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import INFEASIBLE_SCORE, Context, Individuals, Proposal, State
from islands.strategies.steady.member import SteadyStrategy, get_next_id
from islands.strategies.steady.models.boundary import constrain_steps, fit_violation_model
from islands.strategies.steady.models.regression import fit_taylor_model, solve_trust_region
from islands.strategies.steady.operators.coordinates import decode_points, encode_points, is_numeric
from islands.strategies.steady.operators.variation import sample_sparse_genomes

MAX_GENES = 60
MAX_MODEL_ROWS = 280
INITIAL_RADIUS = 0.3
MIN_RADIUS = 1e-9
"""Below this radius the search has converged, and restarts where the archive is sparse."""
STEP_SHARE = 0.3
"""The share of a batch that minimizes the model. The rest improves the model around that point."""


@dataclass(frozen=True)
class TrustRegionState(State):
    """The model is of the loss, in unit coordinates around `center`.

    Attributes:
        center: The best genome of this descent. It is empty during a restart.
        basis: (genes, genes). The region is `center + z @ basis`, for z within `radius`.
        best_merit: The archive's best merit at the previous step.
        first_id: Offspring with lower ids belong to an earlier descent.
    """

    center: Individuals = field(repr=False)
    gradient: Floats = field(repr=False)
    hessian: Floats = field(repr=False)
    basis: Floats = field(repr=False)
    radius: float = INITIAL_RADIUS
    best_merit: float = -np.inf
    first_id: int = 0


class TrustRegion(SteadyStrategy[TrustRegionState]):
    """Converges quickly on smooth functions. It moves to any new best genome of the archive."""

    name = "trust-region"

    @classmethod
    def supports_space(cls, space: Space) -> bool:
        """Return whether `space` has at most `MAX_GENES` genes, all ordered numbers."""
        return is_numeric(space) and space.gene_count <= MAX_GENES

    def start(self, space: Space) -> TrustRegionState:
        """Return the state of an island of `space` without results."""
        empty, size = Individuals.none(space), space.gene_count
        return TrustRegionState(empty, empty, np.zeros(size), np.zeros((size, size)), np.eye(size))

    def update_state(
        self, state: TrustRegionState, offspring: Individuals, context: Context
    ) -> TrustRegionState:
        """Return `state` with the region moved and the model refitted, or restarted."""
        offspring = offspring[offspring.ids >= state.first_id]
        state = _move_center(state, offspring, context)
        if state.radius >= MIN_RADIUS:
            if not len(state.center):
                return state
            with np.errstate(over="ignore", invalid="ignore"):
                state = _fit_model(state, len(offspring), context)
            if np.isfinite(state.hessian).all():
                return state
        return replace(
            self.start(context.space),
            population=state.population,
            radius=INITIAL_RADIUS / 2,
            best_merit=state.best_merit,
            first_id=get_next_id(context),
        )

    def propose(self, state: TrustRegionState, context: Context) -> Proposal:
        """Return the model's minima, then points around the first that improve the model."""
        if not len(state.center):
            return Proposal.of(sample_sparse_genomes(context), "restart")
        space, rng, count = context.space, context.rng, context.batch_size
        center = encode_points(space, state.center.genomes)[0]
        steps, basis = _compute_steps(state, center, context)
        length = 0.7 * max(float(np.linalg.norm(steps[0])), state.radius / 2)
        steps = steps @ basis
        directions = np.linalg.qr(rng.standard_normal(state.basis.shape))[0] @ state.basis
        directions = directions[np.arange(count + 1) % len(directions)]
        factors = rng.uniform(0.5, 1.5, (count + 1, 1)) * rng.choice([-1, 1], (count + 1, 1))
        step_count = int(count * STEP_SHARE + rng.random())
        offsets = np.vstack([steps[:step_count], steps[0] + length * factors * directions])
        return Proposal.of(decode_points(space, center + offsets), "model", *state.center.ids)


def _move_center(
    state: TrustRegionState, offspring: Individuals, context: Context
) -> TrustRegionState:
    """Return `state` with the center and the radius that the new results call for."""
    space, center, radius = context.space, state.center, state.radius
    own_best, best = offspring[np.isfinite(offspring.merit)].best(1), context.archive.best(1)

    def compute_distance(other: Individuals) -> float:
        offset = encode_points(space, other.genomes) - encode_points(space, center.genomes)
        return float(np.linalg.norm(np.linalg.solve(state.basis.T, offset[0])))

    if not len(center):
        center = own_best
    elif len(own_best) and own_best.merit[0] > center.merit[0]:
        center, radius = own_best, max(0.7 * radius, 1.5 * compute_distance(own_best))
    else:
        radius *= max(0.5 ** (1.5 * len(offspring) / (space.gene_count + 2)), 0.4)
    if best.merit[0] > center.merit.max(initial=state.best_merit):
        distance = compute_distance(best) if len(center) else 0
        center, radius = best, max(radius, min(distance / 2, INITIAL_RADIUS))
    radius = min(radius, 1 if isinstance(space, BoundedSpace) else 1e6)
    return replace(state, center=center, radius=radius, best_merit=float(best.merit[0]))


def _fit_model(state: TrustRegionState, result_count: int, context: Context) -> TrustRegionState:
    """Return `state` with the model corrected by the nearest genomes, and the basis adapted."""
    space, archive, center, size = context.space, context.archive, state.center, len(state.basis)
    is_usable = np.isfinite(archive.merit) & (archive.is_feasible == center.is_feasible[0])
    if not is_usable.any():
        return state
    origin, inverse = encode_points(space, center.genomes), np.linalg.inv(state.basis)
    offsets = encode_points(space, archive.genomes[is_usable]) - origin
    distances = np.linalg.norm(offsets @ inverse, axis=1)
    rows = np.argsort(distances)[: min(3 * (size + 1) * (size + 2) // 4 + 5, MAX_MODEL_ROWS)]
    scale = max(distances[rows[: size + 1]].max(), state.radius)
    offsets, basis, inverse = offsets[rows], state.basis * scale, inverse / scale
    losses = center.merit[0] - archive.merit[is_usable][rows]
    losses /= 1 if center.is_feasible[0] else -INFEASIBLE_SCORE
    residuals = losses - 0.5 * np.einsum("ij,ij->i", offsets @ state.hessian, offsets)
    extents = np.einsum("ij,ij->j", basis, basis)
    slopes, change, diagonal = fit_taylor_model(offsets @ inverse, offsets**2 / extents, residuals)
    hessian = state.hessian + inverse @ change @ inverse.T + np.diag(diagonal / extents)
    state = replace(state, gradient=inverse @ slopes, hessian=hessian)
    if not np.isfinite(local_hessian := basis @ hessian @ basis.T).all():
        return state
    # The region gradually takes the shape of the model's level sets, at a constant volume.
    curvatures, axes = np.linalg.eigh(local_hessian)
    logs = np.log(np.abs(curvatures).clip(min=np.abs(curvatures).max() * 1e-6 + 1e-300))
    logs = (logs - logs.mean()).clip(-4.6, 4.6) * min(0.06 * result_count / size, 0.25)
    basis = (axes * np.exp(logs.mean() - logs)) @ axes.T @ state.basis
    return replace(state, basis=basis) if np.linalg.cond(basis) < 1e6 else state


def _compute_steps(
    state: TrustRegionState, center: Floats, context: Context
) -> tuple[Floats, Floats]:
    """Return the model's feasible minima within three radii, and the basis that they are in."""
    space, archive = context.space, context.archive
    basis = _get_free_basis(state, center) if isinstance(space, BoundedSpace) else state.basis
    radii = state.radius * np.array([1, 2.5, 0.35])
    quadratic = basis @ state.gradient, basis @ state.hessian @ basis.T
    steps = solve_trust_region(*quadratic, radii)
    infeasible = archive[np.isfinite(archive.merit) & ~archive.is_feasible]
    # Some steps ignore the boundary, in case its model is wrong.
    if len(infeasible) and state.center.is_feasible[0] and context.rng.random() < 0.8:
        inverse = np.linalg.inv(state.basis)
        points = (encode_points(space, infeasible.genomes) - center) @ inverse
        is_near = np.linalg.norm(points, axis=1).min() < radii.max()
        if is_near and (model := fit_violation_model(points, infeasible.merit)):
            violation = basis @ inverse @ model[0], model[1]
            steps = constrain_steps(steps, radii, quadratic, violation, context.rng)
    return steps, basis


def _get_free_basis(state: TrustRegionState, center: Floats) -> Floats:
    """Return a basis of the region without the genes that the gradient holds at a bound."""
    is_free = np.where(state.gradient > 0, center > 0, center < 1)
    if is_free.all() or not is_free.any():
        return state.basis
    basis = np.zeros((is_free.sum(), len(center)))
    basis[:, is_free] = np.linalg.inv(np.linalg.qr(np.linalg.inv(state.basis)[is_free].T, "r")).T
    return basis
