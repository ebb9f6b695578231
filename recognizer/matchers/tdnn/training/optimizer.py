"""Deterministic training, with weights rounded to their bit widths.

Weight matrices are updated by Muon (Jordan et al., 2024), and the other parameters by AdamW. Muon
reaches a given accuracy in fewer than half the steps, which leaves time for more recipes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Array, Ints
from recognizer.matchers.tdnn.data.examples import ExampleSampler
from recognizer.matchers.tdnn.training.kernels import fast_kernel
from recognizer.matchers.tdnn.training.layout import Layout
from recognizer.matchers.tdnn.training.loss import compute_score_gradients
from recognizer.matchers.tdnn.training.parameters import FloatLayer, run_backward, run_forward
from recognizer.matchers.tdnn.training.topology import LayerShape

BATCH_SIZE = 32
WARMUP_SHARE = 0.05
MOMENT_DECAYS = (0.9, 0.99)
GRADIENT_OFFSET = np.float32(1e-12)
"""Keeps the moments of a dead channel from becoming subnormal, which is slow."""
MUON_MOMENTUM = np.float32(0.95)
MUON_STEP_SIZE = 0.3
"""The RMS of a matrix's update, relative to the learning rate."""
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEP_COUNT = 5

type Teacher = Callable[[Array], Array]
"""Maps the features of a batch to the word logits that training imitates."""


@dataclass(frozen=True)
class Schedule:
    """The length of a training, and its optimiser's settings."""

    step_count: int
    learning_rate: float = 0.02
    weight_decay: float = 0.05

    def get_learning_rate(self, step: int) -> float:
        """Return the rate at `step`: a linear warm-up, then a linear decay to 0."""
        progress = (step + 0.5) / self.step_count
        factor = min(progress / WARMUP_SHARE, (1 - progress) / (1 - WARMUP_SHARE))
        return self.learning_rate * factor


def train_layers(
    layout: Layout,
    layers: list[FloatLayer],
    sampler: ExampleSampler,
    schedule: Schedule,
    teacher: Teacher | None = None,
) -> list[FloatLayer]:
    """Return trained copies of `layers`, which have the shapes of `layout`."""
    return train_subnetworks(layers, [(layout, index_layers(layers))], sampler, schedule, teacher)


def train_subnetworks(
    layers: list[FloatLayer],
    subnetworks: Sequence[tuple[Layout, list[FloatLayer]]],
    sampler: ExampleSampler,
    schedule: Schedule,
    teacher: Teacher | None = None,
) -> list[FloatLayer]:
    """Return copies of `layers` whose `subnetworks` were trained in turn, one a step.

    A subnetwork is a layout and its part of `index_layers(layers)`.
    """
    values = flatten_layers(layers)
    state = np.zeros((3, len(values)), np.float32)
    for layer in index_layers(layers):
        state[2, layer.weights] = state[2, layer.taps] = schedule.weight_decay
    word_count = sampler.pool.word_count
    shapes = [layout.create_shapes(word_count) for layout, _ in subnetworks]
    adam_indices = [_flatten_adam_arrays(indices) for _, indices in subnetworks]
    for step in range(schedule.step_count):
        layout, indices = subnetworks[turn := step % len(subnetworks)]
        features, labels = sampler.sample_batch(BATCH_SIZE)
        logits = teacher(features) if teacher else None
        current = gather_layers(values, indices)
        gradients = compute_gradients(
            shapes[turn], current, features[layout.bands > 0], labels, word_count, logits
        )
        rate = schedule.get_learning_rate(step)
        adam_gradients = _flatten_adam_arrays(gradients)
        _apply_adam(values, adam_indices[turn], adam_gradients, state, rate, step + 1)
        for layer, gradient in zip(indices, gradients, strict=True):
            _apply_muon(values, layer.weights, gradient.weights, state, rate)
    return gather_layers(values, index_layers(layers))


def compute_gradients(
    shapes: list[LayerShape],
    layers: list[FloatLayer],
    features: Array,
    labels: Ints,
    word_count: int,
    teacher_logits: Array | None = None,
) -> list[FloatLayer]:
    """Return the gradient of the loss of a batch by each parameter of `layers`."""
    activations = run_forward(shapes, layers, features)
    gradients = compute_score_gradients(activations[-1].outputs, labels, word_count, teacher_logits)
    return run_backward(shapes, layers, activations, gradients, len(labels))


def flatten_layers(layers: list[FloatLayer]) -> Array:
    """Return all arrays of `layers` as one vector."""
    return np.concatenate([array.ravel() for layer in layers for array in layer])


def index_layers(layers: list[FloatLayer]) -> list[FloatLayer]:
    """Return `layers` with each value replaced by its index in `flatten_layers(layers)`."""
    ends = np.cumsum([array.size for layer in layers for array in layer])
    parts = iter(np.split(np.arange(ends[-1]), ends[:-1]))
    return [FloatLayer(*(next(parts).reshape(array.shape) for array in layer)) for layer in layers]


def gather_layers(values: Array, indices: list[FloatLayer]) -> list[FloatLayer]:
    """Return the layers that hold `values` at `indices`."""
    return [FloatLayer(*map(values.take, layer)) for layer in indices]


def orthogonalize_matrix(matrix: Array) -> Array:
    """Return `matrix` with its singular values moved close to 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize_matrix(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEP_COUNT):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * (gram @ gram)) @ matrix
    return matrix


def _flatten_adam_arrays(layers: list[FloatLayer]) -> Array:
    return np.concatenate(
        [array.ravel() for layer in layers for array in (layer.taps, layer.affine)]
    )


def _apply_muon(values: Array, indices: Ints, gradient: Array, state: Array, rate: float) -> None:
    """One step with Nesterov momentum for the matrix at `indices`. `state` is as for AdamW."""
    momentum = MUON_MOMENTUM * state[0].take(indices) + gradient + GRADIENT_OFFSET
    state[0][indices] = momentum
    change = orthogonalize_matrix(gradient + MUON_MOMENTUM * momentum)
    change *= MUON_STEP_SIZE * max(gradient.shape) ** 0.5
    weights = values.take(indices)
    values[indices] = weights - rate * (change + state[2].take(indices) * weights)


@fast_kernel
def _apply_adam(
    values: Array, indices: Ints, gradients: Array, state: Array, rate: float, step: int
) -> None:
    """One AdamW step. The rows of `state` are both moments and the weight decay."""
    first, second, decays = state[0], state[1], state[2]
    first_rate, second_rate = np.float32(1 - MOMENT_DECAYS[0]), np.float32(1 - MOMENT_DECAYS[1])
    correction = np.float32(np.sqrt(1 - MOMENT_DECAYS[1] ** step) / (1 - MOMENT_DECAYS[0] ** step))
    for position in range(len(indices)):
        index, gradient = np.uint64(indices[position]), gradients[position] + GRADIENT_OFFSET
        first[index] += first_rate * (gradient - first[index])
        second[index] += second_rate * (gradient * gradient - second[index])
        change = correction * first[index] / (np.sqrt(second[index]) + np.float32(1e-8))
        values[index] -= np.float32(rate) * (change + decays[index] * values[index])
