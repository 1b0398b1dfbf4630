"""Spare the garbage collector's passes while millions of objects are made, of which none is garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS = 200_000  # between two passes, where Python's own figure is 700


@contextmanager
def seldom_collecting() -> Iterator[None]:
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS:  # the caller, or another thread, has seen to it
        yield
        return
    gc.set_threshold(_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
