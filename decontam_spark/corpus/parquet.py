"""Parquet shards, streamed in batches of bounded size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.corpus.part import BATCH_BYTES, Batch, Part
from decontam_spark.errors import InputError, one_line
from decontam_spark.records import FileInfo, Span
from decontam_spark.storage import Storage, is_local

# The footer's sizes say nothing of repeats that a dictionary hides, so rows are bounded as well.
_MOST_ROWS = 4096
_ROW_GROUP_BYTES = 32 << 20


@contextmanager
def _opened(storage: Storage, file: FileInfo) -> Iterator[pq.ParquetFile]:
    # With a buffer and no pre-buffering, a column is read page by page instead of whole.
    buffer = 1 << 20 if is_local(file.uri) else 16 << 20
    with storage.open(file) as source:
        try:
            yield pq.ParquetFile(source, buffer_size=buffer, pre_buffer=False, page_checksum_verification=True)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            if isinstance(error, OSError) and (error.errno or isinstance(error, ConnectionError | PermissionError)):
                raise
            raise InputError(
                f"{file.uri} is truncated, corrupt or not Parquet ({one_line(error, 120)}). Replace or remove it."
            ) from None


def schema(storage: Storage, file: FileInfo) -> pa.Schema:
    with _opened(storage, file) as parquet:
        return parquet.schema_arrow


def split(storage: Storage, file: FileInfo, most_bytes: float) -> list[tuple[Span, int]]:
    """Ranges of row groups, each with its stored size."""
    with _opened(storage, file) as parquet:
        groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
    ranges, first, size = [], 0, 0
    for number, group in enumerate(groups):
        stored = sum(group.column(column).total_compressed_size for column in range(group.num_columns))
        if size and size + stored > most_bytes:
            ranges.append(((first, number), size))
            first, size = number, 0
        size += stored
    return [*ranges, ((first, len(groups)), size)]


def read(storage: Storage, part: Part, columns: Sequence[str] | None) -> Iterator[Batch]:
    with _opened(storage, part.file) as parquet:
        first, end = part.row_groups or (0, parquet.num_row_groups)
        row = sum(parquet.metadata.row_group(number).num_rows for number in range(first))
        for number in range(first, end):
            group = parquet.metadata.row_group(number)
            group_end = row + group.num_rows
            size = max(1, min(_MOST_ROWS, BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
            for rows in parquet.iter_batches(size, [number], columns, use_threads=False):
                yield Batch(rows, np.arange(row, row + len(rows)))
                row += len(rows)
            if row != group_end:
                raise pa.ArrowInvalid(f"row group {number} does not have the rows that the footer promises")


def _leaves(schema: pa.Schema) -> list[str]:
    sink = pa.BufferOutputStream()
    pq.ParquetWriter(sink, schema).close()
    return [column.path for column in pq.ParquetFile(sink.getvalue()).schema]


class Writer:
    """Gathers batches into row groups of a useful size."""

    def __init__(self, path: Path, schema: pa.Schema, text_roots: Sequence[str]) -> None:
        # For documents, a dictionary and statistics cost time and space and help no reader.
        others = [leaf for leaf in _leaves(schema) if not {leaf, leaf.split(".")[0]} & set(text_roots)]
        self._writer = pq.ParquetWriter(
            path,
            schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=others,
            write_statistics=others,
            write_batch_size=64,  # a page is closed only between these, and must stay under 2 GiB
        )
        self._schema = schema
        self._pending: list[pa.RecordBatch] = []
        self._bytes = 0

    def write(self, rows: pa.RecordBatch) -> None:
        self._pending.append(rows)
        self._bytes += rows.nbytes
        if self._bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        table = pa.Table.from_batches(self._pending, self._schema)
        self._pending, self._bytes = [], 0
        if len(table):
            self._writer.write_table(table)

    def close(self) -> None:
        try:
            self._flush()
        finally:
            self._writer.close()
