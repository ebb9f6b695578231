"""Two objectives: our hypervolume after 1,000 calls, and that of pymoo's NSGA-II after 2,000.

python -m tests.benchmarks.optimizers.fronts [--seeds N]
"""

from functools import partial

import moocore
import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.problems.functional import FunctionalProblem
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.preprocessing import scale

from islands import Mask, Real
from tests.benchmarks import markdown
from tests.benchmarks.optimizers.peers import create_binary_operators
from tests.benchmarks.optimizers.tasks import create_parser, load_or_compute, run_islands

REFERENCE_POINT = (1.1, 1.1)
POPULATION_SIZES = (20, 100)


def create_feature_task(dataset_name):
    """The share of the features, against the error of 1-nearest-neighbor on half of 600 rows."""
    inputs, labels = getattr(datasets, f"load_{dataset_name}")(return_X_y=True)
    train, test = np.array_split(np.random.default_rng(0).permutation(len(labels))[:600], 2)
    inputs = scale(inputs)

    def compute_objectives(mask):
        if not (mask := np.asarray(mask, bool)).any():
            return 1.0, 1.0
        nearest = cdist(inputs[test][:, mask], inputs[train][:, mask], "sqeuclidean").argmin(axis=1)
        return mask.mean(), np.mean(labels[train][nearest] != labels[test])

    return compute_objectives, Mask(inputs.shape[1])


def run_nsga2(compute_objectives, space, seed, population_size):
    """Returns the objectives of every call, so that its front is not limited to its population."""
    calls = []

    def compute_first(genome):
        calls.append([*map(float, compute_objectives(genome))])
        return calls[-1][0]

    problem = FunctionalProblem(
        space.gene_count, [compute_first, lambda _: calls[-1][1]], xl=0, xu=1
    )
    operators = create_binary_operators() if isinstance(space, Mask) else {}
    minimize(problem, NSGA2(population_size, **operators), ("n_eval", 2000), seed=seed)
    return calls[:2000]


def run_pareto_islands(compute_objectives, space, seed):
    objectives = {"first": "minimize", "second": "minimize"}

    def compute_measures(genome):
        return dict(zip(objectives, compute_objectives(genome), strict=True))

    config = {"fitness_version": "benchmark"}
    run = run_islands(compute_measures, space, seed, 1000, objectives=objectives, config=config)
    return run.memo.sort("id").select(*objectives).collect().rows()


def main():
    seeds = range(create_parser(__doc__).parse_args().seeds)
    tasks = {f"ZDT{n}": (get_problem(f"zdt{n}").evaluate, Real(0, 1, shape=30)) for n in (1, 2, 3)}
    tasks |= {name: create_feature_task(name) for name in ("breast_cancer", "digits")}
    optimizers = {f"NSGA-II {n}": partial(run_nsga2, population_size=n) for n in POPULATION_SIZES}
    optimizers["islands"] = run_pareto_islands
    markdown.print_header("Problem", *optimizers, "islands, 250 calls")
    for task_name, task in tasks.items():
        results = [
            [
                load_or_compute(f"{name}/{task_name}-{s}", partial(optimizer, *task, s))
                for s in seeds
            ]
            for name, optimizer in optimizers.items()
        ]
        results.append([calls[:250] for calls in results[-1]])
        volumes = [
            [moocore.hypervolume(calls, REFERENCE_POINT) for calls in runs] for runs in results
        ]
        markdown.print_row(task_name, *(f"{median:.4f}" for median in np.median(volumes, axis=1)))


if __name__ == "__main__":
    main()
