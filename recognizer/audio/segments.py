"""A time range of an audio file."""

from typing import NamedTuple


class Segment(NamedTuple):
    """The part of the file at `path` from `start` to `end`, in seconds."""

    path: str
    start: float
    end: float | None
    """None for the end of the file."""

    @property
    def name(self) -> str:
        """The path with a media fragment, such as `anna.wav#t=1.5,2.25`."""
        times = (f"{time:.10g}" for time in (self.start, self.end) if time is not None)
        return f"{self.path}#t={','.join(times)}"
