"""The publisher's split, the split by take, and the sides of negatives."""

import shutil

import pytest

from islands.core.errors import InputError
from recognizer.audio.clips import estimate_sample_rate, read_long_clip, read_signals
from recognizer.corpus import DataSettings, list_source

SPEAKERS = ["anna", "bob", "carla", "george"]


def move_to_split_directories(corpus, is_test):
    for path in list(corpus.glob("*/*")):
        directory = corpus / ("Test" if is_test(path.name) else "train") / path.parent.name
        directory.mkdir(parents=True, exist_ok=True)
        path.rename(directory / path.name)


def get_held_out_speakers(dataset):
    return dataset.get_speaker_names(dataset.held_out)


@pytest.mark.parametrize("speaker", SPEAKERS[:2])
def test_testing_list_is_the_split(corpus, read_dataset, speaker):
    names = [f"{path.parent.name}/{path.stem}.flac" for path in corpus.glob(f"*/{speaker}_*")]
    (corpus / "testing_list.txt").write_text("\n".join([*names, "absent/file.wav"]))
    (corpus / "validation_list.txt").write_text("yes/george_1.wav")
    assert get_held_out_speakers(read_dataset(corpus)) == [speaker]


def test_train_and_test_directories_are_the_split(corpus, read_dataset):
    random_speakers = get_held_out_speakers(read_dataset(corpus))
    move_to_split_directories(corpus, lambda name: name.startswith(("anna", "bob")))
    assert get_held_out_speakers(read_dataset(corpus)) == ["anna", "bob"]
    for settings in {"split": "random"}, {"layout": "paths"}:
        assert get_held_out_speakers(read_dataset(corpus, **settings)) == random_speakers
    assert not get_held_out_speakers(read_dataset(corpus, held_out=0))
    with pytest.raises(InputError, match=r"data\.split=random"):
        read_dataset(corpus, fold=1)


def test_a_split_with_a_speaker_on_both_sides_is_replaced(corpus, read_dataset):
    expected = get_held_out_speakers(read_dataset(corpus))
    move_to_split_directories(corpus, lambda name: name.endswith("_1.wav"))
    dataset = read_dataset(corpus)
    assert (get_held_out_speakers(dataset), len(dataset.held_out)) == (expected, 9)
    assert "on both sides" in dataset.notes[-1]


def test_the_words_train_and_test_are_not_a_split(corpus, read_dataset):
    shutil.rmtree(corpus / "stop")
    (corpus / "yes").rename(corpus / "train")
    (corpus / "no").rename(corpus / "test")
    assert not list_source(corpus, DataSettings(pattern="{word}/{speaker}_*")).has_split


@pytest.mark.parametrize("speaker_count", [1, 2])
def test_too_few_speakers_are_split_by_take(corpus, read_dataset, speaker_count):
    dataset = read_dataset(corpus, exclude=[f"{name}_*" for name in SPEAKERS[speaker_count:]])
    assert (dataset.speaker_names, len(dataset.held_out)) == ((), 3 * speaker_count)
    assert "split is by take" in dataset.notes[-1]


def test_negatives_of_held_out_speakers_are_held_out(corpus, read_dataset, write_recording):
    before = read_dataset(corpus)
    for name in [*SPEAKERS, "stranger"]:
        write_recording(corpus / f"_unknown_/{name}_1.wav")
        write_recording(corpus / f"_unknown_/talk/bed-{name.upper()}.wav")
        write_recording(corpus / f"others/{name}/a.wav")
    write_recording(corpus / "_background_noise_/tap.wav")
    dataset = read_dataset(corpus, negatives=corpus / "others")
    [speaker] = get_held_out_speakers(dataset)
    assert dataset.fingerprint == before.fingerprint
    assert [speaker in str(clip.path).lower() for clip in dataset.negatives.held_out] == [True] * 3
    assert len(dataset.negatives.search) == 12
    assert len(read_long_clip(dataset.background_noise.search[0], 0.25, 16000)) == 4000

    digest = dataset.negatives.compute_digest()
    write_recording(dataset.negatives.held_out[0].path, seed_name="changed")
    assert dataset.negatives.compute_digest() == digest
    write_recording(dataset.negatives.search[0].path, seed_name="changed")
    assert dataset.negatives.compute_digest() != digest


def test_utterances_refer_to_their_audio(corpus, read_dataset):
    search = read_dataset(corpus).search
    clips = search[search.words == 0].get_clips()
    assert [clip.path.parent.name for clip in clips] == ["no"] * 9
    assert estimate_sample_rate(clips) == 8000
    assert [len(signal) for signal in read_signals(clips, 16000)] == [6400] * 9


def test_a_source_is_listed_without_minimum_counts(tmp_path):
    (tmp_path / "yes").mkdir()
    (tmp_path / "yes/anna_1.wav").touch()
    [item] = list_source(tmp_path, DataSettings()).items
    assert (item.name, item.word, item.speaker) == ("yes/anna_1.wav", "yes", "anna")
