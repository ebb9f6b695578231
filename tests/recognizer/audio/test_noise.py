import numpy as np
import pytest

from islands.core.errors import InputError
from recognizer.audio.decoding import read_audio
from recognizer.audio.noise import Noise
from recognizer.audio.settings import NoiseSettings
from recognizer.frontends import FRONT_ENDS
from recognizer.frontends.endpoints import find_endpoints


def create_tone(frequency_hz, seconds):
    return 0.3 * np.sin(2 * np.pi * frequency_hz * np.arange(seconds * 8000) / 8000)


@pytest.mark.parametrize("snr_db", [-5, 10])
@pytest.mark.parametrize("source", ["white", "ring.wav", "."])
def test_the_snr_holds_over_the_spoken_part(corpus, tmp_path, write_recording, source, snr_db):
    ring = np.tile(np.r_[create_tone(900, 0.5), np.zeros(16000)], 3)
    directory = write_recording(tmp_path / "noise/ring.wav", samples=ring).parent
    source = source if source == "white" else str(directory / source)
    noise = Noise.from_settings(NoiseSettings(source=source, snr_db=snr_db))
    for path in corpus.glob("yes/*"):
        speech = read_audio(path)
        word_range = slice(*find_endpoints(speech))
        added = noise.add_to_signal(speech, held_out=False) - speech
        ratio = np.mean(speech[word_range] ** 2) / np.mean(added[word_range] ** 2)
        assert 10 * np.log10(ratio) == pytest.approx(snr_db, abs=0.1)


def test_the_two_sides_get_disjoint_noise(corpus, tmp_path, write_recording):
    path = write_recording(
        tmp_path / "noise.wav", samples=np.r_[create_tone(500, 2), create_tone(3000, 1)]
    )
    noise = Noise.from_settings(NoiseSettings(source=str(path)))
    for speech in map(read_audio, corpus.glob("yes/*")):
        for held_out in False, True:
            power = np.abs(np.fft.rfft(noise.add_to_signal(speech, held_out) - speech)) ** 2
            high = power[len(power) // 2 :].sum() / power.sum()
            assert high == pytest.approx(float(held_out), abs=0.002)


def test_noisy_and_clean_frames_can_be_rebuilt_from_the_audio(corpus, read_dataset):
    dataset = read_dataset(corpus, "white", 5)
    noise, extract = (
        Noise.from_settings(NoiseSettings(source="white", snr_db=5)),
        FRONT_ENDS["smith"].extract_features,
    )
    for held_out, side in enumerate([dataset.search, dataset.held_out]):
        speech = read_audio(dataset.directory / side.names[0])
        assert np.array_equal(side.clean_frames[0], extract(speech))
        assert np.array_equal(side.frames[0], extract(noise.add_to_signal(speech, bool(held_out))))


@pytest.mark.parametrize(
    "samples", [np.zeros(16000), create_tone(500, 0.3), np.pad(create_tone(500, 1), (0, 9000))]
)
def test_unusable_noise_is_refused_by_its_own_name(
    corpus, tmp_path, write_recording, read_dataset, samples
):
    with pytest.raises(InputError, match=r"hum\.wav"):
        read_dataset(corpus, write_recording(tmp_path / "hum.wav", samples=samples))
