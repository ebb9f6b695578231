"""Rejection of other words on held-out speakers: python -m tests.benchmarks.rejection RUN...

Launch each RUN with `--exclude` for some words of its corpus. Those are the other words.
"""

import sys
from pathlib import Path

import numpy as np

from recognizer.inference.rejection import create_predictions
from tests.benchmarks.held_out_model import load_held_out
from tests.benchmarks.markdown import print_header, print_row

FALSE_ACCEPT_RATE = 0.05


def measure_rejection(model, recordings):
    scores = np.vstack([model.score_mono_signal(signal) for _, signal in recordings])
    predictions = create_predictions(model, scores, None)
    words = np.array([word for word, _ in recordings])
    is_known, is_correct = np.isin(words, model.vocabulary), words == [p.word for p in predictions]
    confidences = np.array([each.confidence for each in predictions])
    is_accepted = np.array([each.accepted for each in predictions])
    threshold = np.quantile(confidences[~is_known], 1 - FALSE_ACCEPT_RATE, method="higher")
    shares = (
        is_correct[is_known].mean(),
        (is_correct & (confidences > threshold))[is_known].mean(),
        1 - is_accepted[is_correct].mean(),
        is_accepted[~is_known].mean(),
    )
    return f"{is_known.sum()} + {(~is_known).sum()}", *(f"{share:.1%}" for share in shares)


if __name__ == "__main__":
    print_header(
        "Run",
        "Known + other clips",
        "Closed-set accuracy",
        "Accepted and correct at 5% false accepts",
        "Default: correct answers lost",
        "Default: other words accepted",
    )
    for path in map(Path, sys.argv[1:]):
        print_row(path.name, *measure_rejection(*load_held_out(path)))
