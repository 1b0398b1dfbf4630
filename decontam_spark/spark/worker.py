"""What a Python worker keeps between tasks."""

import functools
import os
from collections.abc import Mapping

import pyarrow as pa
from pyspark import SparkFiles, TaskContext

from decontam_spark.matchers.index import Index, read_index


@functools.lru_cache(maxsize=2)
def _mapped(name: str) -> Index:
    pa.set_cpu_count(1)  # Spark has given this worker one core
    return read_index(SparkFiles.get(name))


def received(index_name: str, model_folders: Mapping[str, str]) -> Index:
    """Take delivery of what `cluster.ship` sent."""
    if model_folders and (task := TaskContext.get()):
        from decontam_spark.matchers.semantic import models

        models.shipped.update(
            {name: place if os.path.isabs(place) else SparkFiles.get(place) for name, place in model_folders.items()}
        )
        gpu = task.resources().get("gpu")
        # Without an assignment, every worker of a machine would crowd onto its first GPU.
        models.hardware.update(device=f"cuda:{gpu.addresses[0]}" if gpu else "cpu", threads=task.cpus())
    return _mapped(index_name)
