"""Loads an index of recordings as a Dataset."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from islands.core.arrays import Array
from recognizer.corpus.builder import build_dataset, check_value_count
from recognizer.corpus.extraction.extractor import Extractor, Features, Job, ProgressCallback
from recognizer.corpus.extraction.tasks import TaskMapper
from recognizer.corpus.index import CorpusIndex
from recognizer.corpus.names import format_names
from recognizer.corpus.negatives import split_clips
from recognizer.corpus.settings import DataSettings
from recognizer.corpus.split import drop_insufficient_speakers, remove_rare_words, split_items
from recognizer.dataset import Dataset
from recognizer.digests import compute_digest
from recognizer.frontends import FRONT_ENDS


def load_recordings(
    index: CorpusIndex,
    data: DataSettings,
    extractor: Extractor,
    progress: ProgressCallback,
    map_tasks: TaskMapper,
) -> Dataset:
    """Split recordings by their labels alone, then extract their features.

    Args:
        index: The recordings. Modified in place.
        data: The settings of the split.
        extractor: The front end and the noise.
        progress: Called with the number of processed recordings and their total.
        map_tasks: Runs the extraction.

    Returns:
        The dataset.

    Raises:
        InputError: The split is impossible, or too many files are faulty.
    """
    total_count = len(index.items) + len(index.faulty)
    drop_insufficient_speakers(index, data)
    split_items(index, data)
    negatives = split_clips(index, index.negatives, data.negatives)
    background_noise = split_clips(index, index.background_noise, None)
    jobs = [Job(index.get_clip(item), bool(item.held_out)) for item in index.items]
    results = extractor.extract_features(jobs, progress, map_tasks)
    arrays, signal_digests = _collect_frames(index, results, total_count)
    _remove_duplicates(index, signal_digests)
    remove_rare_words(index)
    if index.negatives or index.background_noise:
        index.notes.append(
            f"Clips without a word of the vocabulary: {len(index.negatives):,} negatives and "
            f"{len(index.background_noise):,} of background noise."
        )
    dataset = build_dataset(
        index,
        frames=arrays[0],
        clean_frames=arrays[1] if extractor.noise else None,
        feature_names=tuple(FRONT_ENDS[extractor.front_end].feature_names),
        front_end=extractor.front_end,
        fingerprint={
            "recordings": compute_digest([signal_digests[item.row] for item in index.items]),
            "front end": extractor.fingerprint,
            "noise": extractor.noise.fingerprint if extractor.noise else "none",
        },
    )
    return replace(dataset, negatives=negatives, background_noise=background_noise)


def _collect_frames(
    index: CorpusIndex, results: Iterator[tuple[int, Features | str]], total_count: int
) -> tuple[list[Array], dict[int, str]]:
    """Return [frames, clean frames if any] and the signal digests, by row. Remove faulty items."""
    arrays: list[Array] = []
    signal_digests = {}
    for row, result in results:
        index.items[row].row = row
        if isinstance(result, str):
            index.faulty[index.items[row].name] = result
            index.check_fault_count(total_count, "Repair them, or skip them with --exclude.")
            continue
        signal_digests[row] = result.signal_digest
        values = [v for v in (result.frames, result.clean_frames) if v is not None]
        if not arrays:
            check_value_count(index.source, result.frames.size * len(index.items))
            arrays = [np.empty((len(index.items), *v.shape), np.float32) for v in values]
        for array, frames in zip(arrays, values, strict=True):
            array[row] = frames
    index.items = [item for item in index.items if item.row in signal_digests]
    return arrays, signal_digests


def _remove_duplicates(index: CorpusIndex, signal_digests: dict[int, str]) -> None:
    """Remove copies of a signal that would be both trained and tested on, or have two labels.

    The search side is resolved first, so that held-out files cannot change it.
    """
    items_by_digest = defaultdict(list)
    for item in sorted(index.items, key=lambda item: bool(item.held_out)):
        items_by_digest[signal_digests[item.row]].append(item)
    reasons = {}
    for first, *copies in items_by_digest.values():
        for item in copies:
            if item.speaker is None or (item.speaker, item.word) != (first.speaker, first.word):
                reasons[item.name] = f"the same audio as {first.name}"
            if item.word != first.word and item.held_out == first.held_out:
                reasons[first.name] = f"the same audio as {item.name}, which is another word"
    if reasons:
        index.remove_items(reasons)
        examples = format_names((f"{name} is {reason}" for name, reason in reasons.items()), 2)
        index.notes.append(f"Duplicate recordings are skipped: {examples}.")
