from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands.core.errors import InputError
from islands.spaces import Mask, Projection, Weights
from recognizer.dataset import Utterances
from recognizer.matchers.hmm.matcher import HmmMatcher
from recognizer.matchers.hmm.viterbi import compute_path_scores, find_best_paths


def allowed_paths(frames, states):
    """Places along a chain, where 0 and `states` + 1 are silence."""
    for moves in product(range(3), repeat=frames):
        places = np.cumsum(moves)
        skips_out = any((places == states + 1) & (np.array(moves) == 2))
        if states <= places[-1] <= states + 1 and not skips_out:
            yield places


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 3), st.integers(2, 4))
def test_the_best_path_is_the_best_of_all_that_are_allowed(seed, length, states, words):
    rng = np.random.default_rng(seed)
    frames = rng.standard_normal((1, length, 3), np.float32)
    means = rng.standard_normal((states * words + 1, 3), np.float32)

    def score(rows):
        return (np.sum(frames**2) - np.sum((frames[0] - means[rows]) ** 2)) / 2

    for word, found in enumerate(compute_path_scores(frames, means, words)[0]):
        chain = np.r_[-1, word : states * words : words, -1]
        best = max(score(chain[places]) for places in allowed_paths(length, states))
        assert found == pytest.approx(best, abs=1e-4)
        traced = find_best_paths(frames, means, words, np.array([word]))[0]
        assert score(traced) == pytest.approx(best, abs=1e-4)


def drawled(noise, words=5, count=120):
    """Four speakers, who say each word's six sounds at an uneven pace."""
    rng = np.random.default_rng(0)
    sounds, labels = rng.normal(size=(words, 6, 4)), np.arange(count) % words
    clock = np.cumsum(rng.uniform(0.1, 1, (count, 1)) ** np.linspace(0, 1, 32), axis=1)
    places = (clock / clock[:, -1:] * 5.99).astype(int)
    frames = sounds[labels[:, None], places] + rng.normal(0, noise, (count, 32, 4))
    return Utterances(frames.astype(np.float32), labels, np.arange(count) % 4)


def test_the_accuracy_is_that_of_models_trained_without_each_speaker():
    search = drawled(noise=3)
    matcher = HmmMatcher(search, 5, 3)
    for space in (Mask(4), Weights(4), Projection(matcher.basis)):
        genome = space.sample(1, np.random.default_rng(1))
        shaped, right = genome.reshape(space.shape), 0
        for speaker in range(4):
            own = search[search.speakers == speaker]
            trained = matcher.train_parameters(shaped, search[search.speakers != speaker])
            scores = matcher.score_words(
                trained, own.frames[..., np.atleast_2d(shaped).any(axis=0)]
            )
            right += np.sum(scores.argmax(axis=1) == own.words)
        assert 24 < right < 120
        assert matcher.score_genomes(space, genome)[0, 1] == right / 120


def test_the_fitness_tells_apart_genomes_that_get_everything_right():
    genomes = np.array([[1, 1, 1, 1], [3, 1, 1, 1]], np.uint8)
    fitness, accuracy = HmmMatcher(drawled(noise=0.3), 5, None).score_genomes(Weights(4), genomes).T
    assert accuracy.tolist() == [1, 1]
    assert 1 > fitness[0] > fitness[1] > 0.9


def test_too_large_a_problem_is_refused_before_any_work():
    frames = np.broadcast_to(np.float32(0), (10**6, 32, 33))
    with pytest.raises(InputError, match="more than the 50,000,000,000"):
        HmmMatcher(Utterances(frames, np.zeros(10**6, int), np.zeros(10**6, int)), 100, None)
