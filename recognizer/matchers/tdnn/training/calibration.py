"""Fits the word HMMs' weight, the confidence and the default threshold on validation speakers."""

from dataclasses import replace

import numpy as np

from islands.core.arrays import Array, Flags
from recognizer.matchers.tdnn.data.validation import ValidationSet
from recognizer.matchers.tdnn.inference.rescoring import NO_HMMS
from recognizer.matchers.tdnn.inference.tdnn import Calibration, Tdnn, compute_margins
from recognizer.matchers.tdnn.training.word_hmms import weight_word_hmms

CLEAN_LOSS = 0.005
PERTURBED_LOSS = 0.04
"""The shares of correct validation answers that the threshold for clips may reject. New speakers
lose several times as many."""
MIN_MARGIN = 8
MARGIN_SCALE = 64
NEWTON_STEP_COUNT = 25
MAX_PENALTIES = (48, 72, 108, 160, 240, 360, 540)
"""From HMMs that only settle close decisions, to HMMs that decide among the network's best words.
The network's mean margin is about 400."""


def fit_hmm_weight(tdnn: Tdnn, validation: ValidationSet) -> Tdnn:
    """Return `tdnn` with the one of `MAX_PENALTIES` that has the best fitness on `validation`."""
    if not tdnn.has_hmms:
        return tdnn
    scores = replace(tdnn, hmms=NO_HMMS).score_features(validation.features)
    shares = (scores - tdnn.score_features(validation.features)) / tdnn.hmms.max_penalty
    penalty = max(MAX_PENALTIES, key=lambda each: validation.measure_scores(scores - each * shares))
    return replace(tdnn, hmms=weight_word_hmms(tdnn.hmms, penalty))


def fit_calibration(
    validation: ValidationSet, scores: Array, negative_scores: Array
) -> Calibration:
    """Return the calibration for a network.

    Args:
        validation: The clips.
        scores: (clips, words) for `validation.features`.
        negative_scores: The same for `validation.negatives`.
    """
    margins, is_correct = compute_margins(scores), scores.argmax(axis=1) == validation.words
    slope, intercept = _fit_logistic(
        np.concatenate([margins, compute_margins(negative_scores)]),
        np.pad(is_correct, (0, len(negative_scores))),
    )
    clean = margins[is_correct & validation.is_clean]
    perturbed = margins[is_correct & ~validation.is_clean]
    clip_margin = min(_get_quantile(clean, CLEAN_LOSS), _get_quantile(perturbed, PERTURBED_LOSS))
    threshold = Calibration(slope, intercept).compute_confidence(np.array(clip_margin - 0.5))
    return Calibration(slope, intercept, float(threshold))


def _get_quantile(margins: Array, share: float) -> int:
    """The least of n margins estimates the quantile 1 / (n + 1). Lower ones extend it to 0."""
    quantile = np.quantile(margins, share, method="lower") if len(margins) else 0
    return max(MIN_MARGIN, int(quantile * min(1, share * (len(margins) + 1))))


def _fit_logistic(margins: Array, is_correct: Flags) -> tuple[float, float]:
    """Newton's method, with a prior of slope 1 and intercept 0 that keeps small samples stable."""
    inputs = np.column_stack(
        [margins.clip(-MARGIN_SCALE, None) / MARGIN_SCALE, np.ones(len(margins))]
    )
    prior, weights = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(NEWTON_STEP_COUNT):
        predicted = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        gradient = inputs.T @ (predicted - is_correct) + weights - prior
        hessian = (inputs.T * predicted * (1 - predicted)) @ inputs + np.eye(2)
        weights = weights - np.linalg.solve(hessian, gradient)
    return max(float(weights[0]), 0.1) / MARGIN_SCALE, float(weights[1])
