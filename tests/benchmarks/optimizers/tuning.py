"""Hyperparameters of scikit-learn models: our error after 100 calls, and TPE's after 100 and 200.

python -m tests.benchmarks.optimizers.tuning [--seeds N] [--development]
"""

from functools import partial

import numpy as np

from tests.benchmarks import markdown
from tests.benchmarks.optimizers import models
from tests.benchmarks.optimizers.peers import create_tpe_study
from tests.benchmarks.optimizers.tasks import create_parser, load_or_compute, run_islands


def tune_with_tpe(compute_error, space, seed):
    study = create_tpe_study(seed)
    study.optimize(lambda trial: compute_error(models.suggest_parameters(trial, space)), 200)
    return [trial.value for trial in study.trials]


def tune_with_islands(compute_error, space, seed):
    run = run_islands(compute_error, space, seed, 100, direction="minimize")
    return run.memo.sort("id").collect()["fitness"].to_list()


def load_errors(name, tune, model, dataset, seed_count):
    """(seeds, calls): the lowest error so far."""
    runs = []
    for seed in range(seed_count):
        arguments = (
            models.create_error_function(model, dataset, seed),
            models.MODELS[model][1],
            seed,
        )
        runs.append(load_or_compute(f"{name}/{model}-{dataset}-{seed}", partial(tune, *arguments)))
    return np.minimum.accumulate(runs, axis=1)


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    markdown.print_header(
        "Model, data", "TPE, 100", "TPE, 200", "islands, 100", "Seeds won, tied, lost"
    )
    for task in models.DEVELOPMENT_TASKS if options.development else models.REPORTED_TASKS:
        theirs = load_errors("TPE", tune_with_tpe, *task, options.seeds)
        ours = load_errors("islands", tune_with_islands, *task, options.seeds)[:, -1]
        means = (f"{errors.mean():.4f}" for errors in (theirs[:, 99], theirs[:, -1], ours))
        counts = (np.sum(np.sign(ours - theirs[:, -1]) == sign) for sign in (-1, 0, 1))
        markdown.print_row(", ".join(task), *means, ", ".join(map(str, counts)))


if __name__ == "__main__":
    main()
