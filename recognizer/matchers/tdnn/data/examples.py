"""Training examples, mixed from pooled mel energies as a stream would present them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Ints, compile_kernel
from recognizer.audio.augmentation import create_band_gains
from recognizer.frontends.causal import BAND_COUNT, get_filter_bank, normalize_energies
from recognizer.matchers.tdnn.data.placement import place_negative, place_word
from recognizer.matchers.tdnn.data.pool import Segments
from recognizer.matchers.tdnn.training.kernels import fast_kernel

WARMUP_FRAMES = 10
"""Frames before an example that only adapt the front end's running estimates."""
CONTEXT_FRAMES = 7
"""What an example holds besides a long word."""
SPEECH_ENERGY = 1e11
"""The mean energy of a frame of speech, in squared PCM units."""
RANDOM_TABLE_ROWS = 4096
DEFAULT_SNR_DB = (-6.0, 22.0)
NOISE_PROBABILITY = 0.9
NEGATIVE_SHARE = 0.22
NEGATIVE_SNR_OFFSET_DB = 8.0
"""In loud noise, a fragment of a word is indistinguishable from the word."""
RESPONSE_DEVIATION_DB = 6.0
MAX_MASKED_FRAMES = 2
MASKED_VALUE = 12


class Augmentation(NamedTuple):
    """The perturbations that are drawn anew for each example."""

    snr_offset_db: float = 0.0
    tempo_change: float = 0.3
    """The greatest absolute logarithm of the factor by which a word's duration changes."""
    mask_bands: int = 4
    noise_probability: float = NOISE_PROBABILITY
    level_drift: float = 0.8
    """The greatest step of the logarithm of the speech's power, from frame to frame."""
    response_db: float = RESPONSE_DEVIATION_DB


@dataclass(frozen=True)
class ExamplePool:
    """All that examples are mixed from."""

    sample_rate: int
    word_count: int
    speech: Segments
    words: Ints
    """The word of each segment of `speech`."""
    noise: Segments
    snr_ranges_db: Array
    """(len(noise), 2): the range of the SNR for each segment of `noise`."""
    negatives: Segments
    """The user's audio without any word of the vocabulary. May be empty."""
    frame_count: int
    """The length of an example."""


class ExampleSampler:
    """Draws batches from a pool, with words in equal shares."""

    def __init__(self, pool: ExamplePool, augmentation: Augmentation, rng: Generator) -> None:
        self.pool, self.augmentation, self.rng = pool, augmentation, rng
        self.gains = create_band_gains(RANDOM_TABLE_ROWS, BAND_COUNT, augmentation.response_db, rng)
        # The cross term of speech and noise averages out over a band's independent FFT bins.
        edges = get_filter_bank(pool.sample_rate).edges
        deviations = np.sqrt(2 / (1 + 0.7 * (edges[2:] - edges[:-2])))
        self.cross_terms = (rng.standard_normal(self.gains.shape) * deviations).astype(np.float32)
        self.order = np.argsort(pool.words, kind="stable")
        counts = np.bincount(pool.words)
        self.counts, self.offsets = counts[counts > 0], (np.cumsum(counts) - counts)[counts > 0]

    def sample_batch(self, batch_size: int) -> tuple[Array, Ints]:
        """Return float32 (BAND_COUNT, frames, batch_size) features, and their labels.

        An example without a word has the label `word_count`.
        """
        features, _, labels = self._sample_examples(batch_size, NEGATIVE_SHARE)
        return features, labels

    def sample_energies(self, count: int) -> tuple[Array, Ints]:
        """Return float32 (count, frames, BAND_COUNT) mel energies of words, and those words."""
        return self._sample_examples(count, negative_share=0)[1:]

    def _sample_examples(self, batch_size: int, negative_share: float) -> tuple[Array, Array, Ints]:
        pool, rng = self.pool, self.rng
        words = rng.integers(len(self.counts), size=batch_size)
        segments = self.order[self.offsets[words] + rng.integers(self.counts[words])]
        is_negative = rng.random(batch_size) < negative_share
        features = np.empty((BAND_COUNT, pool.frame_count, batch_size), np.float32)
        energies = np.zeros((batch_size, WARMUP_FRAMES + pool.frame_count, BAND_COUNT), np.float32)
        _fill_examples(
            features,
            energies,
            segments,
            is_negative,
            (pool.speech.energies, pool.speech.bounds, pool.words),
            (pool.negatives.energies, pool.negatives.bounds),
            (pool.noise.energies, pool.noise.bounds, pool.snr_ranges_db),
            (self.gains, self.cross_terms),
            self.augmentation,
            rng,
        )
        return features, energies, np.where(is_negative, pool.word_count, pool.words[segments])


def choose_frame_count(speech: Segments) -> int:
    """Return the length of an example: enough for nine words in ten, and their context."""
    return int(np.quantile(speech.bounds[:, 2] - speech.bounds[:, 1], 0.9)) + CONTEXT_FRAMES


@compile_kernel()
def _fill_examples(
    features: Array,
    all_energies: Array,
    segments: Ints,
    is_negative: Array,
    speech: tuple[Array, Ints, Ints],
    negatives: tuple[Array, Ints],
    noise: tuple[Array, Ints, Array],
    tables: tuple[Array, Array],
    augmentation: Augmentation,
    rng: Generator,
) -> None:
    frame_count = features.shape[1]
    normalized = np.empty_like(all_energies[0])
    state = np.empty(BAND_COUNT + 1, np.float32)
    for index in range(len(segments)):
        energies = all_energies[index]
        if is_negative[index]:
            place_negative(energies, frame_count, segments[index], speech, negatives, rng)
        else:
            tempo_change = augmentation.tempo_change
            place_word(energies, frame_count, segments[index], speech, tempo_change, rng)
        offset_db = augmentation.snr_offset_db + is_negative[index] * NEGATIVE_SNR_OFFSET_DB
        _add_noise(energies, noise, tables, offset_db, augmentation, rng)
        state[:] = 0
        normalize_energies(energies, state, normalized)
        example = normalized[WARMUP_FRAMES:]
        _mask_features(example, augmentation, rng)
        for frame in range(frame_count):
            for band in range(BAND_COUNT):
                features[band, frame, index] = example[frame, band]


@fast_kernel
def _add_noise(
    energies: Array,
    noise: tuple[Array, Ints, Array],
    tables: tuple[Array, Array],
    offset_db: float,
    augmentation: Augmentation,
    rng: Generator,
) -> None:
    """Mix noise into `energies`, each through its own random frequency response."""
    (noise_energies, bounds, snr_ranges_db), (gains, cross_terms) = noise, tables
    segment = int(rng.random() * len(bounds))
    snr_db = rng.uniform(snr_ranges_db[segment, 0], snr_ranges_db[segment, 1]) + offset_db
    if rng.random() >= augmentation.noise_probability:
        snr_db = rng.uniform(30, 90)
    speech_gains = gains[int(rng.random() * len(gains))]
    noise_gains = gains[int(rng.random() * len(gains))]
    log_level = 0.0
    noise_scale = np.float32(SPEECH_ENERGY * 10 ** (-snr_db / 10))
    first, length = bounds[segment, 0], bounds[segment, 3] - bounds[segment, 0]
    offset = int(rng.random() * length)
    cross_terms = cross_terms[int(rng.random() * (len(cross_terms) - len(energies))) :]
    for frame in range(len(energies)):
        log_level = 0.7 * log_level + augmentation.level_drift * rng.uniform(-1, 1)
        speech_scale = np.float32(SPEECH_ENERGY * np.exp(log_level))
        row = first + (offset + frame) % length
        for band in range(BAND_COUNT):
            clean = energies[frame, band] * speech_gains[band] * speech_scale
            added = noise_energies[row, band] * noise_gains[band] * noise_scale
            mixed = clean + added + cross_terms[frame, band] * np.sqrt(clean * added)
            energies[frame, band] = max(mixed, np.float32(0.1) * (clean + added))


@compile_kernel()
def _mask_features(example: Array, augmentation: Augmentation, rng: Generator) -> None:
    """Replace a run of bands and a run of frames by a constant (SpecAugment)."""
    width = int(rng.random() * (augmentation.mask_bands + 1))
    first = int(rng.random() * (BAND_COUNT - width + 1))
    example[:, first : first + width] = MASKED_VALUE
    length = int(rng.random() * (MAX_MASKED_FRAMES + 1))
    first = int(rng.random() * (len(example) - length + 1))
    example[first : first + length] = MASKED_VALUE
