"""95% confidence intervals, with the speaker as the sampling unit."""

import numpy as np

from islands.core.arrays import Array, Flags, Ints

type Interval = list[float] | None


def compute_accuracy_interval(is_correct: Flags, speakers: Ints) -> Interval:
    """Compute Wilson's interval at the effective sample size.

    Args:
        is_correct: The outcome of each utterance.
        speakers: The speaker index of each utterance.

    Returns:
        [lower, upper], or None for fewer than two speakers.
    """
    if len(np.unique(speakers)) < 2:
        return None
    variance, quantile = _estimate_clustered_variance(is_correct, speakers)
    accuracy = is_correct.mean()
    inverse_size = variance / (accuracy * (1 - accuracy)) if variance else 1 / len(is_correct)
    weight = quantile**2 * inverse_size
    half_width = np.sqrt(weight * accuracy * (1 - accuracy) + weight**2 / 4)
    return [
        float(np.clip((accuracy + weight / 2 + offset) / (1 + weight), 0, 1))
        for offset in (-half_width, half_width)
    ]


def compute_gain_interval(
    is_correct: Flags, is_baseline_correct: Flags, speakers: Ints
) -> Interval:
    """Compute Student's interval for a paired difference in accuracy.

    Args:
        is_correct: The outcome of each utterance.
        is_baseline_correct: The baseline's outcome on the same utterances.
        speakers: The speaker index of each utterance.

    Returns:
        [lower, upper], or None for fewer than two speakers.
    """
    if len(np.unique(speakers)) < 2:
        return None
    gains = is_correct.astype(float) - is_baseline_correct
    variance, quantile = _estimate_clustered_variance(gains, speakers)
    half_width = quantile * np.sqrt(variance)
    return [float(np.clip(gains.mean() + offset, -1, 1)) for offset in (-half_width, half_width)]


def _estimate_clustered_variance(values: Array, speakers: Ints) -> tuple[float, float]:
    """Return the cluster-robust variance of the mean of `values`, and Student's t quantile.

    A few speakers may agree by chance, so the variance of independent values is its lower bound.
    """
    from scipy.special import stdtrit

    clusters = np.unique(speakers, return_inverse=True)[1]
    residuals = np.bincount(clusters, values - values.mean())
    speaker_count = len(residuals)
    variance = speaker_count / (speaker_count - 1) * np.sum(residuals**2) / len(values) ** 2
    return max(variance, values.var() / len(values)), stdtrit(speaker_count - 1, 0.975)
