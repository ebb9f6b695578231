"""Truncation, channel polarity, clicks, segments and in-memory signals."""

import errno
import json
from itertools import product
from pathlib import Path

import av
import numpy as np
import pytest
from scipy.io import wavfile

from islands.core.errors import InputError
from recognizer.audio import decoding
from recognizer.audio.clicks import suppress_clicks
from recognizer.audio.decoding import read_audio
from recognizer.audio.segments import Segment
from recognizer.audio.signals import convert_signal
from recognizer.demo import DEMO_DIRECTORY
from recognizer.frontends.endpoints import find_endpoints

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 16000).astype(np.float32)


def encode_noise(path, container, codec):
    with av.open(path, "w", format=container) as output:
        stream = output.add_stream(codec, rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(NOISE[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 8000, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path.read_bytes()


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *product(["wav", "w64", "caf"], ["pcm_s16le"]),
        *product(["aiff", "au"], ["pcm_s16be"]),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("webm", "libopus"),
        ("ipod", "aac"),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, container, codec):
    content = encode_noise(path := tmp_path / "audio", container, codec)
    assert len(read_audio(path)) == pytest.approx(16000, abs=1000)
    path.write_bytes(content[: len(content) // 4 * 2])
    with pytest.raises(InputError, match=r"truncated|damaged"):
        read_audio(path)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_streamed_wav_is_not_truncated(tmp_path, write_recording, size):
    content = bytearray(write_recording(path := tmp_path / "a.wav", samples=NOISE).read_bytes())
    content[4:8] = content[40:44] = size.to_bytes(4, "little")
    path.write_bytes(content)
    assert len(read_audio(path)) == len(NOISE)


@pytest.mark.parametrize(("gain", "expected_gain"), [(1, 1), (-1, 1), (-0.5, 0.75), (0, 0.5)])
def test_the_downmix_never_cancels(tmp_path, gain, expected_gain):
    wavfile.write(tmp_path / "a.wav", 8000, np.column_stack([NOISE, gain * NOISE]))
    assert read_audio(tmp_path / "a.wav") == pytest.approx(expected_gain * NOISE)


@pytest.mark.parametrize("click_starts", [[1000], [5000], [12000], [1000, 15000]])
def test_a_loud_click_does_not_move_the_endpoints(click_starts):
    signal = np.pad(0.01 * np.sin(0.2 * np.arange(3200)), 6400) + NOISE / 1000
    with_clicks = signal.copy()
    for start in click_starts:
        with_clicks[start : start + 160] += 1.9 * NOISE[:160] * np.exp(-np.linspace(0, 3, 160))
    assert find_endpoints(with_clicks) != find_endpoints(signal)
    assert find_endpoints(suppress_clicks(with_clicks)) == find_endpoints(signal)


def test_short_syllables_are_not_clicks(data):
    for path in [*DEMO_DIRECTORY.glob("enter/*"), *data.glob("commands20/six/*")]:
        signal = decoding.decode_audio(path, 30)
        assert suppress_clicks(signal) is signal, path


@pytest.mark.parametrize("signal", [NOISE[None], NOISE.tolist(), np.outer(NOISE, [1, -1])])
def test_array_layouts_give_the_mono_signal(signal):
    assert np.array_equal(convert_signal(signal, 8000), NOISE)


def test_an_array_is_resampled_as_its_file_is(tmp_path):
    wavfile.write(tmp_path / "a.wav", 44100, NOISE)
    assert convert_signal(NOISE, 44100) == pytest.approx(read_audio(tmp_path / "a.wav"), abs=1e-6)


@pytest.mark.parametrize(
    ("signal", "sample_rate", "message"),
    [
        (np.append(NOISE, np.nan), 8000, "NaN"),
        (NOISE[:0], 16000, "empty"),
        (np.zeros(8000), 8000, "silent"),
        (NOISE.reshape(100, -1), 8000, "shape"),
        (NOISE[None, None], 8000, "shape"),
        ("a.wav", 8000, "dtype"),
        (np.tile(NOISE, 16), 8000, "limit of 30 s"),
        (NOISE, 16, "sample_rate is 16"),
    ],
)
def test_an_invalid_array_is_refused(signal, sample_rate, message):
    with pytest.raises(InputError, match=message):
        convert_signal(signal, sample_rate)


def test_a_read_error_is_not_cached(corpus, read_dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    open_container = av.open

    def fail_for_one_file(file, *arguments, **options):
        if file.name.endswith("no/bob_1.wav"):
            raise OSError(errno.EIO, "Input/output error")
        return open_container(file, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(av, "open", fail_for_one_file)
        assert list(read_dataset(corpus).skipped) == ["no/bob_1.wav"]
    assert not read_dataset(corpus).skipped


def test_segments_are_exact_slices_in_any_order(tmp_path):
    wavfile.write(path := tmp_path / "a.wav", 8000, signal := np.tile(NOISE, 3))
    times = [(4.5, None), (0.25, 3.5), (0.5, 1), (3.75, 4), (5.5, 6.05)]
    segments = [Segment("a.wav", *each) for each in [*times, (5, 9), (7, None)]]
    results = dict(decoding.decode_segments(path, segments))
    for segment, (start, end) in zip(segments, times, strict=False):
        expected = signal[int(start * 8000) : end and int(end * 8000)]
        assert np.array_equal(results[segment], expected)
    assert all("ends after the file's 6.00 s" in str(results[each]) for each in segments[-2:])


@pytest.mark.parametrize(
    "get_times",
    [
        lambda start: {"offset": start, "duration": 0.4},
        lambda start: {"Start": start, "End": start + 0.4},
        lambda start: {"onset": f"00:00:{start:.1f}", "offset": f"00:00:{start + 0.4:.1f}"},
        lambda start: {"start_ms": 1000 * start, "end_ms": 1000 * start + 400},
    ],
)
def test_manifest_segments_equal_separate_files(corpus, tmp_path, read_dataset, get_times):
    paths = sorted(corpus.glob("*/*"))
    samples = np.concatenate([wavfile.read(path)[1] for path in paths])
    wavfile.write(tmp_path / "long.wav", 8000, samples)
    rows = [
        {"path": "long.wav", "word": path.parent.name, "speaker": path.stem[:-2]}
        | get_times(0.4 * index)
        for index, path in enumerate(paths)
    ]
    (manifest := Path(tmp_path, "a.jsonl")).write_text("\n".join(map(json.dumps, rows)))
    actual, expected = (
        sorted(zip(side.words, map(bytes, side.frames), strict=True))
        for side in (read_dataset(manifest).search, read_dataset(corpus).search)
    )
    assert actual == expected


@pytest.mark.parametrize(
    ("times", "message"),
    [(",2", "'start': empty"), ("1,", "'end': empty"), ("2,1", "end after 2 s"), ("x,1", "'x'")],
)
def test_an_invalid_segment_is_refused(tmp_path, read_dataset, times, message):
    (tmp_path / "a.csv").write_text(f"path,word,start,end\na.wav,yes,0,1\na.wav,no,{times}\n")
    with pytest.raises(InputError, match=f"row 3.*{message}"):
        read_dataset(tmp_path / "a.csv")
