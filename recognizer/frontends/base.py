"""The interface of a front end."""

from collections.abc import Callable
from dataclasses import dataclass

from islands.core.arrays import Array


@dataclass(frozen=True)
class FrontEnd:
    """A named function from a recording of one word to feature frames.

    Attributes:
        name: The value of `recognizer.features` that selects it.
        version: Part of cache keys and fingerprints. Increment it if a feature could change.
        feature_names: One name for each column of the frames.
        extract_features: Maps mono samples at `SAMPLE_RATE`, of any length, to float32
            (frames, features) of one fixed shape.
    """

    name: str
    version: int
    feature_names: tuple[str, ...]
    extract_features: Callable[[Array], Array]
