"""Bayesian optimization at a bounded cost, for mixed and conditional spaces."""

from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Floats
from islands.spaces.base import Space
from islands.strategies.base import Context, Individuals, Proposal, State
from islands.strategies.steady.member import MAX_DIVERSE_BATCH, SteadyStrategy
from islands.strategies.steady.models.gaussian_process import (
    FeatureEncoder,
    GaussianProcess,
    compute_expected_improvement,
)
from islands.strategies.steady.operators.archive import (
    compute_losses,
    find_unseen_rows,
    get_capacity,
    select_rows,
    sort_rows,
)
from islands.strategies.steady.operators.variation import perturb_genomes, sample_ranks

MODEL_ROWS = 160
MAX_PENDING = 64
"""The model accounts for at most this many pending genomes, the latest."""


@dataclass(frozen=True)
class BayesianState(State):
    """What the island has learned of its model. The archive holds the training data."""

    hyperparameters: Floats = field(repr=False)
    """As `GaussianProcess` takes them."""


class Bayesian(SteadyStrategy[BayesianState]):
    """Evaluates the candidates with the highest expected improvement under a Gaussian process."""

    name = "bayesian"

    def start(self, space: Space) -> BayesianState:
        """Return the state of an island of `space` without results."""
        return BayesianState(Individuals.none(space), np.zeros(space.gene_count + 1))

    def update_state(
        self, state: BayesianState, offspring: Individuals, context: Context
    ) -> BayesianState:
        """Return `state` with hyperparameters that fit the archive better."""
        rows, encoder, losses = _get_training_data(context)
        features, hyperparameters = encoder.encode_genomes(rows.genomes), state.hyperparameters
        for _ in range(3 if len(rows) < MODEL_ROWS / 2 else 1):
            model = GaussianProcess(features, encoder.genes, losses, hyperparameters)
            hyperparameters = model.improve_hyperparameters()
        return replace(state, hyperparameters=hyperparameters)

    def propose(self, state: BayesianState, context: Context) -> Proposal:
        """Return mutants and samples, optimized on the model, as a diverse batch."""
        space, rng, count = context.space, context.rng, context.batch_size
        rows, encoder, losses = _get_training_data(context)
        features = encoder.encode_genomes(rows.genomes)
        model = GaussianProcess(features, encoder.genes, losses, state.hyperparameters)
        best = float(model.predict_losses(features[np.argsort(losses)[:10]])[0].min())

        def sort_candidates(candidates: Proposal) -> Proposal:
            prediction = model.predict_losses(encoder.encode_genomes(candidates.genomes))
            scores = compute_expected_improvement(*prediction, best)
            return candidates[np.argsort(-scores, kind="stable")]

        size = min(96, get_capacity(space.gene_count) // 4) + count
        parents = rows[sort_rows(rows)[sample_ranks(min(len(rows), 10), size, rng)]]
        mutants = Proposal.of(perturb_genomes(space, parents.genomes, rng), "mutation", parents.ids)
        pool = sort_candidates(
            Proposal.join(mutants, Proposal.of(space.sample(size, rng), "explorer"))
        )
        for _ in range(2):
            seeds = pool[sample_ranks(size // 4, size, rng)]
            mutants = replace(seeds, genomes=perturb_genomes(space, seeds.genomes, rng))
            pool = sort_candidates(Proposal.join(pool[: size // 4 + count], mutants))
        pending_genomes = context.pending.reshape(-1, space.gene_count).astype(space.dtype)
        seen = space.canonicalize_genomes(np.concatenate([rows.genomes, pending_genomes]))
        pool = pool[find_unseen_rows(space.canonicalize_genomes(pool.genomes), seen)]
        pending = encoder.encode_genomes(pending_genomes[-MAX_PENDING:])
        features = encoder.encode_genomes(pool.genomes[: 4 * MAX_DIVERSE_BATCH])
        batch = model.select_batch(features, pending, min(count, MAX_DIVERSE_BATCH), best)
        return Proposal.join(pool[batch], pool)


def _get_training_data(context: Context) -> tuple[Individuals, FeatureEncoder, Floats]:
    rows = select_rows(context.archive, MODEL_ROWS, MODEL_ROWS // 2)
    return rows, FeatureEncoder(context.space, rows.genomes), warp_losses(compute_losses(rows))


def warp_losses(losses: Floats) -> Floats:
    """Return `losses` on a logarithmic scale, so that a few bad results do not dominate a fit."""
    positive = losses[losses > 0]
    return np.log1p(losses / np.quantile(positive, 0.25)) if len(positive) else losses
