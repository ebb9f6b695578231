import polars as pl
import pytest

from islands.core.errors import InputError


@pytest.fixture
def rows(corpus):
    paths = [path.relative_to(corpus.parent) for path in corpus.glob("*/*")]
    cells = [(path.as_posix(), path.parent.name, path.stem[:-2], 0.4) for path in paths]
    return pl.DataFrame(cells, ["path", "word", "speaker", "seconds"], orient="row").sort("path")


def write_manifest(rows, directory):
    rows.write_csv(directory / "list.csv")
    return directory / "list.csv"


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.csv", "write_csv"), ("a.PARQUET", "write_parquet"), ("a.jsonl", "write_ndjson")],
)
def test_a_manifest_equals_its_directory(corpus, rows, tmp_path, read_dataset, name, write):
    getattr(rows.reverse(), write)(tmp_path / name)
    assert read_dataset(tmp_path / name).fingerprint == read_dataset(corpus).fingerprint


def test_a_manifest_from_a_windows_spreadsheet_is_the_same(corpus, rows, tmp_path, read_dataset):
    body = rows.write_csv(separator=";", include_header=False).replace("/", "\\")
    text = f"Café list, 2024\n\nPath;WORD;Speaker ID;Seconds\n{body};;;\n"
    (tmp_path / "list.csv").write_text(text, encoding="cp1252", newline="\r\n")
    assert read_dataset(tmp_path / "list.csv").fingerprint == read_dataset(corpus).fingerprint


def test_label_and_group_name_a_manifests_columns(corpus, rows, tmp_path, read_dataset):
    path = write_manifest(rows.rename({"word": "said", "speaker": "who"}), tmp_path)
    assert (
        read_dataset(path, label="said", group="who").fingerprint
        == read_dataset(corpus).fingerprint
    )


def test_a_manifests_own_split_is_kept(rows, tmp_path, read_dataset):
    sides = {"anna": "train", "bob": "Test", "carla": "dev", "george": "train"}
    dataset = read_dataset(
        write_manifest(rows.with_columns(split=pl.col("speaker").replace(sides)), tmp_path)
    )
    assert {dataset.speaker_names[index] for index in dataset.held_out.speakers} == {"bob"}


def test_a_missing_file_is_skipped_and_a_repeated_row_counts_once(
    corpus, rows, tmp_path, read_dataset
):
    (corpus / "no/bob_1.wav").unlink()
    dataset = read_dataset(write_manifest(pl.concat([rows, rows.head(2)]), tmp_path), held_out=0)
    assert (len(dataset.search), list(dataset.skipped)) == (35, ["corpus/no/bob_1.wav"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop("word"), "no column 'word'"),
        (
            lambda rows: rows.with_columns(speaker=pl.col("speaker").shift()),
            "row 2, column 'speaker'",
        ),
        (lambda rows: rows.with_columns(path="x/" + pl.col("path")), "No such file"),
        (lambda rows: rows.with_columns(split=pl.Series(["train", "test"] * 18)), "both sides"),
        (lambda rows: rows.with_columns(split=pl.lit("trian")), "'trian' is not a split"),
        (lambda rows: pl.concat([rows, rows[0].with_columns(word=pl.lit("yes"))]), "row 38.*row 2"),
    ],
)
def test_a_wrong_manifest_is_refused_with_the_location(
    rows, tmp_path, read_dataset, change, message
):
    with pytest.raises(InputError, match=message):
        read_dataset(write_manifest(change(rows), tmp_path))
