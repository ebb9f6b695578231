import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from islands import InputError
from recognizer import Detector, Recognizer
from recognizer.audio.decoding import read_word
from recognizer.demo import DEMO_DIRECTORY
from tests.streams import (
    PERIOD_SECONDS,
    VOCABULARY,
    create_stream,
    list_recordings,
    load_demo_model,
)

PATHS = list_recordings()
WORDS = [path.parent.name for path in PATHS]


@cache
def get_stream(sample_rate):
    return create_stream(PATHS, sample_rate)


def detect_chunks(chunks, **options):
    detector = Detector(load_demo_model(), **options)
    return [each for chunk in chunks for each in detector.process(chunk)] + detector.flush()


@pytest.mark.parametrize("sample_rate", [8000, 16_000, 44_100])
def test_each_word_is_found_once_at_its_time(sample_rate):
    detections = detect_chunks([get_stream(sample_rate)], sample_rate=sample_rate)
    assert [each.word for each in detections] == WORDS
    for index, (detection, path) in enumerate(zip(detections, PATHS, strict=True)):
        start = PERIOD_SECONDS * index + 1
        end = start + len(read_word(path)) / 8000
        assert start - 0.3 < detection.start < detection.end < end + 0.2


@settings(max_examples=10)
@given(
    st.sampled_from([8000, 16_000, 44_100]),
    st.lists(st.integers(0, 100) | st.integers(0, 30_000), max_size=60),
)
def test_detections_do_not_depend_on_the_chunks(sample_rate, lengths):
    stream = get_stream(sample_rate)[: 9 * sample_rate]
    chunks = np.split(stream, np.cumsum(lengths, dtype=int))
    expected = detect_chunks([stream], sample_rate=sample_rate)
    assert expected and detect_chunks(chunks, sample_rate=sample_rate) == expected


def test_a_word_is_returned_within_300_ms_of_its_recordings_end():
    detector, end = Detector(load_demo_model(), 8000), 8000 + len(read_word(PATHS[0]))
    assert [each.word for each in detector.process(get_stream(8000)[: end + 2400])] == WORDS[:1]


def test_flush_reports_the_last_word_and_starts_a_new_stream():
    detector = Detector(load_demo_model(), 8000)
    stream = get_stream(8000)[: 8000 + int(0.8 * len(read_word(PATHS[0])))]
    assert detector.process(stream) == []
    (detection,) = detector.flush()
    assert detection.word == WORDS[0] and detection.end <= len(stream) / 8000
    assert detector.process(stream) + detector.flush() == [detection]


@pytest.mark.parametrize(
    "convert",
    [
        lambda pcm: pcm / 32768,
        lambda pcm: pcm.tolist(),
        lambda pcm: np.column_stack([pcm, pcm]),
        lambda pcm: (pcm.astype(int) + 32768).astype(np.uint16),
    ],
)
def test_other_sample_types_give_the_same_detections(convert):
    stream = get_stream(8000)
    expected = detect_chunks([stream], sample_rate=8000)
    assert detect_chunks([convert(stream)], sample_rate=8000) == expected


def test_silence_noise_and_continuous_speech_give_no_detection():
    noise = np.random.default_rng(0).normal(0, 0.1, 60 * 8000)
    others = sorted(PATHS[0].parents[1].glob("[!fgny]*/voice0[1-4]_1.opus"))
    words = [signal[np.abs(signal) > 0.003] for signal in map(read_word, others)]
    for stream in (0 * noise, noise):
        assert detect_chunks([stream], sample_rate=8000) == []
    # The first word is exempt: no speech precedes it.
    detections = detect_chunks([np.concatenate(words)], sample_rate=8000)
    assert [each for each in detections if each.end > 0.5] == []


def test_a_word_outside_the_vocabulary_does_not_mask_the_next_command():
    other = PATHS[0].parents[1] / "erase" / PATHS[0].name
    stream = create_stream([other, other, other, PATHS[1]], 8000)
    alone = detect_chunks([create_stream(PATHS[1:2], 8000)], sample_rate=8000)[0]
    last = detect_chunks([stream], sample_rate=8000)[-1]
    assert last.word == alone.word and last.confidence > alone.confidence - 0.05


def test_the_threshold_is_the_least_confidence():
    confidences = [each.confidence for each in detect_chunks([get_stream(8000)], sample_rate=8000)]
    threshold = sorted(confidences)[2]
    detections = detect_chunks([get_stream(8000)], sample_rate=8000, threshold=threshold)
    assert 0 < len(detections) < len(confidences)
    assert min(each.confidence for each in detections) >= threshold


def test_memory_does_not_grow_with_the_stream():
    detector, stream, sizes = Detector(load_demo_model(), 44_100), get_stream(44_100), []
    detector.process(stream)
    tracemalloc.start()
    for _ in range(10):
        detector.process(stream)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 20_000


@pytest.mark.parametrize(
    ("options", "chunk", "message"),
    [
        ({"threshold": 80}, [], "threshold is 80"),
        ({"threshold": np.nan}, [], "threshold is nan"),
        ({"sample_rate": 16}, [], "sample_rate is 16"),
        ({}, [0.0, np.nan], "NaN"),
        ({}, b"\0\0", "dtype"),
        ({}, np.zeros((2, 800)), r"shape \(2, 800\)"),
    ],
)
def test_invalid_arguments_are_reported(options, chunk, message):
    with pytest.raises(InputError, match=message):
        detect_chunks([chunk], **options)


def test_a_newly_trained_network_detects_most_words_and_no_wrong_one():
    excluded = [path.name for path in DEMO_DIRECTORY.iterdir() if path.name not in VOCABULARY]
    settings = {"matcher": "tdnn", "steps": 1500, "max_bytes": 4000}
    problem = Recognizer(data={"exclude": excluded}, recognizer=settings)
    space = next(space for space in problem.spaces if space.kind == "parameters")
    model = problem.model(space, problem.get_initial_genomes(space)[0], all_speakers=False)
    detections = Detector(model, 8000).process(get_stream(8000))
    assert len(detections) >= 8
    assert all(each.word == WORDS[int((each.end - 1) / PERIOD_SECONDS)] for each in detections)
