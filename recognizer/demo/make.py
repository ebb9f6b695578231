"""Generates the demo corpus: `python -m recognizer.demo.make [DIRECTORY]`. Needs espeak-ng.

The shape is that of Smith's corpus: his 20 words, 22 speakers, over the telephone.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from scipy.signal import butter, lfilter, resample_poly, sosfilt

from islands.core.arrays import Array
from recognizer.audio.decoding import read_audio
from recognizer.demo import DEMO_DIRECTORY
from recognizer.frontends import SAMPLE_RATE

WORDS = """zero one two three four five six seven eight nine
    enter erase help yes no go repeat rubout start stop"""
VOICES = """m1 f1 m2 f2 m3 f3 m4 f4 m5 f5 m6 Annie m7 linda m8 steph
    klatt belinda klatt2 Andrea david aunty"""
ACCENTS = ("en-us", "en", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-gb-x-gbclan", "en-us-nyc")
TAKE_COUNT = 2
SNR_DB = (6, 20)
BIT_RATE = 12_000


def synthesize_word(word: str, voice: str, pitch: int, words_per_minute: int) -> Array:
    """Return `word` as espeak-ng's `voice` says it, at `pitch` and `words_per_minute`."""
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "word.wav")
        options = ["-v", voice, "-p", str(pitch), "-s", str(words_per_minute), "-z"]
        subprocess.run(["espeak-ng", *options, "-w", file, word], check=True)
        return read_audio(file)


def simulate_telephone_channel(
    speech: Array, line: np.random.Generator, take: np.random.Generator
) -> Array:
    """Filter `speech` and add noise. `line` draws per-speaker values, `take` all others."""
    # Resampling simulates a shorter or longer vocal tract.
    speech = resample_poly(speech, 100, line.integers(92, 109) + take.integers(-2, 3))
    speech = lfilter([1, line.uniform(-0.8, 0.5)], 1, speech)
    edges = line.uniform(250, 400), line.uniform(2900, 3500)
    band = butter(3, edges, "bandpass", fs=SAMPLE_RATE, output="sos")
    speech = sosfilt(band, speech)
    padded = np.pad(speech / speech.std(), take.integers(SAMPLE_RATE // 12, SAMPLE_RATE // 6, 2))
    noise = sosfilt(band, lfilter([1], [1, -line.uniform(0, 0.9)], take.normal(size=len(padded))))
    snr_db = line.uniform(*SNR_DB) + take.uniform(-3, 3)
    saturated = np.tanh((padded + noise / noise.std() / 10 ** (snr_db / 20)) / line.uniform(3, 8))
    return np.asarray(saturated * take.uniform(0.3, 0.8), np.float32)


def write_opus(signal: Array, path: Path) -> None:
    """Encode the mono `signal` to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", container_options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=SAMPLE_RATE, layout="mono")
        stream.cctx.bit_rate = BIT_RATE
        frame = av.AudioFrame.from_ndarray(signal[None], format="flt", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def generate_corpus(directory: Path) -> None:
    """Write every take of every word and voice below `directory`."""
    for voice_index, variant in enumerate(VOICES.split()):
        voice = f"{ACCENTS[voice_index % len(ACCENTS)]}+{variant}"
        rng = np.random.default_rng([0, voice_index])
        for word in WORDS.split():
            for take in range(1, TAKE_COUNT + 1):
                speech = synthesize_word(
                    word, voice, int(rng.integers(30, 70)), int(rng.integers(130, 200))
                )
                signal = simulate_telephone_channel(
                    speech, np.random.default_rng([1, voice_index]), rng
                )
                write_opus(signal, directory / word / f"voice{voice_index + 1:02}_{take}.opus")


if __name__ == "__main__":
    generate_corpus(Path(sys.argv[1]) if sys.argv[1:] else DEMO_DIRECTORY)
