"""Each corpus format gives the frames and labels of the same clips in a plain directory."""

import json
import shutil
import unicodedata

import numpy as np
import pytest
from scipy.io import wavfile

from islands.core.errors import InputError
from recognizer.corpus import DataSettings, list_source

CLIP_LENGTH = 3200
SPLITS = {"anna": "train", "bob": "test", "carla": "dev", "george": "train"}


@pytest.fixture
def clips(corpus):
    """(path, word, speaker, index among the speaker's clips)."""
    return [
        (path, path.parent.name, speaker, index)
        for speaker in SPLITS
        for index, path in enumerate(sorted(corpus.glob(f"*/{speaker}_*")))
    ]


@pytest.fixture
def root(tmp_path, clips):
    """A directory whose `audio/` has one long recording for each speaker."""
    (tmp_path / "root/audio").mkdir(parents=True)
    for speaker in SPLITS:
        samples = [wavfile.read(path)[1] for path, _, name, _ in clips if name == speaker]
        wavfile.write(tmp_path / f"root/audio/{speaker}.wav", 8000, np.concatenate(samples))
    return tmp_path / "root"


@pytest.fixture
def assert_same_clips(corpus, read_dataset):
    def list_examples(dataset, with_speakers):
        return sorted(
            (
                bytes(frames),
                dataset.vocabulary[word],
                with_speakers and dataset.speaker_names[index],
            )
            for side in (dataset.search, dataset.held_out)
            for frames, word, index in zip(side.frames, side.words, side.speakers, strict=True)
        )

    def assert_same_clips(source, with_speakers=True, **settings):
        dataset = read_dataset(source, **settings)
        assert bool(dataset.speaker_names) == with_speakers
        expected = list_examples(read_dataset(corpus), with_speakers)
        assert list_examples(dataset, with_speakers) == expected
        return dataset

    return assert_same_clips


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def copy_file(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def write_kaldi(directory, clips, entry="audio/{}.wav"):
    speakers = dict.fromkeys(speaker for _, _, speaker, _ in clips)
    write_lines(directory / "wav.scp", [f"{name} {entry.format(name)}" for name in speakers])
    write_lines(directory / "text", [f"{s}-{i} {word}" for _, word, s, i in clips])
    write_lines(directory / "utt2spk", [f"{s}-{i}\t{s}" for *_, s, i in clips])
    ends = {8: -1}
    lines = [f"{s}-{i} {s} {0.4 * i:.2f} {ends.get(i, 0.4 * i + 0.4):.2f}" for *_, s, i in clips]
    write_lines(directory / "segments", lines)
    return directory


def write_audacity_labels(root, clips, line="{:.6f}\t{:.6f}\t{}"):
    for speaker in SPLITS:
        lines = [line.format(0.4 * i, 0.4 * i + 0.4, w) for _, w, s, i in clips if s == speaker]
        write_lines(root / f"audio/{speaker}.txt", lines)


@pytest.mark.parametrize("prefix", ["audio", "/another/machine/audio", "C:\\data\\audio"])
def test_nemo(root, clips, assert_same_clips, prefix):
    records = [
        {"audio_filepath": f"{prefix}/{s}.wav", "offset": 0.4 * i, "duration": 0.4}
        | {"command": word, "speaker": s}
        for _, word, s, i in clips
    ]
    assert_same_clips(write_lines(root / "manifest.json", map(json.dumps, records)))


@pytest.mark.parametrize("indent", [None, 2])
def test_speechbrain_json(root, clips, assert_same_clips, indent):
    records = {}
    for _, word, speaker, index in clips:
        start = index * CLIP_LENGTH
        wav = {"file": f"{{data_root}}/audio/{speaker}.wav", "start": start}
        wav |= {"stop": start + CLIP_LENGTH} if index < 8 else {}
        records[f"{speaker}{index}"] = {"wav": wav, "length": 0.4, "words": word, "spk_id": speaker}
    assert_same_clips(write_lines(root / "train.json", [json.dumps(records, indent=indent)]))


def test_speechbrain_csv(root, clips, assert_same_clips):
    lines = [
        f"{s}{i},0.4,$data_root/audio/{s}.wav,{i * CLIP_LENGTH},{(i + 1) * CLIP_LENGTH},{s},{word}"
        for _, word, s, i in clips
    ]
    header = "ID,duration,wav,start,stop,spk_id,command"
    assert_same_clips(write_lines(root / "save/train.csv", [header, *lines]))


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"a": 1}\n{"a": }', "line 2 is not valid"), ("[1]", "one JSON object"), ("{}", "0 rows")],
)
def test_invalid_json_is_refused(tmp_path, read_dataset, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_lines(tmp_path / "a.json", [content]))


def test_common_voice(tmp_path, clips, assert_same_clips):
    lines = {name: ["client_id\tpath\tsentence\tup_votes"] for name in [*SPLITS.values(), "other"]}
    for number, (path, word, speaker, _) in enumerate(clips):
        copy_file(path, tmp_path / f"cv/en/clips/common_voice_en_{number}.mp3")
        lines[SPLITS[speaker]].append(f"{speaker}\tcommon_voice_en_{number}.mp3\t{word}\t2")
    for name, file_lines in lines.items():
        write_lines(tmp_path / f"cv/en/{name}.tsv", file_lines)
    for source in tmp_path / "cv", tmp_path / "cv/en":
        dataset = assert_same_clips(source)
        assert dataset.get_speaker_names(dataset.held_out) == ["bob"]
    shutil.copytree(tmp_path / "cv/en", tmp_path / "cv/de")
    with pytest.raises(InputError, match="several Common Voice languages: de, en"):
        list_source(tmp_path / "cv", DataSettings())


@pytest.mark.parametrize(
    "entry", ["audio/{}.wav", "sox audio/{}.wav -t wav -r 8000 - |", "flac -c -d -s audio/{}.wav |"]
)
def test_kaldi(root, clips, assert_same_clips, entry):
    assert_same_clips(write_kaldi(root / "data/all", clips, entry))


def test_kaldi_split_directories(root, clips, assert_same_clips):
    for name in set(SPLITS.values()):
        write_kaldi(root / "data" / name, [clip for clip in clips if SPLITS[clip[2]] == name])
    for source in root, root / "data":
        dataset = assert_same_clips(source)
        assert dataset.get_speaker_names(dataset.held_out) == ["bob"]


def test_kaldi_without_segments_or_speakers(tmp_path, clips, assert_same_clips):
    for name, template in {"wav.scp": "{}", "text": "{1}", "utt2spk": "{2}{3}"}.items():
        lines = [f"{clip[2]}{clip[3]} {template.format(*clip)}" for clip in clips]
        write_lines(tmp_path / "data" / name, lines)
    assert_same_clips(tmp_path / "data", with_speakers=False)


@pytest.mark.parametrize("entry", ["touch ran; cat audio/{}.wav |", "sox audio/{}.wav - speed 2 |"])
def test_a_kaldi_command_is_never_run(root, clips, read_dataset, monkeypatch, entry):
    monkeypatch.chdir(root)
    with pytest.raises(InputError, match="a command, which is never run"):
        read_dataset(write_kaldi(root, clips, entry))
    assert not (root / "ran").exists()


@pytest.mark.parametrize("line", ["{:.6f}\t{:.6f}\t{}", "{:.1f}\t{:.1f}\t{}\n\\\t100.0\t900.0"])
def test_audacity(root, clips, assert_same_clips, line):
    write_audacity_labels(root, clips, line)
    assert_same_clips(root)


@pytest.mark.parametrize("name", ["bob.wav", "bob.txt"])
def test_one_audacity_recording_is_split_by_take(root, clips, read_dataset, name):
    write_audacity_labels(root, clips)
    dataset = read_dataset(root / "audio" / name)
    assert (len(dataset.search), len(dataset.held_out), dataset.speaker_names) == (6, 3, ())


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (["anna_kitchen", "anna_office", "bob_car"], {"anna", "bob"}),
        (["oisin1", "oisin2", "tuva_take1"], {"oisin", "tuva"}),
        (["S1/a", "S1/b", "S2/a"], {"S1", "S2"}),
        (["session1", "session2", "session3"], {None}),
        (["yes", "no"], {None}),
    ],
)
def test_audacity_speakers_come_from_the_paths(tmp_path, names, speakers):
    for name in names:
        write_lines(tmp_path / f"{name}.txt", ["0,5\t1\tyes", "2\t3\tno"])
        (tmp_path / f"{name}.wav").touch()
    assert {item.speaker for item in list_source(tmp_path, DataSettings()).items} == speakers


def test_audacity_point_labels_are_refused(root, clips, read_dataset):
    write_audacity_labels(root, clips, "{0:.1f}\t{0:.1f}\t{2}")
    with pytest.raises(InputError, match="must span the word"):
        read_dataset(root)


def test_edge_impulse_names(tmp_path, clips, assert_same_clips):
    for number, (path, word, speaker, index) in enumerate(clips):
        category = "testing" if speaker == "bob" else "training"
        copy_file(path, tmp_path / f"export/{category}/{word}.2kq{number:05}.s{index % 4}.wav")
    copy_file(clips[0][0], tmp_path / "export/training/noise.2kq99999.wav")
    dataset = assert_same_clips(tmp_path / "export", with_speakers=False)
    assert [name.split("/")[0] for name in dataset.held_out.names] == ["testing"] * 9
    assert len(dataset.background_noise.search) == 1


def test_edge_impulse_label_file(tmp_path, clips, assert_same_clips):
    files = []
    for number, (path, word, speaker, _) in enumerate(clips):
        category = "testing" if speaker == "bob" else "training"
        copy_file(path, tmp_path / "export" / (name := f"{category}/cafe\u0301{number}.wav"))
        name = unicodedata.normalize("NFC", name)
        label, metadata = {"type": "label", "label": word}, {"who": speaker}
        files.append({"path": name, "category": category, "label": label, "metadata": metadata})
    write_lines(tmp_path / "export/info.labels", [json.dumps({"version": 1, "files": files})])
    dataset = assert_same_clips(tmp_path / "export", group="who")
    assert dataset.get_speaker_names(dataset.held_out) == ["bob"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("anna.txt", ["2.5E-01\t1.25E+00\tyes", "2e0\t3\tno"]),
        ("list.csv", ["path,word,start,end", "anna.wav,yes,2.5E-01,1.25E+00", "anna.wav,no,2e0,3"]),
    ],
)
def test_times_may_have_an_exponent(tmp_path, name, lines):
    write_lines(tmp_path / name, lines)
    (tmp_path / "anna.wav").touch()
    index = list_source(tmp_path / name, DataSettings())
    assert sorted(index.get_clip(item).segment[1:] for item in index.items) == [
        (0.25, 1.25),
        (2, 3),
    ]
