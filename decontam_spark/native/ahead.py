"""Compile kernels before they are called, so that several processes can share the work.

A kernel's types are known only once those before it have run. So ahead.json lists the versions that a default check
calls. scripts/list_kernels.py writes it. A kernel that it lacks is compiled when it is called.
"""

import json
from contextlib import suppress
from importlib.resources import files
from pkgutil import resolve_name

from numba.core.errors import NumbaError

from decontam_spark.native.cache import writable_folder
from decontam_spark.native.signatures import restored

_OUT_OF_DATE = (AttributeError, ImportError, NumbaError, TypeError, ValueError)  # which costs time, and nothing else


def compile_ahead() -> None:
    """Compile the listed kernels that are not cached, and that no other process is compiling."""
    if writable_folder() is None:
        return
    first, *later = json.loads(files(__package__).joinpath("ahead.json").read_bytes())
    # The first is by far the largest. A process that calls kernels takes the rest in order, so start at the other end.
    for name, signature in (first, *reversed(later)):
        with suppress(BlockingIOError, *_OUT_OF_DATE):
            resolve_name(name).compile_ahead(tuple(map(restored, signature)))


if __name__ == "__main__":
    compile_ahead()
