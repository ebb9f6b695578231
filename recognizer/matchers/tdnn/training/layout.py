"""Layouts: a bit width for each band, input and channel of the shared network; 0 drops it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.causal import BAND_COUNT
from recognizer.matchers.tdnn.training.parameters import FloatLayer
from recognizer.matchers.tdnn.training.topology import (
    STEM_KERNEL_SIZE,
    LayerShape,
    count_bytes,
    count_macs,
    create_shapes,
)

MAX_BITS = 8
MIN_BAND_BITS = 4
"""The input map is small, and its rounding errors reach every later layer."""
MAX_INPUTS = 20
MAX_CHANNELS = 80
MIN_DEFAULT_MACS = 375_000
MACS_PER_BYTE = 25


class Limits(NamedTuple):
    """The most that a network may cost."""

    bytes: float = np.inf
    macs: float = np.inf


@dataclass(frozen=True)
class Layout:
    """The structure of one network. Each array holds uint8 bit widths."""

    bands: Array
    inputs: Array
    channels: Array
    block_count: int
    state_count: int

    @property
    def genes(self) -> Array:
        """The three arrays as one genome."""
        return np.concatenate([self.bands, self.inputs, self.channels])

    def create_shapes(self, word_count: int) -> list[LayerShape]:
        """Return the layers of the network for a vocabulary of `word_count`."""
        bands, inputs, channels = (b[b > 0] for b in (self.bands, self.inputs, self.channels))
        score_count = word_count * self.state_count
        return create_shapes(bands, inputs, channels, self.block_count, score_count)

    def measure_cost(self, word_count: int) -> Limits:
        """Return the bytes and the multiply-accumulates of the network."""
        shapes = self.create_shapes(word_count)
        return Limits(count_bytes(shapes), count_macs(shapes))

    def select_parameters(self, layers: list[FloatLayer], word_count: int) -> list[FloatLayer]:
        """Return the part of the shared network's `layers` that this layout keeps."""
        bands, inputs, channels = map(np.flatnonzero, (self.bands, self.inputs, self.channels))
        delayed = np.add.outer(np.arange(STEM_KERNEL_SIZE) * len(self.inputs), inputs).ravel()
        shared_count = len(layers[-1].weights) // word_count
        states = ((np.arange(self.state_count) + 0.5) * shared_count / self.state_count).astype(int)
        scores = np.add.outer(np.arange(word_count) * shared_count, states).ravel()
        parts = [
            (layers[0], inputs, bands, bands),
            (layers[1], channels, delayed, inputs),
            *((layer, channels, channels, channels) for layer in layers[2 : 2 + self.block_count]),
            (layers[-1], scores, channels, channels),
        ]
        return [
            FloatLayer(
                layer.weights[np.ix_(rows, columns)],
                layer.taps[taps],
                layer.affine.take(rows, axis=1),
            )
            for layer, rows, columns, taps in parts
        ]


def split_genes(genes: Array, shared: Layout) -> Layout:
    """Return the part of `shared` that `genes` select. An empty group keeps its first entry."""
    groups = np.split(genes.astype(np.uint8), np.cumsum([len(shared.bands), len(shared.inputs)]))
    for group in groups:
        group[0] = group[0] if group.any() else 1
    return replace(shared, bands=groups[0], inputs=groups[1], channels=groups[2])


def resize_group(bits: Array, count: int) -> Array:
    """Return `bits` with `count` entries above 0.

    The last entries are dropped first. Added entries get the mean bit width of the others.
    """
    is_used = bits > 0
    kept = np.argsort(~is_used, kind="stable")[:count]
    resized = np.zeros_like(bits)
    resized[kept] = np.where(is_used, bits, np.rint(bits[is_used].mean()))[kept]
    return resized


def fit_width(layout: Layout, word_count: int, limits: Limits) -> Layout:
    """Return `layout` with as many channels as `limits` allow, and at least one."""
    for width in range(len(layout.channels), 0, -1):
        fitted = replace(layout, channels=resize_group(layout.channels, width))
        if np.less_equal(fitted.measure_cost(word_count), limits).all():
            break
    return fitted


def get_default_bits(max_bytes: float) -> int:
    """Return the bit width that gives the most accurate network of `max_bytes`."""
    return 3 if max_bytes < 7_000 else 4 if max_bytes < 11_000 else 6


def get_target_limits(limits: Limits) -> Limits:
    """Add a default to `limits.macs`, since a device with little memory is usually slow as well."""
    default_macs = max(MIN_DEFAULT_MACS, MACS_PER_BYTE * limits.bytes)
    return limits if limits.macs < np.inf else Limits(limits.bytes, default_macs)


def create_default_layout(
    word_count: int, limits: Limits, bits: int, shared: Layout | None = None
) -> Layout:
    """Return the hand-designed network of `bits`, narrowed to `limits`.

    Args:
        word_count: The size of the vocabulary.
        limits: The greatest cost.
        bits: The bit width of the weights.
        shared: The network that the result must be a part of. Default: the largest network.
    """
    weight_count = min(8 * limits.bytes / bits, limits.macs / MACS_PER_BYTE)
    tier = int(np.searchsorted([2_000, 6_000, 12_000, 24_000], weight_count))
    input_count = (6, 10, 12, 16, MAX_INPUTS)[tier]
    block_count, state_count = (1, 2, 3, 3, 4)[tier], (3, 4, 4, 5, 5)[tier]
    inputs = np.full(len(shared.inputs) if shared else MAX_INPUTS, bits, np.uint8)
    layout = Layout(
        bands=np.full(BAND_COUNT, max(bits, MIN_BAND_BITS), np.uint8),
        inputs=resize_group(inputs, input_count),
        channels=np.full(len(shared.channels) if shared else MAX_CHANNELS, bits, np.uint8),
        block_count=min(block_count, shared.block_count) if shared else block_count,
        state_count=state_count,
    )
    return fit_width(layout, word_count, limits)
