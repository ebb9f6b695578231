"""A small neural problem, with a very short training on a part of the demo corpus."""

import pytest

from recognizer import Recognizer


@pytest.fixture(scope="session")
def demo_corpus(copy_demo_recordings):
    return copy_demo_recordings(("enter", "six", "one"), "voice0*")


@pytest.fixture(scope="session")
def problem(demo_corpus):
    return Recognizer(demo_corpus, recognizer={"matcher": "tdnn", "steps": 120, "max_bytes": 2_500})
