"""The shared network, trained so that its parts work alone. Every genome starts from it."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array
from islands.core.errors import InputError
from recognizer.matchers.tdnn.data.examples import Augmentation, ExamplePool, ExampleSampler
from recognizer.matchers.tdnn.training.layout import (
    MAX_BITS,
    MAX_CHANNELS,
    MAX_INPUTS,
    Layout,
    Limits,
    create_default_layout,
    get_default_bits,
    resize_group,
)
from recognizer.matchers.tdnn.training.optimizer import Schedule, index_layers, train_subnetworks
from recognizer.matchers.tdnn.training.parameters import FloatLayer

SPARE_SHARE = 0.25
"""How much wider than the default network the shared one is, which gives masks a choice."""
MIN_WIDTH = 4
SUBNETWORK_COUNT = 61
DROP_PROBABILITY = 0.04


def create_shared_layout(word_count: int, limits: Limits) -> Layout:
    """Return a network somewhat wider than the default one for `word_count` and `limits`.

    Raises:
        InputError: No network fits `limits`.
    """
    default = create_default_layout(word_count, limits, get_default_bits(limits.bytes))
    smallest = replace(default, channels=resize_group(default.channels, MIN_WIDTH))
    for name, cost, limit in zip(
        limits._fields, smallest.measure_cost(word_count), limits, strict=True
    ):
        if cost > limit:
            raise InputError(
                f"recognizer.max_{name} (--max-{name}) is {limit:,}, but a network for "
                f"{word_count:,} words needs {cost:,}. Set it to {cost:,} or more."
            )

    def widen_group(bits: Array, max_count: int) -> Array:
        count = min(round(np.count_nonzero(bits) * (1 + SPARE_SHARE)), max_count)
        return np.full(count, bits.max(), np.uint8)

    return replace(
        default,
        inputs=widen_group(default.inputs, MAX_INPUTS),
        channels=widen_group(default.channels, MAX_CHANNELS),
    )


def train_shared_network(
    shared: Layout, pool: ExamplePool, step_count: int, layers: list[FloatLayer]
) -> list[FloatLayer]:
    """Train random parts of `layers`, whose layout is `shared`, for `step_count` steps in all."""
    rng, word_count = np.random.default_rng(0), pool.word_count
    indices = index_layers(layers)
    subnetworks = [
        (layout, layout.select_parameters(indices, word_count))
        for layout in (_sample_layout(shared, rng) for _ in range(SUBNETWORK_COUNT))
    ]
    sampler = ExampleSampler(pool, Augmentation(), rng)
    return train_subnetworks(layers, subnetworks, sampler, Schedule(step_count))


def _sample_layout(shared: Layout, rng: Generator) -> Layout:
    """Keep a random prefix of each group, less a few entries, at bit widths near the default."""
    offset = rng.integers(-1, 2)

    def sample_group(bits: Array, min_share: float) -> Array:
        is_kept = np.arange(len(bits)) < len(bits) * rng.uniform(min_share, 1.1)
        is_kept[1:] &= rng.random(len(bits) - 1) > DROP_PROBABILITY
        return np.asarray((bits + offset).clip(2, MAX_BITS) * is_kept, np.uint8)

    return replace(
        shared,
        bands=sample_group(shared.bands, 1.0),
        inputs=sample_group(shared.inputs, 0.6),
        channels=sample_group(shared.channels, 0.45),
    )
