"""The problem and its model, from audio and from tables."""

import csv
import io
import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from islands.core.errors import InputError
from islands.spaces import Mask, Weights
from recognizer import Model, Recognizer, SpeechSettings
from recognizer.audio.decoding import read_audio
from recognizer.audio.noise import Noise
from recognizer.audio.settings import NoiseSettings
from recognizer.demo import DEMO_DIRECTORY
from recognizer.matchers import MATCHERS
from recognizer.model import FRONT_END_VERSIONS

WORDS = ["go", "nine", "no", "one"]
TEMPLATES = {"matcher": "templates"}


@pytest.fixture(scope="module")
def corpus(copy_demo_recordings):
    return copy_demo_recordings(WORDS, "voice0[1-8]_*")


@pytest.fixture(scope="module")
def problem(corpus):
    return Recognizer(corpus, recognizer=TEMPLATES)


@pytest.fixture
def saved(problem, tmp_path):
    problem.model(Mask(19), np.ones(19)).save(tmp_path / "words.model")
    return tmp_path / "words.model"


@pytest.mark.parametrize("noise", [{}, {"source": "white", "snr_db": 3}], ids=["clean", "noisy"])
@pytest.mark.parametrize("matcher", MATCHERS)
def test_a_saved_model_repeats_the_held_out_result_from_audio(corpus, tmp_path, matcher, noise):
    problem = Recognizer(corpus, recognizer={"matcher": matcher}, noise=noise)
    names, mixer = problem.dataset.held_out.names, Noise.from_settings(NoiseSettings(**noise))
    truth = np.array([WORDS.index(name.split("/")[0]) for name in names])
    for space in problem.spaces:
        genome = space.sample(1, np.random.default_rng(0))[0]
        result = problem.assess_genome(space, genome)
        size = problem.model(space, genome, all_speakers=False).save(tmp_path / "model")
        model = Model.load(tmp_path / "model")
        heard = [model.recognize(corpus / name) for name in names]
        clean = np.mean(np.take(WORDS, truth) == heard)
        assert clean == result["clean_held_out" if mixer else "held_out"]
        if mixer:
            signals = [
                mixer.add_to_signal(read_audio(corpus / name), held_out=True) for name in names
            ]
            heard = model.get_best_words(np.concatenate([*map(model.signal_scores, signals)]))
        confusion = [
            [np.sum((truth == at) & (np.array(heard) == word)) for word in WORDS] for at in range(4)
        ]
        assert result["confusion"] == confusion
        assert result["held_out"] == np.trace(confusion) / len(names)
        assert result["model_bytes"] == size == (tmp_path / "model").stat().st_size


@pytest.mark.parametrize("matcher", MATCHERS)
def test_held_out_recordings_change_nothing_in_the_search(corpus, tmp_path, matcher):
    tables = {"recognizer": {"matcher": matcher}, "noise": {"source": "white", "snr_db": 10}}
    before = Recognizer(corpus, **tables)
    changed = shutil.copytree(corpus, tmp_path / "changed")
    others = sorted((DEMO_DIRECTORY / "stop").iterdir())
    for name, other in zip(before.dataset.held_out.names, others, strict=False):
        shutil.copy(other, changed / name)
    after = Recognizer(changed, **tables)
    assert (
        after.describe_problem()["baseline"]["held_out"]
        < before.describe_problem()["baseline"]["held_out"]
    )
    assert after.fingerprint() != before.fingerprint()
    for space in before.spaces:
        genomes = space.sample(5, np.random.default_rng(0))
        assert np.array_equal(after.score(space, genomes), before.score(space, genomes))
        assert np.array_equal(after.get_initial_genomes(space), before.get_initial_genomes(space))


def test_workers_get_no_dataset(problem):
    scorer, ones = (
        pickle.loads(pickle.dumps(problem.get_worker_problem())),
        np.ones((1, 19), np.uint8),
    )
    assert not hasattr(scorer, "dataset")
    assert scorer.score(Mask(19), ones)[0, 0] == problem.describe_problem()["baseline"]["search"]


def test_the_description_counts_the_corpus(problem):
    described = json.loads(json.dumps(problem.describe_problem(), allow_nan=False))
    data, baseline = described["data"], described["baseline"]
    assert [data[key] for key in ("utterances", "words", "speakers", "skipped")] == [64, 4, 8, 0]
    assert len(data["held_out_speakers"]) == 2
    assert len({*data["held_out_speakers"], *data["search_speakers"]}) == 8
    assert (baseline["name"], baseline["size"], baseline["gain"]) == ("all features", 19, 0)
    assert baseline["bytes_per_word"] == 2 * 32 * 19 + 1


def test_with_nobody_held_out_there_is_no_held_out_score(corpus):
    baseline = Recognizer(corpus, data={"held_out": 0}, recognizer=TEMPLATES).describe_problem()[
        "baseline"
    ]
    assert baseline["held_out"] is baseline["held_out_interval"] is baseline["gain"] is None


def test_the_settings_build_the_same_problem_from_another_directory(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(corpus.parent)
    first = Recognizer(corpus.name, recognizer=TEMPLATES | {"outputs": 3})
    assert 'features = "smith"' in tomli_w.dumps(first.get_settings())
    monkeypatch.chdir(tmp_path)
    again = Recognizer.from_settings(SpeechSettings(**first.get_settings()))
    assert again.fingerprint() == first.fingerprint()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"features": "mfc"}, "Did you mean mfcc"),
        ({"matcher": "template"}, "Did you mean templates"),
        ({"matcher": "templates", "outputs": 20}, "outputs is 20, but there are 19"),
    ],
)
def test_wrong_settings_are_named(corpus, table, message):
    with pytest.raises(InputError, match=message):
        Recognizer(corpus, recognizer=table)


def test_scaled_weights_are_one_genome_unless_the_recognizer_is_frozen(problem, corpus):
    genomes = np.array([[2, 2, 0], [0, 3, 0], [2, 3, 0], [6, 9, 12]], np.uint8)
    reduced = problem.canonicalize_genomes(Weights(3, top=12), genomes)
    assert reduced.tolist() == [[1, 1, 0], [0, 1, 0], [2, 3, 0], [2, 3, 4]]
    frozen = Recognizer(corpus, recognizer={"matcher": "network"})
    assert np.array_equal(frozen.canonicalize_genomes(Weights(3, top=12), genomes), genomes)


def test_starts_keep_within_the_limits(problem):
    assert problem.get_initial_genomes(Mask(19)).tolist() == [[1] * 19]
    assert problem.get_initial_genomes(Mask(19, max_size=4)).shape == (0, 19)


def test_skipped_files_are_listed_as_text(corpus, tmp_path):
    directory = shutil.copytree(corpus, tmp_path / "corpus")
    (directory / "go").rename(directory / "=go")
    (directory / "=go" / "voice01_1.opus").write_bytes(b"")
    listed = (
        Recognizer(directory, recognizer=TEMPLATES).get_files()["skipped.csv"].decode("utf-8-sig")
    )
    assert [*csv.reader(io.StringIO(listed))][1:] == [["'=go/voice01_1.opus", "empty"]]


def test_an_export_learns_from_all_speakers_and_keeps_only_its_features(problem):
    genome = np.isin(np.arange(19), [2, 7])
    model, tested = (problem.model(Mask(19), genome, everyone) for everyone in (True, False))
    assert model.features == (problem.feature_names[2], problem.feature_names[7])
    assert model.parameters["means"].shape == (4, 32, 2)
    assert not np.array_equal(model.parameters["means"], tested.parameters["means"])


def test_a_model_of_a_table_reads_new_rows_by_column_name(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{rng.normal(5000 + 900 * (at % 2), 50)},{rng.normal()},{'ab'[at % 2]}" for at in range(60)
    ]
    (tmp_path / "old.csv").write_text("\n".join(["pitch,other,word", *rows]))
    (tmp_path / "new.csv").write_text("extra,pitch\n1,5880\n2,5020\n3,5700\n")
    problem = Recognizer(tmp_path / "old.csv", data={"label": "word"})
    problem.model(Mask(2), np.array([1, 0])).save(tmp_path / "model")
    assert Model.load(tmp_path / "model").recognize(tmp_path / "new.csv") == ["b", "a", "b"]
    assert not problem.describe_problem()["data"]["speaker_independent"]


def test_any_damage_to_a_model_is_refused_or_harmless(saved):
    content, original = saved.read_bytes(), Model.load(saved).to_bytes()
    refused = 0
    for at in [*range(0, 300, 3), *range(300, len(content), 41), *range(-500, 0)]:
        damaged = bytearray(content)
        damaged[at] ^= 0x11
        saved.write_bytes(damaged)
        try:
            assert Model.load(saved).to_bytes() == original
        except InputError:
            refused += 1
    assert refused > 300


@pytest.mark.parametrize("content", [b"", b"hello", b"PK\x03\x04", pickle.dumps({})])
def test_another_kind_of_file_is_no_model(saved, content):
    saved.write_bytes(content)
    with pytest.raises(InputError, match="is not a model"):
        Model.load(saved)


def test_a_newer_format_is_refused(saved, monkeypatch):
    monkeypatch.setattr("recognizer.model.FORMATS", (0,))
    with pytest.raises(InputError, match="has model format 1"):
        Model.load(saved)


def test_a_changed_front_end_is_refused(saved, monkeypatch):
    monkeypatch.setitem(FRONT_END_VERSIONS, "smith", 0)
    with pytest.raises(InputError, match="of the front end smith"):
        Model.load(saved)


def test_a_failed_save_leaves_nothing_behind(saved, tmp_path):
    (tmp_path / "directory").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        Model.load(saved).save(tmp_path / "directory")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["directory", "words.model"]


def test_recognising_imports_no_heavy_library(saved, corpus):
    script = (
        "import sys, recognizer; print(recognizer.Model.load(sys.argv[1]).recognize(sys.argv[2]),"
        " *{'ray', 'polars', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, saved, corpus / "nine" / "voice01_1.opus"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "nine\n"


@pytest.mark.parametrize("matcher", MATCHERS)
def test_the_manuals_code_gives_the_models_scores(corpus, tmp_path, matcher):
    manual = (Path(__file__).parents[2] / "docs" / "model.md").read_text(encoding="utf-8")
    exec(re.search(f"def {matcher}_scores[^`]*", manual)[0], port := {"np": np})
    problem = Recognizer(corpus, recognizer={"matcher": matcher})
    for space in problem.spaces:
        model = problem.model(space, space.sample(1, np.random.default_rng(0)))
        model.save(tmp_path / "model")
        used = [problem.feature_names.index(name) for name in model.features]
        frames = problem.dataset.held_out.frames[..., used]
        with np.load(tmp_path / "model") as arrays:
            ported = [port[f"{matcher}_scores"](each, arrays) for each in frames]
        assert np.allclose(ported, model.score_frames(frames), rtol=0, atol=1e-3)
