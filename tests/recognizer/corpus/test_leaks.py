"""Duplicate rows, speaker aliases and serial numbers do not cross the split."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from recognizer.corpus.directory.inference import infer_pattern
from recognizer.corpus.names import normalize_speaker_id

VALUES = np.random.default_rng(0).normal(size=(40, 6)).round(3)
TABLE = pl.DataFrame(VALUES).with_columns(word=np.tile(["yes", "no"], 20))


@pytest.fixture
def read_table(tmp_path, read_dataset):
    def read_table(table):
        table.write_csv(tmp_path / "a.csv")
        return read_dataset(tmp_path / "a.csv")

    return read_table


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"id": np.arange(120)},
        {"counter": 7 * np.arange(120)},
        {"speaker": np.arange(120) // 10},
        {"split": np.repeat(["train", "test"], [30, 90])},
    ],
    ids=lambda columns: "".join(columns),
)
def test_each_distinct_row_is_used_once(read_table, columns):
    dataset = read_table(pl.concat([TABLE] * 3).with_columns(**columns))
    frames = np.concatenate([dataset.search.frames, dataset.held_out.frames])
    assert frames.shape == np.unique(frames, axis=0).shape == (40, 1, 6)
    assert (len(dataset.held_out), len(dataset.skipped)) == (10, 80)


def test_duplicate_utterances_of_an_npz_file_are_used_once(tmp_path, read_dataset):
    frames = np.tile(VALUES.reshape(40, 3, 2), (2, 1, 1))
    np.savez(tmp_path / "a.npz", frames=frames, word=np.tile(["yes", "no"], 40))
    assert len(read_dataset(tmp_path / "a.npz", held_out=0).search) == 40


def test_discrete_rows_that_coincide_by_chance_are_kept(read_table):
    categories = np.random.default_rng(0).integers(3, size=(400, 3))
    table = pl.DataFrame(np.eye(3)[categories].reshape(400, -1))
    assert not read_table(table.with_columns(word=categories[:, 0])).skipped


@pytest.mark.parametrize(
    "aliases",
    [
        ["spk1", "SPK01", "spk  1", "spk_001", "Spk-1"],
        ["1", "1.0", "01", "1.00"],
        ["mary ann", "Mary_Ann", "MaryAnn"],
        ["josé", "Jose"],
    ],
)
def test_aliases_are_one_speaker(read_table, aliases):
    speakers = np.resize([name for alias in aliases for name in (alias, "x", "y", "z", "w")], 40)
    dataset = read_table(TABLE.with_columns(speaker=speakers))
    assert len(dataset.speaker_names) == 5


def test_different_ids_stay_different():
    names = ["1", "10", "-1", "1.5", "1.05", "1_11", "11_1", "111", "a/1", "b/1", "?", "-", "s1"]
    assert len(set(map(normalize_speaker_id, names))) == len(names)


def test_directory_aliases_are_one_speaker(tmp_path, write_recording, read_dataset):
    for speaker, word in product(["spk1", "spk01", "spk2", "spk3", "spk4"], ["yes", "no"]):
        write_recording(tmp_path / "corpus" / speaker / f"{word}_1.wav")
    assert len(read_dataset(tmp_path / "corpus").speaker_names) == 4


@pytest.mark.parametrize(
    ("layout", "has_speaker"),
    [
        ("{}/{:08d}.wav", False),
        ("{}/{:08x}.wav", False),
        ("{}_{:08d}.wav", False),
        ("{}/{:03d}/audio.wav", False),
        ("{}/speaker_{:08d}.wav", True),
        ("{}/{:08d}_NO_01.wav", True),
        ("{1:08d}/{0}.wav", True),
    ],
)
def test_a_serial_number_is_not_a_speaker(tmp_path, layout, has_speaker):
    paths = [layout.format(*each) for each in product(["yes", "no", "stop"], range(1, 19))]
    assert ("{speaker}" in infer_pattern(tmp_path, paths)) == has_speaker
