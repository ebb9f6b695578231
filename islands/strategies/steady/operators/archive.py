"""The bounded extract of the memo that steady-state islands share, and views of it."""

import numpy as np

from islands.core.arrays import Floats, Genomes, Ints
from islands.strategies.base import Individuals

MAX_ROWS = 2400
MIN_ROWS = 24
MAX_GENES = 1_000_000
"""The archive holds fewer rows of long genomes, so that it has at most this many genes in all."""


def get_capacity(gene_count: int) -> int:
    """Return the row count of a full archive."""
    return min(max(MAX_GENES // gene_count, MIN_ROWS), MAX_ROWS)


def select_rows(archive: Individuals, row_count: int, elite_count: int) -> Individuals:
    """Return the `elite_count` best rows and the latest, `row_count` in all, in arrival order."""
    if len(archive) <= row_count:
        return archive
    priority = np.arange(len(archive))
    priority[sort_rows(archive)[:elite_count]] = len(archive)
    return archive[np.sort(np.argsort(priority, kind="stable")[-row_count:])]


def sort_rows(archive: Individuals) -> Ints:
    """Return the row indices, best first. The later row wins a tie, to drift across plateaus.

    With several objectives the Pareto front comes first, its most isolated points leading.
    """
    order = len(archive) - 1 - np.argsort(-archive.merit[::-1], kind="stable")
    if archive.objectives is None or not archive.is_feasible.any():
        return order
    front = find_front(archive)
    return np.concatenate([front, order[~np.isin(order, front)]])


def find_front(archive: Individuals) -> Ints:
    """Return the feasible non-dominated rows, by descending crowding distance (Deb, 2002)."""
    import moocore

    assert archive.objectives is not None
    rows = np.flatnonzero(archive.is_feasible)[::-1]
    rows = rows[moocore.is_nondominated(archive.objectives[rows], maximise=True)]
    crowding = np.zeros(len(rows))
    for values in archive.objectives[rows].T:
        order = np.argsort(values, kind="stable")
        padded = np.concatenate([[-np.inf], values[order], [np.inf]])
        crowding[order] += (padded[2:] - padded[:-2]) / (np.ptp(values) or 1)
    return np.asarray(rows[np.argsort(-crowding, kind="stable")])


def compute_losses(individuals: Individuals) -> Floats:
    """Return finite regression targets in the order of merit: 0 for the best, at most 2.

    Feasible genomes span 0 to 1. Infeasible ones follow by violation, and failed ones come last.
    """
    merit, is_feasible = individuals.merit, individuals.is_feasible
    losses = np.zeros(len(merit))
    if is_feasible.any():
        gaps = merit[is_feasible].max() / 2 - merit[is_feasible] / 2  # Halved against overflow.
        losses[is_feasible] = gaps / (gaps.max() or 1)
    if not is_feasible.all():
        ranks = np.unique(-merit[~is_feasible], return_inverse=True)[1] + 1
        losses[~is_feasible] = 1 + ranks / ranks.max()
    return losses - losses.min()


def find_unseen_rows(genomes: Genomes, *seen: Genomes) -> Ints:
    """Return the first row of each distinct genome that is in none of the arrays `seen`."""
    first_rows = dict.fromkeys((genome.tobytes() for part in seen for genome in part), -1)
    rows = [i for i, new in enumerate(genomes) if first_rows.setdefault(new.tobytes(), i) == i]
    return np.array(rows, np.int64)
