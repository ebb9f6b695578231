"""The state of a network in a stream of samples. The exported C mirrors this module."""

import numpy as np

from islands.core.arrays import Array
from recognizer.frontends import causal
from recognizer.inference.context import PAUSE_FRAMES, create_levels
from recognizer.inference.peaks import CANDIDATE_DTYPE, pick_peaks
from recognizer.matchers.tdnn.inference.network import apply_layers, create_histories
from recognizer.matchers.tdnn.inference.tdnn import Tdnn

FLUSH_FRAMES = PAUSE_FRAMES + 3
"""The silence that ends a stream: enough to complete the last frame, and a pause."""

type Event = tuple[int, int, int, int]
"""The start and stop frames, the index and the margin of a word."""


class Stream:
    """Runs `tdnn` on samples at its own rate, and reports words of at least `min_margin`."""

    def __init__(self, tdnn: Tdnn, min_margin: int) -> None:
        self._tdnn, self._min_margin = tdnn, min_margin
        self._bank = causal.get_filter_bank(tdnn.sample_rate)
        self._samples = np.empty(0, np.float32)
        self._frame_count = 0
        self._normalizer = causal.create_normalizer_state()
        self._histories = create_histories(tdnn.layers)
        self._paths = tdnn.create_paths()
        self._peaks = np.zeros(tdnn.word_count, np.int32)
        self._candidate = np.zeros(1, CANDIDATE_DTYPE)[0]
        self._levels = create_levels()
        self._roots = np.zeros((tdnn.root_frame_count, causal.BAND_COUNT), np.int16)

    def process_samples(self, samples: Array) -> list[Event]:
        """Consume mono `samples` in 16-bit PCM units, and return the words that have ended."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        if len(self._samples) < self._bank.frame_length:
            return []
        energies = self._bank.compute_energies(self._samples)
        self._samples = self._samples[len(energies) * self._bank.frame_step :].copy()
        features, tdnn = np.empty_like(energies), self._tdnn
        causal.normalize_energies(energies, self._normalizer, features)
        inputs = features.take(tdnn.bands, axis=1).astype(np.int16)
        scores = apply_layers(tdnn.layers, self._histories, inputs)
        state = self._paths, self._peaks, self._candidate, self._levels, self._roots
        events = pick_peaks(scores, energies, *state, tdnn.hmms, tdnn.max_frames, self._min_margin)
        offset, self._frame_count = self._frame_count, self._frame_count + len(features)
        return [
            _clamp_event(offset + start, offset + stop, word, margin)
            for start, stop, word, margin in events.tolist()
        ]

    def flush(self) -> list[Event]:
        """Return the words that the end of the stream completes."""
        last_frame = self._frame_count + len(self._samples) // self._bank.frame_step
        events = self.process_samples(np.zeros(FLUSH_FRAMES * self._bank.frame_step))
        return [
            _clamp_event(start, min(stop, last_frame), word, margin)
            for start, stop, word, margin in events
        ]


def _clamp_event(start: int, stop: int, word: int, margin: int) -> Event:
    stop = max(stop, 1)
    return max(0, min(start, stop - 1)), stop, word, margin
