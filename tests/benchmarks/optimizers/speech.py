"""Median calls to the proven optimum of Smith's 19 speech features, against simple peers.

python -m tests.benchmarks.optimizers.speech DATA [--seeds N]
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tests.benchmarks import landscapes, markdown
from tests.benchmarks.optimizers.peers import run_hill_climber, run_pymoo
from tests.benchmarks.optimizers.suites import load_curves
from tests.benchmarks.optimizers.tasks import count_calls, create_parser, minimize_with_islands

OPTIMIZERS = {
    "islands": minimize_with_islands,
    "hill climber": run_hill_climber,
    "pymoo": run_pymoo,
}


@dataclass(frozen=True)
class SpeechTask:
    """The score of every mask, with the interface of `Task`."""

    name: str
    scores: np.ndarray
    dimension = 19
    is_binary = True

    def create_function(self, seed):
        return partial(self.get_value, 1 << np.arange(self.dimension)), -self.scores.max()

    def get_value(self, powers, bits):
        return -self.scores[np.asarray(bits, int) @ powers]


def main():
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    markdown.print_header("Landscape", *OPTIMIZERS, "Over the hill climber")
    for name, _, scores in landscapes.generate_score_tables(options.data):
        task, medians = SpeechTask(name, scores), []
        for optimizer_name, optimizer in OPTIMIZERS.items():
            curves = load_curves(optimizer_name, optimizer, task, options.seeds)
            medians.append(np.median([count_calls(curve, -scores.max()) for curve in curves]))
        markdown.print_row(name, *(f"{m:,.0f}" for m in medians), f"{medians[0] / medians[1]:.2f}")


if __name__ == "__main__":
    main()
