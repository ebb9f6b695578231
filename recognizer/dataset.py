"""Labelled utterances as arrays: the interface between corpus loading and the matchers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from islands.core.arrays import Array, Ints
from recognizer.audio.clips import Clip
from recognizer.digests import compute_digest, compute_file_digest


@dataclass(frozen=True)
class Utterances:
    """Feature frames with their labels. Every field has one entry per utterance.

    Attributes:
        frames: (utterances, frames, features), float32. Includes the noise, if the run has any.
        words: Indices into `Dataset.vocabulary`.
        speakers: Indices into `Dataset.speaker_names`; stratified folds if that is empty.
        clean_frames: In a run with noise, the frames of the same recordings without it.
        names: Each path relative to `Dataset.directory`, or the row of a table.
        clips: The `Clip` of each utterance; None for precomputed features.
    """

    frames: Array
    words: Ints
    speakers: Ints
    clean_frames: Array | None = None
    names: Array | None = None
    clips: Array | None = None

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: Array) -> Utterances:
        arrays: list[Any] = [None if c is None else c[rows] for c in self._get_columns()]
        return Utterances(*arrays)

    def get_clean_frames(self) -> Array:
        """Return the frames without added noise."""
        return self.frames if self.clean_frames is None else self.clean_frames

    def get_clips(self) -> list[Clip]:
        """Return the audio reference of each utterance; empty for precomputed features."""
        return [] if self.clips is None else list(self.clips)

    def _get_columns(self) -> list[Any]:
        return [getattr(self, column.name) for column in fields(self)]


@dataclass(frozen=True)
class ClipSplit:
    """Audio that contains no word of the vocabulary. It has not been decoded or validated.

    Attributes:
        search: The clips that training may use.
        held_out: The clips of held-out speakers, or of the source's own test set.
    """

    search: tuple[Clip, ...] = ()
    held_out: tuple[Clip, ...] = ()

    def compute_digest(self) -> str:
        """Return a digest of the content of the search clips. Unreadable files are ignored."""
        file_digests = {}
        for path in {clip.path for clip in self.search}:
            with suppress(OSError, ValueError):
                file_digests[path] = compute_file_digest(path)
        return compute_digest(
            [(file_digests.get(c.path), c.segment and c.segment[1:]) for c in self.search]
        )


@dataclass(frozen=True)
class Dataset:
    """A corpus or table, split so that no speaker is on both sides.

    Attributes:
        search: The utterances that genomes are scored on.
        held_out: The utterances that only the final assessment uses. May be empty.
        vocabulary: The words, sorted.
        speaker_names: The search speakers, then the held-out ones. Empty if they are unknown.
        feature_names: One name for each column of the frames.
        front_end: The front end that computed the frames; None for precomputed features.
        fingerprint: Digests, by the name to use in errors: recordings, labels, split, ...
        skipped: The reason for each skipped file, by its path relative to the source.
        notes: Warnings about the data, one sentence each.
        examples: A few (path, word, speaker) triples that show how the source was parsed.
        directory: The base of the recordings' relative paths; None for precomputed features.
        offset: (features,), float64. Precomputed features become (value - offset) / scale.
        scale: (features,), float64.
        negatives: Other speech and sounds: `_unknown_` and `data.negatives`.
        background_noise: `_background_noise_`, `_noise_` and `_silence_`.
    """

    search: Utterances
    held_out: Utterances
    vocabulary: tuple[str, ...]
    speaker_names: tuple[str, ...]
    feature_names: tuple[str, ...]
    front_end: str | None
    fingerprint: dict[str, str]
    skipped: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    examples: tuple[tuple[str, str, str], ...] = ()
    directory: Path | None = None
    offset: Array | None = None
    scale: Array | None = None
    negatives: ClipSplit = ClipSplit()
    background_noise: ClipSplit = ClipSplit()

    def get_speaker_names(self, utterances: Utterances) -> list[str]:
        """Return the distinct speakers of `utterances`; empty if speakers are unknown."""
        if not self.speaker_names:
            return []
        return [self.speaker_names[index] for index in np.unique(utterances.speakers)]


def concatenate_utterances(parts: Sequence[Utterances]) -> Utterances:
    """Return the utterances of all `parts`, in order."""
    columns = zip(*(part._get_columns() for part in parts), strict=True)
    arrays: list[Any] = [None if c[0] is None else np.concatenate(c) for c in columns]
    return Utterances(*arrays)


def standardize_features(values: Array, offset: Array, scale: Array) -> Array:
    """Return precomputed `values` (..., features) as float32 frames: (values - offset) / scale."""
    return np.asarray((values - offset) / scale, np.float32)
