import shutil
import wave
import zlib
from itertools import product

import numpy as np
import pytest

from recognizer.audio.settings import NoiseSettings
from recognizer.corpus import DataSettings, load_dataset
from recognizer.demo import DEMO_DIRECTORY


@pytest.fixture
def write_recording():
    """Writes a short tone between silences, seeded by `seed_name` or else by the path."""

    def write_recording(path, seed_name=None, samples=None):
        rng = np.random.default_rng(zlib.crc32(ascii(seed_name or path.parts[-3:]).encode()))
        if samples is None:
            tone = 0.3 * np.sin(np.arange(1600) * rng.uniform(0.3, 1.5))
            samples = np.pad(tone, 800) + rng.normal(0, 0.001, 3200)
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes((samples * 32767).astype("<i2").tobytes())
        return path

    return write_recording


@pytest.fixture
def corpus(tmp_path, write_recording):
    """3 words x 4 speakers x 3 takes."""
    for word, speaker, take in product(
        ["yes", "no", "stop"], ["anna", "bob", "carla", "george"], "123"
    ):
        write_recording(tmp_path / "corpus" / word / f"{speaker}_{take}.wav")
    return tmp_path / "corpus"


@pytest.fixture(scope="session")
def copy_demo_recordings(tmp_path_factory):
    """Returns a new corpus of the demo's recordings of `words` whose names match `pattern`."""

    def copy_demo_recordings(words, pattern):
        directory = tmp_path_factory.mktemp("corpus")
        for word in words:
            (directory / word).mkdir()
            for file in (DEMO_DIRECTORY / word).glob(pattern):
                shutil.copy(file, directory / word)
        return directory

    return copy_demo_recordings


@pytest.fixture
def read_dataset():
    def read_dataset(source, noise=None, snr_db=0, front_end="smith", **data):
        noise = NoiseSettings(source=noise and str(noise), snr_db=snr_db)
        return load_dataset(source, DataSettings(**data), noise, front_end)

    return read_dataset


@pytest.fixture
def get_labels():
    """Each utterance's name with its word and speaker."""

    def get_labels(dataset):
        return {
            name: (dataset.vocabulary[word], dataset.speaker_names[speaker])
            for side in (dataset.search, dataset.held_out)
            for name, word, speaker in zip(side.names, side.words, side.speakers, strict=True)
        }

    return get_labels
