"""Recipes: genomes that say which part of the shared network to fine-tune, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from islands.core.arrays import Array
from islands.spaces import Composite, Integer, Real, Weights
from recognizer.matchers.tdnn.data.examples import Augmentation
from recognizer.matchers.tdnn.training.layout import (
    MAX_BITS,
    MIN_BAND_BITS,
    Layout,
    Limits,
    fit_width,
    resize_group,
    split_genes,
)
from recognizer.matchers.tdnn.training.optimizer import Schedule
from recognizer.matchers.tdnn.training.word_hmms import HmmShape

MAX_LENGTH = 4
HMM_SHAPES = (
    HmmShape(),
    *(HmmShape(18, 8, 2), HmmShape(18, 10, 3), HmmShape(24, 12, 3)),
    *(HmmShape(30, 16, 3), HmmShape(30, 16, 4)),
)
"""By the parameter `hmm_size`. Smaller HMMs than these add little."""
DEFAULT_HMM_SHARE, MAX_HMM_SHARE = 0.3, 0.6
"""Of the bytes, and of the multiply-accumulates."""


@dataclass(frozen=True)
class Recipe:
    """A structure, and how to train it."""

    layout: Layout
    schedule: Schedule
    augmentation: Augmentation
    input_map: Array | None = None
    """(inputs, bands): replaces the first layer of the shared network."""
    hmm_shape: HmmShape = HMM_SHAPES[0]

    def measure_cost(self, word_count: int) -> Limits:
        """Return the bytes and the multiply-accumulates of the network and the word HMMs."""
        network = self.layout.measure_cost(word_count)
        return Limits(
            network.bytes + self.hmm_shape.count_bytes(word_count),
            network.macs + self.hmm_shape.count_macs(word_count),
        )


def fit_hmm_size(limits: Limits, share: float, word_count: int) -> int:
    """Return the greatest index of `HMM_SHAPES` that costs at most `share` of `limits`."""
    return max(
        size
        for size, shape in enumerate(HMM_SHAPES)
        if shape.count_bytes(word_count) / limits.bytes <= share
        and shape.count_macs(word_count) / limits.macs <= share
    )


def subtract_hmm_cost(limits: Limits, shape: HmmShape, word_count: int) -> Limits:
    """Return what `limits` leave for the network, beside word HMMs of `shape`."""
    return Limits(
        limits.bytes - shape.count_bytes(word_count), limits.macs - shape.count_macs(word_count)
    )


def create_recipe_space(
    shared: Layout, min_bytes: int, max_bytes: int, has_hmms: bool
) -> Composite:
    """Return the space of recipes for parts of `shared`, of `min_bytes` to `max_bytes`."""
    hmm_members = {"hmm_size": Integer(0, len(HMM_SHAPES) - 1)}
    return Composite(
        {
            "layout": Weights(len(shared.genes), top=MAX_BITS),
            "max_bytes": Integer(min_bytes, max_bytes, log=True),
            "bit_offset": Integer(-3, 3),
            "inputs": Integer(2, len(shared.inputs)),
            "blocks": Integer(0, shared.block_count),
            "states": Integer(2, 7),
            "length": Integer(1, MAX_LENGTH),
            "learning_rate": Real(0.002, 0.05, log=True),
            "weight_decay": Real(0.003, 0.5, log=True),
            "snr_offset_db": Real(-8, 8),
            "tempo_change": Real(0, 0.6),
            "mask_bands": Integer(0, 8),
            **(hmm_members if has_hmms else {}),
        }
    )


def encode_layout(layout: Layout, max_bytes: int) -> dict[str, Any]:
    """Return the parameters of the recipe that fine-tunes `layout` with default settings."""
    schedule, augmentation = Schedule(1), Augmentation()
    return {
        "layout": layout.genes,
        "max_bytes": max_bytes,
        "bit_offset": 0,
        "inputs": max(2, np.count_nonzero(layout.inputs)),
        "blocks": layout.block_count,
        "states": layout.state_count,
        "length": 1,
        "learning_rate": schedule.learning_rate,
        "weight_decay": schedule.weight_decay,
        "snr_offset_db": augmentation.snr_offset_db,
        "tempo_change": augmentation.tempo_change,
        "mask_bands": augmentation.mask_bands,
    }


def decode_recipe(
    parameters: Mapping[str, Any], shared: Layout, word_count: int, max_macs: float, step_count: int
) -> Recipe:
    """Return the recipe of `parameters`, with as many channels as its size and `max_macs` allow.

    Args:
        parameters: A decoded genome of `create_recipe_space`.
        shared: The layout of the shared network.
        word_count: The size of the vocabulary.
        max_macs: The most multiply-accumulates a second.
        step_count: The training steps for each unit of the parameter `length`.
    """
    layout = split_genes(np.asarray(parameters["layout"]), shared)

    def shift_bits(bits: Array, least: int) -> Array:
        shifted = (bits.astype(int) + parameters["bit_offset"]).clip(
            np.minimum(bits, least), MAX_BITS
        )
        return np.asarray(shifted * (bits > 0), np.uint8)

    layout = replace(
        layout,
        bands=shift_bits(layout.bands, MIN_BAND_BITS),
        inputs=resize_group(shift_bits(layout.inputs, 1), parameters["inputs"]),
        channels=shift_bits(layout.channels, 1),
        block_count=parameters["blocks"],
        state_count=parameters["states"],
    )
    limits = Limits(parameters["max_bytes"], max_macs)
    hmm_size = min(parameters.get("hmm_size", 0), fit_hmm_size(limits, MAX_HMM_SHARE, word_count))
    hmm_shape = HMM_SHAPES[hmm_size]
    return Recipe(
        fit_width(layout, word_count, subtract_hmm_cost(limits, hmm_shape, word_count)),
        Schedule(
            parameters["length"] * step_count,
            parameters["learning_rate"],
            parameters["weight_decay"],
        ),
        Augmentation(
            snr_offset_db=float(parameters["snr_offset_db"]),
            tempo_change=float(parameters["tempo_change"]),
            mask_bands=int(parameters["mask_bands"]),
        ),
        hmm_shape=hmm_shape,
    )
