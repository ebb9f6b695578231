import numpy as np
import polars as pl
import pytest

from islands.core.errors import InputError
from recognizer.corpus import builder, read_feature_rows
from recognizer.dataset import standardize_features

VALUES = np.random.default_rng(0).normal(5, 3, (24, 3)).round(2)
FEATURES = ("pitch", "Höhe", "zero crossings")
WORDS, SPEAKERS = np.repeat(["yes", "no"], 12), np.tile([1, 2, 3, 4], 6)
TABLE = pl.DataFrame(VALUES, FEATURES).with_columns(word=WORDS, speaker=SPEAKERS)
CSV = TABLE.write_csv()
EUROPEAN = CSV.replace(",", ";").replace(".", ",")


@pytest.fixture
def load_csv(tmp_path, read_dataset):
    def load_csv(content, **settings):
        path = tmp_path / "features.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, **{"label": "word", "group": "speaker"} | settings)

    return load_csv


def replace_cell(text, cell, separator=","):
    """Replaces the first cell of line 4."""
    lines = text.splitlines()
    lines[3] = cell + separator + lines[3].split(separator, 1)[1]
    return "\n".join(lines)


def test_rows_are_standardised_on_the_search_rows_alone(load_csv):
    dataset = load_csv(CSV)
    searched = np.isin(SPEAKERS.astype(str), dataset.speaker_names[:3])
    expected = (VALUES - VALUES[searched].mean(axis=0)) / VALUES[searched].std(axis=0)
    assert (dataset.feature_names, dataset.front_end) == (FEATURES, None)
    assert dataset.search.frames[:, 0] == pytest.approx(expected[searched], abs=1e-6)
    assert dataset.held_out.frames[:, 0] == pytest.approx(expected[~searched], abs=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        EUROPEAN,
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace("\n", ",\r\n"),
        CSV.replace("word,speaker", "Word, SPEAKER "),
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        CSV.encode("cp1252"),
        "Features, by word\n\n" + CSV.replace("\n", "\n\n,,,,\n", 3),
        "Export;;;;\n" + EUROPEAN,
        TABLE.write_csv(decimal_comma=True),
    ],
    ids=range(11),
)
def test_the_csv_dialect_changes_nothing(load_csv, content):
    assert load_csv(content).fingerprint == load_csv(CSV).fingerprint


def test_parquet_and_npz_give_what_csv_gives(load_csv, tmp_path, read_dataset):
    TABLE.write_parquet(tmp_path / "run[1].parquet")
    np.savez(tmp_path / "a.npz", x=VALUES, word=WORDS, speaker=SPEAKERS, feature_names=FEATURES)
    for name in "run[1].parquet", "a.npz":
        assert read_dataset(tmp_path / name).fingerprint == load_csv(CSV).fingerprint


def test_ids_text_and_constants_are_ignored_and_named(load_csv):
    extras = {
        "utt_id": np.arange(24) // 2,
        "counter": np.arange(24) * 10,
        "shuffled": np.random.default_rng(0).permutation(24),
        "rate": np.full(24, 0.1),
        "file": np.array([f"{index}.wav" for index in range(24)]),
        "age": SPEAKERS + 30,
    }
    dataset = load_csv(TABLE.with_columns(**extras).write_csv(), exclude=["Age"])
    assert dataset.fingerprint == load_csv(CSV).fingerprint
    assert all(name in " ".join(dataset.notes) for name in extras)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (replace_cell(CSV, "high"), "row 4, column 'pitch': 'high'"),
        ("Title\n\n" + replace_cell(CSV, ""), "row 6, column 'pitch': empty"),
        (replace_cell(CSV, "inf"), "row 4, column 'pitch': 'inf'"),
        (replace_cell(CSV, '"1,234"'), "row 4, column 'pitch'.*decimals or thousands"),
        (replace_cell(EUROPEAN, "1.234", ";"), "row 4, column 'pitch'.*decimals or thousands"),
        (replace_cell(CSV, "1,5"), "row 4: 6 cells"),
        (CSV.replace("Höhe", "pitch"), "two columns are named 'pitch'"),
        (CSV.replace("word", "wrod"), "no column 'word'"),
        (CSV.replace("yes", "no"), "1 word"),
        (TABLE.select("word", "speaker").write_csv(), "no column of features"),
        (CSV.splitlines()[0], "0 rows"),
        ("", "0 rows"),
        (CSV.replace("yes", "y\0s"), "NUL"),
    ],
    ids=range(13),
)
def test_a_wrong_table_is_refused_with_the_location(load_csv, content, message):
    with pytest.raises(InputError, match=message):
        load_csv(content)


@pytest.mark.parametrize("name", ["a.parquet", "a.npz", "a.jsonl", "a.xlsx"])
def test_a_file_that_is_no_table_is_refused(tmp_path, read_dataset, name):
    (tmp_path / name).write_text("something else")
    with pytest.raises(InputError, match=name):
        read_dataset(tmp_path / name)


def test_npz_keeps_its_frames_and_never_loads_objects(tmp_path, read_dataset):
    frames = np.random.default_rng(0).normal(size=(24, 5, 2))
    np.savez(tmp_path / "a.npz", features=frames, labels=WORDS)
    dataset = read_dataset(tmp_path / "a.npz", held_out=0)
    assert dataset.search.frames * dataset.scale + dataset.offset == pytest.approx(frames, abs=1e-5)
    assert np.array_equal(read_feature_rows(tmp_path / "a.npz", ["f1"]), frames[:, :, 1:])
    np.savez(tmp_path / "a.npz", features=frames, labels=WORDS.astype(object))
    with pytest.raises(InputError, match="Python objects"):
        read_dataset(tmp_path / "a.npz")


def test_unlabelled_rows_are_read_by_name_and_scale_to_the_same_frames(load_csv, tmp_path):
    dataset = load_csv(CSV, held_out=0)
    TABLE.select(FEATURES[::-1]).rename({"pitch": "PITCH"}).write_csv(tmp_path / "new.csv")
    manifest_rows = read_feature_rows(tmp_path / "new.csv", FEATURES)
    assert np.array_equal(
        standardize_features(manifest_rows, dataset.offset, dataset.scale), dataset.search.frames
    )
    with pytest.raises(InputError, match="no column 'energy'"):
        read_feature_rows(tmp_path / "new.csv", ["energy"])


def test_a_problem_over_the_limit_is_refused(load_csv, corpus, read_dataset, monkeypatch):
    monkeypatch.setattr(builder, "MAX_VALUE_COUNT", 50)
    for load in lambda: load_csv(CSV), lambda: read_dataset(corpus):
        with pytest.raises(InputError, match="the limit is 50"):
            load()


def test_noise_needs_recordings(load_csv):
    with pytest.raises(InputError, match="needs recordings"):
        load_csv(CSV, noise="white")


def test_a_column_that_leaks_the_class_is_named(load_csv):
    dataset = load_csv(TABLE.with_columns(code=(WORDS == "yes") + 1).write_csv())
    assert "one value for each class: code." in dataset.notes[-1]


def test_control_characters_in_a_label_stay_text(load_csv):
    assert load_csv(CSV.replace("yes", "\x1b[2Jy\tes")).vocabulary == (r"\x1b[2Jy\tes", "no")
