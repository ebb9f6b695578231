"""What every registered matcher must do."""

import pickle

import numpy as np
import pytest

from islands.spaces import Mask, Projection, Weights
from recognizer.dataset import Utterances
from recognizer.matchers import MATCHERS

FEATURES = 6


def spoken(seed, frames, words):
    """Six speakers. Feature 0 is constant."""
    sounds = np.random.default_rng(0).normal(size=(words, 8, FEATURES))
    patterns = sounds.repeat(4, axis=1)[:, :frames]
    labels, speakers = np.divmod(np.arange(words * 18), 18)
    rng = np.random.default_rng(seed)
    values = patterns[labels] + rng.normal(0, 0.3 * frames**0.5, patterns[labels].shape)
    values[..., 0] = 1
    return Utterances(values.astype(np.float32), labels, speakers % 6)


@pytest.fixture(scope="module", params=[(32, 4), (1, 2)], ids=["frames", "table"])
def shape(request):
    return request.param


@pytest.fixture(scope="module", params=MATCHERS)
def matcher(request, shape):
    return MATCHERS[request.param](spoken(1, *shape), shape[1], 3)


@pytest.fixture(params=["mask", "weights", "projection"])
def space(request, matcher):
    spaces = Mask(FEATURES), Weights(FEATURES), Projection(matcher.basis)
    return next(space for space in spaces if space.kind == request.param)


def test_a_score_does_not_depend_on_its_batch(matcher, space):
    genomes = space.sample(70, np.random.default_rng(0))
    together = matcher.score_genomes(space, genomes)
    assert together.shape == (70, len(matcher.metrics))
    assert np.isfinite(together).all()
    assert np.array_equal(together[::-1], matcher.score_genomes(space, genomes[::-1]))
    for row in (0, 33, 69):
        assert np.array_equal(
            together[row], matcher.score_genomes(space, genomes[row : row + 1])[0]
        )


def test_a_copy_with_read_only_arrays_scores_the_same(matcher, space):
    buffers = []
    packed = pickle.dumps(matcher, protocol=5, buffer_callback=buffers.append)
    copy = pickle.loads(packed, buffers=[bytes(buffer) for buffer in buffers])
    genomes = space.sample(3, np.random.default_rng(0))
    genomes.flags.writeable = False
    assert np.array_equal(copy.score_genomes(space, genomes), matcher.score_genomes(space, genomes))
    assert copy.estimate_cost(space) > 0


def test_building_it_again_gives_the_same_scores(matcher, shape):
    again, space = type(matcher)(spoken(1, *shape), shape[1], 3), Projection(matcher.basis)
    genomes = space.sample(3, np.random.default_rng(0))
    assert np.array_equal(again.basis, matcher.basis)
    assert np.array_equal(
        again.score_genomes(space, genomes), matcher.score_genomes(space, genomes)
    )


def test_a_mask_scores_as_the_same_weights(matcher):
    genomes = Mask(FEATURES).enumerate_genomes(0, 20)
    as_mask, as_weights = (
        matcher.score_genomes(kind(FEATURES), genomes) for kind in (Mask, Weights)
    )
    assert np.array_equal(as_mask, as_weights)


def test_the_scale_of_weights_is_nothing_to_a_refit_matcher_alone(matcher):
    genomes = Mask(FEATURES).enumerate_genomes(30, 50)
    single, triple = (matcher.score_genomes(Weights(FEATURES), genomes * times) for times in (1, 3))
    assert np.array_equal(single, triple) == matcher.is_scale_invariant


def test_a_tie_between_all_words_is_no_better_than_guessing(matcher, shape):
    constant = np.eye(1, FEATURES, dtype=np.uint8)
    accuracy = matcher.score_genomes(Mask(FEATURES), constant)[0, 1]
    assert accuracy <= 1 / shape[1]


def test_its_baselines_recognise_new_utterances(matcher, shape):
    new = spoken(2, *shape)
    for genome in matcher.get_baseline_genomes().values():
        used = np.atleast_2d(genome).any(axis=0)
        trained = matcher.train_parameters(genome, spoken(1, *shape))
        scores = matcher.score_words(trained, new.frames[..., used])
        assert scores.shape == (len(new), shape[1])
        assert np.mean(scores.argmax(axis=1) == new.words) > 0.85
        assert np.allclose(
            matcher.score_words(trained, new.frames[:1, :, used]), scores[:1], atol=1e-3
        )


def test_a_trained_recognizer_takes_only_the_features_in_use(matcher, space, shape):
    search = spoken(1, *shape)
    genome = space.create_from_importance(np.array([[0, 1, 0, 1, 1, 0]], float)).reshape(
        space.shape
    )
    trained = matcher.train_parameters(genome, search)
    assert set(matcher.word_arrays) <= set(trained)
    assert all(np.asarray(array).dtype.kind in "biuf" for array in trained.values())
    assert matcher.score_words(trained, search.frames[..., [1, 3, 4]]).shape == (
        len(search),
        shape[1],
    )
