"""Computes the feature frames of clips, or reads them from the cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgpack
import numpy as np

from islands.core.arrays import Array
from recognizer import cache
from recognizer.audio.clicks import suppress_clicks
from recognizer.audio.clips import Clip
from recognizer.audio.decoding import AudioError, AudioReadError
from recognizer.audio.noise import Noise
from recognizer.corpus.extraction.tasks import TASK_SIZE, ClipTask, TaskMapper, create_tasks
from recognizer.digests import compute_digest, compute_file_digest
from recognizer.frontends import FRONT_ENDS, SAMPLE_RATE

VERSION = 1
"""Part of every run's fingerprint: increment it only if equal samples give other features."""
CACHE_VERSION = 2
"""Increment it whenever a file could decode to other samples, or the cached values change."""

type ProgressCallback = Callable[[int, int], None]
type CacheEntries = dict[str, bytes]


def ignore_progress(done_count: int, total_count: int) -> None:
    """Do nothing: the default `ProgressCallback`."""


class Job(NamedTuple):
    """A clip, and its side of the split, which selects the part of the noise."""

    clip: Clip
    held_out: bool


class Features(NamedTuple):
    """The result for one clip. `signal_digest` does not depend on its container or tags."""

    signal_digest: str
    frames: Array
    clean_frames: Array | None


@dataclass(frozen=True)
class Extractor:
    """The front end named `front_end`, with the `noise` that is added before it."""

    front_end: str
    noise: Noise | None

    @property
    def fingerprint(self) -> str:
        return compute_digest(VERSION, self.front_end, FRONT_ENDS[self.front_end].version)

    def extract_features(
        self, jobs: Sequence[Job], progress: ProgressCallback, map_tasks: TaskMapper
    ) -> Iterator[tuple[int, Features | str]]:
        """Process clips.

        Args:
            jobs: The clips.
            progress: Called with the number of finished jobs and their total.
            map_tasks: Runs the jobs that are not cached.

        Yields:
            Each job's index with its features or the cause of its failure, in no fixed order.

        Raises:
            InputError: The noise is unusable.
        """
        indices_by_key: dict[str, list[int]] = {}
        versions = CACHE_VERSION, self.fingerprint
        get_file_digest = lru_cache(compute_file_digest)
        for index, (clip, held_out) in enumerate(jobs):
            noise = self.noise and (self.noise.fingerprint, held_out)
            times = clip.segment and (clip.segment.start, clip.segment.end)
            try:
                key = f"{get_file_digest(clip.path)} {compute_digest(versions, noise, times)}"
                indices_by_key.setdefault(key, []).append(index)
            except (OSError, ValueError) as error:
                yield index, f"unreadable: {getattr(error, 'strerror', error)}"
        done_count = len(jobs) - sum(map(len, indices_by_key.values()))
        unique_jobs = {key: jobs[indices[0]] for key, indices in indices_by_key.items()}
        for key, value in self._read_or_compute_values(unique_jobs, map_tasks):
            for index in indices_by_key[key]:
                yield index, self._decode_value(value)
                done_count += 1
                if done_count % TASK_SIZE == 0 or done_count == len(jobs):
                    progress(done_count, len(jobs))

    def _read_or_compute_values(
        self, jobs: dict[str, Job], map_tasks: TaskMapper
    ) -> Iterator[tuple[str, bytes]]:
        for key, value in cache.read_values(list(jobs)):
            del jobs[key]
            yield key, value
        if not jobs:
            return
        if self.noise:
            _ = self.noise.parts  # Decoded and validated once, here: workers may lack its files.
        tasks = create_tasks((clip, (key, held_out)) for key, (clip, held_out) in jobs.items())
        for values, read_errors in map_tasks(self._run_task, tasks):
            cache.write_values(values)
            yield from (values | read_errors).items()

    def _run_task(self, task: ClipTask[tuple[str, bool]]) -> tuple[CacheEntries, CacheEntries]:
        """Return the values to cache, and the I/O errors, which must not be cached."""
        values: CacheEntries = {}
        read_errors: CacheEntries = {}
        for (key, held_out), result in task.decode_clips(SAMPLE_RATE):
            entries = read_errors if isinstance(result, AudioReadError) else values
            entries[key] = msgpack.packb(self._compute_value(result, held_out))
        return values, read_errors

    def _compute_value(self, result: Array | AudioError, held_out: bool) -> str | list[str | bytes]:
        if isinstance(result, AudioError):
            return result.cause
        speech = suppress_clicks(result)
        signals = [self.noise.add_to_signal(speech, held_out), speech] if self.noise else [speech]
        frames = map(FRONT_ENDS[self.front_end].extract_features, signals)
        return [compute_digest(speech), *(array.astype("<f4").tobytes() for array in frames)]

    def _decode_value(self, value: bytes) -> Features | str:
        content = msgpack.unpackb(value)
        if isinstance(content, str):
            return content
        feature_count = len(FRONT_ENDS[self.front_end].feature_names)
        frames = [np.frombuffer(buffer, "<f4").reshape(-1, feature_count) for buffer in content[1:]]
        return Features(content[0], frames[0], frames[1] if self.noise else None)
