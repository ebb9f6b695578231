import shutil

import numpy as np
import pytest


def get_speaker_set(dataset, side):
    return {dataset.speaker_names[index] for index in side.speakers}


def get_changed_digests(before, after):
    return {name for name, value in before.fingerprint.items() if after.fingerprint[name] != value}


def test_folds_hold_out_each_speaker_once_and_never_on_both_sides(corpus, read_dataset):
    held_out = []
    for fold in range(4):
        dataset = read_dataset(corpus, fold=fold)
        assert get_speaker_set(dataset, dataset.search).isdisjoint(
            get_speaker_set(dataset, dataset.held_out)
        )
        held_out += get_speaker_set(dataset, dataset.held_out)
    assert sorted(held_out) == ["anna", "bob", "carla", "george"]


def test_a_fraction_of_zero_holds_out_nothing(corpus, read_dataset):
    dataset = read_dataset(corpus, held_out=0)
    assert (len(dataset.search), dataset.held_out.frames.shape) == (36, (0, 32, 19))


def test_without_speakers_the_split_and_folds_are_stratified(corpus, read_dataset):
    dataset = read_dataset(corpus, pattern="{word}/*")
    assert dataset.speaker_names == () and "No speakers are known" in dataset.notes[0]
    assert np.bincount(dataset.held_out.words).tolist() == [3, 3, 3]
    for word in range(3):
        folds = dataset.search.speakers[dataset.search.words == word]
        assert sorted(np.bincount(folds)) == [1, 2, 2, 2, 2]


@pytest.mark.parametrize("noise", [None, "white"])
def test_held_out_recordings_change_nothing_on_the_search_side(
    corpus, write_recording, read_dataset, noise
):
    before = read_dataset(corpus, noise)
    first, second, *others = before.held_out.names
    (corpus / first).unlink()
    shutil.copy(corpus / before.search.names[-1], corpus / second)
    for name in others:
        write_recording(corpus / name, seed_name=name)
    after = read_dataset(corpus, noise)
    for field in "frames", "words", "speakers":
        assert np.array_equal(getattr(before.search, field), getattr(after.search, field))


def test_the_fingerprint_names_what_changed_and_ignores_the_location(
    corpus, tmp_path, write_recording, read_dataset
):
    before = read_dataset(corpus)
    assert (
        get_changed_digests(before, read_dataset(shutil.copytree(corpus, tmp_path / "moved")))
        == set()
    )
    assert get_changed_digests(before, read_dataset(corpus, fold=1)) == {"split"}
    assert get_changed_digests(before, read_dataset(corpus, front_end="mfcc")) == {"front end"}
    assert get_changed_digests(before, read_dataset(corpus, "white")) == {"noise"}
    assert get_changed_digests(read_dataset(corpus, "white", 5), read_dataset(corpus, "white")) == {
        "noise"
    }
    write_recording(corpus / "no/bob_1.wav", seed_name="another")
    changed = read_dataset(corpus)
    assert get_changed_digests(before, changed) == {"recordings"}
    (corpus / "yes").rename(corpus / "yeah")
    assert get_changed_digests(changed, read_dataset(corpus)) == {"labels"}
