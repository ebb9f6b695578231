"""A network's accuracy on the held-out speakers, clean and in noise."""

from typing import Any

import numpy as np

from islands.core.arrays import Array, Flags, Ints
from recognizer.audio.clips import read_signals
from recognizer.evaluation.held_out import select_labels
from recognizer.evaluation.intervals import compute_accuracy_interval, compute_gain_interval
from recognizer.matchers.tdnn.data.loader import TrainingData
from recognizer.matchers.tdnn.data.sampling import sample_rows
from recognizer.matchers.tdnn.inference.tdnn import Tdnn, extract_clip_features

MAX_CLEAN_CLIPS = 5_000
MAX_NOISY_CLIPS = 500
NOISY_COPY_COUNT = 3
CURVE_SNR_DB = (-5, 0, 5, 10, 15, 20)
CONDITIONS = {"": "clean", "_noisy": "noisy"}
"""The conditions, by the suffix of their keys in the summary."""


class HeldOutAudio:
    """Features of the held-out clips of `data`, which must not be empty, in each condition."""

    def __init__(self, data: TrainingData) -> None:
        rng, rate, held_out = np.random.default_rng(5), data.sample_rate, data.dataset.held_out
        self._sample_rate, self._environment = rate, data.create_environment(held_out=True)
        self._word_count = len(data.dataset.vocabulary)
        clean_rows = sample_rows(held_out.words, MAX_CLEAN_CLIPS, rng)
        noisy_rows = sample_rows(held_out.words, MAX_NOISY_CLIPS, rng)
        self._words = list(data.read_words(held_out[noisy_rows]))
        self._curve_labels = held_out.words[noisy_rows]
        signals = {
            "clean": read_signals(held_out[clean_rows].get_clips(), rate),
            "noisy": (
                self._environment.perturb_word(w, rng) for w in self._words * NOISY_COPY_COUNT
            ),
        }
        self._features = {
            name: [extract_clip_features(signal, rate) for signal in condition]
            for name, condition in signals.items()
        }
        rows = {"clean": clean_rows, "noisy": np.tile(noisy_rows, NOISY_COPY_COUNT)}
        # Copies of a clip, and clips of a speaker, succeed or fail together.
        clusters = held_out.speakers if data.dataset.speaker_names else np.arange(len(held_out))
        self._labels = {name: held_out.words[each] for name, each in rows.items()}
        self._clusters = {name: clusters[each] for name, each in rows.items()}

    def measure_accuracy(self, tdnn: Tdnn) -> dict[str, Any]:
        """Return `held_out` and `held_out_noisy` of `tdnn`, with their intervals."""
        result: dict[str, Any] = {}
        for suffix, name in CONDITIONS.items():
            is_correct = self._find_correct(tdnn, name)
            result[f"held_out{suffix}"] = float(is_correct.mean())
            result[f"held_out{suffix}_interval"] = compute_accuracy_interval(
                is_correct, self._clusters[name]
            )
        return result

    def measure_gain(self, tdnn: Tdnn, baseline: Tdnn) -> dict[str, Any]:
        """Return `gain` and `gain_noisy` of `tdnn` over `baseline`, with their intervals."""
        result: dict[str, Any] = {}
        for suffix, name in CONDITIONS.items():
            own, other = self._find_correct(tdnn, name), self._find_correct(baseline, name)
            result[f"gain{suffix}"] = float(own.mean() - other.mean())
            result[f"gain{suffix}_interval"] = compute_gain_interval(
                own, other, self._clusters[name]
            )
        return result

    def count_confusions(self, tdnn: Tdnn) -> dict[str, Any]:
        """Return `confusion` and `confusion_noisy` of `tdnn`: true words by predicted words."""
        result = {}
        for suffix, name in CONDITIONS.items():
            confusion, labels = np.zeros((self._word_count,) * 2, int), self._labels[name]
            np.add.at(confusion, (labels, _predict_labels(tdnn, self._features[name], labels)), 1)
            result[f"confusion{suffix}"] = confusion.tolist()
        return result

    def measure_snr_curves(self, networks: list[Tdnn]) -> list[list[dict[str, float]]]:
        """Return the accuracy of each of `networks` at each of `CURVE_SNR_DB`."""
        curves: list[list[dict[str, float]]] = [[] for _ in networks]
        for snr_db in CURVE_SNR_DB:
            rng = np.random.default_rng(6)
            signals = (self._environment.add_noise(word, snr_db, rng) for word in self._words)
            features = [extract_clip_features(signal, self._sample_rate) for signal in signals]
            for curve, tdnn in zip(curves, networks, strict=True):
                is_correct = (
                    _predict_labels(tdnn, features, self._curve_labels) == self._curve_labels
                )
                curve.append({"snr_db": snr_db, "accuracy": float(is_correct.mean())})
        return curves

    def _find_correct(self, tdnn: Tdnn, condition: str) -> Flags:
        labels = self._labels[condition]
        return np.asarray(_predict_labels(tdnn, self._features[condition], labels) == labels)


def _predict_labels(tdnn: Tdnn, features: list[Array], labels: Ints) -> Ints:
    return select_labels(tdnn.score_features(features), labels)
