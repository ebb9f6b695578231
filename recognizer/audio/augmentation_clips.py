"""Reproducible noisy and reverberant copies of clips, on which accuracy is measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from islands.core.arrays import Array
from recognizer.audio.augmentation import create_impulse_response
from recognizer.audio.noise import draw_excerpt
from recognizer.frontends import SAMPLE_RATE
from recognizer.frontends.endpoints import find_endpoints

MARGIN_SECONDS = 0.24
"""The audio that is kept on either side of a word's endpoints."""
MAX_WORD_SECONDS = 3
REVERBERATION_PROBABILITY = 1 / 3


class Word(NamedTuple):
    """Samples that hold a word from `start` to `stop`."""

    samples: Array
    start: int
    stop: int

    @property
    def spoken_samples(self) -> Array:
        """The samples between the endpoints."""
        return self.samples[self.start : self.stop]


@dataclass(frozen=True)
class Environment:
    """Noise signals of unit power, and the range of the SNR over the spoken part of a word."""

    noises: Sequence[Array]
    snr_range_db: tuple[float, float]
    sample_rate: int

    def perturb_word(self, word: Word, rng: Generator) -> Array:
        """Return `word` in noise at a random SNR and, at random, in a synthetic room."""
        is_reverberant = rng.random() < REVERBERATION_PROBABILITY
        return self.add_noise(word, rng.uniform(*self.snr_range_db), rng, is_reverberant)

    def add_noise(
        self, word: Word, snr_db: float, rng: Generator, is_reverberant: bool = False
    ) -> Array:
        """Return `word` at `snr_db`, with a margin of noise on either side."""
        margin = int(MARGIN_SECONDS * self.sample_rate)
        leading, trailing = margin - word.start, margin - (len(word.samples) - word.stop)
        signal = np.pad(word.samples, (leading, trailing))
        if is_reverberant:
            response = create_impulse_response(self.sample_rate, rng)
            length = fft.next_fast_len(len(signal) + len(response), real=True)
            spectrum = fft.rfft(signal, length) * fft.rfft(response, length)
            signal = fft.irfft(spectrum, length)[: len(signal)]
        spoken = slice(margin, len(signal) - margin)
        noise = draw_excerpt(
            self.noises[int(rng.integers(len(self.noises)))], len(signal), spoken, rng
        )
        gain = np.sqrt(signal[spoken].var() / noise[spoken].var() / 10 ** (snr_db / 10))
        return np.asarray(signal + gain * noise, np.float32)


def crop_word(signal: Array, sample_rate: int) -> Word:
    """Return the word in `signal`, with up to `MARGIN_SECONDS` on either side."""
    factor = sample_rate // SAMPLE_RATE
    narrowband = signal[: len(signal) // factor * factor].reshape(-1, factor).mean(axis=1)
    start, stop = (factor * index for index in find_endpoints(narrowband))
    excess = max(0, stop - start - MAX_WORD_SECONDS * sample_rate) // 2
    start, stop, margin = start + excess, stop - excess, int(MARGIN_SECONDS * sample_rate)
    first = max(0, start - margin)
    cropped = signal[first : stop + margin]
    return Word(np.asarray(cropped - cropped.mean(), np.float32), start - first, stop - first)
