"""Array types, and the numba decorator."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Genomes = NDArray[Any]
"""(count, genes), of the space's `dtype`. A matrix is flattened row by row."""

_is_interpreting = ContextVar("is_interpreting", default=False)


def compile_kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Return `numba.njit(**options)`, with a disk cache if a directory for it is writable."""
    if _is_interpreting.get():
        return lambda function: function
    import numba  # Programs that only read a run never load it.

    def compile_function(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # Both the installation and the home directory are read-only.
            return cast(F, numba.njit(nogil=True, **options)(function))

    return compile_function


@contextmanager
def interpret_kernels() -> Iterator[None]:
    """Leave the kernels of the modules imported in this context as plain Python.

    Loading numba takes longer than interpreting a small job. If it is loaded, this does nothing.
    """
    with _is_interpreting.set("numba" not in sys.modules):
        yield
