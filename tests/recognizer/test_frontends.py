import numpy as np
import pytest

from recognizer.frontends import FRONT_ENDS, SAMPLE_RATE
from recognizer.frontends.endpoints import find_endpoints
from recognizer.frontends.smith import compute_autocorrelations
from recognizer.frontends.spectra import compute_power_spectra
from recognizer.frontends.timing import compute_deltas, resample_by_spectral_change, resample_frames

each_front_end = pytest.mark.parametrize("front_end", FRONT_ENDS.values(), ids=FRONT_ENDS)


def tone(hz, seconds):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE)


def recording(*parts, hiss=0.003):
    """A number stands for so many seconds of quiet."""
    pieces = [np.zeros(round(part * SAMPLE_RATE)) if np.isscalar(part) else part for part in parts]
    signal = np.concatenate(pieces)
    return signal + np.random.default_rng(0).normal(0, hiss, len(signal))


WORD = np.concatenate([tone(500, 0.2), tone(1500, 0.2)])


@each_front_end
@pytest.mark.parametrize("signal", [[0.5], np.zeros(900), np.ones(900), recording(0.3, WORD, 9)])
def test_any_signal_gives_32_finite_frames(front_end, signal):
    frames = front_end.extract_features(np.asarray(signal, np.float32))
    assert frames.shape == (32, len(set(front_end.feature_names)))
    assert frames.dtype == np.float32
    assert np.isfinite(frames).all()


@each_front_end
def test_gain_and_offset_change_nothing(front_end):
    signal = recording(0.3, WORD, 0.3)
    assert np.allclose(
        front_end.extract_features(signal), front_end.extract_features(signal / 64 + 0.1), atol=1e-4
    )


def test_smiths_19_features_are_whole_numbers_from_0_to_15():
    frames = FRONT_ENDS["smith"].extract_features(recording(0.3, WORD, 0.3))
    assert frames.shape[1] == 19
    assert len(np.unique(frames)) > 8
    assert set(np.unique(frames)) <= set(range(16))


def test_a_tones_autocorrelations_are_the_cosines_of_its_place_in_the_band():
    found = compute_autocorrelations(compute_power_spectra(tone(1750, 0.1)), 1000, 4000)
    assert np.allclose(found, np.cos(np.pi / 4 * np.arange(1, 5)), atol=0.01)


@pytest.mark.parametrize(
    ("parts", "hiss", "seconds"),
    [
        ((0.5, WORD, 0.7), 0.003, (0.5, 0.9)),
        ((0.5, WORD, 0.7), 0.3, (0.5, 0.9)),
        ((0.5, WORD, 0.15, WORD, 0.7), 0.003, (0.5, 1.45)),
        ((0.1, tone(900, 0.02), 0.68, WORD, 0.5), 0.003, (0.8, 1.2)),
    ],
    ids=["quiet", "hiss", "a pause inside", "a click before"],
)
def test_the_endpoints_enclose_the_word(parts, hiss, seconds):
    first, stop = np.divide(find_endpoints(recording(*parts, hiss=hiss)), SAMPLE_RATE)
    assert seconds[0] - 0.1 < first <= seconds[0]
    assert seconds[1] <= stop < seconds[1] + 0.1


def test_a_slope_is_the_change_a_frame():
    assert np.allclose(compute_deltas(3.0 * np.arange(9)[:, None])[2:-2], 3)


def test_resampling_averages_the_frames_in_equal_stretches_of_time():
    frames = np.array([[0.0], [4.0], [8.0]])
    halves = [(0 + 4 / 2) / 1.5, (4 / 2 + 8) / 1.5]  # Each has half of the middle frame.
    assert np.allclose(resample_frames(frames, np.array([1, 2, 1]), 2).ravel(), halves)


def test_frames_lie_closest_where_the_spectrum_changes():
    power = compute_power_spectra(WORD)
    times = resample_by_spectral_change(np.arange(len(power), dtype=float)[:, None], power).ravel()
    steps = np.diff(times)
    assert abs(times[steps.argmin()] - len(power) / 2) < 4
    assert steps.min() < steps.max() / 2
