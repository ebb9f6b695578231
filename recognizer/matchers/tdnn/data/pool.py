"""Mel energies of perturbed speech and of noise, from which training examples are mixed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Ints
from islands.core.errors import InputError
from recognizer.audio.augmentation import perturb_speech
from recognizer.audio.augmentation_clips import Word, crop_word
from recognizer.audio.clips import Clip
from recognizer.audio.decoding import AudioError
from recognizer.corpus.extraction.tasks import ClipTask, TaskMapper, create_tasks
from recognizer.frontends.causal import BAND_COUNT, get_filter_bank

TAIL_FRAMES = 6
"""Frames that a copy keeps after its word, for the reverberation."""

type Copy = tuple[Array, int, int]
"""Energies, and the frames at which their word starts and stops."""


@dataclass(frozen=True)
class Segments:
    """Sequences of mel energies in one array."""

    energies: Array
    """(frames, BAND_COUNT), float32."""
    bounds: Ints
    """(segments, 4) rows of `energies`: segment start, word start, word stop, segment stop."""

    def __len__(self) -> int:
        return len(self.bounds)


def join_segments(parts: Iterable[Copy]) -> Segments:
    """Join `parts`, each scaled to unit power in its word."""
    arrays: list[Array] = [np.empty((0, BAND_COUNT), np.float32)]
    bounds, offset = [], 0
    for energies, start, stop in parts:
        arrays.append(energies / np.float32(energies[start:stop].sum() / (stop - start) or 1))
        bounds.append([offset, offset + start, offset + stop, offset + len(energies)])
        offset += len(energies)
    return Segments(np.concatenate(arrays), np.array(bounds, np.int64).reshape(-1, 4))


def create_copies(word: Word, sample_rate: int, copy_count: int, rng: Generator) -> list[Copy]:
    """Return `copy_count` perturbed copies of `word`, for `join_segments`."""
    bank = get_filter_bank(sample_rate)
    samples, start, stop = word
    copies = []
    for _ in range(copy_count):
        offset = int(rng.integers(bank.frame_step))
        perturbed, speed = perturb_speech(np.pad(samples, (offset, 0)), sample_rate, rng)
        frame_step = speed * bank.frame_step
        energies = bank.compute_energies(perturbed)[: int(stop / frame_step) + TAIL_FRAMES]
        first = int((start + offset) / frame_step)
        last = min(max(first + 2, round((stop + offset) / frame_step)), len(energies))
        copies.append((energies, first, last))
    return copies


def perturb_clips(
    clips: Sequence[Clip], sample_rate: int, copy_count: int, map_tasks: TaskMapper
) -> Segments:
    """Return `copy_count` consecutive perturbed copies of each of `clips`, made by `map_tasks`.

    Raises:
        InputError: A clip cannot be decoded.
    """
    tasks = create_tasks((clip, index) for index, clip in enumerate(clips))
    results = map_tasks(partial(_perturb_task, sample_rate, copy_count), tasks)
    copies = {index: each for result in results for index, each in result.items()}
    return join_segments(copy for index in range(len(clips)) for copy in copies.pop(index))


def _perturb_task(sample_rate: int, copy_count: int, task: ClipTask[int]) -> dict[int, list[Copy]]:
    """Each clip has its own seed, so its copies do not depend on the tasks."""
    copies = {}
    for index, signal in task.decode_clips(sample_rate):
        if isinstance(signal, AudioError):
            raise InputError(str(signal))  # An AudioError cannot be unpickled.
        word, rng = crop_word(signal, sample_rate), np.random.default_rng([1, index])
        copies[index] = create_copies(word, sample_rate, copy_count, rng)
    return copies


def convert_signals(signals: Iterable[Array], sample_rate: int) -> Segments:
    """Return the energies of unperturbed `signals`, less those that are shorter than two frames."""
    energies = map(get_filter_bank(sample_rate).compute_energies, signals)
    return join_segments((each, 0, len(each)) for each in energies if len(each) > 1)
