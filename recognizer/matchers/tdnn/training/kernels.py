"""Fused float32 kernels for training.

Activations are (channels, frames * batch_size), with the batch index varying fastest. A delay of
one frame is then a shift by `batch_size` columns. An example's history is the end of the previous
example, as in a stream.
"""

import numpy as np

from islands.core.arrays import Array, compile_kernel
from recognizer.matchers.tdnn.inference.network import WEIGHT_STEPS

fast_kernel = compile_kernel(fastmath=True, error_model="numpy")
ZERO = np.float32(0)
VARIANCE_EPSILON = 1e-5
WEIGHT_DEVIATION = 64


@fast_kernel
def delay_rows(inputs: Array, kernel_size: int, batch_size: int) -> Array:
    """Return (kernel_size * channels, columns): `inputs` at each delay."""
    width, count = inputs.shape
    outputs = np.zeros((kernel_size * width, count), np.float32)
    for delay in range(kernel_size):
        for channel in range(width):
            row = outputs[delay * width + channel]
            _add_delayed(row, inputs[channel], np.float32(1), delay * batch_size)
    return outputs


@fast_kernel
def sum_delayed_gradients(gradients: Array, kernel_size: int, batch_size: int) -> Array:
    """The adjoint of `delay_rows`."""
    width = len(gradients) // kernel_size
    outputs = np.zeros((width, gradients.shape[1]), np.float32)
    for delay in range(kernel_size):
        for channel in range(width):
            row = outputs[channel]
            _add_advanced(
                row, gradients[delay * width + channel], row, np.float32(1), delay * batch_size
            )
    return outputs


@fast_kernel
def convolve_depthwise(inputs: Array, taps: Array, batch_size: int) -> Array:
    """Convolve each channel with its row of (channels, tap_count) `taps`."""
    outputs = np.empty_like(inputs)
    for channel in range(len(inputs)):
        source, target = inputs[channel], outputs[channel]
        for column in range(len(source)):
            target[column] = taps[channel, 0] * source[column]
        for delay in range(1, taps.shape[1]):
            _add_delayed(target, source, taps[channel, delay], delay * batch_size)
    return outputs


@fast_kernel
def backpropagate_depthwise(
    gradients: Array, inputs: Array, taps: Array, batch_size: int, input_gradients: Array
) -> Array:
    """Add to `input_gradients`, and return the gradient of `taps`."""
    tap_gradients = np.empty_like(taps)
    for channel in range(len(inputs)):
        for delay in range(taps.shape[1]):
            tap_gradients[channel, delay] = _add_advanced(
                input_gradients[channel],
                gradients[channel],
                inputs[channel],
                taps[channel, delay],
                delay * batch_size,
            )
    return tap_gradients


@fast_kernel
def _add_delayed(target: Array, source: Array, factor: np.float32, shift: int) -> None:
    head, tail = target[shift:], source[len(source) - shift - 1 :]
    for column in range(len(head)):
        head[column] += factor * source[column]
    for column in range(shift):
        target[column] += factor * tail[column]


@fast_kernel
def _add_advanced(
    target: Array, gradients: Array, inputs: Array, factor: np.float32, shift: int
) -> np.float32:
    """The adjoint of `_add_delayed`; returns the gradient of `factor`."""
    total, head = ZERO, gradients[shift:]
    for column in range(len(head)):
        total += head[column] * inputs[column]
        target[column] += factor * head[column]
    target_tail, input_tail = target[len(head) - 1 :], inputs[len(head) - 1 :]
    for column in range(shift):
        total += gradients[column] * input_tail[column]
        target_tail[column] += factor * gradients[column]
    return total


@fast_kernel
def normalize_batch(
    sums: Array, affine: Array, residual: Array, lower: np.float32, upper: np.float32
) -> tuple[Array, Array]:
    """Batch normalisation, an optional residual and clipping.

    Args:
        sums: (channels, columns).
        affine: (2, channels): gains and biases.
        residual: Like `sums`, or without rows.
        lower: The least output.
        upper: The greatest output.

    Returns:
        The outputs, and (2, channels) statistics: means and inverse deviations.
    """
    outputs, statistics = np.empty_like(sums), np.empty_like(affine)
    count = sums.shape[1]
    for channel in range(len(sums)):
        source, target = sums[channel], outputs[channel]
        total = squares = ZERO
        for column in range(count):
            total += source[column]
            squares += source[column] * source[column]
        mean = total / count
        inverse = 1 / np.sqrt(max(squares / count - mean * mean, 0) + VARIANCE_EPSILON)
        statistics[0, channel], statistics[1, channel] = mean, inverse
        scale = np.float32(affine[0, channel] * inverse)
        offset = np.float32(affine[1, channel] - mean * scale)
        skip, skip_gain = (residual[channel], np.float32(1)) if len(residual) else (source, ZERO)
        for column in range(count):
            value = source[column] * scale + offset + skip_gain * skip[column]
            target[column] = min(max(value, lower), upper)
    return outputs, statistics


@fast_kernel
def backpropagate_normalization(
    gradients: Array,
    outputs: Array,
    sums: Array,
    affine: Array,
    statistics: Array,
    lower: np.float32,
    upper: np.float32,
) -> Array:
    """The adjoint of `normalize_batch`; returns the gradient of `affine`.

    In place, `gradients` becomes the gradient of the residual, and `sums` its own gradient.
    """
    affine_gradients = np.empty_like(affine)
    count = np.float32(sums.shape[1])
    for channel in range(len(sums)):
        gradient, output, source = gradients[channel], outputs[channel], sums[channel]
        mean, inverse = statistics[0, channel], statistics[1, channel]
        total = product = ZERO
        for column in range(len(source)):
            is_linear = (output[column] > lower) & (output[column] < upper)
            value = gradient[column] if is_linear else ZERO
            gradient[column] = value
            total += value
            product += value * (source[column] - mean)
        affine_gradients[0, channel], affine_gradients[1, channel] = product * inverse, total
        scale, slope = affine[0, channel] * inverse, product * inverse * inverse / count
        offset = total / count - slope * mean
        for column in range(len(source)):
            source[column] = scale * (gradient[column] - offset - slope * source[column])
    return affine_gradients


@fast_kernel
def quantize_rows(weights: Array, bits: Array) -> tuple[Array, Array]:
    """Round each row of `weights` to the grid of its columns' `bits`.

    Returns:
        The rounded weights, and (rows, 1) units: the float value of the integer 1.
    """
    rounded, units = np.empty_like(weights), np.empty((len(weights), 1), np.float32)
    steps = WEIGHT_STEPS[bits].astype(np.float32)
    limits = (2.0**bits - 1).astype(np.float32)
    for row in range(len(weights)):
        squares = np.float32(1e-12)
        for column in range(len(bits)):
            squares += weights[row, column] * weights[row, column]
        unit = units[row, 0] = np.float32(np.sqrt(squares / len(bits)) / WEIGHT_DEVIATION)
        for column in range(len(bits)):
            step = unit * steps[column]
            level = np.float32(2) * np.floor(weights[row, column] / (step + step)) + np.float32(1)
            rounded[row, column] = min(max(level, -limits[column]), limits[column]) * step
    return rounded, units
