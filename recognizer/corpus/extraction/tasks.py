"""Batches of clips as units of parallel work, on this machine or on others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from islands.core.arrays import Array
from recognizer.audio.clips import Clip, decode_clips
from recognizer.audio.decoding import AudioError
from recognizer.corpus.extraction.process_pool import map_in_processes

TASK_SIZE = 64
TASK_BYTES = 16 * 2**20
"""A task takes no further file once it has `TASK_SIZE` clips, or files of this total size."""
CLIPS_PER_PROCESS = 300
"""Fewer clips take less time than the start of a process."""


@dataclass(frozen=True)
class ClipTask[Argument]:
    """Clips to process together.

    Attributes:
        clips: The audio.
        arguments: One value for each clip.
        contents: The bytes of the files. If None, they are read from their paths.
    """

    clips: list[Clip]
    arguments: list[Argument]
    contents: dict[Path, bytes] | None = None

    def embed_files(self) -> ClipTask[Argument]:
        """Return a copy that holds its files, for a machine with another file system."""
        contents = {}
        for path in {clip.path for clip in self.clips}:
            with suppress(OSError):  # Decoding reports the file as unreadable.
                contents[path] = path.read_bytes() if path.stat().st_size else b""
        return replace(self, contents=contents)

    def decode_clips(self, sample_rate: int) -> Iterator[tuple[Argument, Array | AudioError]]:
        """Yield each clip's argument with its samples at `sample_rate`, or with its error."""
        if self.contents is None:
            for index, result in decode_clips(self.clips, sample_rate):
                yield self.arguments[index], result
            return
        with TemporaryDirectory() as directory:
            copies = {clip.path: Path(directory, str(i)) for i, clip in enumerate(self.clips)}
            for path, content in self.contents.items():
                copies[path].write_bytes(content)
            clips = [Clip(copies[clip.path], clip.segment) for clip in self.clips]
            yield from ClipTask(clips, self.arguments).decode_clips(sample_rate)


type TaskMapper = Callable[[Callable[[ClipTask[Any]], Any], Sequence[ClipTask[Any]]], Iterable[Any]]
"""`map_tasks(function, tasks)` yields `function(task)` for every task, in any order.

Both are picklable. A mapper for other machines must send `task.embed_files()`, a few at a time.
"""


def map_locally[Result](
    function: Callable[[ClipTask[Any]], Result], tasks: Sequence[ClipTask[Any]]
) -> Iterator[Result]:
    """Yield `function(task)` for all `tasks` from local processes: the default `TaskMapper`."""
    # Threads would not scale: a front end's small array operations hold the GIL.
    clip_count = sum(len(task.clips) for task in tasks)
    return map_in_processes(function, tasks, min(len(tasks), clip_count // CLIPS_PER_PROCESS))


def create_tasks[Argument](jobs: Iterable[tuple[Clip, Argument]]) -> list[ClipTask[Argument]]:
    """Group `jobs` into tasks. A file's segments share one task."""
    jobs_by_path = defaultdict(list)
    for job in jobs:
        jobs_by_path[job[0].path].append(job)
    tasks: list[ClipTask[Argument]] = []
    byte_count = 0
    for path, file_jobs in jobs_by_path.items():
        if not tasks or len(tasks[-1].clips) >= TASK_SIZE or byte_count >= TASK_BYTES:
            tasks.append(ClipTask([], []))
            byte_count = 0
        with suppress(OSError):  # Decoding reports the file as unreadable.
            byte_count += path.stat().st_size
        for clip, argument in file_jobs:
            tasks[-1].clips.append(clip)
            tasks[-1].arguments.append(argument)
    return tasks
