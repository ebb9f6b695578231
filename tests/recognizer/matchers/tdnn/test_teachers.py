"""Distillation."""

import numpy as np

from recognizer.matchers.tdnn.data.examples import Augmentation, ExampleSampler
from recognizer.matchers.tdnn.search.matcher import create_tdnn, run_recipe
from recognizer.matchers.tdnn.training import loss, teachers
from recognizer.matchers.tdnn.training.loss import compute_score_gradients, compute_word_logits
from recognizer.matchers.tdnn.training.optimizer import flatten_layers


def test_a_network_that_equals_its_teacher_has_no_gradient_but_that_of_rejection(monkeypatch):
    monkeypatch.setattr(loss, "REJECTION_WEIGHT", 0)
    scores = np.random.default_rng(0).normal(size=(3 * 4, 10 * 5)).astype(np.float32)
    logits, labels = compute_word_logits(scores, 3, 5)[0], np.array([0, 1, 2, 3, 0])
    assert not compute_score_gradients(scores, labels, 3, logits).any()
    assert compute_score_gradients(scores, labels, 3, logits[[1, 0, 2, 3]]).any()


def test_teachers_differ_from_each_other_but_not_between_processes(problem, monkeypatch):
    pool, student = problem.matcher.pool, problem.matcher.codec.default
    local = teachers.Teachers(pool, "local", 10, student)
    monkeypatch.setattr(teachers, "STEPS_PER_PROCESS", 20)
    remote = teachers.Teachers(pool, "remote", 10, student)
    values = [[flatten_layers(layers).tobytes() for layers in t.networks] for t in (local, remote)]
    assert values[0] == values[1] and len(set(values[0])) == teachers.TEACHER_COUNT


def test_a_network_learns_the_teachers_words_instead_of_the_labels(problem):
    matcher, space = problem.matcher, problem.spaces[-1]
    pool, validation = matcher.pool, matcher.validation
    ensemble = teachers.Teachers(pool, "ensemble", 100, matcher.codec.default)
    features, labels = ExampleSampler(pool, Augmentation(), np.random.default_rng(0)).sample_batch(
        200
    )
    assert (
        np.mean((ensemble.compute_logits(features)[:-1].argmax(axis=0) == labels)[labels < 3]) > 0.6
    )
    recipe = matcher.codec.decode_genome(space, matcher.get_initial_genomes(space)[5])
    layers = run_recipe(
        recipe,
        pool,
        matcher.train_recipe(recipe),
        lambda batch: ensemble.compute_logits(batch)[[1, 2, 0, 3]],
    )
    scores = create_tdnn(recipe, layers, pool).score_features(validation.features)
    assert np.mean((scores.argmax(axis=1) + 1) % 3 == validation.words) > 0.6
