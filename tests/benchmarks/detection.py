"""Detection in streams: python -m tests.benchmarks.detection RUN SPEECH NOISE...

SPEECH is a directory of long recordings without the vocabulary, and each NOISE is a directory of
noise recordings. The words are those of the held-out speakers of RUN.
"""

import sys
from pathlib import Path

import numpy as np

from recognizer import Detector
from recognizer.audio.decoding import decode_audio
from recognizer.audio.files import list_audio_files
from recognizer.audio.signals import convert_signal
from recognizer.frontends import SAMPLE_RATE
from recognizer.frontends.endpoints import find_endpoints
from tests.benchmarks.held_out_model import load_held_out
from tests.benchmarks.markdown import print_header, print_row

CONDITIONS = ((10, 2.5), (10, 1.5), (40, 2.5), (5, 2.5), (0, 2.5))
"""The SNR in dB over each word's recording, and the seconds from one recording to the next."""
THRESHOLDS = (0.5, 0.9)
REPEAT_COUNT = 2
NOISE_LEVEL = 0.003
CHUNK_SECONDS = 0.04
MAX_DELAY_SECONDS = 0.8


def read_directory(directory, sample_rate):
    return [
        decode_audio(directory / name, 3600, sample_rate) for name in list_audio_files(directory)
    ]


def create_stream(recordings, noise, sample_rate, snr_db, period, rng):
    """Return `noise` with the `recordings` in it, and each word's start, end and label."""
    length = int((len(recordings) + 2) * period * sample_rate)
    stream = np.resize(np.roll(noise, rng.integers(len(noise))), length) * NOISE_LEVEL / noise.std()
    words = []
    for index, (word, signal) in enumerate(recordings, 1):
        offset = int((index * period + rng.uniform(0, 0.04)) * sample_rate)
        gain = NOISE_LEVEL * 10 ** (snr_db / 20) / signal.std()
        stream[offset : offset + len(signal)] += gain * (signal - signal.mean())
        start, stop = offset / sample_rate + np.divide(
            find_endpoints(convert_signal(signal, sample_rate)), SAMPLE_RATE
        )
        words.append((start, stop, word))
    return stream, words


def run_detector(detector, stream):
    """Yield each detection, with the time of the stream at which it was returned."""
    chunk_length = int(CHUNK_SECONDS * detector.sample_rate)
    for start in range(0, len(stream), chunk_length):
        for detection in detector.process(stream[start : start + chunk_length]):
            yield detection, (start + chunk_length) / detector.sample_rate
    yield from ((each, len(stream) / detector.sample_rate) for each in detector.flush())


def measure_condition(detector, recordings, noises, snr_db, period):
    """Return the shares of words detected and of wrong detections, and two latency quantiles."""
    rng, latencies, wrong_count = np.random.default_rng(0), [], 0
    order = np.concatenate([rng.permutation(len(recordings)) for _ in range(REPEAT_COUNT)])
    for noise, indices in zip(noises, np.array_split(order, len(noises)), strict=True):
        part = [recordings[index] for index in indices]
        stream, words = create_stream(part, noise, detector.sample_rate, snr_db, period, rng)
        for detection, time in run_detector(detector, stream):
            for start, end, word in words:
                if word == detection.word and start < time < end + MAX_DELAY_SECONDS:
                    latencies.append(time - end)
                    words.remove((start, end, word))
                    break
            else:
                wrong_count += 1
    quantiles = (f"{1000 * value:.0f} ms" for value in np.quantile(latencies, [0.5, 0.95]))
    return f"{len(latencies) / len(order):.1%}", f"{wrong_count / len(order):.1%}", *quantiles


def count_alarms(detector, signals):
    return sum(len(detector.process(signal) + detector.flush()) for signal in signals)


def print_results(model, recordings, speech_directory, noise_directories):
    detector, rate = Detector(model), model.sample_rate
    recordings = [(word, signal) for word, signal in recordings if word in model.vocabulary]
    noises = [noise for path in noise_directories for noise in read_directory(path, rate)]
    print_header("SNR", "A word every", "Detected", "Wrong", "Median latency", "95th percentile")
    for snr_db, period in CONDITIONS:
        results = measure_condition(detector, recordings, noises, snr_db, period)
        print_row(f"{snr_db} dB", f"{period} s", *results)
    speech = read_directory(speech_directory, rate)
    audio = {"Speech, even files": speech[::2], "Speech, odd files": speech[1::2], "Noise": noises}
    titles = [f"{name}, {sum(map(len, each)) / rate / 60:.0f} min" for name, each in audio.items()]
    print_header("Threshold", "Detected at 10 dB", *titles)
    for threshold in sorted([detector.threshold, *THRESHOLDS]):
        detector = Detector(model, threshold=threshold)
        detected = measure_condition(detector, recordings, noises, *CONDITIONS[0])[0]
        counts = (count_alarms(detector, signals) for signals in audio.values())
        print_row(f"{threshold:.2f}", detected, *counts)


if __name__ == "__main__":
    run_directory, speech_directory, *noise_directories = map(Path, sys.argv[1:])
    print_results(*load_held_out(run_directory), speech_directory, noise_directories)
