"""What a Python worker keeps between tasks."""

import functools
import gc
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark import SparkFiles, TaskContext

from decontam_spark.detect.index.stored import Index
from decontam_spark.native.ahead import compile_ahead
from decontam_spark.native.news import COMPILING, on_first_compile
from decontam_spark.output.index_files import open_index
from decontam_spark.settings.specs import Resources


@functools.lru_cache(maxsize=2)
def _mapped(name: str) -> Index:
    pa.set_cpu_count(1)  # Spark has given this worker one core
    with on_first_compile(lambda: print(COMPILING, file=sys.stderr)):
        compile_ahead()  # the workers of a machine would otherwise all wait for the same kernel
    return open_index(SparkFiles.get(name))


@functools.cache
def settle() -> None:
    """After its first task. PySpark collects garbage after every task, and would go through all of Numba's objects."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000)  # a task makes several small records for each match, and few cycles


def received(index_name: str, fields: Mapping[str, Any]) -> Index:
    """Take delivery of what `cluster.ship` sent."""
    if not fields["folders"] or not (task := TaskContext.get()):
        return _mapped(index_name)
    folders = {name: at if os.path.isabs(at) else SparkFiles.get(at) for name, at in fields["folders"].items()}
    gpu = task.resources().get("gpu")
    # Without an assignment, every worker of a machine would crowd onto its first GPU.
    device = f"cuda:{gpu.addresses[0]}" if gpu else "cpu"
    resources = replace(Resources(**fields), folders=folders, device=device, threads=task.cpus())
    return replace(_mapped(index_name), resources=resources)
