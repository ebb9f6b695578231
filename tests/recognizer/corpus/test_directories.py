import json
import os
import shutil

import numpy as np
import pytest

from islands.core.errors import InputError
from recognizer.corpus import DataSettings, list_source
from recognizer.corpus.extraction import extractor
from recognizer.demo import DEMO_DIRECTORY


@pytest.mark.parametrize(
    ("name", "counts"),
    [("commands20", (1320, 20, 22)), ("fsdd", (3000, 10, 6)), ("speech-commands", (990, 9, 95))],
)
def test_public_corpora_need_no_option(data, name, counts):
    items = list_source(data / name, DataSettings()).items
    assert (len(items), len({i.word for i in items}), len({i.speaker for i in items})) == counts


def test_the_demo_is_small_and_labelled_synthetic(read_dataset):
    demo = read_dataset(None, exclude=["voice1*", "voice2*", "*_2.opus", "voice0[4-9]*"])
    assert {"rubout", "zero"} < set(demo.vocabulary) and len(demo.vocabulary) == 20
    assert "synthetic" in demo.notes[0]
    assert len({item.speaker for item in list_source(DEMO_DIRECTORY, DataSettings()).items}) == 22
    assert sum(file.stat().st_size for file in DEMO_DIRECTORY.rglob("*.opus")) < 3_000_000


def test_irrelevant_files_are_neither_read_nor_counted_as_skipped(
    corpus, write_recording, read_dataset, get_labels
):
    expected = get_labels(read_dataset(corpus))
    for name in "yes/._anna_1", ".git/anna_1", "__MACOSX/yes/anna_1", "_unknown_/anna_1", "old/a":
        write_recording(corpus / f"{name}.wav")
    (corpus / "README.md").write_text("About")
    (corpus / "yes" / "plot.png").write_text("")
    (corpus / "yes" / "loop").symlink_to(corpus)
    dataset = read_dataset(corpus, exclude=["old/"])
    assert (get_labels(dataset), dataset.skipped) == (expected, {})
    assert expected["stop/bob_2.wav"] == ("stop", "bob")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("stray.wav", "misnamed"),
        ("yes/goerge_4.wav", "may be george"),
        ("yse/anna_4.wav", "fewer than 2 speakers"),
        ("anna/yes_4.wav", "fewer than 2 speakers"),
    ],
)
def test_a_misnamed_file_is_skipped_and_changes_nothing(
    corpus, write_recording, read_dataset, name, cause
):
    before = read_dataset(corpus)
    write_recording(corpus / name)
    after = read_dataset(corpus)
    assert list(after.skipped) == [name] and cause in after.skipped[name]
    assert after.fingerprint == before.fingerprint


def test_one_bad_file_is_skipped_but_over_five_percent_stop_the_run(
    corpus, write_recording, read_dataset
):
    write_recording(corpus / "no/bob_1.wav", samples=np.zeros(8000))
    assert read_dataset(corpus).skipped == {"no/bob_1.wav": "silent"}
    (corpus / "no/bob_2.wav").write_bytes(b"")
    with pytest.raises(InputError, match=r"(?s)2 of 36 files.*bob_1.wav: silent.*bob_2.wav: empty"):
        read_dataset(corpus)


def test_variant_spellings_are_merged(corpus, write_recording, read_dataset, get_labels):
    expected = {
        "yes/ANNA_4.WAV": ("yes", "anna"),
        "Stop/bob_4.wav": ("stop", "bob"),
        "yes/mary_ann_1.wav": ("yes", "mary_ann"),
        "yes/Jos\u00e9_1.wav": ("yes", "Jos\u00e9"),
        "no/Jose\u0301_1.wav": ("no", "Jos\u00e9"),
    }
    for name in [*expected, os.fsdecode(b"no/\xff_1.wav")]:
        write_recording(corpus / name)
    dataset = read_dataset(corpus)
    assert get_labels(dataset).items() >= expected.items()
    json.dumps([dataset.speaker_names, dataset.examples], ensure_ascii=False).encode()


def test_a_pattern_with_two_matches_is_refused_with_both(corpus, write_recording, read_dataset):
    write_recording(corpus / "yes/mary_ann_1.wav")
    with pytest.raises(InputError, match=r"mary_ann_1.wav in two ways.*'mary'.*'mary_ann'"):
        read_dataset(corpus, pattern="{word}/{speaker}_*")


def test_a_pattern_that_merges_directories_adds_a_note(tmp_path, write_recording):
    for name in "north/S1/yes_1", "south/S1/yes_1":
        write_recording(tmp_path / f"{name}.wav")
    index = list_source(tmp_path, DataSettings(pattern="*/{speaker}/{word}_*"))
    assert "north/S1 and south/S1" in index.notes[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exclude": ["*.wav"]}, "no audio files"),
        ({"exclude": ["yes", "no"]}, r"1 word \(stop\)"),
        ({"held_out": 0.75}, "too few speakers.*held_out=0"),
        ({"negatives": "gone"}, "gone does not exist"),
        ({"pattern": "{word}_{speaker}"}, "misnamed"),
        ({"fold": 4}, "data.fold is 4"),
        ({"label": "word"}, "is a directory"),
        ({"front_end": "mfc"}, "mfcc"),
        ({"noise": "gone.wav"}, "gone.wav does not exist"),
    ],
)
def test_refusals_come_before_any_audio_is_read(
    corpus, read_dataset, monkeypatch, settings, message
):
    monkeypatch.delattr(extractor.Extractor, "extract_features")
    with pytest.raises(InputError, match=message):
        read_dataset(corpus, **settings)


def test_a_missing_source_is_named(tmp_path, read_dataset):
    with pytest.raises(InputError, match="gone does not exist"):
        read_dataset(tmp_path / "gone")


def test_the_same_audio_under_two_speakers_is_used_once(corpus, read_dataset, get_labels):
    for speaker in "anna", "carla", "george":
        shutil.copy(corpus / "yes/bob_1.wav", corpus / f"yes/{speaker}_1.wav")
    dataset = read_dataset(corpus)
    assert sum(name.startswith("yes/") and "_1" in name for name in dataset.search.names) == 1
    assert len(dataset.skipped) == 3 and "Duplicate" in dataset.notes[-1]


def test_the_same_audio_as_two_words_is_not_used(corpus, read_dataset):
    shutil.copy(corpus / "yes/bob_1.wav", corpus / "no/bob_1.wav")
    assert list(read_dataset(corpus, held_out=0).skipped) == ["no/bob_1.wav", "yes/bob_1.wav"]


def test_unbalanced_words_are_named(corpus, read_dataset):
    assert "3 of stop" in read_dataset(corpus, exclude=["stop/*_[23].wav"]).notes[-1]
