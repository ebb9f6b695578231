"""Names, paths, quotes and encodings are read as they were written."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from islands.core.errors import InputError

VALUES = np.random.default_rng(0).normal(size=(24, 2)).round(3)
TABLE = pl.DataFrame(VALUES, ["a1", "a2"]).with_columns(word=np.tile(["yes", "no"], 12))


@pytest.mark.parametrize(
    ("label", "encoding"),
    [("Δ", "utf-8"), ("€", "utf-8"), ("é", "utf-8"), ("€", "cp1252"), ("Δ", "utf-16")],
)
def test_a_label_survives_its_encoding(tmp_path, read_dataset, label, encoding):
    (tmp_path / "a.csv").write_text(TABLE.write_csv().replace("yes", label), encoding)
    assert read_dataset(tmp_path / "a.csv").vocabulary == ("no", label)


@pytest.mark.parametrize("name", ["^a.*$", "*"])
@pytest.mark.parametrize("suffix", ["csv", "ndjson", "parquet"])
def test_a_column_name_is_not_a_selector(tmp_path, read_dataset, name, suffix):
    table = TABLE.clone()
    table.columns = [name, "a2", "word"]
    if suffix == "parquet":
        table.to_pandas().to_parquet(tmp_path / "a.parquet")
    else:
        text = getattr(TABLE, f"write_{suffix}")().replace("a1", name)
        (tmp_path / f"a.{suffix}").write_text(text)
    dataset = read_dataset(tmp_path / f"a.{suffix}", held_out=0)
    assert dataset.feature_names == (name, "a2")
    assert dataset.offset == pytest.approx(VALUES.mean(axis=0))


@pytest.mark.parametrize("directory", ["~", "file:", "a=1", "run[1]"])
def test_a_parquet_path_is_literal(tmp_path, read_dataset, monkeypatch, directory):
    monkeypatch.chdir(tmp_path)
    Path(directory).mkdir()
    with (path := Path(directory, "a.parquet")).open("wb") as file:
        TABLE.write_parquet(file)
    assert read_dataset(path).feature_names == ("a1", "a2")


@pytest.fixture
def common_voice_rows(corpus, tmp_path):
    corpus.rename(clips := tmp_path / "clips")
    return [["client_id", "path", "sentence", "up_votes", "down_votes"]] + [
        [path.stem[:-2], str(path.relative_to(clips)), path.parent.name, index % 5, index % 2]
        for index, path in enumerate(sorted(clips.glob("*/*")))
    ]


def write_rows(path, rows, delimiter="\t"):
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("label", [None, "sentence"])
def test_common_voice_is_a_manifest(common_voice_rows, tmp_path, read_dataset, label):
    path = write_rows(tmp_path / "validated.tsv", common_voice_rows)
    assert (
        read_dataset(path, label=label).fingerprint == read_dataset(tmp_path / "clips").fingerprint
    )
    (tmp_path / "clips").rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"anna_1\.wav: unreadable: No such file"):
        read_dataset(path, label=label)


def test_an_unbalanced_quote_never_merges_rows(common_voice_rows, tmp_path, read_dataset):
    common_voice_rows[3][2], common_voice_rows[9][2] = '"no', 'no"'
    dataset = read_dataset(write_rows(tmp_path / "a.tsv", common_voice_rows), held_out=0)
    assert (len(dataset.search), len(dataset.skipped)) == (34, 2)
    with pytest.raises(InputError, match="row 4: an unbalanced quotation mark"):
        read_dataset(write_rows(tmp_path / "a.csv", common_voice_rows, ","))
