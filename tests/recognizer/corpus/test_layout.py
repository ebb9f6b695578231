import re
from itertools import product
from pathlib import Path

import pytest

from islands.core.errors import InputError
from recognizer.corpus import DataSettings, list_source
from recognizer.corpus.directory.inference import infer_pattern
from recognizer.corpus.directory.pattern import Pattern
from recognizer.corpus.split import drop_insufficient_speakers, split_items

ENGLISH = ["yes", "no", "stop", "marvin"]
FOREIGN = ["kushoto", "kulia", "juu", "δεξιά"]
DIGITS = list("0123456789")
NAMES = ["alice", "george", "theo"]
RARE_NAMES = ["wanjiru", "oisin", "tuva"]
CODES = ["S1", "S2", "S3"]
NUMBERS = ["01", "02", "03"]
HASHES = ["0a7c2a8d", "004ae714", "00176480"]


def create_paths(layout, words, speakers, extras=("",)):
    """Each path with its true word and speaker."""
    rows = enumerate(product(words, speakers, range(3), extras))
    return {
        layout.format(w=w, s=s, t=t, x=x, n=n) + ".wav": (w, s if "{s}" in layout else None)
        for n, (w, s, t, x) in rows
    }


def parse_paths(paths):
    pattern = Pattern(infer_pattern(Path("corpus"), sorted(paths)))
    return {path: tuple(*pattern.parse_path(path)) for path in paths}


@pytest.mark.parametrize(
    "layout",
    [
        "{w}_{s}_{t}",
        "{s}_{w}_{t}",
        "{s}-{w}-{t}",
        "{w}/{s}_{t}",
        "{s}/{w}_{t}",
        "{w}/{s}/{t}",
        "{s}/{w}/{t}",
        "{s}/{w}/take{t}",
        "{s}/{w} ({t})",
        "{w}/{w}_{s}_{t}",
        "repo/my data [1]/{s}/{s}_{w}_{n}",
    ],
)
@pytest.mark.parametrize(
    ("words", "speakers"),
    [
        (ENGLISH, RARE_NAMES),
        (FOREIGN, CODES),
        (FOREIGN, NAMES),
        (DIGITS[:3], NAMES),
        (DIGITS, CODES),
    ],
)
def test_usual_layouts_are_read_when_word_or_speaker_looks_like_one(layout, words, speakers):
    expected = create_paths(layout, words, speakers)
    assert parse_paths(expected) == expected


@pytest.mark.parametrize(
    "case",
    [
        ("recordings/{w}_{s}_{t}", DIGITS, RARE_NAMES),
        ("{w}_{s}_{t}", DIGITS[:3], RARE_NAMES),
        ("data/{s}/{w}_{s}_{t}", DIGITS, NUMBERS),
        ("{w}/{w}_{s}_{t}", DIGITS, CODES),
        ("{w}/{s}_nohash_{t}", FOREIGN, HASHES),
        ("{w}/{s}_NO_0{t}", FOREIGN, NUMBERS),
        ("{w}_speaker_{s}_take_{t}", FOREIGN, NUMBERS),
        ("{s}/{w}", ENGLISH, RARE_NAMES),
        ("{s}/{w}", DIGITS, NAMES),
        ("{w}/{s}", ENGLISH, RARE_NAMES),
        ("{x}/{w}/{s}_{t}", ENGLISH, RARE_NAMES, ["train", "test"]),
        ("{s}/{x}/{w}_{t}", ENGLISH, CODES, ["session1", "session2"]),
        ("{w}_{s}_{t}", ENGLISH, ["alice"]),
        ("{w}_{s}_{t}", ["7"], NAMES),
        ("{w}/{n}", FOREIGN, NAMES),
        ("{w}/{w}{n}", FOREIGN, NAMES),
        ("{w}/Recording ({t})", ENGLISH, NAMES),
        ("{x}/{w}/clip{n}", FOREIGN, NAMES, ["train", "test"]),
        ("{w}/{x}/{n}", ENGLISH, NAMES, ["male", "female"]),
        ("{w}/{x}_{n}", ENGLISH, NAMES, ["20240105", "20240106"]),
    ],
)
def test_layouts_of_real_corpora_are_read(case):
    expected = create_paths(*case)
    assert parse_paths(expected) == expected


@pytest.mark.parametrize("words", [ENGLISH, FOREIGN, DIGITS])
def test_one_speaker_code_in_two_regions_is_two_speakers(words):
    expected = create_paths("{s}/{w}_{t}", words, ["north/S1", "north/S2", "south/S1"])
    assert parse_paths(expected) == expected


@pytest.mark.parametrize("layout", ["{w}_{s}_{t}", "{s}/{w}_{t}", "{w}/{s}/{t}"])
@pytest.mark.parametrize("typo", [{"w": "O"}, {"w": "77"}, {"s": "3"}, {"t": "x"}])
def test_one_typo_does_not_hide_the_layout(layout, typo):
    paths = sorted(create_paths(layout, DIGITS, RARE_NAMES))
    stray = layout.format(**{"w": "0", "s": "tuva", "t": "0"} | typo) + ".wav"
    assert infer_pattern(Path(), [stray, *paths]) == infer_pattern(Path(), paths)


def test_directories_above_unique_speakers_are_ignored():
    paths = create_paths("{s}/{w}_{t}", ENGLISH, ["cork/oisin", "cork/niamh", "oslo/tuva"])
    assert {speaker for _, speaker in parse_paths(paths).values()} == {"oisin", "niamh", "tuva"}


@pytest.mark.parametrize(
    "case",
    [
        ("{w}/{s}_{t}", FOREIGN, RARE_NAMES),
        ("{s}/{w}/{t}", FOREIGN, RARE_NAMES),
        ("{s}_{w}_{t}", FOREIGN, ["1", "2", "3"]),
        ("{s}_{w}_{t}", ["1", "2", "3"], NUMBERS),
        ("{w}/{t}_{s}", ENGLISH, NUMBERS),
        ("{s}/{w}", DIGITS, RARE_NAMES),
        ("{x}/{s}/{w}_{t}", ENGLISH, CODES, ["cork", "oslo"]),
        ("{x}/{s}/{w}", DIGITS, CODES, ["cork", "oslo"]),
        ("{x}_{w}_{t}", ["on", "off"], NAMES, ["lights", "fan"]),
        ("{s}_{x}/{s}_{w}_{x}", ENGLISH, ["OAF", "YAF"], ["angry", "sad"]),
        ("train/man/{s}/{w}{x}", DIGITS, ["ae", "aj", "al"], ["a", "b"]),
        ("{w}/{s}{t}", ENGLISH, RARE_NAMES),
        ("{s}/{s}{w}{t}", FOREIGN, RARE_NAMES),
        ("{s}/{n}", ENGLISH, CODES),
        ("{w}_{s}/{n}", ENGLISH, NAMES),
        ("{s}_{t}/{w}", ENGLISH, RARE_NAMES),
        ("{w}/{s}_{t}", FOREIGN, DIGITS[:3]),
        ("{s}/{w}", DIGITS[1:], RARE_NAMES),
        ("{s}/{w}{t}", ENGLISH, NAMES),
        ("{s}_{t}_{w}", DIGITS, NAMES),
        ("{x}/{s}/{s}{w}{n}", FOREIGN, CODES, ["cork", "oslo"]),
    ],
)
def test_ambiguous_layouts_are_refused_with_patterns_that_work(tmp_path, case):
    paths = sorted(create_paths(*case))
    with pytest.raises(InputError, match="--pattern '") as error:
        parse_paths(paths)
    assert paths[0] in str(error.value)
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    for pattern in re.findall(r"--pattern '(.*?)'", str(error.value)):
        index = list_source(tmp_path, data := DataSettings(pattern=pattern))
        drop_insufficient_speakers(index, data)
        split_items(index, data)
        assert len(index.items) == len(paths)


def test_no_pattern_is_suggested_if_none_works():
    with pytest.raises(InputError, match="Write a --pattern, or list"):
        parse_paths(create_paths("{n}", ENGLISH, CODES))


@pytest.mark.parametrize(
    ("case", "patterns"),
    [
        (
            ("{w}/{s}_{t}", FOREIGN, RARE_NAMES),
            ["{word}/{speaker}_{take}", "{speaker}/{word}_{take}"],
        ),
        (("{w}_{s}/{n}", ENGLISH, NAMES), ["{word}_{speaker}/*"]),
        (("{s}/{w}{t}", ENGLISH, NAMES), ["{speaker}/{word}{take}"]),
        (
            ("{x}/{s}/{w}_{t}", ENGLISH, CODES, ["cork", "oslo"]),
            ["*/{speaker}/{word}_{take}", "{speaker}/{speaker}/{word}_{take}"],
        ),
    ],
)
def test_the_error_suggests_each_likely_pattern(case, patterns):
    with pytest.raises(InputError) as error:
        parse_paths(create_paths(*case))
    assert all(f"'{pattern}'" in str(error.value) for pattern in patterns)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*/{speaker}/{word}_*", "a/b/c_1.WAV", [("c", "b")]),
        ("*/{speaker}/{word}_*", "a/a/b/c_1.wav", []),
        ("{word}_{speaker}_*", "a_b_c_1.wav", [("a", "b"), ("a", "b_c"), ("a_b", "c")]),
        ("{word}/{speaker}_{take}.wav", "a/b_c_1.flac", [("a", "b_c")]),
        ("{speaker}/{speaker}/{word}?", "man/ae/1a.sph", [("1", "man/ae")]),
        ("[x] (y)+/{word}", "[x] (y)+/v1.2.wav", [("v1.2", None)]),
        ("{word}{take}", "yes12.wav", [("yes", None)]),
        ("{word}/*_*", "a/b_c_d.wav", [("a", None)]),
    ],
)
def test_a_pattern_gives_every_match_of_a_path(pattern, path, expected):
    assert Pattern(pattern).parse_path(path) == expected


@pytest.mark.parametrize("pattern", ["{speaker}/*", "{word}/{speker}", "{word}/{speaker"])
def test_a_pattern_needs_a_word_and_known_fields(pattern):
    with pytest.raises(InputError, match="The pattern"):
        Pattern(pattern)
