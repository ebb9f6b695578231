"""A model's accuracy on the held-out speakers."""

from typing import Any

import numpy as np

from islands.core.arrays import Array, Ints
from recognizer.dataset import Dataset
from recognizer.evaluation.intervals import compute_accuracy_interval, compute_gain_interval
from recognizer.model import Model


def evaluate_held_out(dataset: Dataset, model: Model, baseline: Model) -> dict[str, Any]:
    """Measure a model on `dataset.held_out`.

    Args:
        dataset: The data of the run.
        model: Trained on the search speakers only.
        baseline: The model that `gain` is relative to.

    Returns:
        JSON values, which are None if nothing is held out. `confusion` has a row for each true
        word and a column for each predicted word.
    """
    held_out = dataset.held_out
    if not len(held_out):
        return dict.fromkeys(["held_out", "held_out_interval", "gain", "gain_interval"])
    clusters = held_out.speakers if dataset.speaker_names else np.arange(len(held_out))
    predicted = _predict_labels(dataset, model, held_out.frames)
    is_correct = predicted == held_out.words
    is_baseline_correct = _predict_labels(dataset, baseline, held_out.frames) == held_out.words
    confusion = np.zeros((len(dataset.vocabulary),) * 2, int)
    np.add.at(confusion, (held_out.words, predicted), 1)
    result = {
        "held_out": float(is_correct.mean()),
        "held_out_interval": compute_accuracy_interval(is_correct, clusters),
        "gain": float(is_correct.mean() - is_baseline_correct.mean()),
        "gain_interval": compute_gain_interval(is_correct, is_baseline_correct, clusters),
        "confusion": confusion.tolist(),
    }
    if held_out.clean_frames is not None:
        is_clean_correct = _predict_labels(dataset, model, held_out.clean_frames) == held_out.words
        result["clean_held_out"] = float(is_clean_correct.mean())
    return result


def _predict_labels(dataset: Dataset, model: Model, frames: Array) -> Ints:
    """Return the predicted word index of each held-out utterance."""
    indices = {name: index for index, name in enumerate(dataset.feature_names)}
    scores = model.score_frames(frames[..., [indices[name] for name in model.features]])
    return select_labels(scores, dataset.held_out.words)


def select_labels(scores: Array, labels: Ints) -> Ints:
    """Return the best word of each row of `scores`. A tie with the true label is an error."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    is_competitor = np.arange(scores.shape[1]) != labels[:, None]
    return np.asarray((is_best * (1 + is_competitor)).argmax(axis=1))
