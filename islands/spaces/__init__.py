"""The search spaces, by the `kind` that settings give them."""

from islands.spaces.base import Space
from islands.spaces.choice import Choice
from islands.spaces.composite import Composite
from islands.spaces.parameters import Integer, Real
from islands.spaces.projection import Projection
from islands.spaces.weights import Mask, Weights

SPACES: dict[str, type[Space]] = {
    space.kind: space for space in (Mask, Weights, Projection, Real, Integer, Choice, Composite)
}

__all__ = [
    "SPACES",
    "Choice",
    "Composite",
    "Integer",
    "Mask",
    "Projection",
    "Real",
    "Space",
    "Weights",
]
