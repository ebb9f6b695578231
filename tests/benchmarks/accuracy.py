"""Accuracy on unseen speakers in four conditions: `islands launch` beside standard networks.

    python -m tests.benchmarks.accuracy DATA CORPUS --rows peers hmm 13000 4000 unlimited

DATA holds CORPUS and the directories `noise`, `more-noise` and `impulse-responses`. Every
recognizer is trained on the search speakers of one fold, and tested on its held-out speakers.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import islands
from recognizer import Recognizer
from recognizer.audio.clips import read_signals
from recognizer.audio.decoding import decode_audio
from recognizer.corpus import ignore_progress
from recognizer.matchers.tdnn.data.loader import load_training_data
from recognizer.settings import SpeechSettings
from tests.benchmarks.accuracy_conditions import CONDITIONS, create_conditions

PEER_NAMES = ("TC-ResNet8", "DS-CNN-S")


class Benchmark:
    def __init__(self, directory, corpus_name, fold):
        self.tables = {"source": directory / corpus_name, "data": {"fold": fold}}
        data = load_training_data(SpeechSettings(**self.tables), ignore_progress)
        self.dataset, self.sample_rate = data.dataset, data.sample_rate

        def read_directories(*names):
            paths = sorted(path for name in names for path in (directory / name).glob("*.flac"))
            return [decode_audio(path, 60, self.sample_rate) for path in paths]

        self.conditions = create_conditions(
            self.read_clips(self.dataset.held_out),
            self.sample_rate,
            read_directories("noise", "more-noise"),
            read_directories("impulse-responses"),
        )

    def read_clips(self, utterances):
        return list(read_signals(utterances.get_clips(), self.sample_rate))

    def print_row(self, name, predict_words, size=""):
        accuracies = [
            100
            * np.mean(predict_words(clips) == np.resize(self.dataset.held_out.words, len(clips)))
            for clips in self.conditions.values()
        ]
        cells = [name, size, *(f"{value:.1f}" for value in (*accuracies, np.mean(accuracies)))]
        print(f"| {' | '.join(cells)} |", flush=True)

    def print_model(self, name, model, size):
        def predict_words(clips):
            return np.array(
                [model.signal_scores(clip, self.sample_rate).argmax() for clip in clips]
            )

        self.print_row(name, predict_words, size)

    def measure_peers(self, names, seed):
        from tests.benchmarks.accuracy_peers import create_training_set, train_peer

        search, rng = self.dataset.search, np.random.default_rng(seed)
        copies = create_training_set(self.read_clips(search), self.sample_rate, rng)
        for name in names:
            self.print_row(name, train_peer(name, copies, search.words, self.sample_rate, seed))

    def measure_hmm(self):
        problem = Recognizer(**self.tables)
        model = problem.model(*problem.matcher.get_baselines()["all features"], all_speakers=False)
        self.print_model("`hmm`", model, f"{len(model.to_bytes()):,} bytes")

    def measure_launch(self, max_bytes, extras, **options):
        """Measure the exported winner and `extras`, which get the same retraining."""
        start_time = time.process_time()
        problem = Recognizer(**self.tables, recognizer={"matcher": "tdnn", "max_bytes": max_bytes})
        run = islands.evolve(problem, config="neural", workers=0, quiet=True, **options)
        print(f"The launch took {time.process_time() - start_time:.0f} CPU-seconds: {run.path}")
        matcher, spaces = problem.matcher, {space.kind: space for space in problem.spaces}
        space = spaces["parameters"]
        genomes = {"winner": (spaces[run.best.kind], run.best.genes)}
        if "fixed" in extras:
            genomes["fixed recipe"] = space, matcher.get_initial_genomes(space)[0]
        if "random" in extras:
            genomes["random search"] = space, search_randomly(matcher, space, run)
        recipes = {name: matcher.codec.decode_genome(*each) for name, each in genomes.items()}
        trained = {name: (recipe, matcher.train_recipe(recipe)) for name, recipe in recipes.items()}
        if "baseline" in extras:
            trained["baseline"] = matcher.train_baseline(recipes["winner"])
        for name, (recipe, layers) in trained.items():
            model = problem.assessor.retrain_model(recipe, layers, self.dataset.search)
            size = "{:,} bytes, {:,} MACs".format(*recipe.measure_cost(len(model.vocabulary)))
            self.print_model(f"{name}, max_bytes={max_bytes}", model, size)


def search_randomly(matcher, space, run):
    """Return the best random recipe, after as many seconds of evaluation as `run` had."""
    rng, scored = np.random.default_rng(0), []
    deadline = time.perf_counter() + run.memo.select("duration").sum().collect().item()
    while time.perf_counter() < deadline:
        genomes = space.sample(1, rng)
        fitness, _, _, byte_count, *_ = matcher.score_genomes(space, genomes)[0]
        scored.append((byte_count <= matcher.codec.limits.bytes, fitness, genomes[0]))
    return max(scored, key=lambda entry: entry[:2])[2]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus")
    parser.add_argument("--rows", nargs="+", default=["peers", "hmm", "13000", "4000", "unlimited"])
    parser.add_argument("--extras", nargs="*", default=["baseline", "fixed", "random"])
    parser.add_argument("--peers", nargs="+", default=PEER_NAMES, choices=PEER_NAMES)
    parser.add_argument("--fold", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=int)
    parser.add_argument("--out", type=Path, default="runs", help="Runs found here are reused.")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.data, arguments.corpus, arguments.fold)
    print(f"| {arguments.corpus} | Size | {' | '.join(CONDITIONS)} | Mean |\n{'|---' * 7}|")
    for row in arguments.rows:
        if row == "peers":
            benchmark.measure_peers(arguments.peers, arguments.seed)
        elif row == "hmm":
            benchmark.measure_hmm()
        else:
            limit = None if row == "unlimited" else int(row)
            options = {"seed": arguments.seed, "budget": arguments.budget, "resume": True}
            out = arguments.out / f"{arguments.corpus}-{arguments.fold}-{row}"
            benchmark.measure_launch(limit, arguments.extras, out=out, **options)
