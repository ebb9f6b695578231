"""Teachers: independent networks, whose mean answer another network learns (distillation).

Four networks together make about a fifth fewer errors on new speakers than one, and a network
that learns from them keeps part of that gain.
"""

from dataclasses import astuple
from functools import partial

import numpy as np

from islands.core.arrays import Array
from recognizer.corpus.extraction.process_pool import map_in_processes
from recognizer.digests import compute_digest
from recognizer.matchers.tdnn.data.examples import Augmentation, ExamplePool, ExampleSampler
from recognizer.matchers.tdnn.training.layout import (
    MAX_BITS,
    MIN_DEFAULT_MACS,
    Layout,
    Limits,
    create_default_layout,
)
from recognizer.matchers.tdnn.training.loss import compute_word_logits
from recognizer.matchers.tdnn.training.optimizer import Schedule, train_layers
from recognizer.matchers.tdnn.training.parameters import FloatLayer, initialize_layers, run_forward
from recognizer.matchers.tdnn.training.store import load_or_train

TEACHER_COUNT = 4
STEPS_PER_PROCESS = 1_500
"""Fewer steps take less time than the start of a process."""


class Teachers:
    """Trains `TEACHER_COUNT` default networks on this machine's cores.

    Args:
        pool: The examples.
        pool_digest: Identifies `pool` in the cache of trained parameters.
        step_count: The training steps of each network.
        student: The network that will learn from them. They are no smaller, so as not to limit it.
    """

    def __init__(
        self, pool: ExamplePool, pool_digest: str, step_count: int, student: Layout
    ) -> None:
        self.word_count = pool.word_count
        limits = Limits(macs=max(MIN_DEFAULT_MACS, student.measure_cost(pool.word_count).macs))
        layout = create_default_layout(pool.word_count, limits, MAX_BITS)
        self.shapes = layout.create_shapes(pool.word_count)
        train = partial(_train_teacher, layout, pool, pool_digest, Schedule(step_count))
        process_count = min(TEACHER_COUNT, TEACHER_COUNT * step_count // STEPS_PER_PROCESS)
        self.networks = list(map_in_processes(train, range(TEACHER_COUNT), process_count))

    def compute_logits(self, features: Array) -> Array:
        """Return the mean of `compute_word_logits` for (all bands, frames, batch_size) features."""
        outputs = (run_forward(self.shapes, each, features)[-1].outputs for each in self.networks)
        logits = [compute_word_logits(each, self.word_count, features.shape[2]) for each in outputs]
        return np.asarray(np.mean([each for each, _ in logits], axis=0))


def _train_teacher(
    layout: Layout, pool: ExamplePool, pool_digest: str, schedule: Schedule, index: int
) -> list[FloatLayer]:
    rng = np.random.default_rng([7, index])
    initial = initialize_layers(layout.create_shapes(pool.word_count), rng)
    sampler = ExampleSampler(pool, Augmentation(), rng)
    return load_or_train(
        compute_digest(pool_digest, "teacher", index, schedule, *astuple(layout)),
        initial,
        lambda layers: train_layers(layout, layers, sampler, schedule),
    )
