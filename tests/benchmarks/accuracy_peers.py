"""TC-ResNet8 (Choi et al., 2019) and DS-CNN-S (Zhang et al., 2017) in PyTorch.

Both train on copies that the product's own augmentation functions perturb.
"""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from torch import nn

from recognizer.audio import augmentation, augmentation_noise
from recognizer.audio.augmentation_clips import crop_word
from recognizer.matchers.tdnn.data.examples import (
    DEFAULT_SNR_DB,
    NOISE_PROBABILITY,
    RESPONSE_DEVIATION_DB,
)
from tests.benchmarks.accuracy_conditions import fit_second, normalize_peak

BAND_COUNT = 40
COPY_COUNT = 24
STEP_COUNT = 2400
BATCH_SIZE = 64


def compute_log_mel(clip, sample_rate, gains=1.0):
    """Return (frames, bands) for windows of 30 ms every 10 ms, at a peak of 0.5."""
    length, fft_size = sample_rate * 30 // 1000, sample_rate * 32 // 1000
    frames = sliding_window_view(normalize_peak(clip), length)[:: sample_rate // 100]
    power = np.abs(fft.rfft(frames * np.hanning(length).astype(np.float32), fft_size)) ** 2
    edges = np.geomspace(720, 700 + sample_rate / 2, BAND_COUNT + 2) - 700
    frequencies = fft.rfftfreq(fft_size, 1 / sample_rate)
    filters = [np.interp(frequencies, edges[b : b + 3], (0, 1, 0)) for b in range(BAND_COUNT)]
    return np.log(power @ np.array(filters, np.float32).T * gains + 1e-5).astype(np.float32)


def create_training_set(signals, sample_rate, rng):
    """Return the log-mel frames of `COPY_COUNT` perturbed copies of each signal."""
    crops = [crop_word(signal, sample_rate) for signal in signals]
    speech = [signal[start:stop] for signal, start, stop in crops]
    noises = [augmentation_noise.create_noise(speech, sample_rate, rng) for _ in range(400)]
    copies = []
    for signal, word in zip(signals, speech, strict=True):
        clip = fit_second(signal, sample_rate)
        for gains in augmentation.create_band_gains(
            COPY_COUNT, BAND_COUNT, RESPONSE_DEVIATION_DB, rng
        ):
            perturbed, speed = augmentation.perturb_speech(clip, sample_rate, rng)
            start = int(sample_rate * (0.5 + 0.5 / speed + rng.uniform(-0.1, 0.1)))
            copy = np.pad(perturbed, sample_rate)[start:][:sample_rate]
            if rng.random() < NOISE_PROBABILITY:
                noise = noises[rng.integers(len(noises))][rng.integers(3 * sample_rate) :]
                power = np.sum(copy**2) / (len(word) / speed)
                gain = np.sqrt(power / 10 ** (rng.uniform(*DEFAULT_SNR_DB) / 10))
                copy = copy + np.float32(gain) * noise[:sample_rate]
            copies.append(compute_log_mel(copy, sample_rate, gains).astype(np.float16))
    return np.array(copies)


class ResidualBlock(nn.Module):
    def __init__(self, input_count, output_count):
        super().__init__()
        self.main = nn.Sequential(
            nn.Conv1d(input_count, output_count, 9, 2, 4, bias=False),
            nn.BatchNorm1d(output_count),
            nn.ReLU(),
            nn.Conv1d(output_count, output_count, 9, 1, 4, bias=False),
            nn.BatchNorm1d(output_count),
        )
        self.shortcut = nn.Sequential(
            nn.Conv1d(input_count, output_count, 1, 2, bias=False),
            nn.BatchNorm1d(output_count),
            nn.ReLU(),
        )

    def forward(self, inputs):
        return torch.relu(self.main(inputs) + self.shortcut(inputs))


def create_tc_resnet8(word_count):
    blocks = [ResidualBlock(*widths) for widths in ((16, 24), (24, 32), (32, 48))]
    head = [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Dropout(0.1), nn.Linear(48, word_count)]
    return nn.Sequential(nn.Conv1d(BAND_COUNT, 16, 3, padding=1, bias=False), *blocks, *head)


def create_ds_cnn(word_count):
    convolutions = [nn.Conv2d(1, 64, (4, 10), 2, (1, 5), bias=False)]
    for _ in range(4):
        convolutions.append(nn.Conv2d(64, 64, 3, padding=1, groups=64, bias=False))
        convolutions.append(nn.Conv2d(64, 64, 1, bias=False))
    layers = [layer for each in convolutions for layer in (each, nn.BatchNorm2d(64), nn.ReLU())]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, word_count)]
    network = nn.Sequential(nn.AvgPool1d(2), nn.Unflatten(1, (1, 10)), *layers, *head)
    return network.to(memory_format=torch.channels_last)


PEERS = {"TC-ResNet8": (create_tc_resnet8, 40), "DS-CNN-S": (create_ds_cnn, 10)}
"""Each peer's constructor, and how many cepstral coefficients it reads."""


def train_peer(name, copies, words, sample_rate, seed=0):
    """Train on the result of `create_training_set`; return a function from clips to words."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    create_network, coefficient_count = PEERS[name]
    network, labels = create_network(int(words.max()) + 1), torch.tensor(words.repeat(COPY_COUNT))
    sample = copies[:: len(copies) // 500 + 1].astype(np.float32)
    mean, deviation = sample.mean(axis=(0, 1)), sample.std()
    cosines = fft.dct(np.eye(BAND_COUNT, dtype=np.float32), norm="ortho")[:, :coefficient_count]

    def convert_frames(frames):
        return torch.from_numpy((frames - mean) / deviation @ cosines).transpose(1, 2)

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEP_COUNT)
    for _ in range(STEP_COUNT):
        indices = rng.integers(len(copies), size=BATCH_SIZE)
        frames = copies[indices].astype(np.float32)
        for example, (band, frame) in zip(
            frames, rng.integers((36, 90), size=(len(frames), 2)), strict=True
        ):
            bands = slice(band, band + rng.integers(7))
            example[:, bands], example[frame : frame + rng.integers(9)] = mean[bands], mean
        logits = network(convert_frames(frames))
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, labels[indices], label_smoothing=0.1).backward()
        optimizer.step()
        schedule.step()
    network.eval()

    def predict_words(clips):
        frames = np.array([compute_log_mel(clip, sample_rate) for clip in clips])
        with torch.no_grad():
            return network(convert_frames(frames)).argmax(dim=1).numpy()

    return predict_words
