"""Combines a split index and its frames into a Dataset."""

from collections import Counter
from pathlib import Path

import numpy as np

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.corpus.index import CorpusIndex, Item
from recognizer.corpus.names import escape_name, sample_evenly
from recognizer.corpus.split import group_by_word
from recognizer.dataset import Dataset, Utterances
from recognizer.digests import compute_digest

STRATIFIED_FOLD_COUNT = 5
IMBALANCE_RATIO = 3
MAX_VALUE_COUNT = 200_000_000


def check_value_count(source: Path, value_count: int) -> None:
    """Raise `InputError` if the `value_count` feature values of `source` exceed the limit."""
    if value_count > MAX_VALUE_COUNT:
        raise InputError(
            f"{source} has {value_count:,} feature values, but the limit is "
            f"{MAX_VALUE_COUNT:,}. Use fewer utterances or features."
        )


def build_dataset(
    index: CorpusIndex,
    frames: Array,
    feature_names: tuple[str, ...],
    fingerprint: dict[str, str],
    clean_frames: Array | None = None,
    front_end: str | None = None,
) -> Dataset:
    """Build the dataset of a source.

    Args:
        index: The items, after the split.
        frames: (rows, frames, features), indexed by `Item.row`.
        feature_names: One name for each feature.
        fingerprint: The digests of the features. Those of the labels and the split are added.
        clean_frames: In a run with noise, `frames` without it.
        front_end: The front end that computed the frames.

    Returns:
        The dataset.
    """
    items = index.items
    search = [item for item in items if not item.held_out]
    held_out = [item for item in items if item.held_out]
    words = {word: word_index for word_index, word in enumerate(group_by_word(search))}
    # The search speakers come first, so that their indices do not depend on the held-out ones.
    names = [sorted({i.speaker for i in side if i.speaker}) for side in (search, held_out)]
    speakers = {name: speaker_index for speaker_index, name in enumerate(names[0] + names[1])}

    def create_utterances(side: list[Item]) -> Utterances:
        rows = [item.row for item in side]
        groups = [speakers[item.speaker] for item in side if item.speaker] or _assign_folds(side)
        return Utterances(
            frames=frames[rows],
            words=np.array([words[item.word] for item in side], np.int64),
            speakers=np.array(groups, np.int64),
            clean_frames=None if clean_frames is None else clean_frames[rows],
            names=np.array([item.name for item in side], object),
            clips=np.fromiter(map(index.get_clip, side), object) if index.directory else None,
        )

    skipped = sorted((index.faulty | index.unused).items())
    return Dataset(
        search=create_utterances(search),
        held_out=create_utterances(held_out),
        vocabulary=tuple(words),
        speaker_names=tuple(speakers),
        feature_names=feature_names,
        front_end=front_end,
        fingerprint={
            **fingerprint,
            "labels": compute_digest([(item.word, item.speaker) for item in items]),
            "split": compute_digest([item.held_out for item in items]),
        },
        skipped={escape_name(name): escape_name(reason) for name, reason in skipped},
        notes=tuple(map(escape_name, index.notes + _describe_imbalance(search))),
        examples=tuple(
            (escape_name(item.name), item.word, item.speaker or "") for item in sample_evenly(items)
        ),
        directory=index.directory,
    )


def _assign_folds(items: list[Item]) -> list[int]:
    """Return stratified folds: round-robin over the items, sorted by word."""
    ordered = [item for takes in group_by_word(items).values() for item in takes]
    folds = {item.row: rank % STRATIFIED_FOLD_COUNT for rank, item in enumerate(ordered)}
    return [folds[item.row] for item in items]


def _describe_imbalance(search: list[Item]) -> list[str]:
    counts = Counter(item.word for item in search).most_common()
    (common_word, max_count), (rare_word, min_count) = counts[0], counts[-1]
    if max_count < IMBALANCE_RATIO * min_count:
        return []
    return [
        f"The words are unbalanced: the search has {max_count:,} of {common_word} and "
        f"{min_count:,} of {rare_word}. Accuracy weights every utterance equally."
    ]
