"""Runs a model on every item of a labelled source."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from islands.core.errors import InputError
from recognizer.audio.augmentation_clips import Environment, crop_word
from recognizer.audio.clips import decode_clips
from recognizer.audio.decoding import AudioError
from recognizer.audio.noise import Noise
from recognizer.audio.signals import SILENT
from recognizer.corpus import DataSettings, ProgressCallback, list_source
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.names import normalize_name
from recognizer.inference import rejection
from recognizer.inference.rejection import UNKNOWN, Prediction
from recognizer.model import Model

SCHEMA = {
    "path": pl.String,
    "word": pl.String,
    "speaker": pl.String,
    "predicted": pl.String,
    "confidence": pl.Float64,
    "accepted": pl.Boolean,
}


@dataclass(frozen=True)
class Evaluation:
    """A model's answers on a source.

    Attributes:
        rows: One row of `SCHEMA` for each recording. A `word` outside `vocabulary` is a negative.
        vocabulary: The model's words.
        threshold: The confidence that `accepted` requires; None if the model has no confidence.
        skipped: The cause for each item without a row, by name.
        notes: Warnings about the source.
    """

    rows: pl.DataFrame
    vocabulary: tuple[str, ...]
    threshold: float | None
    skipped: dict[str, str]
    notes: list[str]


def evaluate_model(
    model: Model,
    source: Path,
    data: DataSettings,
    noise: Noise | None,
    threshold: float | None,
    progress: ProgressCallback,
) -> Evaluation:
    """Classify all items of a source, whatever split it declares.

    Args:
        model: The model to evaluate.
        source: A directory of recordings, a manifest or a table of features.
        data: How to read `source`.
        noise: Added to each recording: the part of it that a launch never trains on.
        threshold: The least confidence to accept. Default: the model's.
        progress: Called with the number of processed recordings and their total.

    Raises:
        InputError: The source has no usable item, or does not fit the model.
    """
    threshold, index = rejection.resolve_threshold(model, threshold), list_source(source, data)
    _check_source(model, index, noise)
    items = index.items + index.negatives
    if index.directory:
        results = {}
        for position, result in _predict_clips(model, index, items, noise, threshold):
            results[position] = result
            progress(len(results), len(items))
    else:
        predictions = model.predict(source)
        results = {position: predictions[item.row] for position, item in enumerate(items)}
    words = _match_words({item.word for item in index.items}, model.vocabulary)
    rows, skipped = [], index.faulty | index.unused
    for position, item in enumerate(items):
        if isinstance(result := results[position], AudioError):
            skipped[item.name] = result.cause
            continue
        word = words[item.word] if position < len(index.items) else UNKNOWN
        path = _get_path(index, item)
        rows.append((path, word, item.speaker, result.word, result.confidence, result.accepted))
    if not rows:
        example = next((f", such as {name}: {cause}" for name, cause in skipped.items()), "")
        raise InputError(f"{source} has no usable recording{example}.")
    notes = index.notes + ["Background noise files are not evaluated."] * bool(
        index.background_noise
    )
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    return Evaluation(frame, model.vocabulary, threshold, skipped, notes)


def _check_source(model: Model, index: CorpusIndex, noise: Noise | None) -> None:
    if bool(model.front_end) != bool(index.directory):
        kinds = "recordings", "a table of features"
        expected, actual = kinds if model.front_end else kinds[::-1]
        raise InputError(f"The model takes {expected}, but {index.source} holds {actual}.")
    if noise and not index.directory:
        raise InputError(f"--noise needs recordings, but {index.source} is a table of features.")


def _predict_clips(
    model: Model,
    index: CorpusIndex,
    items: list[Item],
    noise: Noise | None,
    threshold: float | None,
) -> Iterator[tuple[int, Prediction | AudioError]]:
    """Yield the index of each of `items` with its result, in no fixed order."""
    rate = model.sample_rate
    environment = noise and Environment(noise.read_parts(rate, True), noise.snr_range_db, rate)
    for position, signal in decode_clips([index.get_clip(item) for item in items], rate):
        if isinstance(signal, AudioError):
            is_rejected = signal.cause == SILENT and model.tdnn
            yield position, rejection.predict_silence(model) if is_rejected else signal
            continue
        if environment:
            rng = np.random.default_rng(position)
            snr_db = rng.uniform(*environment.snr_range_db)
            signal = environment.add_noise(crop_word(signal, rate), snr_db, rng)
        scores = model.score_mono_signal(signal)
        yield position, rejection.create_predictions(model, scores, threshold)[0]


def _match_words(labels: set[str], vocabulary: tuple[str, ...]) -> dict[str, str]:
    """Map each label to its spelling in `vocabulary`, if any. One letter keeps its case."""
    spellings = {normalize_name(word).casefold(): word for word in vocabulary if len(word) > 1}
    spellings |= {word: word for word in vocabulary}
    return {
        label: spellings.get(label) or spellings.get(label.casefold() if label[1:] else "", label)
        for label in labels
    }


def _get_path(index: CorpusIndex, item: Item) -> str:
    """Return a path that opens from the working directory, as valid UTF-8; or a row's name."""
    path = str(index.directory / item.name) if index.directory else item.name
    return path.encode(errors="backslashreplace").decode()
