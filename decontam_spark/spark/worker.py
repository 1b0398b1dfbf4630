"""What a Python worker keeps between tasks."""

import functools

import pyarrow as pa
from pyspark import SparkFiles

from decontam_spark.matchers.index import Index, read_index


@functools.lru_cache(maxsize=2)
def shipped_index(name: str) -> Index:
    pa.set_cpu_count(1)  # Spark has given this worker one core
    return read_index(SparkFiles.get(name))
