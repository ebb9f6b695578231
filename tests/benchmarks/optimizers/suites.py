"""The default search against its peers on IOHexperimenter's PBO and BBOB suites, at 2,000 calls.

    python -m tests.benchmarks.optimizers.suites pbo|bbob DIMENSION [--seeds N] [--ablation]

It reports the even-numbered functions. The odd-numbered ones (--odd) are for development.
"""

from functools import partial

import numpy as np
from scipy.stats import gmean, rankdata

from islands import Mask, Real
from islands.strategies import get_default_islands
from tests.benchmarks import markdown
from tests.benchmarks.optimizers.peers import PEERS
from tests.benchmarks.optimizers.tasks import (
    BUDGET,
    Task,
    count_calls,
    create_parser,
    get_best_so_far,
    load_or_compute,
    minimize_with_islands,
    record_run,
)


def load_curves(name, optimizer, task, seed_count, budget=BUDGET):
    """(seeds, budget): the best value so far in each run."""
    suffix = "" if budget == BUDGET else f"-{budget}"
    runs = [
        load_or_compute(
            f"{name}/{task.name}-{seed}{suffix}", partial(record_run, optimizer, task, seed, budget)
        )
        for seed in range(seed_count)
    ]
    return np.array([get_best_so_far(run["values"], budget) for run in runs])


def compute_mean_ranks(results):
    """Ranks by the median final value, and equal values by the calls that they took.

    Returns the mean rank by value alone, and the mean rank with ties broken.
    """
    ranks = []
    for curves in results.values():
        medians = np.array([np.median(runs, axis=0) for runs in curves.values()])
        by_value = rankdata(medians[:, -1].round(9))
        calls = np.array([count_calls(median, median[-1]) for median in medians])
        ranks.append([by_value, rankdata(by_value + calls / (10 * BUDGET))])
    return np.mean(ranks, axis=0)


def format_result(task, runs):
    """The median final value or, in brackets, the calls until the median reached the optimum."""
    median = np.median(runs, axis=0)
    calls = count_calls(median, task.create_function(0)[1])
    return (
        f"[{calls:,}]"
        if np.isfinite(calls)
        else f"{-median[-1] if task.is_binary else median[-1]:.3g}"
    )


def print_results(results):
    names = list(next(iter(results.values())))
    markdown.print_header("Function", *names)
    for task, curves in results.items():
        markdown.print_row(
            f"f{task.number}", *(format_result(task, runs) for runs in curves.values())
        )
    for title, ranks in zip(
        ("Mean rank", "With ties by calls"), compute_mean_ranks(results), strict=True
    ):
        markdown.print_row(title, *(f"{rank:.2f}" for rank in ranks))


def print_comparison(results):
    """How often we match each function's best peer, and our calls against the best single peer."""
    peers = list(next(iter(results.values())))[1:]
    best_peer = peers[compute_mean_ranks(results)[1, 1:].argmin()]
    matched, ratios = [], []
    for curves in results.values():
        ours, theirs = (np.median(curves[name], axis=0) for name in ("islands", best_peer))
        best_finals = min((curves[peer][:, -1] for peer in peers), key=np.median)
        matched.append(ours[-1] <= best_finals.max() + 1e-9)
        calls = min(count_calls(ours, theirs[-1] + 1e-12), 2 * BUDGET)
        ratios.append(calls / count_calls(theirs, theirs[-1]))
    print(f"\nAs good as the worst run of the best peer: {sum(matched)} of {len(matched)}")
    print(f"Our calls to the final value of {best_peer}, over its own: {gmean(ratios):.2f}")


def get_variants(task):
    """The archipelago without a shared archive, and each of its members alone."""
    space = Mask(task.dimension) if task.is_binary else Real(-5, 5, shape=task.dimension)
    configs = {"no sharing": {"migration": {"topology": "none"}}}
    for name in get_default_islands([space], 1):
        configs[name] = {"islands": {name: {"strategy": name}}}
    return {name: partial(minimize_with_islands, config=config) for name, config in configs.items()}


def main():
    parser = create_parser(__doc__)
    parser.add_argument("suite", choices=PEERS)
    parser.add_argument("dimension", type=int)
    parser.add_argument("--odd", action="store_true")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--budget", type=int, default=BUDGET, help="compare after fewer calls")
    parser.add_argument("--peer-seeds", nargs="*", default=[], metavar="PEER=N", help="0 omits it")
    options = parser.parse_args()
    numbers = range(1 if options.odd else 2, 26 if options.suite == "pbo" else 25, 2)
    tasks = [Task(options.suite, number, options.dimension) for number in numbers]
    others = get_variants(tasks[0]) if options.ablation else PEERS[options.suite]
    seed_counts = {name: int(n) for name, n in (each.split("=") for each in options.peer_seeds)}
    results = {
        task: {
            name: load_curves(name, optimizer, task, seed_count, options.budget)
            for name, optimizer in ({"islands": minimize_with_islands} | others).items()
            if (seed_count := seed_counts.get(name, options.seeds))
        }
        for task in tasks
    }
    print_results(results)
    print_comparison(results)


if __name__ == "__main__":
    main()
