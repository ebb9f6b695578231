"""A model of gene interactions: a sparse Walsh expansion of the scores, and a search on it.

A term is a set of genes. Its value is the product of their signs, where a gene's sign says whether
it is in the lower half of its range. Terms grow by one gene at a time, by matching pursuit.
"""

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Flags, Floats, Genomes, Ints

MAX_TERM_COUNT = 900
NEW_TERM_COUNT = 160
MIN_T_STATISTIC = 2.5
"""A term is kept while its weight is this many standard errors from 0."""


class LinkageModel:
    """Ridge regression on Walsh terms.

    Args:
        terms: (terms, genes), the genes of each term.
        genomes: (count, genes), the training inputs.
        values: (count,), the training targets.
        top: The highest value of a gene.
    """

    def __init__(self, terms: Flags, genomes: Genomes, values: Floats, top: int) -> None:
        from scipy.linalg import cho_solve, cholesky

        self.terms, self.genomes, self.top = terms, genomes, top
        self.targets = (values - values.mean()) / (values.std() or 1)
        signs = self._compute_signs(genomes)
        sums = signs.sum(axis=0, dtype=float)  # Sums and products are integers, and so exact.
        gram = signs.T @ signs - np.outer(sums, sums) / len(signs) + np.eye(len(terms))
        self.cholesky_factor = cholesky(gram, lower=True, check_finite=False)
        moments = self.targets.astype(np.float32) @ signs
        self.weights = cho_solve((self.cholesky_factor, True), moments).astype(np.float32)
        residuals = self.targets.astype(np.float32) - signs @ self.weights
        self.residuals = residuals - residuals.mean()

    def _compute_signs(self, genomes: Genomes) -> Array:
        """Return (count, terms) of 1 and -1."""
        return np.asarray(1 - 2 * _compute_parity(genomes > self.top // 2, self.terms))

    def predict_values(self, genomes: Genomes) -> Array:
        """Return (count,): the standardized value of each of `genomes`, up to a constant."""
        return np.asarray(self._compute_signs(genomes) @ self.weights)

    def select_terms(self) -> Flags:
        """Return the significant terms among the current ones and the best new ones."""
        from scipy.linalg.lapack import dtrtri

        terms = _deduplicate_terms(np.concatenate([self.terms, self._propose_terms()]))
        model = LinkageModel(terms, self.genomes, self.targets, self.top)
        errors = np.linalg.norm(dtrtri(model.cholesky_factor, lower=True)[0], axis=0)
        t_statistics = np.abs(model.weights) / (errors * max(model.residuals.std(), 0.01))
        order = np.argsort(-t_statistics, kind="stable")[:MAX_TERM_COUNT]
        return np.asarray(terms[order[t_statistics[order] > MIN_T_STATISTIC]])

    def _propose_terms(self) -> Flags:
        """Return the genes, pairs and one-gene changes of terms that best fit the residuals."""
        singles = np.eye(self.terms.shape[1], dtype=bool)
        base_terms = np.concatenate([np.zeros_like(singles[:1]), singles, self.terms])
        is_upper = self.genomes > self.top // 2
        gene_signs = 1 - 2 * is_upper.astype(np.float32)
        term_signs = 1 - 2 * _compute_parity(base_terms, is_upper)
        deviations = np.sqrt(1.01 - (term_signs @ gene_signs / len(gene_signs)) ** 2)
        gains = np.abs(term_signs @ (gene_signs * self.residuals[:, None])) / deviations
        best_indices = np.argsort(-gains, axis=None, kind="stable")[: 4 * NEW_TERM_COUNT]
        term_indices, gene_indices = np.unravel_index(best_indices, gains.shape)
        return _deduplicate_terms(base_terms[term_indices] ^ singles[gene_indices])[:NEW_TERM_COUNT]

    def run_hill_climbing(self, genomes: Genomes, step_counts: Ints, rng: Generator) -> Genomes:
        """Return each of `genomes` after at most its entry in `step_counts` of improving moves.

        A move, drawn from `rng`, reflects one gene or all genes of one term within their range.
        """
        singles = np.eye(genomes.shape[1], dtype=bool)
        moves = _deduplicate_terms(np.concatenate([singles, self.terms]))
        losses = _compute_parity(self.terms, moves) * self.weights[:, None]
        genomes, rows = genomes.copy(), np.flatnonzero(step_counts)
        for step in range(1, step_counts.max() + 1):
            gains = -self._compute_signs(genomes[rows]) @ losses
            selected_moves = moves[(gains * rng.random(gains.shape, np.float32)).argmax(axis=1)]
            is_improving = gains.max(axis=1) > 0
            is_reflected = selected_moves & is_improving[:, None]
            genomes[rows] = np.where(is_reflected, self.top - genomes[rows], genomes[rows])
            if not len(rows := rows[is_improving & (step_counts[rows] > step)]):
                break
        return genomes


def _compute_parity(rows: Flags, columns: Flags) -> Array:
    """Return 1 where a row and a column share an odd number of genes, else 0, as float32."""
    shared_counts = rows.astype(np.float32) @ columns.T.astype(np.float32)
    return np.asarray(shared_counts.astype(np.int16) & 1, np.float32)


def _deduplicate_terms(terms: Flags) -> Flags:
    """Return `terms` in order, without duplicates and the empty term."""
    rows = {term.tobytes(): row for row, term in enumerate(terms)}
    terms = terms[list(rows.values())]
    return np.asarray(terms[terms.any(axis=1)])
