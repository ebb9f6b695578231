"""Decides whether a clip holds a word of the vocabulary."""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, cast

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from recognizer.matchers.tdnn.inference.tdnn import NAME, Tdnn, compute_margins

if TYPE_CHECKING:
    from recognizer.model import Model

UNKNOWN = "_unknown_"


@dataclass(frozen=True)
class Prediction:
    """A model's answer for one recording or row.

    Attributes:
        word: The best word of the vocabulary.
        confidence: The estimated probability that `word` is correct. Only `tdnn` models have one.
        accepted: Whether `confidence` reaches the threshold; True if there is no confidence.
        scores: The score of each word, in the order of the vocabulary.
    """

    word: str
    confidence: float | None
    accepted: bool
    scores: tuple[float, ...]

    def get_label(self, closed_set: bool = False) -> str:
        """Return `word` if it is accepted or `closed_set` is True, else "_unknown_"."""
        return self.word if self.accepted or closed_set else UNKNOWN


def create_predictions(model: Model, scores: Floats, threshold: float | None) -> list[Prediction]:
    """Return a prediction for each row of the `scores` of `model`, at `threshold` or its default.

    Raises:
        InputError: As for `resolve_threshold`.
    """
    rows = zip(model.get_best_words(scores), map(tuple, scores.tolist()), strict=True)
    threshold = resolve_threshold(model, threshold)
    if model.tdnn is None or threshold is None:
        return [Prediction(word, None, True, row) for word, row in rows]
    confidences = model.tdnn.calibration.compute_confidence(compute_margins(scores)).tolist()
    return [
        Prediction(word, confidence, confidence >= threshold, row)
        for (word, row), confidence in zip(rows, confidences, strict=True)
    ]


def predict_silence(model: Model) -> Prediction:
    """Return the prediction of a `tdnn` model for a silent recording, which it always rejects."""
    scores = model.score_mono_signal(np.zeros(model.sample_rate, np.float32))
    return Prediction(model.get_best_words(scores)[0], 0.0, False, tuple(scores[0].tolist()))


def resolve_threshold(model: Model, threshold: float | None) -> float | None:
    """Return `threshold`, or else the default of `model` for clips; None if it cannot reject.

    Raises:
        InputError: `threshold` is out of range, or is given for a model without a confidence.
    """
    if threshold is None:
        return model.tdnn.calibration.clip_threshold if model.tdnn else None
    check_matcher(model.matcher, "A threshold")
    return validate_threshold(threshold)


def check_matcher(matcher: str, operation: str) -> None:
    """Check that `matcher` supports rejection, streams and C.

    Raises:
        InputError: It does not. The message names `operation`.
    """
    if matcher != NAME:
        raise InputError(
            f"{operation} needs the matcher {NAME}, but this model has the matcher {matcher}. "
            "Launch on recordings with the default config, and export that run."
        )


def get_tdnn(model: Model, operation: str) -> Tdnn:
    """Return the network of `model`, after `check_matcher` for `operation`."""
    check_matcher(model.matcher, operation)
    return cast(Tdnn, model.tdnn)


def validate_threshold(threshold: float) -> float:
    """Return `threshold`.

    Raises:
        InputError: It is not a number from 0 to 1.
    """
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"threshold is {threshold!r}, but must be a confidence from 0 to 1.")
    return float(threshold)
