"""The digests that stored runs contain. Every literal value was computed by release 0.1.0."""

import wave

import numpy as np
import pytest

from recognizer import Recognizer
from recognizer.digests import compute_digest, compute_file_digest


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Sawtooth waves from integer arithmetic, which decode to the same samples everywhere."""
    directory = tmp_path_factory.mktemp("corpus")
    for word_index, word in enumerate(["no", "yes"]):
        (directory / word).mkdir()
        for speaker_index, speaker in enumerate(["anna", "ben", "carl", "dora"]):
            samples = np.arange(4000) % (20 + 30 * word_index + speaker_index) * 100
            with wave.open(str(directory / word / f"{speaker}_1.wav"), "wb") as file:
                file.setparams((1, 2, 8000, 0, "NONE", ""))
                file.writeframes(samples.astype("<i2").tobytes())
    return directory


def test_digests_of_values_arrays_and_files(tmp_path):
    (path := tmp_path / "file").write_bytes(b"abc")
    assert compute_file_digest(path) == "ba7816bf8f01cfea414140de5dae2223"
    assert (
        compute_digest([("é", None)], 1.5, np.arange(3, dtype="<i2"))
        == "563e908d3291962fd012b90ebd658f86"
    )


def test_the_fingerprint_of_recordings(corpus):
    problem = Recognizer(corpus, recognizer={"matcher": "templates"}, noise={"source": "white"})
    assert problem.fingerprint() == {
        "recordings": "207217dc210b13a93d4cbf00efa6a5d7",
        "front end": "c9ccbcf31e9b097af957be018ac72ded",
        "noise": "2fdc5a347a226fdbad71be6b592b150e",
        "labels": "d5e77133f1ebe2a9c4f98dd824829d85",
        "split": "782f3411f7ab56e425743076200eb17e",
        "matcher": "templates 2, 8 outputs",
    }


def test_the_fingerprint_of_a_table(tmp_path):
    rows = [f"{index},{index * index % 7},{'ab'[index % 2]}" for index in range(16)]
    (path := tmp_path / "table.csv").write_text("\n".join(["x,y,word", *rows]))
    assert Recognizer(path, data={"label": "word"}).fingerprint() == {
        "table": "82805e286952cfbbd838e03b52279af5",
        "labels": "1d198ab50ee8fe2372da8a43b1aa7bdc",
        "split": "ac46bec59e55b8cc9858a2f9985be79d",
        "matcher": "templates 2, 1 outputs",
    }
