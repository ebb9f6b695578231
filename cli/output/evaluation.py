"""The result of `evaluate` in the terminal."""

import polars as pl

from cli.output.dataset import MAX_NAMES
from cli.output.formatting import format_interval, format_names, format_percent
from cli.output.terminal import print_line, print_table
from recognizer.evaluation import evaluate_statistics as statistics
from recognizer.evaluation.evaluate import Evaluation

MAX_GROUP_ROWS = 40
MAX_CONFUSION_ROWS = 10
THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def print_evaluation(evaluation: Evaluation) -> None:
    """Print `evaluation`. Details come first, so that the headline stays on the screen."""
    positives = statistics.select_positives(evaluation)
    for note in evaluation.notes:
        print_line(note, "yellow")
    if skipped := [f"{name} ({cause})" for name, cause in evaluation.skipped.items()]:
        print_line(f"Skipped {len(skipped):,}: {format_names(skipped, MAX_NAMES)}", "yellow")
    for column in ("word", "speaker"):
        _print_groups(statistics.aggregate_rows(positives, column))
    if len(confusions := statistics.count_confusions(positives).head(MAX_CONFUSION_ROWS)):
        rows = [[*map(str, row)] for row in confusions.rows()]
        print_table([["confused word", "predicted as", "count"], *rows])
    if evaluation.threshold is not None:
        _print_error_rates(evaluation, evaluation.threshold)
    print_line()
    if len(negatives := statistics.select_negatives(evaluation)):
        words = format_names(negatives["word"].unique().sort().to_list(), MAX_NAMES)
        print_line(f"{len(negatives):,} recordings outside the vocabulary are negatives: {words}.")
    if not len(positives):
        words = format_names(evaluation.vocabulary, MAX_NAMES)
        print_line(f"No recording has a word of the model ({words}), so there is no accuracy.")
        return
    accuracy, interval = statistics.compute_accuracy(positives)
    print_line(
        f"Accuracy {format_percent(accuracy)} (95%: {format_interval(interval)}) on "
        f"{len(positives):,} recordings, before rejection.",
        "bold",
    )
    if evaluation.threshold is None:
        print_line("This model has no confidence, so it rejects nothing.")


def _print_groups(groups: pl.DataFrame) -> None:
    rows = [
        [name, f"{count:,}", format_percent(accuracy), format_percent(rejected)]
        for name, count, accuracy, rejected in groups.head(MAX_GROUP_ROWS).rows()
    ]
    if rows:
        print_table([groups.columns, *rows])
    if len(rows) < len(groups):
        print_line(f"The least accurate {len(rows)} of {len(groups):,}; --out has all rows.", "dim")


def _print_error_rates(evaluation: Evaluation, used_threshold: float) -> None:
    rows = [
        [
            f"{threshold:.3f}" + " (used)" * (threshold == used_threshold),
            *map(format_percent, statistics.compute_error_rates(evaluation, threshold)),
        ]
        for threshold in sorted({*THRESHOLDS, used_threshold})
    ]
    print_table([["threshold", "accepted and correct", "false rejects", "false accepts"], *rows])
