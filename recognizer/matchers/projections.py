"""Closed-form linear projections of feature frames: PCA, LDA and least squares."""

import numpy as np

from islands.core.arrays import Array, Floats, Ints

MIN_SHRINKAGE = 0.05
MIN_WIDE_FEATURE_COUNT = 1_000


def is_wide(frames: Array) -> bool:
    """Return whether the covariance of `frames` (..., features) is large, and larger than they."""
    return bool(frames.shape[-1] > max(MIN_WIDE_FEATURE_COUNT, frames[..., 0].size))


def compute_covariance(frames: Array) -> Floats:
    """Return the (features, features) covariance of `frames` (..., features)."""
    rows = frames.reshape(-1, frames.shape[-1]).astype(np.float64)
    rows -= rows.mean(axis=0)
    return np.asarray(rows.T @ rows / len(rows))


def compute_principal_axes(scatter: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the `count` largest eigenvalues of `scatter`, and their eigenvectors as rows.

    The largest component of each row is positive.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(scatter)
    rows = eigenvectors.T[::-1][:count]
    peaks = np.take_along_axis(rows, np.abs(rows).argmax(axis=1)[:, None], axis=1)
    return np.maximum(eigenvalues[::-1][:count], 0), rows * np.sign(peaks)


def fit_lda(frames: Array, labels: Ints, output_count: int) -> Floats:
    """Fit a shrinkage LDA, with class means for each frame index.

    Args:
        frames: (utterances, frames, features).
        labels: The class of each utterance.
        output_count: The number of discriminants.

    Returns:
        (outputs, features). Each row is scaled by its discriminative power, so that rows beyond
        the rank of the between-class scatter have little effect.
    """
    residuals = frames - frames.mean(axis=0, dtype=np.float64)
    rows = residuals.reshape(-1, frames.shape[-1])
    if not is_wide(frames) or output_count > len(rows):
        total = compute_covariance(residuals)
        ridge = _compute_ridge(np.diag(total), len(rows))
        return _solve_lda(residuals, labels, total, ridge, output_count)
    # In units that make the ridge 1, the discriminants lie in the span of the rows.
    scales = _compute_ridge(rows.var(axis=0), len(rows)) ** -0.5
    span, coordinates = np.linalg.qr((rows * scales).T)
    reduced = coordinates.T.reshape(*frames.shape[:2], -1)
    total, ridge = compute_covariance(reduced), np.ones(len(rows))
    return np.asarray(_solve_lda(reduced, labels, total, ridge, output_count) @ span.T * scales)


def _compute_ridge(variances: Floats, frame_count: int) -> Floats:
    """Fewer frames per feature give less reliable correlations, and so a larger ridge."""
    shrinkage = MIN_SHRINKAGE + len(variances) / frame_count
    return np.asarray(shrinkage * variances + 1e-6 * (variances.mean() or 1))


def _solve_lda(
    residuals: Floats, labels: Ints, total: Floats, ridge: Floats, output_count: int
) -> Floats:
    """Return the discriminants of `residuals`, whose covariance is `total`. It overwrites them."""
    for label in np.unique(labels):
        residuals[labels == label] -= residuals[labels == label].mean(axis=0)
    within = compute_covariance(residuals)
    whitening = np.linalg.inv(np.linalg.cholesky(within + np.diag(ridge)))
    ratios, rows = compute_principal_axes(whitening @ (total - within) @ whitening.T, output_count)
    row_scales = (ratios / (1 + ratios) + 1e-6) ** 0.25
    return np.asarray(row_scales[:, None] * rows @ whitening)


def fit_least_squares(frames: Array, targets: Array) -> Floats:
    """Return the (outputs, features) matrix that maps `frames` to `targets` with least error."""
    inputs, outputs = (a.reshape(-1, a.shape[-1]).astype(float) for a in (frames, targets))
    # rcond discards the directions that contain only float32 rounding error.
    return np.asarray(np.linalg.lstsq(inputs, outputs, rcond=1e-5)[0].T, np.float64)
