"""`recognize`: print the word in each recording, or in each row of a table."""

import sys
from contextlib import nullcontext
from pathlib import Path

from cli.output.terminal import print_error, print_fields
from islands.core.arrays import interpret_kernels
from islands.core.errors import InputError

MAX_INTERPRETED_FILES = 4


def recognize_files(
    model_path: Path, files: list[str], with_scores: bool, closed_set: bool, threshold: float | None
) -> None:
    """Print the label of each file. An unreadable one is skipped; the exit status is then 2.

    Args:
        model_path: The model file.
        files: Recordings or tables.
        with_scores: Whether to add every word's score.
        closed_set: Whether to print the best word even if the model rejects it.
        threshold: The least confidence to accept. Default: the model's.

    Raises:
        InputError: The model is unreadable, or `threshold` cannot apply.
    """
    if closed_set and threshold is not None:
        raise InputError("--closed-set rejects nothing, so it takes no --threshold. Give only one.")
    with interpret_kernels() if len(files) <= MAX_INTERPRETED_FILES else nullcontext():
        from recognizer.inference.rejection import resolve_threshold
        from recognizer.model import Model
    model, has_failed = Model.load(model_path), False
    threshold = resolve_threshold(model, threshold)
    for file in files:
        try:
            predictions = model.predict(file, threshold)
        except InputError as error:
            print_error(str(error) if file in str(error) else f"{file}: {error}")
            has_failed = True
            continue
        for prediction in predictions:
            pairs = zip(model.vocabulary, prediction.scores, strict=True) if with_scores else ()
            scores = (f"{word}={score:.6g}" for word, score in pairs)
            print_fields(file, prediction.get_label(closed_set), *scores)
    if has_failed:
        sys.exit(2)
