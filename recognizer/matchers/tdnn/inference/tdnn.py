"""A trained recognizer, as it runs on a device: front end, network, decoder and word HMMs."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, Self

import numpy as np

from islands.core.arrays import Array, Floats
from recognizer.frontends import causal
from recognizer.matchers.tdnn.inference import decoder
from recognizer.matchers.tdnn.inference.cepstra import compute_roots
from recognizer.matchers.tdnn.inference.network import (
    FRACTION_BITS,
    Layer,
    apply_layers,
    create_histories,
)
from recognizer.matchers.tdnn.inference.rescoring import NO_HMMS, WordHmms, rescore_words

NAME = "tdnn"
VERSION = 1
"""Of the inference chain. Increment it whenever a stored model could score differently."""
CLIP_BATCH_SIZE = 32
LEADING_FRAMES = 12
TRAILING_FRAMES = 4
"""Frames of estimated background before and after a clip, which make it resemble a stream."""
BACKGROUND_QUANTILE = 0.1
PATH_MARGIN_FRAMES = 5
"""The frames on either side of the network's best path in which the word HMMs seek the word."""
MAX_MARGIN = 2**20
CLIP_PEAK = causal.PCM_SCALE / 2
LAYER_ARRAYS = ("weights", "bits", "taps", "multipliers", "biases")
LAYER_SCALARS = ("tap_bits", "shift", "bias_shift", "lower", "upper")
HMM_ARRAYS = ("indices", "centres", "multipliers", "steps", "codes")
HMM_SCALARS = ("bits", "penalty_multiplier", "max_penalty")


@dataclass(frozen=True)
class Calibration:
    """Maps a margin to the probability of a correct word, and holds the default threshold."""

    slope: float = 2.0**-FRACTION_BITS
    intercept: float = 0.0
    clip_threshold: float = 0.5

    def compute_confidence(self, margins: Array) -> Floats:
        """Return the logistic function of integer `margins`, from 0 to 1."""
        logits = self.slope * np.asarray(margins, float) + self.intercept
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))

    def compute_min_margin(self, threshold: float) -> int:
        """Return the least margin, from 0, whose confidence is at least `threshold`."""
        return bisect_left(
            range(MAX_MARGIN), threshold, key=lambda m: float(self.compute_confidence(np.array(m)))
        )


@dataclass(frozen=True)
class Tdnn:
    """All constants of a trained recognizer."""

    sample_rate: int
    bands: Array
    """The indices of the front end's bands that the first layer reads."""
    layers: tuple[Layer, ...]
    word_count: int
    max_frames: int
    """The length of the longest path through a word's HMM."""
    calibration: Calibration = Calibration()
    hmms: WordHmms = NO_HMMS

    @property
    def has_hmms(self) -> bool:
        """Whether there is a second pass."""
        return len(self.hmms.indices) > 0

    @property
    def root_frame_count(self) -> int:
        """How many frames the word HMMs look back; 0 without them."""
        return self.max_frames + PATH_MARGIN_FRAMES if self.has_hmms else 0

    def create_paths(self) -> Array:
        """Return the decoder's state before the first frame."""
        return decoder.create_paths(self.word_count, len(self.layers[-1].biases) // self.word_count)

    def score_clip(self, samples: Array) -> Array:
        """Return int32 (words,) path scores for a mono clip at `sample_rate`, of any level."""
        return np.asarray(
            self.score_features([extract_clip_features(samples, self.sample_rate)])[0]
        )

    def score_features(self, clips: list[Array]) -> Array:
        """Return int32 (clips, words) path scores for results of `extract_clip_features`."""
        return np.concatenate(
            [self._score_batch(batch) for batch in batched(clips, CLIP_BATCH_SIZE, strict=False)]
        )

    def _score_batch(self, clips: Sequence[Array]) -> Array:
        # One pass serves all clips: no frame that is decoded depends on the previous clip.
        padding = max(0, sum(layer.history_length for layer in self.layers) - LEADING_FRAMES)
        parts = [part for clip in clips for part in (clip[:1].repeat(padding, axis=0), clip)]
        features = np.concatenate(parts).take(self.bands, axis=1)
        scores = apply_layers(self.layers, create_histories(self.layers), features)
        ends = np.cumsum([padding + len(clip) for clip in clips])
        return np.array(
            [
                self._decode_clip(scores[end - len(clip) : end], clip[:, causal.BAND_COUNT :])
                for clip, end in zip(clips, ends, strict=True)
            ]
        )

    def _decode_clip(self, scores: Array, roots: Array) -> Array:
        peaks, start, stop = decoder.compute_peak_scores(
            scores[LEADING_FRAMES:], self.create_paths(), self.max_frames
        )
        if self.has_hmms:
            history = roots[: LEADING_FRAMES + stop + PATH_MARGIN_FRAMES]
            search_frames = len(history) - LEADING_FRAMES - start + PATH_MARGIN_FRAMES
            history = history[-self.root_frame_count :].copy()
            rescore_words(peaks, decoder.NO_PATH, history, search_frames, self.hmms)
        return peaks

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays of the model file."""
        arrays: dict[str, Array] = {
            "dimensions": np.array([self.sample_rate, self.word_count, self.max_frames], np.int32),
            "bands": self.bands.astype(np.uint8),
            "calibration": np.array(list(vars(self.calibration).values())),
            "layers": np.array(
                [[getattr(layer, name) for name in LAYER_SCALARS] for layer in self.layers],
                np.int32,
            ),
        }
        for index, layer in enumerate(self.layers):
            arrays |= {f"{name}_{index}": getattr(layer, name) for name in LAYER_ARRAYS}
        if self.has_hmms:
            arrays |= {f"hmm_{name}": getattr(self.hmms, name) for name in HMM_ARRAYS}
            scalars = [getattr(self.hmms, name) for name in HMM_SCALARS]
            arrays["hmm_scalars"] = np.array(scalars, np.int32)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        """The inverse of `to_arrays`."""
        layers = tuple(
            Layer(
                **{name: arrays[f"{name}_{index}"] for name in LAYER_ARRAYS},
                **dict(zip(LAYER_SCALARS, scalars, strict=True)),
            )
            for index, scalars in enumerate(arrays["layers"].tolist())
        )
        sample_rate, word_count, max_frames = arrays["dimensions"].tolist()
        calibration = Calibration(*arrays["calibration"].tolist())
        hmms = NO_HMMS
        if "hmm_scalars" in arrays:
            vectors = (arrays[f"hmm_{name}"] for name in HMM_ARRAYS)
            hmms = WordHmms(*vectors, *arrays["hmm_scalars"].tolist())
        return cls(sample_rate, arrays["bands"], layers, word_count, max_frames, calibration, hmms)


def extract_clip_features(samples: Array, sample_rate: int) -> Array:
    """Return int16 (frames, 2 * BAND_COUNT) for a clip, with its background before and after it.

    A row holds the network's features, followed by the roots for the word HMMs.
    """
    bank = causal.get_filter_bank(sample_rate)
    centred = samples - np.mean(samples) if len(samples) else samples
    scaled = centred * (CLIP_PEAK / (np.abs(centred).max(initial=0) or 1))
    energies = bank.compute_energies(np.pad(scaled, (0, max(0, bank.frame_length - len(scaled)))))
    background = np.sort(energies, axis=0)[int(BACKGROUND_QUANTILE * len(energies))][None]
    energies = np.concatenate(
        [
            background.repeat(LEADING_FRAMES, axis=0),
            energies,
            background.repeat(TRAILING_FRAMES, axis=0),
        ]
    )
    roots = compute_roots(energies)
    causal.normalize_energies(energies, causal.create_normalizer_state(), energies)
    return np.hstack([energies.astype(np.int16), roots])


def compute_margins(scores: Array) -> Array:
    """Return the best of each row of (clips, words) `scores`, less the second best or 0."""
    ordered = np.sort(scores, axis=1)
    return np.asarray(ordered[:, -1] - np.maximum(ordered[:, -2], 0))
