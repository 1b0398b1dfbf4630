"""Compile kernels, and give them the memory to write to. No kernel checks bounds."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from decontam_spark.native.dispatch import Kernel

F = TypeVar("F", bound=Callable[..., Any])

_SMALL_BYTES = 1 << 16


def kernel(function: F) -> F:
    """Compile a function that allocates nothing, so that no array is reference-counted in its loops."""
    return cast(F, Kernel(function, nogil=True))


def inlined(function: F) -> F:
    """Compile a small helper into its callers."""
    return cast(F, Kernel(function, forceinline=True))


def pooled(kind: Any, *shape: int) -> Any:
    """An empty array. A large one of NumPy's would go back to the system, and be faulted in again for each chunk."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    return (
        np.empty(shape, kind) if size < _SMALL_BYTES else np.frombuffer(pa.allocate_buffer(size), kind).reshape(shape)
    )


def collected(fill: Callable[[Any], int], room: int, *shape: int, kind: Any = np.int64) -> Any:
    """The rows that a kernel writes. It counts those that do not fit, and is then called again with room for all."""
    while (count := fill(rows := pooled(kind, room, *shape))) > room:
        room = count
    return rows[:count]
