"""Tell whoever waits that kernels are being compiled. This module imports nothing heavy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

COMPILING = "Compiling for this processor. This takes up to half a minute, and the result is kept for later runs."

_listeners: list[Callable[[], None]] = []


@contextmanager
def on_first_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` when this process first lacks a kernel, if that is within the block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        if listener in _listeners:
            _listeners.remove(listener)


def announce() -> None:
    while _listeners:
        _listeners.pop()()
