import os

import av
import numpy as np
import pytest

from islands.core.errors import InputError
from recognizer.audio.decoding import read_audio


def encode_tone(path, container, codec, rate, layout="mono", title=None):
    """Half a second of 440 Hz, at an amplitude of 0.5 in each channel."""
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate // 2) / rate)
    channels = np.tile(tone, (av.AudioLayout(layout).nb_channels, 1)).astype(np.float32)
    with path.open("wb") as file, av.open(file, "w", format=container) as output:
        if title:
            output.metadata["title"] = title
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.sample_rate = rate
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def assert_is_tone(signal):
    assert signal.dtype == np.float32
    assert len(signal) == pytest.approx(4000, abs=500)
    middle = signal[1000:3000]
    assert np.abs(np.fft.rfft(middle)).argmax() * 4 == 440
    assert middle.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.1)


@pytest.mark.parametrize(
    "form",
    [
        ("wav", "pcm_u8", 11025),
        ("wav", "pcm_s16le", 44100, "stereo"),
        ("wav", "pcm_s24le", 96000, "5.1"),
        ("wav", "pcm_s32le", 4000),
        ("wav", "pcm_f32le", 16000),
        ("wav", "pcm_mulaw", 8000),
        ("flac", "flac", 22050),
        ("mp3", "libmp3lame", 44100, "stereo"),
        ("ogg", "libopus", 48000),
        ("webm", "libopus", 48000, "stereo"),
        ("ipod", "aac", 44100),
        ("aiff", "pcm_s16be", 32000),
    ],
)
@pytest.mark.parametrize("name", ["lies.WAV", "да [1] 100%d.mp3"])
def test_decoding_is_independent_of_format_rate_and_name(tmp_path, form, name):
    assert_is_tone(read_audio(encode_tone(tmp_path / name, *form)))


def test_non_utf8_bytes_in_a_tag_or_name_are_accepted(tmp_path):
    content = encode_tone(tmp_path / "a.wav", "wav", "pcm_s16le", 8000, title="cafe").read_bytes()
    path = tmp_path / os.fsdecode(b"caf\xe9.wav")
    path.write_bytes(content.replace(b"cafe", b"caf\xe9"))
    assert_is_tone(read_audio(path))


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("lhotse/stereo.sph", 1.0),
        ("lhotse/stereo.opus", 1.0),
        ("pydub/bach.ogg", 3.0),
        ("pydub/test1-8bit.wav", 10.0),
        ("scipy/test-44100Hz-le-1ch-4bytes-rf64.wav", 0.1),
    ],
)
def test_third_party_files_are_decoded_completely(data, name, seconds):
    assert len(read_audio(data / "formats" / name)) / 8000 == pytest.approx(seconds, rel=0.02)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(0), "empty"),
        (np.array([0.1, -0.1]), "empty"),
        (np.zeros(8000), "silent"),
        (np.full(8000, 0.2), "silent"),
        (np.sin(np.arange(31 * 8000)), "limit of 30 s"),
    ],
)
def test_invalid_audio_is_refused_with_its_cause(tmp_path, write_recording, samples, cause):
    with pytest.raises(InputError, match=f"a.wav: .*{cause}"):
        read_audio(write_recording(tmp_path / "a.wav", samples=samples))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.wav", "not audio"),
        ("a.wav", "ffconcat version 1.0\nfile other.wav\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.wav\n#EXT-X-ENDLIST\n"),
    ],
)
def test_text_and_playlists_are_unreadable(tmp_path, write_recording, name, content):
    write_recording(tmp_path / "other.wav")
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="unreadable"):
        read_audio(tmp_path / name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.wav: unreadable: No such file"):
        read_audio(tmp_path / "gone.wav")
