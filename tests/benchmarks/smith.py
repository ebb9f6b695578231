"""Smith's experiments, and remedies for duplicates: python -m tests.benchmarks.smith CORPUS"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

import islands
from islands.core.config import load_config
from recognizer import Recognizer
from tests.benchmarks.markdown import print_header, print_row

SEEDS = range(20)
BANDS = ("low_r", "mid_r", "high_r", "average", "amplitude")
VARIANTS = {
    "Smith's GA": {},
    "with memory": {"revisits": False},
    "population 100": {"population": 100},
    "population 300": {"population": 300},
}


def run_search(scorer, name, seed=0, **changes):
    tables = {table: keys | changes for table, keys in load_config(name)["islands"].items()}
    return islands.evolve(scorer, config={"islands": tables}, seed=seed, workers=0, quiet=True)


def measure_duplicates(scorer, optimum, utterances):
    print_header(
        "Search",
        "New a generation, 0 to 9",
        "40 to 49",
        "Repeats",
        "Evaluations",
        "Optimum found",
        "Utterances short of it",
    )
    for title, changes in VARIANTS.items():
        runs = [run_search(scorer, "smith-masks", seed, **changes) for seed in SEEDS]
        new_counts = np.array([run.generations.collect()["new"] for run in runs])
        bests = np.array([run.best.fitness for run in runs])
        repeats = 1 - new_counts.mean() / changes.get("population", 30)
        figures = (
            f"{new_counts[:, :10].mean():.1f}",
            f"{new_counts[:, 40:].mean():.1f}",
            f"{repeats:.0%}",
        )
        found = f"{(bests == optimum).sum()} of {len(runs)}"
        print_row(
            title,
            *figures,
            f"{new_counts.sum(axis=1).mean():,.0f}",
            found,
            f"{utterances * (optimum - bests).mean():.1f}",
        )


def compare_methods(scorer, exhaustive, baseline):
    print_header("Method", "Evaluations", "Accuracy", "Features", "Sizes at which it is optimal")
    print_row("all features", 1, f"{baseline:.1%}", 19, "")
    optima = [entry["fitness"] for entry in exhaustive.summary["front"]]
    for name in ("add-on", "knock-out", "exhaustive"):
        run = exhaustive if name == "exhaustive" else run_search(scorer, name)
        optimal = sum(
            entry["fitness"] == optimum
            for entry, optimum in zip(run.summary["front"], optima, strict=True)
        )
        figures = f"{run.summary['evaluations']:,}", f"{run.best.fitness:.1%}", run.best.size
        print_row(name, *figures, f"{optimal} of 19")


def measure_band_importance(scorer, names, exhaustive):
    runs = [run_search(scorer, "smith-weights", seed) for seed in SEEDS]
    print(f"\nWeights: median best {np.median([run.best.fitness for run in runs]):.1%}")
    weights = np.mean([run.best.genome for run in runs], axis=0)
    masks, fitness = exhaustive.memo.select("genome", "fitness").collect()
    masks, fitness = masks.explode().to_numpy().reshape(-1, 19) > 0, fitness.to_numpy()
    print_header(
        "Features", "Mean weight in the winners", "Points lost by the best mask without them"
    )
    for band in BANDS:
        members = np.array([band in name for name in names])
        loss = fitness.max() - fitness[~masks[:, members].any(axis=1)].max()
        print_row(band, f"{weights[members].mean():.1f}", f"{100 * loss:.1f}")


def measure_model_size(problem, exhaustive):
    print_header("Features", "Best accuracy", "Bytes a word", "Words in the room of 160")
    full_bytes = problem.describe_problem()["baseline"]["bytes_per_word"]
    for size in (19, 16, 12, 8, 6):
        best = exhaustive.top(1, pl.col("size") == size)[0]
        size_bytes = problem.assess_genome(islands.Mask(19), best.genome)["bytes_per_word"]
        print_row(size, f"{best.fitness:.1%}", f"{size_bytes:,}", 160 * full_bytes // size_bytes)


def main(corpus):
    settings = load_config("smith-masks")
    problem = Recognizer(corpus, data=settings["data"], recognizer=settings["recognizer"])
    scorer, space = problem.get_worker_problem(), islands.Mask(19)
    exhaustive = run_search(scorer, "exhaustive")
    all_masks, start_time = space.enumerate_genomes(0, space.genome_count), time.process_time()
    scorer.score(space, all_masks)
    print(f"Scoring all {len(all_masks):,} masks: {time.process_time() - start_time:.2f} CPU s")
    compare_methods(scorer, exhaustive, problem.describe_problem()["baseline"]["search"])
    measure_duplicates(scorer, exhaustive.best.fitness, len(problem.dataset.search))
    measure_band_importance(scorer, problem.feature_names, exhaustive)
    measure_model_size(problem, exhaustive)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    main(parser.parse_args().corpus)
