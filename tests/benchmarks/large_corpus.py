"""Time and memory on one-second clips of 35 words: python -m tests.benchmarks.large_corpus DATA

The clips are perturbed copies of the public corpora, in the layout of Speech Commands. They take
32 kB each in the temporary directory.
"""

import argparse
import os
import shlex
import tempfile
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from recognizer.audio.decoding import read_word
from recognizer.corpus import DataSettings, list_source
from tests.benchmarks.commands import format_bytes, measure_command
from tests.benchmarks.markdown import print_header, print_row

CORPORA = "commands20", "fsdd", "speech-commands"
WORD_COUNT, SAMPLE_RATE = 35, 16_000


def list_recordings(data):
    """Return the (path, speaker) pairs of each word. Each corpus has its own words."""
    recordings = {}
    for corpus in CORPORA:
        index = list_source(data / corpus, DataSettings())
        for item in index.items:
            word = f"{corpus[0]}{item.word}"
            recordings.setdefault(word, []).append((index.get_clip(item).path, item.speaker))
    return list(recordings.items())[:WORD_COUNT]


def perturb_signal(signal, rng):
    """Return one second with `signal` at a random speed, offset and gain, in faint noise."""
    times = np.arange(0, len(signal), rng.uniform(0.9, 1.1))[:SAMPLE_RATE]
    word = np.interp(times, np.arange(len(signal)), signal) / np.abs(signal).max()
    offset = rng.integers(SAMPLE_RATE - len(word) + 1)
    clip = rng.uniform(-0.002, 0.002, SAMPLE_RATE)
    clip[offset : offset + len(word)] += rng.uniform(0.2, 0.9) * word
    return (clip * 32_767).astype(np.int16)


def generate_corpus(data, directory, clip_count):
    """Write `clip_count` clips. Each pass over a word's recordings has new speaker IDs."""
    rng = np.random.default_rng(0)
    for word_index, (word, recordings) in enumerate(list_recordings(data)):
        (directory / word).mkdir(parents=True)
        read_signal = cache(lambda path: read_word(path, SAMPLE_RATE))
        for index in range(len(range(word_index, clip_count, WORD_COUNT))):
            copy, take = divmod(index, len(recordings))
            path, speaker = recordings[take]
            name = f"{zlib.crc32(f'{speaker} {copy}'.encode()):08x}_nohash_{take}.wav"
            wavfile.write(
                directory / word / name, SAMPLE_RATE, perturb_signal(read_signal(path), rng)
            )


def main(data, clips, launch):
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_CACHE_HOME"] = str(Path(directory, "cache"))
        generate_corpus(data, corpus := Path(directory, "corpus"), clips)
        print_header(f"{clips:,} clips", "First generation", "In all", "Peak of all processes")
        for title in ("`launch --dry-run`", "The same, cached"):
            result = measure_command("launch", corpus, "--dry-run")
            print_row(title, "", f"{result.seconds:.0f} s", format_bytes(result.total_bytes))
        for index, options in enumerate(launch):
            result = measure_command(
                "launch",
                corpus,
                *shlex.split(options),
                output_directory=corpus.with_name(f"{index}"),
            )
            print_row(
                f"`launch {options}`, cached",
                f"{result.first_generation_seconds:.0f} s",
                f"{result.seconds:.0f} s",
                format_bytes(result.total_bytes),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=100_000)
    parser.add_argument(
        "--launch", action="append", default=[], help="Also launch with these options. Repeatable."
    )
    main(**vars(parser.parse_args()))
