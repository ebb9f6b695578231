"""The four test conditions, made from recorded noise and rooms that training never uses."""

import numpy as np
from scipy.signal import fftconvolve

CONDITIONS = ("Clean", "Noise 10 dB", "Noise 0 dB", "Far field")
REPEAT_COUNT = 3


def fit_second(signal, sample_rate):
    """Centre `signal` in one second, by padding or cropping."""
    padded = np.pad(signal, max(0, sample_rate - len(signal)) // 2 + 1)
    return padded[(len(padded) - sample_rate) // 2 :][:sample_rate]


def normalize_peak(signal):
    return np.asarray(signal * 0.5 / np.abs(signal).max(), np.float32)


def create_conditions(signals, sample_rate, noises, impulse_responses):
    """Return one-second clips by condition; perturbed ones repeat `signals` `REPEAT_COUNT` times.

    The SNR is over the whole clip. Far field is a recorded room, then noise at 15 dB.
    """
    rng = np.random.default_rng(0)

    def add_noise(signal, snr_db):
        noise = noises[rng.integers(len(noises))]
        excerpt = noise[rng.integers(len(noise) - len(signal)) :][: len(signal)]
        gain = np.sqrt(signal.var() / max(excerpt.var(), 1e-12) / 10 ** (snr_db / 10))
        return normalize_peak(signal + gain * excerpt)

    def reverberate(signal):
        response = impulse_responses[rng.integers(len(impulse_responses))]
        return fftconvolve(signal, response)[np.abs(response).argmax() :][: len(signal)]

    clips = [normalize_peak(fit_second(signal, sample_rate)) for signal in signals]
    repeated = clips * REPEAT_COUNT
    perturbed = [[add_noise(clip, snr_db) for clip in repeated] for snr_db in (10, 0)]
    far_field = [add_noise(reverberate(clip), 15) for clip in repeated]
    return dict(zip(CONDITIONS, [clips, *perturbed, far_field], strict=True))
