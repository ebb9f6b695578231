"""The feature cache, and extraction in other processes."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from islands.core.errors import InputError
from recognizer import cache
from recognizer.audio.clips import Clip
from recognizer.audio.settings import NoiseSettings
from recognizer.corpus import DataSettings, load_dataset
from recognizer.corpus.extraction import tasks

LOAD_SCRIPT = """
import sys, pathlib
from recognizer.audio.settings import NoiseSettings
from recognizer.corpus import DataSettings, load_dataset
from recognizer.corpus.extraction import tasks
tasks.CLIPS_PER_PROCESS = tasks.TASK_SIZE = 10
source = pathlib.Path(sys.argv[1])
dataset = load_dataset(source, DataSettings(), NoiseSettings(source="white"), "smith")
print(dataset.search.frames.sum(), *{"av", "scipy.signal", "polars", "joblib"} & set(sys.modules))
"""


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_second_load_decodes_nothing_after_a_move(corpus, tmp_path, read_dataset, monkeypatch):
    (corpus / "no/bob_1.wav").write_text("damaged")
    cold = read_dataset(corpus)
    monkeypatch.delattr(tasks, "decode_clips")
    warm = read_dataset(shutil.copytree(corpus, tmp_path / "moved"))
    assert np.array_equal(warm.search.frames, cold.search.frames) and warm.skipped == cold.skipped


def test_an_unwritable_cache_is_ignored(corpus, cache_directory, read_dataset):
    cache_directory.write_text("a file instead of a directory")
    assert len(read_dataset(corpus).search) == 27


def test_a_damaged_cache_is_recreated(corpus, cache_directory, read_dataset, monkeypatch):
    read_dataset(corpus)
    (cache_directory / "islands/features.sqlite").write_text("damaged" * 100)
    read_dataset(corpus)
    monkeypatch.delattr(tasks, "decode_clips")
    assert len(read_dataset(corpus).search) == 27


def test_the_least_recently_used_entries_are_evicted(cache_directory, monkeypatch):
    monkeypatch.setenv("ISLANDS_CACHE_MB", "1")
    for batch in range(30):
        cache.write_values({f"{batch}-{index}": bytes(10_000) for index in range(10)})
        assert dict(cache.read_values(["0-0"]))
    assert list(dict(cache.read_values(["0-0", "0-1", "15-0", "29-9"]))) == ["0-0", "29-9"]
    assert 500_000 < (cache_directory / "islands/features.sqlite").stat().st_size <= 10**6


def test_a_corpus_larger_than_the_cache_loads(corpus, read_dataset, monkeypatch):
    monkeypatch.setenv("ISLANDS_CACHE_MB", "0")
    assert len(read_dataset(corpus).search) == 27
    monkeypatch.setenv("ISLANDS_CACHE_MB", "2GB")
    with pytest.raises(InputError, match="ISLANDS_CACHE_MB is '2GB'"):
        read_dataset(corpus)


def test_concurrent_loads_agree(corpus, read_dataset):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(read_dataset, [corpus] * 3)
    assert all(np.array_equal(first.search.frames, other.search.frames) for other in others)


def test_progress_ends_at_the_file_count(corpus):
    calls = []
    load_dataset(corpus, DataSettings(), NoiseSettings(), "smith", lambda *call: calls.append(call))
    assert calls[-1] == (36, 36)


def test_a_mapper_needs_no_shared_files(corpus, tmp_path, write_recording, cache_directory):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 16000)
    noise_path = write_recording(tmp_path / "noise.wav", samples=samples)
    arguments = corpus, DataSettings(), NoiseSettings(source=str(noise_path)), "smith"
    expected = load_dataset(*arguments)
    shutil.rmtree(cache_directory)

    def map_without_files(function, clip_tasks):
        message = pickle.dumps((function, [task.embed_files() for task in clip_tasks]))
        shutil.rmtree(corpus)
        noise_path.unlink()
        remote_function, remote_tasks = pickle.loads(message)
        return map(remote_function, reversed(remote_tasks))

    actual = load_dataset(*arguments, map_tasks=map_without_files)
    assert not corpus.exists()
    assert np.array_equal(actual.search.frames, expected.search.frames)


def test_a_task_holds_files_of_a_bounded_total_size(corpus, monkeypatch):
    paths = sorted(corpus.glob("yes/*"))
    monkeypatch.setattr(tasks, "TASK_BYTES", 5 * paths[0].stat().st_size)
    clip_tasks = tasks.create_tasks((Clip(path), None) for path in paths)
    assert [len(task.clips) for task in clip_tasks] == [5, 5, 2]


def test_processes_agree_with_one_process(corpus, tmp_path, cache_directory, read_dataset):
    """The script has no __main__ guard, and its second run imports no heavy library."""
    (corpus / "recognizer.py").write_text("raise SystemExit('the wrong module')")
    (tmp_path / "script.py").write_text(LOAD_SCRIPT)
    command = [sys.executable, tmp_path / "script.py", corpus]
    cold, warm = (subprocess.check_output(command, cwd=corpus, text=True).split() for _ in "12")
    shutil.rmtree(cache_directory)
    assert "joblib" in cold
    assert warm == cold[:1] == [str(read_dataset(corpus, "white").search.frames.sum())]


def test_an_input_error_terminates_the_processes(corpus):
    for take in range(4, 1000):
        (corpus / f"no/anna_{take}.wav").write_text(f"damaged {take}")
    command = [sys.executable, "-c", LOAD_SCRIPT, corpus]
    stderr = subprocess.run(command, capture_output=True, timeout=60).stderr
    assert b"at most 5% may be skipped" in stderr and stderr.count(b"Traceback") == 1
