"""Accuracy, confusions and error rates of an evaluation."""

from typing import NamedTuple

import numpy as np
import polars as pl

from recognizer.evaluation.evaluate import Evaluation
from recognizer.evaluation.intervals import Interval, compute_accuracy_interval

IS_CORRECT = pl.col("predicted") == pl.col("word")


class ErrorRates(NamedTuple):
    """Shares at one threshold. A share of no recordings is None.

    Attributes:
        correct_accepts: Of the vocabulary's recordings, those that are accepted and correct.
        false_rejects: Of the same, those that are rejected.
        false_accepts: Of the negatives, those that are accepted.
    """

    correct_accepts: float | None
    false_rejects: float | None
    false_accepts: float | None


def select_positives(evaluation: Evaluation) -> pl.DataFrame:
    """Return the rows of `evaluation` whose word is in the vocabulary."""
    return evaluation.rows.filter(pl.col("word").is_in(evaluation.vocabulary))


def select_negatives(evaluation: Evaluation) -> pl.DataFrame:
    """Return the rows of `evaluation` whose word is outside the vocabulary."""
    return evaluation.rows.filter(~pl.col("word").is_in(evaluation.vocabulary))


def compute_accuracy(positives: pl.DataFrame) -> tuple[float, Interval]:
    """Return the closed-set accuracy of non-empty `positives`, and its 95% interval.

    The sampling unit is the speaker or, with fewer than two known speakers, the recording.
    """
    is_correct = positives.select(IS_CORRECT).to_series().to_numpy()
    clusters = positives["speaker"].fill_null("").rank("dense").to_numpy()
    if clusters.max() < 2:
        clusters = np.arange(len(positives))
    return float(is_correct.mean()), compute_accuracy_interval(is_correct, clusters)


def aggregate_rows(positives: pl.DataFrame, column: str) -> pl.DataFrame:
    """Return each value of `column` with its count, accuracy and rejected share, worst first."""
    return (
        positives.drop_nulls(column)
        .group_by(column)
        .agg(count=pl.len(), accuracy=IS_CORRECT.mean(), rejected=(~pl.col("accepted")).mean())
        .sort("accuracy", column)
    )


def count_confusions(positives: pl.DataFrame) -> pl.DataFrame:
    """Return `word`, `predicted` and `count` for each kind of error, most frequent first."""
    counts = positives.filter(~IS_CORRECT).group_by("word", "predicted").len("count")
    return counts.sort("count", "word", "predicted", descending=[True, False, False])


def compute_error_rates(evaluation: Evaluation, threshold: float) -> ErrorRates:
    """Return the rates that `threshold` would give on `evaluation`, which must have confidences."""
    is_accepted = (pl.col("confidence") >= threshold) & (pl.col("confidence") > 0)
    positives, negatives = select_positives(evaluation), select_negatives(evaluation)
    return ErrorRates(
        positives.select((is_accepted & IS_CORRECT).mean()).item(),
        positives.select((~is_accepted).mean()).item(),
        negatives.select(is_accepted.mean()).item(),
    )
