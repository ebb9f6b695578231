"""The integer network: causal layers that turn features into HMM state scores.

All values are fixed-point numbers with `FRACTION_BITS` fractional bits.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from islands.core.arrays import Array, compile_kernel

FRACTION_BITS = 4
ACTIVATION_LIMIT = 255
SCORE_LIMIT = 511
DEPTHWISE_SHIFT = 8
WEIGHT_STEPS = np.array([0, 51, 32, 19, 11, 6, 3, 2, 1])
"""By bit width: a weight with `code` has the value (2 * code - (2 ** bits - 1)) * step.

The steps approximate the optimal uniform quantiser of a Gaussian with a deviation of 64.
"""
LAYER_HEADER_BYTES = 2
"""The two shifts of a layer."""


@dataclass(frozen=True)
class Layer:
    """An optional depthwise convolution, a dense convolution, requantisation and clipping."""

    weights: Array
    """(kernel_size, inputs, outputs), int16. Index 0 reads the current frame, 1 the previous."""
    bits: Array
    """(inputs,), uint8: the bit width of all `weights` that read each input."""
    taps: Array
    """(tap_count, inputs), int16. With taps, the layer is residual; without, tap_count is 0."""
    tap_bits: int
    multipliers: Array
    """(outputs,), uint8."""
    biases: Array
    """(outputs,), int8."""
    shift: int
    bias_shift: int
    lower: int
    upper: int

    @property
    def history_length(self) -> int:
        """How many earlier input frames an output frame depends on."""
        return max(len(self.taps), len(self.weights)) - 1

    def apply(self, inputs: Array) -> Array:
        """Map int16 (history_length + frames, inputs) to int16 (frames, outputs)."""
        current = inputs[self.history_length :]
        if len(self.taps):
            columns = _convolve_depthwise(inputs, self.taps)
        else:
            delays = range(self.history_length + 1)
            columns = np.hstack([inputs[self.history_length - d :][: len(current)] for d in delays])
        # Integer sums are below 2 ** 31, so the float64 product is exact in any order.
        sums = columns @ self._matrix
        outputs = current.copy() if len(self.taps) else np.zeros(sums.shape, np.int16)
        shifts, limits = (self.shift, self.bias_shift), (self.lower, self.upper)
        _add_requantized(sums, self.multipliers, self.biases, shifts, limits, outputs)
        return outputs

    @cached_property
    def _matrix(self) -> Array:
        return self.weights.reshape(-1, self.weights.shape[2]).astype(np.float64)


def create_histories(layers: tuple[Layer, ...]) -> list[Array]:
    """Return the state before the first frame: zeros as each layer's earlier inputs."""
    return [np.zeros((layer.history_length, len(layer.bits)), np.int16) for layer in layers]


def apply_layers(layers: tuple[Layer, ...], histories: list[Array], features: Array) -> Array:
    """Map int16 (frames, bands) to int16 (frames, states), and update `histories`."""
    values = features
    for index, layer in enumerate(layers):
        inputs = np.concatenate([histories[index], values])
        histories[index] = inputs[len(values) :].copy()
        values = layer.apply(inputs)
    return values


def pack_weights(weights: Array, bits: Array | int) -> bytes:
    """Pack the codes of `weights`.

    Args:
        weights: Values as `WEIGHT_STEPS` defines them.
        bits: Bit widths that broadcast to the shape of `weights`.
    """
    widths = np.asarray(bits, np.int64)
    return pack_codes((weights // WEIGHT_STEPS[widths] + 2**widths - 1) // 2, widths)


def pack_codes(codes: Array, bits: Array | int) -> bytes:
    """Pack unsigned `codes` of `bits` in C order, least significant bit first."""
    widths = np.broadcast_to(bits, codes.shape).ravel()
    code_bits = (codes.reshape(-1, 1) >> np.arange(8)) & 1
    return np.packbits(code_bits[np.arange(8) < widths[:, None]], bitorder="little").tobytes()


def count_layer_bytes(bits: Array, weights_per_input: int, tap_bits: int, output_count: int) -> int:
    """Return the size of a layer's packed constants.

    Args:
        bits: (inputs,) bit widths, which are themselves stored in 4 bits each.
        weights_per_input: The kernel size times `output_count`.
        tap_bits: The bits of all depthwise taps together.
        output_count: Each output has one byte of multiplier and one of bias.
    """
    packed_bits = (int(bits.sum()) * weights_per_input, tap_bits, 4 * len(bits))
    return sum(-(-count // 8) for count in packed_bits) + 2 * output_count + LAYER_HEADER_BYTES


@compile_kernel()
def _convolve_depthwise(inputs: Array, taps: Array) -> Array:
    tap_count, width = taps.shape
    outputs = np.empty((len(inputs) - tap_count + 1, width))
    sums = np.empty(width, np.int32)
    for frame in range(len(outputs)):
        sums[:] = 1 << (DEPTHWISE_SHIFT - 1)
        for delay in range(tap_count):
            row = inputs[frame + tap_count - 1 - delay]
            for channel in range(width):
                sums[channel] += np.int32(taps[delay, channel]) * row[channel]
        for channel in range(width):
            outputs[frame, channel] = sums[channel] >> DEPTHWISE_SHIFT
    return outputs


@compile_kernel()
def _add_requantized(
    sums: Array,
    multipliers: Array,
    biases: Array,
    shifts: tuple[int, int],
    limits: tuple[int, int],
    outputs: Array,
) -> None:
    # Exact in float64: the product is below 2 ** 39, and the scale is a power of two.
    scales = multipliers * 0.5 ** shifts[0]
    offsets = biases * 2.0 ** shifts[1]
    lower, upper = float(limits[0]), float(limits[1])
    for frame in range(len(sums)):
        for output in range(len(scales)):
            value = np.floor(sums[frame, output] * scales[output] + 0.5) + offsets[output]
            outputs[frame, output] = np.int32(
                min(max(value + outputs[frame, output], lower), upper)
            )
