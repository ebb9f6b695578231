"""Networks and audio streams for the tests of rejection, detection and the exported C."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from recognizer import Model
from recognizer.audio.decoding import read_word
from recognizer.demo import DEMO_DIRECTORY
from recognizer.frontends import causal
from recognizer.matchers.tdnn.inference.network import WEIGHT_STEPS, Layer
from recognizer.matchers.tdnn.inference.rescoring import NO_HMMS, WordHmms
from recognizer.matchers.tdnn.inference.tdnn import Calibration, Tdnn

VOCABULARY = ("five", "go", "nine", "yes")
QUIET_SPEAKERS = (9, 10, 14)
"""Little noise starts and stops with their recordings, so these can be pasted into a stream."""
PERIOD_SECONDS = 2
STRICT_FLAGS = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")


@cache
def load_demo_model():
    """Return a network for `VOCABULARY`. It is stored, because training depends on the CPU."""
    return Model.load(Path(__file__).with_name("stored") / "format-2" / "tdnn.model")


def list_recordings(speaker_count=3):
    """Return one demo recording of each word of `VOCABULARY` for each speaker."""
    names = [f"voice{number:02}_1.opus" for number in QUIET_SPEAKERS[:speaker_count]]
    return [DEMO_DIRECTORY / word / name for name in names for word in VOCABULARY]


def create_stream(paths, sample_rate):
    """Return int16 faint noise, in which recording i starts at `PERIOD_SECONDS` * i + 1 s."""
    length = (PERIOD_SECONDS * len(paths) + 1) * sample_rate
    stream = np.random.default_rng(0).normal(0, 40, length)
    for index, path in enumerate(paths):
        signal = read_word(path, sample_rate)
        start = (PERIOD_SECONDS * index + 1) * sample_rate
        stream[start : start + len(signal)] += 12_000 * signal / np.abs(signal).max()
    return stream.astype("<i2")


def create_random_hmms(rng, word_count):
    """Return untrained word HMMs, whose penalties are comparable to a random network's margins."""
    feature_count, bits = int(rng.integers(10, 31)), int(rng.integers(2, 6))
    return WordHmms(
        indices=np.sort(rng.choice(30, feature_count, replace=False)).astype(np.uint8),
        centres=rng.integers(-200, 200, feature_count, np.int16),
        multipliers=rng.integers(10, 400, feature_count, np.int16),
        steps=rng.integers(1, 9, feature_count, np.uint8),
        codes=rng.integers(2**bits, size=(7 * word_count + 1, feature_count), dtype=np.uint8),
        bits=bits,
        penalty_multiplier=20,
        max_penalty=300,
    )


def create_random_model(seed, sample_rate, vocabulary):
    """Return an untrained network with odd widths, some of the bands, and every bit width.

    It has word HMMs unless `seed` is 0.
    """
    rng = np.random.default_rng(seed)

    def sample_weights(shape, bits):
        codes = rng.integers(2 ** np.broadcast_to(bits, shape).astype(int))
        return ((2 * codes - (2 ** np.int64(bits) - 1)) * WEIGHT_STEPS[bits]).astype(np.int16)

    def create_layer(input_count, output_count, lower, kernel_size=1, tap_count=0):
        bits, tap_bits = rng.integers(1, 9, input_count, np.uint8), int(rng.integers(1, 9))
        weights = sample_weights((kernel_size, input_count, output_count), bits[:, None])
        taps = sample_weights((tap_count, input_count), tap_bits)
        multipliers = rng.integers(0, 256, output_count, np.uint8)
        biases = rng.integers(-20, 21, output_count, np.int8)
        return Layer(weights, bits, taps, tap_bits, multipliers, biases, 15, 1, lower, 255)

    layers = (
        create_layer(19, 7, -255),
        create_layer(7, 13, 0, kernel_size=3),
        *(create_layer(13, 13, 0, tap_count=5) for _ in range(seed % 3)),
        create_layer(13, 3 * len(vocabulary), -511),
    )
    bands = np.sort(rng.choice(causal.BAND_COUNT, 19, replace=False))
    hmms = create_random_hmms(rng, len(vocabulary)) if seed else NO_HMMS
    tdnn = Tdnn(sample_rate, bands, layers, len(vocabulary), 20, Calibration(0.002, -1.0), hmms)
    return Model(vocabulary, (), 0, causal.NAME, "tdnn", tdnn.to_arrays())


def compile_sources(directory, *flags):
    """Compile the C files in `directory` without a warning, and return the program's path."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler named cc")
    program = directory / "program"
    subprocess.run(
        ["cc", *STRICT_FLAGS, *flags, *directory.glob("*.c"), "-lm", "-o", program], check=True
    )
    return program


def format_detections(detections):
    return "".join(
        f"{d.start:.2f}\t{d.end:.2f}\t{d.word}\t{d.confidence:.3f}\n" for d in detections
    )
