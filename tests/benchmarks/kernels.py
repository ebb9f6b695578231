"""The speed of the scoring kernels on one core, and how they scale.

python -m tests.benchmarks.kernels DATA
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from islands import Mask, Projection, Weights
from recognizer import Recognizer
from recognizer.dataset import Utterances
from recognizer.matchers.templates.matcher import TemplateMatcher
from tests.benchmarks.markdown import print_table

BATCH_SIZE = 4096
BASE_SIZE = {"utterances": 1320, "words": 20, "speakers": 22, "features": 19}


def measure_cpu_seconds(function, *arguments):
    """The median processor time of five calls, after one that may compile."""
    times = []
    for _ in range(6):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return np.median(times[1:])


def measure_rate(matcher, space, genomes):
    return len(genomes) / measure_cpu_seconds(matcher.score_genomes, space, genomes)


def score_projection_in_numpy(search, matrix):
    """Leaves out one speaker at a time in NumPy, with templates from the totals less its own."""
    cells = (search.frames @ matrix.T.astype(np.float32)).reshape(len(search), -1)
    one_hot = np.eye(search.words.max() + 1, dtype=np.float32)[search.words]
    moments = np.hstack([np.ones((len(cells), 1), np.float32), cells, cells**2])
    totals, correct_count = one_hot.T @ moments, 0
    for speaker in np.unique(search.speakers):
        is_speaker = search.speakers == speaker
        others = totals - one_hot[is_speaker].T @ moments[is_speaker]
        means, squares = np.split(others[:, 1:] / others[:, :1], 2, axis=1)
        gaps = np.abs(cells[is_speaker, None] - means) - np.sqrt(np.maximum(squares - means**2, 0))
        correct_count += np.sum(
            np.maximum(gaps, 0).sum(axis=2).argmin(axis=1) == search.words[is_speaker]
        )
    return correct_count / len(search)


def score_all_masks(matcher, space):
    for start in range(0, space.genome_count, 4 * BATCH_SIZE):
        matcher.score_genomes(space, space.enumerate_genomes(start, start + 4 * BATCH_SIZE))


def measure_kernel_rates(corpus, rng):
    def create_problem(matcher, features):
        recognizer = {"matcher": matcher, "features": features}
        return Recognizer(corpus, data={"held_out": 0}, recognizer=recognizer)

    mfcc, weights = create_problem("templates", "mfcc").matcher, Weights(39)
    random_genomes = weights.sample(BATCH_SIZE, rng)
    similar_genomes = weights.mutate(np.tile(random_genomes[0], (BATCH_SIZE, 1)), 5, rng)
    rates = {
        "39 weights, 5 mutations from one genome": measure_rate(mfcc, weights, similar_genomes)
    }
    for count in (BATCH_SIZE, 30, 1):
        rates[f"39 random weights, batches of {count:,}"] = measure_rate(
            mfcc, weights, random_genomes[:count]
        )
    smith, masks = create_problem("templates", "smith"), Mask(19)
    rates["All masks of 19, with their enumeration"] = masks.genome_count / measure_cpu_seconds(
        score_all_masks, smith.matcher, masks
    )
    space = smith.spaces[2]
    rates["Refit projection, 19 to 8"] = measure_rate(smith.matcher, space, space.sample(100, rng))
    numpy_seconds = measure_cpu_seconds(
        score_projection_in_numpy, smith.dataset.search, space.start
    )
    rates["The same in plain NumPy"] = 1 / numpy_seconds
    network = create_problem("network", "logmel")
    space = network.spaces[2]
    rates["Network, 20 to 12"] = measure_rate(network.matcher, space, space.sample(100, rng))
    print_table(["Work", "Genomes/s"], [[name, f"{value:,.0f}"] for name, value in rates.items()])


def measure_at_size(rng, utterances, words, speakers, features):
    """The cost of the templates matcher on random words of that shape."""
    labels, speaker_ids = np.arange(utterances) % words, rng.integers(0, speakers, utterances)
    frames = rng.standard_normal((words, 32, features), np.float32)[labels]
    frames += 4 * rng.standard_normal(frames.shape, np.float32)
    search = Utterances(frames, labels, speaker_ids)
    tracemalloc.start()
    matcher = TemplateMatcher(search, words, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    spaces = {Weights(features): 256, Projection(matcher.basis): 10}
    return [
        f"{measure_cpu_seconds(TemplateMatcher, search, words, None):.2f}",
        f"{peak / 1e6:.0f}",
        *(
            f"{measure_rate(matcher, each, each.sample(count, rng)):,.0f}"
            for each, count in spaces.items()
        ),
    ]


def main(data):
    rng = np.random.default_rng(0)
    measure_kernel_rates(data / "commands20", rng)
    sizes = {"As commands20": BASE_SIZE}
    sizes |= {
        f"10 times the {name}": BASE_SIZE | {name: 10 * size} for name, size in BASE_SIZE.items()
    }
    titles = ["Size", "Set-up, s", "Set-up peak, MB", "Random weights/s", "Projections/s"]
    print_table(titles, [[name, *measure_at_size(rng, **size)] for name, size in sizes.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
