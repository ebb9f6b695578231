import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss

from islands.spaces import Projection, Weights
from recognizer.dataset import Utterances
from recognizer.matchers.network import NetworkMatcher

RNG = np.random.default_rng(0)
WORDS = np.arange(90) % 3
CLEAN = RNG.normal(size=(3, 4, 5))[WORDS] * [3, 2, 1, 0.5, 0.2] + RNG.normal(size=(90, 4, 5))
CLEAN = (CLEAN - CLEAN.mean(axis=(0, 1))).astype(np.float32)
MIXING = RNG.normal(size=(5, 5)).astype(np.float32)
SEARCH = Utterances(CLEAN @ MIXING.T, WORDS, np.arange(90) // 30, CLEAN)


@pytest.fixture(scope="module")
def network():
    return NetworkMatcher(SEARCH, 3, 2)


def measures(network, matrix):
    return network.score_genomes(Projection(matrix), matrix.reshape(1, -1))[0]


def test_the_first_baseline_is_the_pca_of_clean_speech(network):
    expected = PCA(2).fit(CLEAN.reshape(-1, 5)).components_
    name, basis = next(iter(network.get_baseline_genomes().items()))
    assert name == "plain PCA"
    assert np.allclose(abs(basis @ expected.T), np.eye(2), atol=1e-5)


def test_least_squares_undoes_a_linear_distortion(network):
    undone = network.get_baseline_genomes()["least squares"]
    assert np.allclose(undone @ MIXING, network.basis, atol=1e-4)
    assert measures(network, undone)[0] > 0.95 > 0.8 > measures(network, network.basis)[0]


def test_the_measures_are_those_of_the_trained_recognizer(network):
    scores = NetworkMatcher.score_words(
        network.train_parameters(network.basis, SEARCH), SEARCH.frames
    )
    odds = np.exp(scores)
    accuracy = np.mean(scores.argmax(axis=1) == WORDS)
    loss = log_loss(WORDS, odds / odds.sum(axis=1, keepdims=True))
    assert measures(network, network.basis) == pytest.approx([accuracy, accuracy, loss], rel=1e-4)


def test_weights_scale_the_inputs_of_the_basis(network):
    weights = np.array([[2, 0, 1, 3, 1]], np.uint8)
    expected = measures(network, network.basis @ np.diag(weights[0]))
    assert np.array_equal(network.score_genomes(Weights(5), weights)[0], expected)


def test_neither_noise_nor_later_speakers_change_the_network(network):
    quiet = NetworkMatcher(Utterances(CLEAN, WORDS, SEARCH.speakers), 3, 2)
    one, other = (
        quiet.train_parameters(quiet.basis, SEARCH),
        network.train_parameters(quiet.basis, SEARCH[np.arange(9)]),
    )
    assert all(np.array_equal(one[name], other[name]) for name in one)
