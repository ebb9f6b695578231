"""Clean and perturbed clips that candidates are scored on."""

from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Array, Flags, Ints

SMOOTHING_WIDTH = 0.15
"""The width of the step from wrong to correct, as a share of the mean absolute margin."""


@dataclass(frozen=True)
class ValidationSet:
    """Features of the validation speakers' clips, from `extract_clip_features`."""

    features: list[Array]
    words: Ints
    is_clean: Flags
    negatives: list[Array]
    """Features of clips without a word, for calibration."""

    def measure_scores(self, scores: Array) -> tuple[float, float, float]:
        """Return the smoothed, the exact and the clean accuracy of (clips, words) `scores`.

        A tie counts as wrong.
        """
        is_own = np.arange(scores.shape[1]) == self.words[:, None]
        margins = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
        width = SMOOTHING_WIDTH * np.abs(margins).mean() or 1
        smoothed = np.mean(0.5 + 0.5 * np.tanh(margins / width / 2))
        return (
            float(smoothed),
            float(np.mean(margins > 0)),
            float(np.mean(margins[self.is_clean] > 0)),
        )
