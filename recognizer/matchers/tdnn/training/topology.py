"""The shape of a network, and its cost in bytes and multiply-accumulates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends.causal import FRAME_RATE
from recognizer.matchers.tdnn.inference.network import (
    ACTIVATION_LIMIT,
    SCORE_LIMIT,
    count_layer_bytes,
)

STEM_KERNEL_SIZE = 3
TAP_COUNT = 5
MIN_TAP_BITS = 4


@dataclass(frozen=True)
class LayerShape:
    """A `Layer` without its learned values."""

    bits: Array
    output_count: int
    lower: int = 0
    upper: int = ACTIVATION_LIMIT
    kernel_size: int = 1
    tap_count: int = 0

    @cached_property
    def tap_bits(self) -> int:
        """The bit width of the depthwise taps, which are few and sensitive."""
        return int(np.clip(round(self.bits.mean()) + 1, MIN_TAP_BITS, 8))

    @cached_property
    def column_bits(self) -> Array:
        """The bit width of each column of the (outputs, kernel_size * inputs) weight matrix."""
        return np.tile(self.bits, self.kernel_size)


def create_shapes(
    band_bits: Array, input_bits: Array, channel_bits: Array, block_count: int, score_count: int
) -> list[LayerShape]:
    """Return the layers: input map, stem convolution, residual blocks and state scores."""
    width = len(channel_bits)
    return [
        LayerShape(band_bits, len(input_bits), lower=-ACTIVATION_LIMIT),
        LayerShape(input_bits, width, kernel_size=STEM_KERNEL_SIZE),
        *(LayerShape(channel_bits, width, tap_count=TAP_COUNT) for _ in range(block_count)),
        LayerShape(channel_bits, score_count, lower=-SCORE_LIMIT, upper=SCORE_LIMIT),
    ]


def count_bytes(shapes: list[LayerShape]) -> int:
    """Return the size of all learned constants, packed as on a device."""
    return sum(
        count_layer_bytes(
            shape.bits,
            shape.kernel_size * shape.output_count,
            shape.tap_count * len(shape.bits) * shape.tap_bits,
            shape.output_count,
        )
        for shape in shapes
    )


def count_macs(shapes: list[LayerShape]) -> int:
    """Return the multiply-accumulates for one second of audio, requantisation included."""
    return FRAME_RATE * sum(
        len(shape.bits) * (shape.kernel_size * shape.output_count + shape.tap_count)
        + shape.output_count
        for shape in shapes
    )
