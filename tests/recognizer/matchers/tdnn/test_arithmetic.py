"""The kernels against plain formulas."""

from itertools import combinations

import numpy as np
import pytest

from recognizer.frontends import causal
from recognizer.matchers.tdnn.inference import decoder
from recognizer.matchers.tdnn.inference.network import (
    WEIGHT_STEPS,
    apply_layers,
    create_histories,
    pack_weights,
)
from recognizer.matchers.tdnn.training import kernels
from recognizer.matchers.tdnn.training.loss import compute_word_logits
from recognizer.matchers.tdnn.training.optimizer import orthogonalize_matrix
from recognizer.matchers.tdnn.training.parameters import (
    initialize_layers,
    quantize_layers,
    run_backward,
    run_forward,
)
from recognizer.matchers.tdnn.training.topology import count_bytes, count_macs, create_shapes


@pytest.fixture
def network():
    """Shapes with mixed bit widths, their float parameters, and (bands, frames, batch) features."""
    rng = np.random.default_rng(0)
    shapes = create_shapes(*(rng.integers(1, 9, n, np.uint8) for n in (7, 5, 9)), 2, 6)
    layers = initialize_layers(shapes, rng)
    layers[1].affine[0, 0] = -1
    return shapes, layers, rng.integers(-60, 60, (7, 40, 4)).astype(np.float32)


def apply_plainly(layer, inputs):
    padded = np.pad(inputs.astype(np.int64), ((8, 0), (0, 0)))
    delayed = [padded[8 - delay :][: len(inputs)] for delay in range(8)]
    if len(layer.taps):
        delayed = [(128 + sum(map(np.multiply, layer.taps, delayed, strict=False))) >> 8]
    sums = sum(map(np.matmul, delayed, layer.weights, strict=False))
    values = (sums * layer.multipliers + 2 ** (layer.shift - 1)) >> layer.shift
    values += layer.biases.astype(int) * 2**layer.bias_shift + (inputs if len(layer.taps) else 0)
    return values.clip(layer.lower, layer.upper)


def list_path_scores(scores):
    """Return the score of every left-to-right path through (states, frames) `scores`."""
    cuts = combinations(range(scores.shape[1] + 1), len(scores) + 1)
    return [sum(row[c[i] : c[i + 1]].sum() for i, row in enumerate(scores)) for c in cuts]


@pytest.mark.parametrize("sample_rate", causal.SAMPLE_RATES)
def test_energies_are_mel_sums_of_two_power_spectra(sample_rate):
    bank = causal.get_filter_bank(sample_rate)
    samples = np.random.default_rng(0).normal(0, 1000, 2 * sample_rate)
    size = len(bank.window)
    windows = np.lib.stride_tricks.sliding_window_view(samples, size)[:: sample_rate // 50]
    power = np.abs(np.fft.rfft(windows[:98] * np.hanning(size + 1)[:-1])) ** 2
    filters = [np.interp(range(size // 2 + 1), bank.edges[b : b + 3], (0, 1, 0)) for b in range(24)]
    expected = 2 * (power[::2] + power[1::2]) @ np.transpose(filters)
    np.testing.assert_allclose(bank.compute_energies(samples), expected, rtol=1e-3)


def test_integer_layers_equal_the_plain_formula_in_any_chunks(network):
    layers = quantize_layers(*network)
    expected = features = network[2][:, :, 0].T.astype(np.int16, order="C")
    for layer in layers:
        expected = apply_plainly(layer, expected)
    histories = create_histories(layers)
    chunks = [apply_layers(layers, histories, chunk) for chunk in np.split(features, [1, 3, 20])]
    np.testing.assert_array_equal(np.concatenate(chunks), expected)


def test_the_integer_network_follows_the_float_network(network):
    layers, features = quantize_layers(*network), network[2]
    expected = run_forward(*network)[-1].outputs.reshape(-1, 40, 4)[:, 12:, 0].T
    inputs = features[:, :, 0].T.astype(np.int16, order="C")
    scores = apply_layers(layers, create_histories(layers), inputs)[12:] / 16
    assert np.abs(scores - expected).mean() < 0.1 * expected.std()


def test_bytes_and_macs_count_the_packed_network(network):
    byte_count = mac_count = 0
    for layer in quantize_layers(*network):
        packed = pack_weights(layer.weights, layer.bits[:, None])
        stream, values = int.from_bytes(packed, "little"), []
        for bits in np.broadcast_to(layer.bits[:, None], layer.weights.shape).ravel().tolist():
            values.append((2 * (stream % 2**bits) - (2**bits - 1)) * WEIGHT_STEPS[bits])
            stream >>= bits
        assert values == layer.weights.ravel().tolist()
        byte_count += len(packed) + len(pack_weights(layer.taps, layer.tap_bits))
        byte_count += (
            layer.multipliers.nbytes + layer.biases.nbytes + 2 + (len(layer.bits) + 1) // 2
        )
        mac_count += layer.weights.size + layer.taps.size + layer.multipliers.size
    assert (count_bytes(network[0]), count_macs(network[0])) == (byte_count, 25 * mac_count)


def test_gradients_match_finite_differences(network, monkeypatch):
    monkeypatch.setattr(kernels, "quantize_rows", lambda weights, bits: (weights, None))
    shapes, layers, features = network
    rng = np.random.default_rng(1)

    def compute_loss():
        activations = run_forward(shapes, layers, features)
        logits, occupancies = compute_word_logits(activations[-1].outputs, 2, 4)
        return logits.sum(dtype=float), activations, occupancies.reshape(6, -1)

    gradients = run_backward(shapes, layers, *compute_loss()[1:], 4)
    for layer, layer_gradients in zip(layers, gradients, strict=True):
        for array, gradient in zip(layer, layer_gradients, strict=True):
            step = 1e-3 * np.sign(gradient) * rng.random(array.shape, np.float32)
            array += step
            higher = compute_loss()[0]
            array -= 2 * step
            change = (higher - compute_loss()[0]) / 2
            array += step
            assert change == pytest.approx((gradient * step).sum(), rel=0.05, abs=2e-4)


def test_training_sums_over_all_paths_and_decoding_takes_the_best():
    scores = np.random.default_rng(0).integers(-4, 4, (2, 3, 9))
    paths = [list_path_scores(word) for word in scores]
    logits, _ = compute_word_logits(scores.reshape(6, 9).astype(np.float32), 2, 1)
    np.testing.assert_allclose(logits[:2, 0], np.logaddexp.reduce(paths, axis=1), rtol=1e-5)
    frames = scores.reshape(6, 9).T.astype(np.int16, order="C")
    peaks, _, _ = decoder.compute_peak_scores(frames, decoder.create_paths(2, 3), 9)
    assert peaks.tolist() == np.max(paths, axis=1).tolist()


@pytest.mark.parametrize("shape", [(12, 40), (40, 12), (1, 5)])
def test_orthogonalization_keeps_the_singular_vectors_and_equalizes_the_values(shape):
    matrix = np.random.default_rng(0).normal(0, 1e-3, shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    rotated = left.T @ orthogonalize_matrix(matrix) @ right.T
    np.testing.assert_allclose(rotated, np.diag(np.diag(rotated)), atol=1e-3)
    np.testing.assert_allclose(np.diag(rotated), 1, atol=0.35)
