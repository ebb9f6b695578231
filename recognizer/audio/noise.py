"""Additive noise. The search and the held-out speakers get disjoint parts of each recording."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.audio.decoding import decode_audio
from recognizer.audio.files import list_audio_files
from recognizer.audio.settings import WHITE, NoiseSettings
from recognizer.digests import compute_digest, compute_file_digest
from recognizer.frontends import SAMPLE_RATE
from recognizer.frontends.endpoints import find_endpoints

VERSION = 1
SEARCH_FRACTION = 2 / 3
MIN_SECONDS = 1
MAX_TOTAL_SECONDS = 600
WHITE_SECONDS = 60
MIN_RELATIVE_POWER = 0.01
"""An excerpt with less than this fraction of its recording's power is a pause, and is redrawn."""
MAX_DRAW_COUNT = 10_000


@dataclass(frozen=True)
class Noise:
    """Noise sources, and the range of the signal-to-noise ratio.

    Attributes:
        files: The noise recordings.
        has_white: Whether white noise is one of the sources.
        snr_range_db: The least and the greatest ratio of speech to noise power between the word's
            endpoints.
    """

    files: tuple[Path, ...]
    has_white: bool
    snr_range_db: tuple[float, float]

    @classmethod
    def from_settings(cls, settings: NoiseSettings) -> Noise | None:
        """Return the noise of `settings`, or None if there is none. Decodes nothing.

        Raises:
            InputError: A source does not exist, or contains no audio files.
        """
        sources, files = settings.resolve_paths().sources, []
        for path in (Path(source) for source in sources if source != WHITE):
            if not path.is_dir() and not path.is_file():
                raise InputError(
                    f"The noise {path} does not exist. Name a file, a directory or white."
                )
            files += [path / name for name in list_audio_files(path)] if path.is_dir() else [path]
        unique_files = tuple(dict.fromkeys(files))
        return cls(unique_files, WHITE in sources, settings.snr_range_db) if sources else None

    @cached_property
    def fingerprint(self) -> str:
        """The digest of the sources and the ratio."""
        try:
            digests = [compute_file_digest(file) for file in self.files]
        except OSError as error:
            raise InputError(f"The noise {error.filename}: {error.strerror}.") from None
        low, high = self.snr_range_db
        digests += [WHITE] if self.has_white and self.files else []
        return compute_digest(VERSION, low if low == high else (low, high), digests)

    @cached_property
    def parts(self) -> list[tuple[Array, Array]]:
        """The (search, held-out) samples of each recording, at unit power."""
        return self._split_files(SAMPLE_RATE)

    def read_parts(self, sample_rate: int, held_out: bool) -> list[Array]:
        """Return each source's samples at `sample_rate`, for the search or for `held_out`.

        Raises:
            InputError: A noise recording is unreadable, too short or silent.
        """
        rng = np.random.default_rng(int(held_out))
        white = [rng.standard_normal(WHITE_SECONDS * sample_rate, np.float32)] * self.has_white
        return [part[held_out] for part in self._split_files(sample_rate)] + white

    def add_to_signal(self, signal: Array, held_out: bool) -> Array:
        """Add noise to a word. The excerpt depends on the arguments only.

        Args:
            signal: Mono samples at `SAMPLE_RATE`.
            held_out: Whether the speaker is held out.

        Returns:
            The float32 mixture.

        Raises:
            InputError: A noise recording is unreadable, too short or silent.
        """
        rng = np.random.default_rng([int(compute_digest(signal), 16), held_out])
        word = slice(*find_endpoints(signal))
        if (index := rng.integers(len(self.files) + self.has_white)) < len(self.files):
            noise = draw_excerpt(self.parts[index][held_out], len(signal), word, rng)
        else:
            noise = rng.standard_normal(len(signal))
        snr_db = float(rng.uniform(*self.snr_range_db))
        gain = np.sqrt(signal[word].var() / noise[word].var() / 10 ** (snr_db / 10))
        return np.asarray(signal + gain * noise, np.float32)

    def _split_files(self, sample_rate: int) -> list[tuple[Array, Array]]:
        max_seconds = MAX_TOTAL_SECONDS / max(1, len(self.files))
        return [_split_recording(file, max_seconds, sample_rate) for file in self.files]


def _split_recording(file: Path, max_seconds: float, sample_rate: int) -> tuple[Array, Array]:
    signal = decode_audio(file, max(max_seconds, MIN_SECONDS), sample_rate)
    boundary = int(len(signal) * SEARCH_FRACTION)
    search, held_out = signal[:boundary], signal[boundary:]
    if len(signal) < MIN_SECONDS * sample_rate or min(search.var(), held_out.var()) < 1e-10:
        raise InputError(
            f"The noise {file} must last {MIN_SECONDS} s or more, with sound in both its "
            "first two thirds (for the search) and its last third (for held-out speakers)."
        )
    return search / search.std(), held_out / held_out.std()


def draw_excerpt(part: Array, length: int, word: slice, rng: np.random.Generator) -> Array:
    """Return `length` samples of `part` from a random offset, with no pause during `word`."""
    for _ in range(MAX_DRAW_COUNT):
        noise = part.take(rng.integers(len(part)) + np.arange(length), mode="wrap")
        if noise[word].var() >= MIN_RELATIVE_POWER:
            return noise
    raise InputError("The noise is nearly all pauses. Use a recording of more stationary noise.")
