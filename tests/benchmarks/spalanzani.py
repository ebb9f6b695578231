"""Spalanzani's experiment in five noises at 0 dB, and warm starts from one noise to another.

python -m tests.benchmarks.spalanzani DATA [--seed N] [--workers N]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import islands
from islands.core.config import load_config
from recognizer import Recognizer
from tests.benchmarks.markdown import print_table

CONFIG = load_config("spalanzani")
ISLANDS = list(CONFIG["islands"])
COLD_BUDGET, WARM_BUDGET = 500, 1000


def print_percentages(titles, scores):
    rows = {**scores, "mean": np.mean(list(scores.values()), axis=0)}
    print_table(
        titles, [[name, *(f"{100 * each:.1f}" for each in row)] for name, row in rows.items()]
    )


def create_noisy_problem(data, noise, snr_db):
    source = noise if noise == "white" else str(next((data / "noise").glob(f"{noise}.*")))
    tables = {"recognizer": CONFIG["recognizer"], "noise": {"source": source, "snr_db": snr_db}}
    return Recognizer(data / "commands20", **tables)


def run_search(problem, names, options, budget=None, **settings):
    tables = {name: CONFIG["islands"][name] for name in names}
    config = {"islands": tables, "migration": CONFIG["migration"], **settings}
    return islands.evolve(problem, config=config, budget=budget, quiet=True, **options)


def get_fitness_values(run, island=0):
    rows = run.memo.filter(pl.col("island") == island).sort("id")
    return rows.select("fitness").collect().to_series().to_numpy()


def count_evaluations_to_target(target, scores):
    return int(np.argmax(scores >= target)) + 1 if scores.max() >= target else f"over {len(scores)}"


def compare_strategies(problems, options):
    """Print the scores of the three islands, and return their runs."""
    runs, results, speeds = {}, {}, []
    for noise, problem in problems.items():
        run = runs[noise] = run_search(problem, ISLANDS, options)
        winners = [run.top(1, pl.col("island") == index)[0].genome for index in range(len(ISLANDS))]
        results[noise] = [run.summary["baseline"], *run.summary["baselines"]]
        results[noise] += [problem.assess_genome(problem.spaces[2], genome) for genome in winners]
        es, cma = (get_fitness_values(run, ISLANDS.index(name)) for name in ("es", "cma"))
        speeds.append(
            [noise, f"{100 * es.max():.1f}", len(es), count_evaluations_to_target(es.max(), cma)]
        )
    for key in ("held_out", "search", "clean_held_out"):
        scores = {noise: [result[key] for result in row] for noise, row in results.items()}
        print_percentages([f"{key}, %", "plain PCA", "least squares", *ISLANDS], scores)
    print_table(["Noise", "ES's final score", "ES's evaluations", "CMA's to reach it"], speeds)
    return runs


def measure_warm_starts(data, problems, runs, options):
    rows = []
    for noise, problem in problems.items():
        cold = get_fitness_values(run_search(problem, ["cma"], options, COLD_BUDGET))
        earlier = runs | {noise: run_search(create_noisy_problem(data, noise, 5), ["cma"], options)}
        warm = [
            run_search(problem, ["cma"], options, WARM_BUDGET, start_from=str(run.path))
            for run in earlier.values()
        ]
        rows.append(
            [
                noise,
                *(
                    count_evaluations_to_target(cold.max(), s)
                    for s in (cold, *map(get_fitness_values, warm))
                ),
            ]
        )
    print(f"Evaluations to the score that a cold start has after {COLD_BUDGET}.")
    print("On the diagonal, the earlier run had the same noise at 5 dB.\n")
    print_table(["New noise", "cold", *(f"from {noise}" for noise in runs)], rows)


def main(data, **options):
    noises = "white", "babble", "ring", "dishes", "city"
    problems = {noise: create_noisy_problem(data, noise, 0) for noise in noises}
    measure_warm_starts(data, problems, compare_strategies(problems, options), options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0)
    main(**vars(parser.parse_args()))
