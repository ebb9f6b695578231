"""Models that release 0.1.0 wrote give the scores that it recorded in `scores.json`."""

import json
from pathlib import Path

import numpy as np
import pytest

from recognizer import Model
from recognizer.demo import DEMO_DIRECTORY

MODEL_DIRECTORY = Path(__file__).with_name("format-1") / "models"
STORED_SCORES = json.loads((MODEL_DIRECTORY / "scores.json").read_text())


@pytest.mark.parametrize("name", STORED_SCORES)
def test_a_stored_model_gives_its_stored_scores(name):
    model = Model.load(MODEL_DIRECTORY / name)
    for input_name, stored_scores in STORED_SCORES[name].items():
        is_table = input_name.endswith(".csv")
        path = (MODEL_DIRECTORY if is_table else DEMO_DIRECTORY) / input_name
        expected = np.atleast_2d(stored_scores)
        np.testing.assert_allclose(model.scores(path), expected, rtol=1e-4, atol=1e-4)
        words = [model.vocabulary[index] for index in expected.argmax(axis=1)]
        assert model.recognize(path) == (words if is_table else words[0])
