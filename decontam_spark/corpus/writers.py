"""Write edited batches to a local file, in the format that the settings ask for."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.config import Settings
from decontam_spark.corpus.columns import path_of
from decontam_spark.corpus.edited import edited_lines, edited_rows, edited_schema
from decontam_spark.corpus.parquet import INT96_MARK
from decontam_spark.corpus.part import Batch, Edits
from decontam_spark.errors import InputError

_ROW_GROUP_BYTES = 32 << 20
_OTHERS_SCHEMAS = (b"pandas", b"huggingface", b"org.apache.spark.sql.parquet.row.metadata")


def _other_leaves(schema: pa.Schema, columns: Sequence[str]) -> list[str]:
    sink = pa.BufferOutputStream()
    pq.ParquetWriter(sink, schema).close()
    starts = tuple(".".join(path_of(column, schema.names)) + "." for column in columns)
    return [leaf.path for leaf in pq.ParquetFile(sink.getvalue()).schema if not f"{leaf.path}.".startswith(starts)]


class ParquetWriter:
    """Gathers batches into row groups of a useful size."""

    def __init__(self, path: Path, schema: pa.Schema, settings: Settings) -> None:
        metadata = dict(schema.metadata or {})
        int96 = metadata.pop(INT96_MARK, None) is not None
        self._schema, self._settings = edited_schema(schema, settings), settings
        # pandas, Spark and `datasets` each keep their own copy of the schema, and trust it over the file's.
        for name in () if self._schema.equals(schema) else _OTHERS_SCHEMAS:
            metadata.pop(name, None)
        self._schema = self._schema.with_metadata(metadata) if metadata else self._schema.remove_metadata()
        # For documents, a dictionary and statistics help no reader, and a dictionary would keep the removed text.
        texts = [name.partition(".")[0] if settings.whole_rows else name for name in settings.text_column]
        others = _other_leaves(self._schema, texts)
        self._writer = pq.ParquetWriter(
            path,
            self._schema,
            compression="zstd",
            compression_level=1,
            use_deprecated_int96_timestamps=int96,
            use_dictionary=others,
            write_statistics=others,
            write_batch_size=64,  # a page is closed only between these, and must stay under 2 GiB
        )
        self._pending: list[pa.RecordBatch] = []
        self._bytes = 0

    def write(self, batch: Batch, edits: Edits) -> None:
        for rows in edited_rows(batch.rows, edits, self._settings):
            self._pending.append(rows)
        self._bytes += batch.rows.get_total_buffer_size()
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


class LineWriter:
    def __init__(self, path: Path, schema: pa.Schema, settings: Settings) -> None:
        if len(set(schema.names)) < len(schema.names):
            raise InputError("JSON cannot hold two columns of one name. Use --output-format parquet.")
        packing = {"jsonl.gz": "gzip", "jsonl.zst": "zstd"}.get(settings.output_format)
        self._stream, self._settings = pa.output_stream(str(path), packing, 1 << 20), settings

    def write(self, batch: Batch, edits: Edits) -> None:
        for content in edited_lines(batch, edits, self._settings):
            self._stream.write(content)

    def close(self) -> None:
        self._stream.close()


def open_writer(path: Path, schema: pa.Schema, settings: Settings) -> ParquetWriter | LineWriter:
    return (ParquetWriter if settings.output_format == "parquet" else LineWriter)(path, schema, settings)
