"""The second pass: its features, its decoder, and its weight."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from islands import InputError
from recognizer import Detector, Model
from recognizer.audio.decoding import read_word
from recognizer.export.constants import collect_arrays
from recognizer.matchers.hmm.viterbi import compute_path_scores
from recognizer.matchers.tdnn.data.validation import ValidationSet
from recognizer.matchers.tdnn.inference.cepstra import compute_roots, compute_word_features
from recognizer.matchers.tdnn.inference.rescoring import NO_HMMS, rescore_words
from recognizer.matchers.tdnn.inference.tdnn import extract_clip_features
from recognizer.matchers.tdnn.training.calibration import MAX_PENALTIES, fit_hmm_weight
from recognizer.matchers.tdnn.training.word_hmms import HEADER_BYTES, HmmShape, weight_word_hmms
from tests.streams import (
    VOCABULARY,
    create_random_hmms,
    create_random_model,
    create_stream,
    list_recordings,
)

STORED_MODEL = Path(__file__).parents[3] / "stored" / "format-3" / "tdnn.model"
INTERPRETED_SCRIPT = """
import sys
from islands.core.arrays import interpret_kernels
with interpret_kernels():
    from recognizer import Model
    print([Model.load(sys.argv[1]).scores(path).tolist() for path in sys.argv[2:]])
assert "numba" not in sys.modules
"""


def create_energies(seed, start, length=10, frame_count=40):
    """Return faint noise, with a random sound of `length` frames from the frame `start`."""
    energies = np.full((frame_count, 24), 1e4, np.float32)
    energies[start : start + length] = 10 ** np.random.default_rng(seed).uniform(
        8, 11, (length, 24)
    )
    return energies


def compute_features(energies, search_frames=40):
    return compute_word_features(compute_roots(energies), search_frames)


def test_features_depend_on_the_sound_but_not_on_its_level_or_position():
    expected = compute_features(create_energies(0, 5))
    np.testing.assert_array_equal(compute_features(create_energies(0, 22)), expected)
    np.testing.assert_allclose(compute_features(create_energies(0, 5) * 100), expected, atol=30)
    assert np.abs(compute_features(create_energies(1, 5)) - expected).max() > 300


def test_a_louder_sound_before_the_searched_frames_is_ignored():
    energies = create_energies(0, 25)
    expected = compute_features(energies)
    energies[2:10] = 1e11
    np.testing.assert_array_equal(compute_features(energies, search_frames=18), expected)
    assert not np.array_equal(compute_features(energies), expected)


@pytest.mark.parametrize("seed", range(5))
def test_penalties_follow_the_distances_of_the_matcher_hmm(seed):
    rng, roots = np.random.default_rng(seed), compute_roots(create_energies(seed, 20))
    hmms = create_random_hmms(rng, 7)._replace(penalty_multiplier=2**16, max_penalty=10**8)
    features = compute_word_features(roots, 40)[:, hmms.indices].astype(int) - hmms.centres
    frames = (features * hmms.multipliers >> 11).clip(-255, 255)
    means = (2.0 * hmms.codes + 1 - 2**hmms.bits) * hmms.steps
    distances = -2 * compute_path_scores(frames[None].astype(np.float32), np.float32(means), 7)[0]
    scores = rng.permutation(np.arange(7, dtype=np.int32))
    is_candidate, rescored = scores >= 3, scores.copy()
    rescore_words(rescored, -1, roots, 40, hmms)
    expected = np.where(is_candidate, distances - distances[is_candidate].min(), 10**8)
    np.testing.assert_array_equal(scores - rescored, expected)


def test_interpreted_kernels_give_the_scores_of_compiled_ones(tmp_path):
    (model := create_random_model(1, 16_000, VOCABULARY)).save(path := tmp_path / "words.model")
    command = [sys.executable, "-Werror", "-c", INTERPRETED_SCRIPT, path, *list_recordings(1)]
    expected = [model.scores(each).tolist() for each in list_recordings(1)]
    assert json.loads(subprocess.check_output(command)) == expected


@pytest.mark.parametrize("sample_count", [1, 400, 240_000])
def test_a_clip_of_any_length_is_scored(sample_count):
    tdnn = create_random_model(1, 8000, VOCABULARY).tdnn
    samples = np.random.default_rng(0).normal(size=sample_count)
    penalties = replace(tdnn, hmms=NO_HMMS).score_clip(samples) - tdnn.score_clip(samples)
    assert 0 == penalties.min() < penalties.max() <= tdnn.hmms.max_penalty


def test_the_counted_bytes_are_those_of_the_exported_constants():
    tdnn = create_random_model(1, 8000, VOCABULARY).tdnn
    shape = HmmShape(len(tdnn.hmms.indices), 7, tdnn.hmms.bits)
    sizes = [array.nbytes for name, array in collect_arrays(tdnn).items() if "hmm_" in name]
    assert shape.count_bytes(len(VOCABULARY)) == sum(sizes) - 1 + HEADER_BYTES  # Less the padding.


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("hmm_indices", lambda array: array + 30),
        ("hmm_codes", lambda array: array[1:]),
        ("hmm_codes", lambda array: array + 64),
        ("hmm_steps", lambda array: array[1:]),
        ("hmm_centres", np.float32),
        ("hmm_scalars", lambda array: array[1:]),
    ],
)
def test_a_model_with_inconsistent_word_hmms_is_refused(name, change, tmp_path):
    model = create_random_model(1, 8000, VOCABULARY)
    arrays = model.parameters | {name: change(model.parameters[name])}
    damaged = replace(model, parameters=arrays)
    vars(damaged)["tdnn"] = model.tdnn  # Saving must not parse the damaged arrays.
    damaged.save(tmp_path / "words.model")
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path / "words.model")


def equalize_words(tdnn):
    """Return `tdnn` with a network that scores every word as the first one."""
    last, state_count = tdnn.layers[-1], tdnn.create_paths().shape[1]
    columns = np.arange(len(last.biases)) % state_count
    arrays = {
        name: getattr(last, name)[..., columns] for name in ("weights", "multipliers", "biases")
    }
    return replace(tdnn, layers=(*tdnn.layers[:-1], replace(last, **arrays)))


def read_validation(tdnn):
    signals = [read_word(path, tdnn.sample_rate) for path in list_recordings()]
    features = [extract_clip_features(signal, tdnn.sample_rate) for signal in signals]
    words = np.arange(len(signals)) % len(VOCABULARY)
    return ValidationSet(features, words, words >= 0, [])


def test_the_hmms_decide_if_the_network_cannot():
    tdnn = equalize_words(Model.load(STORED_MODEL).tdnn)
    validation = read_validation(tdnn)
    assert validation.measure_scores(tdnn.score_features(validation.features))[1] > 0.9


def test_the_weight_follows_whichever_of_the_network_and_the_hmms_is_correct():
    tdnn = Model.load(STORED_MODEL).tdnn
    validation, hmms = read_validation(tdnn), weight_word_hmms(tdnn.hmms, 1024)
    chains = np.roll(hmms.codes[:-1].reshape(-1, len(VOCABULARY), len(hmms.indices)), 1, axis=1)
    codes = np.vstack([*chains, hmms.codes[-1:]])  # Each word now has the previous word's HMM.
    tdnn = replace(tdnn, hmms=hmms._replace(codes=codes))
    shifted = replace(validation, words=(validation.words + 1) % len(VOCABULARY))
    assert fit_hmm_weight(tdnn, validation).hmms.max_penalty < MAX_PENALTIES[2]
    assert fit_hmm_weight(tdnn, shifted).hmms.max_penalty == MAX_PENALTIES[-1]


def test_the_hmms_change_the_detections_of_a_stream_whatever_its_chunks():
    model = create_random_model(1, 8000, VOCABULARY)
    plain = replace(model, parameters=replace(model.tdnn, hmms=NO_HMMS).to_arrays())
    stream, detector = create_stream(list_recordings(), 8000), Detector(model, threshold=0)
    chunked = [each for chunk in np.array_split(stream, 301) for each in detector.process(chunk)]
    assert chunked == Detector(model, threshold=0).process(stream)
    assert chunked != Detector(plain, threshold=0).process(stream)
