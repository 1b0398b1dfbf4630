"""The time that it takes to get an index: first with an empty cache, step by step, and then with a full one.

python scripts/bench/index_time.py BENCHMARKS [PRESET]

Run it twice after any change to a kernel, or the first figures include compiling.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from decontam_spark.clean import protection
from decontam_spark.indexes.making import lazy_index
from decontam_spark.records import Progress
from decontam_spark.settings.fields import load_settings


@contextmanager
def timed(step: str) -> Iterator[None]:
    began, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{step:<24}{time.perf_counter() - began:6.2f} s, {time.process_time() - cpu:6.2f} s of CPU")


def measure(benchmarks: str, preset: str = "default") -> None:
    settings = load_settings(benchmark=benchmarks, preset=preset)
    with (
        patch.object(protection, "build_index", timed("  building the tables")(protection.build_index)),
        patch.object(protection, "_gaps", timed("  planting the items")(protection._gaps)),
    ):
        for cache in ("empty", "full"):
            with timed(f"All, the cache {cache}"):
                with timed("  the benchmarks"):
                    lazy = lazy_index(settings, lambda *_: None)[0]
                lazy.make(Progress())
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")  # on Linux


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        measure(*sys.argv[1:])
