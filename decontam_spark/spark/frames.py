"""Clean a DataFrame in its owner's session."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import SparkContext, TaskContext
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type, to_arrow_schema

from decontam_spark.config import Settings
from decontam_spark.corpus.columns import TAG_COLUMN, check_columns, resolve_columns
from decontam_spark.corpus.edited import TAGS
from decontam_spark.errors import InputError
from decontam_spark.matchers.index import Index
from decontam_spark.records import Warn
from decontam_spark.spark.cluster import Shipment, explained, on_worker, ship
from decontam_spark.spark.context import context_of, without_pandas_warning
from decontam_spark.stages.batches import COUNTS, clean_batches, count_batches
from decontam_spark.stages.count import Boilerplate

__all__ = ["DataFrame", "check_frame", "clean_frame"]


def check_frame(frame: Any, settings: Settings, warn: Warn) -> Settings:
    """The settings, fitted to the frame's columns."""
    if not hasattr(frame, "mapInArrow"):
        raise InputError(
            f"This needs a Spark DataFrame, not a {type(frame).__name__}. For strings, use Decontaminator."
        )
    context_of(frame.sparkSession)
    if frame.isStreaming:
        raise InputError("Boilerplate cannot be counted over a stream. Call decontaminate inside foreachBatch.")
    zone: Any = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    schema = to_arrow_schema(frame.schema, **zone)
    settings = resolve_columns(schema, settings, warn)
    check_columns(schema, settings, "The DataFrame")
    if settings.id_column and settings.id_column not in schema.names:
        raise InputError("A DataFrame's id column cannot be nested. Select it as a column of its own first.")
    return settings


def _cleaned_schema(schema: types.StructType, settings: Settings) -> types.StructType:
    if settings.action == "tag":
        return types.StructType([*schema, types.StructField(TAG_COLUMN, from_arrow_type(TAGS))])
    renamed = settings.id_column if settings.cuts else None
    return types.StructType(
        [
            types.StructField(field.name, types.StringType(), field.nullable, field.metadata)
            if field.name == renamed
            else field
            for field in schema
        ]
    )


def _pinned(frame: DataFrame, context: SparkContext) -> DataFrame:
    """A table can change between the two passes, and a sample or a limit can. A checkpoint cannot.

    A cache would not do: Spark silently computes lost blocks again, where a lost checkpoint is an error.
    """
    return frame.checkpoint() if context.getCheckpointDir() else frame.localCheckpoint()


def _boilerplate(frame: DataFrame, index: Index, shipment: Shipment, settings: Settings) -> Boilerplate:
    count = on_worker(partial(count_batches, settings), shipment)
    partial_counts = frame.mapInArrow(lambda batches: count(lambda: [batches]), from_arrow_schema(COUNTS))
    totals = partial_counts.groupBy("matcher", "ngram").agg(functions.sum("documents").alias("documents"))
    counts: dict[str, dict[int, int]] = defaultdict(dict)
    for matcher, ngram, documents in totals.where(totals["documents"] > settings.max_docs).collect():
        counts[matcher][ngram] = documents
    return Boilerplate.of(counts, settings.max_docs, len(index.grams.id))


def clean_frame(frame: DataFrame, index: Index, settings: Settings) -> DataFrame:
    context = context_of(frame.sparkSession)
    shipment = ship(context, index)
    with explained(), without_pandas_warning():
        frame = _pinned(frame, context)
        boilerplate = context.broadcast(_boilerplate(frame, index, shipment, settings))
        clean = on_worker(partial(clean_batches, settings), shipment)

        def cleaned(batches: Any) -> Iterator[pa.RecordBatch]:
            task: Any = TaskContext.get()
            return clean(lambda: (batches, f"partition-{task.partitionId()}", boilerplate.value))

        return frame.mapInArrow(cleaned, _cleaned_schema(frame.schema, settings))
