"""The float network that training updates: its parameters, gradients and integer form."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from islands.core.arrays import Array
from recognizer.matchers.tdnn.inference.network import DEPTHWISE_SHIFT, FRACTION_BITS, Layer
from recognizer.matchers.tdnn.training import kernels
from recognizer.matchers.tdnn.training.topology import LayerShape

UNIT = 2**FRACTION_BITS
NO_ROWS: Array = np.empty((0, 0), np.float32)
OUTPUT_BIAS = -1.0


class FloatLayer(NamedTuple):
    """The trainable arrays of one layer, or their gradients; all float32."""

    weights: Array
    """(outputs, kernel_size * inputs)."""
    taps: Array
    """(inputs, tap_count)."""
    affine: Array
    """(2, outputs): the gains and biases of batch normalisation."""


@dataclass(frozen=True)
class Activation:
    """What a layer's forward pass keeps for the backward pass and for quantisation."""

    inputs: Array
    columns: Array
    sums: Array
    outputs: Array
    statistics: Array
    weights: Array
    weight_units: Array
    taps: Array
    tap_units: Array


def initialize_layers(shapes: list[LayerShape], rng: Generator) -> list[FloatLayer]:
    """Return random parameters for `shapes`."""
    layers = []
    for shape in shapes:
        fan_in = shape.kernel_size * len(shape.bits)
        weights = rng.normal(0, fan_in**-0.5, (shape.output_count, fan_in))
        taps = rng.normal(0, 0.4, (len(shape.bits), shape.tap_count))
        gain = 0.5 if shape.tap_count else 1.0
        bias = OUTPUT_BIAS if shape is shapes[-1] else 0.0
        affine = np.outer([gain, bias], np.ones(shape.output_count))
        layers.append(FloatLayer(*(array.astype(np.float32) for array in (weights, taps, affine))))
    return layers


def run_forward(
    shapes: list[LayerShape], layers: list[FloatLayer], features: Array
) -> list[Activation]:
    """Apply the layers, with rounded weights, to float32 (bands, frames, batch_size) features."""
    batch_size = features.shape[2]
    inputs, activations = features.reshape(len(features), -1) / np.float32(UNIT), []
    for shape, layer in zip(shapes, layers, strict=True):
        weights, weight_units = kernels.quantize_rows(layer.weights, shape.column_bits)
        columns, residual, taps, tap_units = inputs, NO_ROWS, layer.taps, NO_ROWS
        if shape.tap_count:
            # One unit for all channels, so that it folds into the outputs' multipliers.
            tap_bits = np.full(taps.size, shape.tap_bits, np.uint8)
            taps, tap_units = kernels.quantize_rows(taps.reshape(1, -1), tap_bits)
            taps, residual = taps.reshape(layer.taps.shape), inputs
            columns = kernels.convolve_depthwise(inputs, taps, batch_size)
        elif shape.kernel_size > 1:
            columns = kernels.delay_rows(inputs, shape.kernel_size, batch_size)
        sums = weights @ columns
        outputs, statistics = kernels.normalize_batch(
            sums, layer.affine, residual, *_get_limits(shape)
        )
        activations.append(
            Activation(
                inputs, columns, sums, outputs, statistics, weights, weight_units, taps, tap_units
            )
        )
        inputs = outputs
    return activations


def run_backward(
    shapes: list[LayerShape],
    layers: list[FloatLayer],
    activations: list[Activation],
    gradients: Array,
    batch_size: int,
) -> list[FloatLayer]:
    """Return the parameters' gradients, given the scores'. Overwrites `activations`.

    Rounding passes gradients unchanged (the straight-through estimator).
    """
    results = []
    for shape, layer, saved in reversed(list(zip(shapes, layers, activations, strict=True))):
        affine = kernels.backpropagate_normalization(
            gradients,
            saved.outputs,
            saved.sums,
            layer.affine,
            saved.statistics,
            *_get_limits(shape),
        )
        weights, taps = saved.sums @ saved.columns.T, layer.taps
        if shape.tap_count:
            columns = saved.weights.T @ saved.sums
            taps = kernels.backpropagate_depthwise(
                columns, saved.inputs, saved.taps, batch_size, gradients
            )
        elif shape is not shapes[0]:
            gradients = saved.weights.T @ saved.sums
            if shape.kernel_size > 1:
                gradients = kernels.sum_delayed_gradients(gradients, shape.kernel_size, batch_size)
        results.append(FloatLayer(weights, taps, affine))
    return results[::-1]


def quantize_layers(
    shapes: list[LayerShape], layers: list[FloatLayer], features: Array
) -> tuple[Layer, ...]:
    """Return the integer network, with batch normalisation by the statistics of `features`."""
    activations = run_forward(shapes, layers, features)
    return tuple(map(_quantize_layer, shapes, layers, activations, strict=True))


def _quantize_layer(shape: LayerShape, layer: FloatLayer, saved: Activation) -> Layer:
    gains = layer.affine[0].astype(np.float64) * saved.statistics[1]
    biases = (layer.affine[1] - gains * saved.statistics[0]) * UNIT
    scales, taps = np.abs(gains) * saved.weight_units[:, 0], saved.taps
    if shape.tap_count:
        scales, taps = scales * saved.tap_units[0] * 2**DEPTHWISE_SHIFT, taps / saved.tap_units
    weights = saved.weights / saved.weight_units * np.where(gains < 0, -1, 1)[:, None]
    shift = int(np.clip(np.floor(np.log2(255 / max(scales.max(), 1e-9))), 1, 31))
    bias_shift = int(np.ceil(np.log2(max(np.abs(biases).max() / 127, 1))))
    return Layer(
        weights=np.rint(weights.T)
        .astype(np.int16, order="C")
        .reshape(shape.kernel_size, len(shape.bits), -1),
        bits=shape.bits,
        taps=np.rint(taps.T).astype(np.int16, order="C"),
        tap_bits=shape.tap_bits,
        multipliers=np.rint(scales * 2**shift).clip(0, 255).astype(np.uint8),
        biases=np.rint(biases / 2**bias_shift).astype(np.int8),
        shift=shift,
        bias_shift=bias_shift,
        lower=shape.lower,
        upper=shape.upper,
    )


def _get_limits(shape: LayerShape) -> tuple[np.float32, np.float32]:
    return np.float32(shape.lower / UNIT), np.float32(shape.upper / UNIT)
