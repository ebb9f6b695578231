"""Keeps trained parameters in the user's cache, so that no process trains a network twice."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from recognizer import cache
from recognizer.matchers.tdnn.training.optimizer import flatten_layers, gather_layers, index_layers
from recognizer.matchers.tdnn.training.parameters import FloatLayer


def load_or_train(
    key: str, initial: list[FloatLayer], train: Callable[[list[FloatLayer]], list[FloatLayer]]
) -> list[FloatLayer]:
    """Return `train(initial)`, from the cache if it is there.

    Args:
        key: A digest of everything that the result depends on.
        initial: The parameters before training.
        train: A deterministic function.
    """
    for _, value in list(cache.read_values([key])):
        if len(value) == flatten_layers(initial).nbytes:
            return gather_layers(np.frombuffer(value, np.float32), index_layers(initial))
    with threadpool_limits(1):  # Rounding must not depend on the number of cores.
        layers = train(initial)
    cache.write_values({key: flatten_layers(layers).tobytes()})
    return layers
