"""Search for several objectives: each island extends its own section of the Pareto front."""

from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.spaces.base import BoundedSpace, Space
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.steady.differential import recombine_genomes
from islands.strategies.steady.member import SteadyStrategy
from islands.strategies.steady.models.gaussian_process import FeatureEncoder, GaussianProcess
from islands.strategies.steady.operators.archive import (
    compute_losses,
    find_front,
    find_unseen_rows,
    get_capacity,
    select_rows,
    sort_rows,
)
from islands.strategies.steady.operators.variation import perturb_genomes, sample_ranks

MODEL_ROWS = 160
PARENT_COUNT = 12
OPTIMISM = 0.7
"""A candidate is judged this many standard deviations better than its predicted mean."""


@dataclass(frozen=True)
class ParetoState(State):
    """What the island has learned of its model. The archive holds the training data."""

    hyperparameters: Floats = field(repr=False)
    """(objectives, genes + 1), as `GaussianProcess` takes them. It is empty at first."""


class Pareto(SteadyStrategy[ParetoState]):
    """Evaluates the candidates that a model of each objective expects furthest beyond the front.

    The criterion is the maximin improvement of Svenson and Santner (2016).
    """

    name = "pareto"

    def start(self, space: Space) -> ParetoState:
        """Return the state of an island of `space` without results."""
        return ParetoState(Individuals.none(space), np.zeros((0, space.gene_count + 1)))

    def update_state(
        self, state: ParetoState, offspring: Individuals, context: Context
    ) -> ParetoState:
        """Return `state` with hyperparameters that fit the archive better."""
        models = _fit_models(state, context)[1]
        hyperparameters = np.array([model.improve_hyperparameters() for model in models])
        return replace(state, hyperparameters=hyperparameters)

    def propose(self, state: ParetoState, context: Context) -> Proposal:
        """Return children of this island's section of the front, by predicted improvement."""
        space, rng, count = context.space, context.rng, context.batch_size
        encoder, models, front = _fit_models(state, context)

        def predict_losses(genomes: Floats) -> Floats:
            features = encoder.encode_genomes(genomes)
            predictions = [model.predict_losses(features) for model in models]
            return np.transpose([mean - OPTIMISM * deviation for mean, deviation in predictions])

        if len(context.pending):
            front = np.vstack([front, predict_losses(context.pending[-MODEL_ROWS:])])
        size = min(64, get_capacity(space.gene_count) // 4) + count
        population = self._select_parents(context)
        parents = population[sample_ranks(len(population), size, rng)]
        pool = Proposal.of(perturb_genomes(space, parents.genomes, rng), "mutation", parents.ids)
        pool = Proposal.join(pool, Proposal.of(space.sample(size // 8, rng), "explorer"))
        if isinstance(space, BoundedSpace):
            pool = Proposal.join(pool, recombine_genomes(population, size // 2, context))
        losses = predict_losses(pool.genomes)
        order = np.argsort(-_compute_improvements(losses, front), kind="stable")
        seeds = pool[order[sample_ranks(size // 4, size, rng)]]
        mutants = replace(seeds, genomes=perturb_genomes(space, seeds.genomes, rng))
        pool = Proposal.join(pool, mutants)
        losses = np.vstack([losses, predict_losses(mutants.genomes)])
        unseen = find_unseen_rows(
            *map(space.canonicalize_genomes, (pool.genomes, context.archive.genomes))
        )
        return pool[unseen[_select_batch(losses[unseen], front, 2 * count)]]

    def _select_parents(self, context: Context) -> Individuals:
        """Return this island's section of the front, then the best rows of the archive."""
        archive = context.archive
        rows = sort_rows(archive)[:PARENT_COUNT]
        if archive.objectives is not None and archive.is_feasible.any():
            front = find_front(archive)
            positions = np.argsort(np.argsort(archive.objectives[front, 0])) + context.rng.random()
            section = front[(positions * self.count // len(front)) == context.group_index]
            rows = np.concatenate([section, rows])[: max(PARENT_COUNT, len(section))]
        return archive[rows]


def _fit_models(
    state: ParetoState, context: Context
) -> tuple[FeatureEncoder, list[GaussianProcess], Floats]:
    """Return a model of each objective's scaled loss, and the scaled losses of the front.

    Until a genome is feasible, there is one model, of the constraint violation.
    """
    archive = context.archive
    rows = select_rows(archive, MODEL_ROWS, MODEL_ROWS // 2)
    if rows.objectives is None or archive.objectives is None or not rows.is_feasible.any():
        losses, front = compute_losses(rows)[:, None], np.zeros((1, 1))
    else:
        values = archive.objectives[find_front(archive)]
        feasible, ideal = rows.objectives[rows.is_feasible], values.max(axis=0)
        spans = np.maximum(np.ptp(values, axis=0), ideal - np.median(feasible, axis=0))
        spans = np.where(spans > 0, spans, 1)
        front, losses = (ideal - values) / spans, (ideal - rows.objectives) / spans
        worst = losses[rows.is_feasible].max(axis=0).clip(min=1)
        losses = np.where(rows.is_feasible[:, None], losses, worst)
        losses = np.minimum(losses, 1 + np.log(losses.clip(min=1)))  # Outliers are compressed.
    hyperparameters = state.hyperparameters
    if len(hyperparameters) != losses.shape[1]:
        hyperparameters = np.zeros((losses.shape[1], hyperparameters.shape[1]))
    encoder = FeatureEncoder(context.space, rows.genomes)
    features, pairs = (
        encoder.encode_genomes(rows.genomes),
        zip(losses.T, hyperparameters, strict=True),
    )
    return encoder, [GaussianProcess(features, encoder.genes, *pair) for pair in pairs], front


def _compute_improvements(losses: Floats, front: Floats) -> Floats:
    """Return by how much each row of `losses` could rise before a row of `front` dominates it."""
    margins = [best - column[:, None] for column, best in zip(losses.T, front.T, strict=True)]
    return np.asarray(np.max(margins, axis=0).min(axis=1))


def _select_batch(losses: Floats, front: Floats, count: int) -> Ints:
    """Return up to `count` rows by improvement. Each selected row joins the front."""
    improvements, rows = _compute_improvements(losses, front), []
    for _ in range(min(count, len(losses))):
        rows.append(row := improvements.argmax())
        improvements = np.minimum(improvements, _compute_improvements(losses, losses[[row]]))
        improvements[row] = -np.inf
    return np.array(rows, np.int64)
