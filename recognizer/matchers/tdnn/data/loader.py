"""Turns a corpus into an example pool for training and a validation set for scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array, Flags
from islands.core.errors import InputError
from recognizer.audio.augmentation_clips import Environment, Word, crop_word
from recognizer.audio.augmentation_noise import SEGMENT_SECONDS, create_noise
from recognizer.audio.clips import estimate_sample_rate, read_signals
from recognizer.audio.noise import Noise
from recognizer.audio.settings import NoiseSettings
from recognizer.corpus import ProgressCallback, TaskMapper, load_dataset, map_locally
from recognizer.dataset import Dataset, Utterances
from recognizer.frontends.causal import SAMPLE_RATES
from recognizer.matchers import AUDIO_MATCHER, MATCHERS
from recognizer.matchers.tdnn.data import pool
from recognizer.matchers.tdnn.data.examples import DEFAULT_SNR_DB, ExamplePool, choose_frame_count
from recognizer.matchers.tdnn.data.recordings import (
    read_negatives,
    read_recordings,
    sample_excerpts,
)
from recognizer.matchers.tdnn.data.sampling import (
    MAX_VALIDATION_CLIPS,
    sample_rows,
    select_validation,
)
from recognizer.matchers.tdnn.data.validation import ValidationSet
from recognizer.matchers.tdnn.inference.tdnn import extract_clip_features
from recognizer.settings import SpeechSettings

PERTURBED_COPY_COUNT = 4
MEASURED_SNR_DB = (0.0, 15.0)
MAX_TRAINING_CLIPS = 40_000
MAX_COPY_COUNT = 48
STEPS_PER_CLIP = 4
STEP_RANGE = (1_500, 5_000)
SEGMENTS_PER_STEP = 3
NEGATIVE_COPY_COUNT = 3
STEPS_PER_NOISE = 12
MAX_BABBLE_WORDS = 200


@dataclass(frozen=True)
class TrainingData:
    """The audio of a run.

    Attributes:
        dataset: A corpus of recordings.
        noise: The user's noise.
        requested_steps: The setting `recognizer.steps`.
        map_tasks: Runs the decoding and the augmentation of the training clips.
    """

    dataset: Dataset
    noise: Noise | None
    requested_steps: int | None
    map_tasks: TaskMapper

    @cached_property
    def sample_rate(self) -> int:
        """The front end's highest rate that the search speakers' recordings support."""
        source_rate = estimate_sample_rate(self.dataset.search.get_clips())
        return SAMPLE_RATES[1] if source_rate > 1.25 * SAMPLE_RATES[0] else SAMPLE_RATES[0]

    @cached_property
    def is_validation(self) -> Flags:
        """Which search utterances score candidates; the others train them."""
        return select_validation(self.dataset.search.speakers, self.dataset.search.words)

    @cached_property
    def step_count(self) -> int:
        """The training steps of a recipe of length 1."""
        default = np.clip(STEPS_PER_CLIP * np.sum(~self.is_validation), *STEP_RANGE)
        return self.requested_steps or int(default)

    @property
    def measured_snr_range_db(self) -> tuple[float, float]:
        """The range of the SNR in perturbed validation and held-out clips."""
        return self.noise.snr_range_db if self.noise else MEASURED_SNR_DB

    def compute_digests(self) -> dict[str, str]:
        """Return the fingerprint of the audio."""
        return self.dataset.fingerprint | {
            "noise": self.noise.fingerprint if self.noise else "none",
            "negatives": self.dataset.negatives.compute_digest(),
            "background noise": self.dataset.background_noise.compute_digest(),
            "sample rate": str(self.sample_rate),
        }

    def read_words(self, utterances: Utterances) -> Iterator[Word]:
        """Decode and crop `utterances`, one at a time."""
        signals = read_signals(utterances.get_clips(), self.sample_rate)
        return (crop_word(signal, self.sample_rate) for signal in signals)

    def create_pool(self, utterances: Utterances) -> ExamplePool:
        """Return the pool for `utterances`. Its size is bounded, whatever their number."""
        rng, rate = np.random.default_rng(1), self.sample_rate
        utterances = utterances[sample_rows(utterances.words, MAX_TRAINING_CLIPS, rng)]
        segment_count = SEGMENTS_PER_STEP * min(self.step_count, 4 * STEP_RANGE[1])
        copy_count = int(np.clip(round(segment_count / len(utterances)), 1, MAX_COPY_COUNT))
        speech = pool.perturb_clips(utterances.get_clips(), rate, copy_count, self.map_tasks)
        negatives = pool.join_segments(
            copy
            for word in self._negatives[0]
            for copy in pool.create_copies(word, rate, NEGATIVE_COPY_COUNT, rng)
        )
        noises, length = self._create_noises(rng), SEGMENT_SECONDS * rate
        background = list(read_recordings(self.dataset.background_noise.search, rate))
        noises += sample_excerpts(background, len(noises) // 2, length, rng)
        ranges = [DEFAULT_SNR_DB] * len(noises)
        if self.noise:
            noises += sample_excerpts(
                self.noise.read_parts(rate, held_out=False), len(noises), length, rng
            )
            ranges += [self.noise.snr_range_db] * (len(noises) - len(ranges))
        return ExamplePool(
            sample_rate=rate,
            word_count=len(self.dataset.vocabulary),
            speech=speech,
            words=utterances.words.astype(np.int64).repeat(copy_count),
            noise=pool.convert_signals(noises, rate),
            snr_ranges_db=np.array(ranges, float),
            negatives=negatives,
            frame_count=choose_frame_count(speech),
        )

    def create_environment(self, held_out: bool) -> Environment:
        """Return the noise to measure in: the user's, or newly synthesised noise."""
        if self.noise:
            parts = self.noise.read_parts(self.sample_rate, held_out)
            return Environment(parts, self.noise.snr_range_db, self.sample_rate)
        noises = self._create_noises(np.random.default_rng([2, held_out]), 100)
        return Environment(noises, MEASURED_SNR_DB, self.sample_rate)

    def create_validation_set(self) -> ValidationSet:
        """Return each validation clip as it is, in perturbed copies, and reversed."""
        rng, environment = np.random.default_rng(3), self.create_environment(held_out=False)
        utterances = self.dataset.search[self.is_validation]
        utterances = utterances[sample_rows(utterances.words, MAX_VALIDATION_CLIPS, rng)]
        features, negatives = [], []
        for word in self.read_words(utterances):
            copies = [environment.perturb_word(word, rng) for _ in range(PERTURBED_COPY_COUNT)]
            features += [
                extract_clip_features(c, self.sample_rate) for c in (word.samples, *copies)
            ]
            negatives.append(extract_clip_features(word.samples[::-1], self.sample_rate))
        negatives += [
            extract_clip_features(w.samples, self.sample_rate) for w in self._negatives[1]
        ]
        is_clean = np.arange(len(features)) % (1 + PERTURBED_COPY_COUNT) == 0
        words = utterances.words.repeat(1 + PERTURBED_COPY_COUNT)
        return ValidationSet(features, words, is_clean, negatives)

    @cached_property
    def _negatives(self) -> tuple[list[Word], list[Word]]:
        """The user's negatives: four fifths for training, and the others for calibration."""
        training = read_negatives(self.dataset.negatives.search, self.sample_rate)
        calibration = training[4::5]
        del training[4::5]
        return training, calibration

    @cached_property
    def _babble_speech(self) -> list[Array]:
        training = self.dataset.search[~self.is_validation]
        rows = sample_rows(training.words, MAX_BABBLE_WORDS, np.random.default_rng(4))
        return [word.spoken_samples for word in self.read_words(training[rows])]

    def _create_noises(self, rng: Generator, max_count: int = 400) -> list[Array]:
        count = int(np.clip(self.step_count // STEPS_PER_NOISE, 8, max_count))
        return [create_noise(self._babble_speech, self.sample_rate, rng) for _ in range(count)]


def load_training_data(
    settings: SpeechSettings, progress: ProgressCallback, map_tasks: TaskMapper = map_locally
) -> TrainingData:
    """Load the corpus and the noise of `settings`. The other arguments are `load_dataset`'s.

    Raises:
        InputError: The source cannot be used, or is a table of features.
    """
    noise = Noise.from_settings(settings.noise)
    front_end = MATCHERS[AUDIO_MATCHER].front_end  # Extracting it finds the faulty files.
    dataset = load_dataset(
        settings.source, settings.data, NoiseSettings(), front_end, progress, map_tasks
    )
    if not dataset.front_end:
        raise InputError(
            f"The matcher tdnn needs recordings, but {settings.source} is a table of features. "
            "Use the matcher templates."
        )
    return TrainingData(dataset, noise, settings.recognizer.steps, map_tasks)
