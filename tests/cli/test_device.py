"""`recognize`, `detect` and `evaluate` with a trained network."""

import shutil
import subprocess
import sys
import wave

import numpy as np
import polars as pl
import pytest

from recognizer import Model
from recognizer.demo import DEMO_DIRECTORY
from tests.streams import VOCABULARY, create_stream, list_recordings, load_demo_model
from tests.toy import COMMAND


@pytest.fixture
def model_path(tmp_path):
    load_demo_model().save(tmp_path / "words.model")
    return tmp_path / "words.model"


def write_wav(path, samples, sample_rate=8000):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, sample_rate, 0, "NONE", ""))
        file.writeframes(np.asarray(samples, "<i2").tobytes())
    return path


def get_column(output, index):
    return [line.split("\t")[index] for line in output.splitlines()]


def test_noise_and_silence_are_unknown_unless_the_set_is_closed(run_command, model_path, tmp_path):
    noise = write_wav(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 3000, 8000))
    files = [noise, write_wav(tmp_path / "silence.wav", np.zeros(8000)), *list_recordings(1)]
    expected = ["_unknown_", "_unknown_", *VOCABULARY]
    assert get_column(run_command("recognize", model_path, *files), 1) == expected
    assert [Model.load(model_path).recognize(file) for file in files] == expected
    closed = get_column(run_command("recognize", model_path, *files, "--closed-set"), 1)
    assert set(closed) == set(VOCABULARY)
    strict = get_column(run_command("recognize", model_path, *files, "--threshold", 1), 1)
    assert set(strict) == {"_unknown_"}


def test_recognize_imports_no_heavy_library_and_gives_the_compiled_scores(run_command, model_path):
    arguments = ["recognize", model_path, *list_recordings(1), "--scores"]
    script = (
        "import atexit, sys, cli.main\n"
        "heavy = {'ray', 'sklearn', 'matplotlib', 'polars', 'scipy', 'numba'}\n"
        "atexit.register(lambda: print(*heavy & set(sys.modules), end='', file=sys.stderr))\n"
        "cli.main.main()"
    )
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert (result.stdout.decode(), result.stderr) == (run_command(*arguments), b"")


def test_detect_prints_a_word_while_its_input_is_open_and_agrees_with_a_file(
    run_command, model_path, tmp_path
):
    stream = create_stream(list_recordings(1), 22_050)
    expected = run_command("detect", model_path, write_wav(tmp_path / "a.wav", stream, 22_050))
    assert get_column(expected, 2) == list(VOCABULARY)
    command, pipe = [*COMMAND, "detect", model_path, "-", "--rate", "22050"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
        content, odd_length = stream.tobytes(), 6 * 22_050 + 1
        process.stdin.write(content[:odd_length])
        first_line = process.stdout.readline()
        assert (first_line + process.communicate(content[odd_length:])[0]).decode() == expected


@pytest.fixture
def source(tmp_path):
    """Two speakers, with one mislabelled recording, another word, a negative and a broken file."""
    directories = {"five": "Five", "go": "go", "yes": "yes", "zero": "zero", "two": "_unknown_"}
    for word, name in directories.items():
        (directory := tmp_path / "source" / name).mkdir(parents=True)
        for path in (DEMO_DIRECTORY / word).glob("voice0[12]_*"):
            shutil.copy(path, directory)
    shutil.copy(DEMO_DIRECTORY / "nine/voice01_1.opus", tmp_path / "source/go/voice01_3.opus")
    (tmp_path / "source/yes/voice02_3.opus").write_text("broken")
    return tmp_path / "source"


def test_evaluate_finds_a_mislabelled_recording(run_command, model_path, source):
    output = run_command("evaluate", model_path, source, "--out", "rows.parquet")
    rows = pl.read_parquet("rows.parquet")
    assert rows.columns == ["path", "word", "speaker", "predicted", "confidence", "accepted"]
    counts = {"five": 4, "go": 5, "yes": 4, "zero": 4, "_unknown_": 4}
    assert dict(rows["word"].value_counts().rows()) == counts
    errors = rows.filter(pl.col("word").is_in(VOCABULARY), pl.col("word") != pl.col("predicted"))
    assert errors.drop("confidence").rows() == [
        (str(source / "go/voice01_3.opus"), "go", "voice01", "nine", True)
    ]
    assert "Accuracy 92.3%" in output and "Skipped 1: yes/voice02_3.opus" in output
    labels = [row[3] if row[5] else "_unknown_" for row in rows.rows()]
    assert get_column(run_command("recognize", model_path, *rows["path"]), 1) == labels
    false_accepts = rows.filter(~pl.col("word").is_in(VOCABULARY))["accepted"].mean()
    known = rows.filter(pl.col("word").is_in(VOCABULARY))
    correct = (known["accepted"] & (known["word"] == known["predicted"])).mean()
    used = next(line for line in output.splitlines() if "(used)" in line)
    expected = correct, 1 - known["accepted"].mean(), false_accepts
    assert used.split()[2:] == [f"{share:.1%}" for share in expected]


def test_evaluate_adds_noise(run_command, model_path, source):
    def measure_confidence(snr_db):
        options = "--noise", "white", "--snr", snr_db, "--out", "rows.parquet"
        run_command("evaluate", model_path, source, *options)
        return pl.read_parquet("rows.parquet").filter(word="five")["confidence"].max()

    assert measure_confidence(-25) < 0.5 < measure_confidence(30)


def test_evaluate_takes_a_table_and_a_model_without_confidence(run_command, tmp_path):
    labels = np.arange(80) % 2
    features = np.random.default_rng(0).normal(size=(2, 80)) + 9 * labels
    table = pl.DataFrame({"a": features[0], "b": features[1], "kind": labels})
    table.write_csv("table.csv")
    run_command(
        "launch", "table.csv", "--label", "kind", "--workers", 0, "--budget", 3, "--out", "r"
    )
    run_command("export", "r", "--out", "table.model")
    table.with_columns(kind=pl.lit(0)).head(4).write_csv("new.csv")
    output = run_command("evaluate", "table.model", "new.csv", "--label", "kind")
    assert "Accuracy 50.0%" in output and "rejects nothing" in output
    for arguments in (
        ["detect", "table.model", "new.csv"],
        ["recognize", "table.model", "new.csv", "--threshold", 0.5],
        ["export", "r", "--out", "c", "--format", "c"],
    ):
        assert "needs the matcher tdnn" in run_command(*arguments, status=2)


def test_invalid_input_gets_one_line_and_status_2(run_command, model_path, source):
    pl.DataFrame({"a": [1]}).write_parquet("data.parquet")
    recording = list_recordings()[0]
    cases = {
        "threshold is 1.5": ["recognize", recording, "--threshold", 1.5],
        "Give only one": ["recognize", recording, "--threshold", 0.5, "--closed-set"],
        "missing.wav": ["detect", "missing.wav"],
        "declares its own rate": ["detect", recording, "--rate", 8000],
        "sample_rate is 16": ["detect", "-", "--rate", 16],
        "does not exist": ["evaluate", "missing"],
        "--snr needs --noise": ["evaluate", source, "--snr", 5],
        "Name a .parquet file": ["evaluate", source, "--out", "rows.csv"],
        "not an earlier result": ["evaluate", source, "--out", "data.parquet"],
    }
    for cause, (name, *arguments) in cases.items():
        (message,) = run_command(name, model_path, *arguments, status=2).splitlines()
        assert cause in message
