"""The kernels against Smith's formula, written out plainly."""

from fractions import Fraction
from math import sqrt
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from islands.core.errors import InputError
from islands.spaces import Mask, Projection, Weights
from recognizer.dataset import Utterances
from recognizer.matchers import projections
from recognizer.matchers.templates import matcher as templates
from recognizer.matchers.templates.margins import MarginTable
from recognizer.matchers.templates.matcher import TemplateMatcher


def compute_template(levels):
    """The rounded means and deviations of (utterances, frames, features)."""
    count, sums, squares = len(levels), levels.sum(axis=0), (levels**2).sum(axis=0)
    means = np.vectorize(lambda total: round(Fraction(int(total), count)))(sums)
    deviations = np.vectorize(lambda value: round(sqrt(value) / count))(count * squares - sums**2)
    return means, deviations


def compute_reference_accuracy(levels, words, folds, weights):
    correct_count = 0
    for fold in set(folds):
        is_training = folds != fold
        known = {
            word: compute_template(levels[is_training & (words == word)])
            for word in set(words[is_training])
        }
        for test_levels, label in zip(levels[~is_training], words[~is_training], strict=True):
            scores = {
                word: (np.maximum(abs(test_levels - mean) - deviation, 0) * weights).sum()
                for word, (mean, deviation) in known.items()
            }
            test = scores.pop(label, None)
            correct_count += test is not None and all(test < score for score in scores.values())
    return correct_count / len(words)


def quantize_frames(frames, parameters):
    levels = np.rint((frames - parameters["centres"]) / parameters["step"]).clip(-127, 127)
    if "matrix" in parameters:
        levels = np.rint(levels.astype(int) @ parameters["matrix"].T / 1024).clip(-127, 127)
    return levels.astype(int)


@st.composite
def draw_corpus(draw):
    """Coarse values, so that there are ties; few takes, so that folds lack words."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, word_count = draw(st.integers(2, 40)), draw(st.integers(2, 5))
    shape = draw(st.sampled_from([1, 3])), draw(st.integers(1, 6))
    words = rng.integers(0, word_count, count)
    speakers = rng.integers(0, draw(st.integers(2, 5)), count) * 3
    clean = rng.integers(0, 3, (word_count, *shape))[words] + rng.integers(0, 3, (count, *shape))
    clean = clean.astype(np.float32) * draw(st.sampled_from([1, 0.013, 900]))
    if draw(st.booleans()):
        clean[..., 0] = 7
    if draw(st.booleans()):
        noisy = clean * rng.normal(1, 2, clean.shape).astype(np.float32)
        return Utterances(noisy, words, speakers, clean), word_count, rng
    return Utterances(clean, words, speakers), word_count, rng


@pytest.mark.parametrize("has_table", [True, False])
@given(draw_corpus(), st.sampled_from([1, 3, 255]))
def test_weights_score_equal_to_the_reference_formula(has_table, corpus, top):
    search, word_count, rng = corpus
    with patch.object(templates, "MAX_TABLE_BYTES", 2**20 * has_table):
        matcher = TemplateMatcher(search, word_count, None)
    assert bool(matcher.margins) == has_table
    space = Weights(search.frames.shape[2], top)
    levels = quantize_frames(
        search.frames, matcher.train_parameters(np.ones(space.features), search)
    )
    genomes = space.sample(4, rng)
    expected = [
        compute_reference_accuracy(levels, search.words, search.speakers, genome)
        for genome in genomes
    ]
    assert matcher.score_genomes(space, genomes)[:, 0].tolist() == expected


@given(draw_corpus(), st.sampled_from([1e-200, 1, 1e200]))
def test_projections_score_equal_to_the_reference_formula(corpus, scale):
    search, word_count, rng = corpus
    matcher = TemplateMatcher(search, word_count, None)
    genome = rng.normal(size=matcher.basis.shape) * scale
    levels = quantize_frames(search.frames, matcher.train_parameters(genome, search))
    expected = compute_reference_accuracy(levels, search.words, search.speakers, 1)
    assert matcher.score_genomes(Projection(matcher.basis), genome.reshape(1, -1))[0, 0] == expected


@given(draw_corpus(), st.booleans())
def test_training_without_each_speaker_in_turn_gives_the_search_score(corpus, projected):
    search, word_count, rng = corpus
    if len(set(search.speakers)) == 1:
        search.speakers[0] += 1
    matcher = TemplateMatcher(search, word_count, None)
    space = Projection(matcher.basis) if projected else Weights(search.frames.shape[2])
    genome = space.sample(1, rng)
    used = genome.reshape(-1, space.features).any(axis=0)
    correct_count = 0
    for speaker in set(search.speakers):
        test = search[search.speakers == speaker]
        trained = matcher.train_parameters(
            genome.reshape(space.shape), search[search.speakers != speaker]
        )
        scores = TemplateMatcher.score_words(trained, test.frames[..., used])
        label = scores[np.arange(len(test)), test.words]
        correct_count += np.sum((scores >= label[:, None]).sum(axis=1) == 1)
    assert matcher.score_genomes(space, genome)[0, 0] == correct_count / len(search)


@pytest.mark.parametrize(
    ("max_margin", "top", "dtype"),
    [(9, 3, np.int16), (9_000, 1, np.int16), (30_000, 255, np.int16), (4_000_000, 255, np.int32)],
)
def test_sums_that_overflow_the_table_dtype_are_widened(max_margin, top, dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(-max_margin // 2, max_margin, (600, 3, 21))
    margins = MarginTable(*values.shape, dtype)
    margins.set_margins(np.arange(600), values)
    genomes = Weights(21, top).sample(150, rng)
    expected = (values @ genomes.T > 0).all(axis=1).sum(axis=0)
    assert margins.count_correct(genomes).tolist() == expected.tolist()


def test_a_worked_example_of_the_match():
    frames = np.array([[[0, 8]], [[4, 8]], [[10, 0]], [[10, 6]]], np.float32)
    search = Utterances(frames, np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))
    trained = TemplateMatcher(search, 2, None).train_parameters(np.array([1, 2], np.uint8), search)
    # The templates are (2 +- 2, 8 +- 0) and (10 +- 0, 3 +- 3).
    scores = (
        TemplateMatcher.score_words(trained, np.array([[[5, 7]]], np.float32)) * trained["step"]
    )
    assert scores.tolist() == [[-(1 + 2 * 1), -(5 + 2 * 1)]]


def test_many_speakers_share_folds_without_being_divided():
    rng = np.random.default_rng(0)
    words, speakers = np.tile([0, 1], 60), np.repeat(np.arange(60), 2)
    frames = (rng.normal(size=(120, 2, 3)) + words[:, None, None] / 2).astype(np.float32)
    search = Utterances(frames, words, speakers)
    matcher, ones = TemplateMatcher(search, 2, None), np.ones((1, 3), np.uint8)
    levels = quantize_frames(search.frames, matcher.train_parameters(ones[0], search))
    assert matcher.score_genomes(Mask(3), ones)[0, 0] == compute_reference_accuracy(
        levels, words, speakers % 24, 1
    )


def test_the_initial_projection_is_discriminative():
    rng = np.random.default_rng(0)
    words, shared = np.arange(400) % 2, rng.normal(0, 3, 400)
    frames = np.stack([shared + words * 2, shared, rng.normal(0, 3, 400)], axis=1)[:, None]
    matcher = TemplateMatcher(
        Utterances(frames.astype(np.float32), words, np.arange(400) // 100), 2, 1
    )
    assert matcher.score_genomes(Projection(matcher.basis), matcher.basis)[0, 0] > 0.97
    assert matcher.score_genomes(Mask(3), Mask(3).enumerate_genomes(0, 7))[:, 0].max() < 0.75


def test_wide_frames_give_the_same_projection_without_a_covariance_matrix(monkeypatch):
    rng, words = np.random.default_rng(0), np.arange(12) % 3
    frames = rng.normal(size=(12, 2, 50)) + rng.normal(size=(3, 2, 50))[words]
    search = Utterances(frames.astype(np.float32), words, np.arange(12) // 3)
    expected = TemplateMatcher(search, 3, 4)
    monkeypatch.setattr(projections, "MIN_WIDE_FEATURE_COUNT", 0)
    actual = TemplateMatcher(search, 3, 4)
    assert actual.covariance is None
    np.testing.assert_allclose(actual.basis.T @ actual.basis, expected.basis.T @ expected.basis)
    matrices = [each.train_parameters(expected.basis)["matrix"] for each in (actual, expected)]
    assert np.array_equal(*matrices)


def test_a_problem_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(templates, "MAX_MARGIN_COUNT", 23)
    search = Utterances(np.zeros((4, 1, 3), np.float32), np.arange(4) % 2, np.arange(4) // 2)
    with pytest.raises(InputError, match="4 utterances x 2 words x 3 features"):
        TemplateMatcher(search, 2, None)
