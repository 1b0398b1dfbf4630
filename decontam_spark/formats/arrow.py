"""Arrow IPC shards, in the file layout (Feather) or the stream layout, which `datasets` saves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from decontam_spark.formats.contract import GROUP_MARK, Format, Rewrite
from decontam_spark.formats.part import Part, Profile
from decontam_spark.records import FileInfo
from decontam_spark.rows.batch import BATCH_BYTES, Batch, batch_of
from decontam_spark.rows.columns import check_columns
from decontam_spark.rows.edited import edited_rows, edited_schema
from decontam_spark.rows.metadata import amended_metadata
from decontam_spark.rows.nested import UNVIEWED, has_dictionary, rebuilt_rows, retyped_schema
from decontam_spark.rows.remnants import repacked
from decontam_spark.settings.specs import Columns
from decontam_spark.storage import Storage
from decontam_spark.storage.compressed import naming_damage

_STREAM_MARK = b"decontam.stream"  # in a schema's metadata, for the writer
_END_OF_STREAM = bytes(4)


def _usable(schema: pa.Schema) -> pa.Schema:
    """Take the views out of a schema's dictionaries.

    Polars writes those, and pyarrow can neither decode nor build them.
    """

    def without_views(leaf: pa.Field) -> pa.Field:
        kind = leaf.type
        if pa.types.is_dictionary(kind) and kind.value_type in UNVIEWED:
            return leaf.with_type(pa.dictionary(kind.index_type, UNVIEWED[kind.value_type], kind.ordered))
        return leaf

    return retyped_schema(schema, without_views)


@contextmanager
def _opened(storage: Storage, file: FileInfo) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    with storage.open(file) as source, naming_damage(file.uri, "Arrow"):
        if source.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(source)
            yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
            return
        if source.read_at(4, max(0, file.size - 4)) != _END_OF_STREAM:  # or it could end after any batch, unnoticed
            raise EOFError("it has no end mark")
        source.seek(0)
        stream = pa.ipc.open_stream(pa.BufferedInputStream(source, BATCH_BYTES))
        yield stream.schema.with_metadata((stream.schema.metadata or {}) | {_STREAM_MARK: b""}), iter(stream)


class Arrow(Format):
    """An Arrow IPC file, which is written in the layout that it had."""

    def schema(self, storage: Storage, part: Part) -> pa.Schema:
        with _opened(storage, part.file) as (declared, _):
            return _usable(declared)

    def read(self, storage: Storage, part: Part, columns: Columns, profile: Profile | None = None) -> Iterator[Batch]:
        with _opened(storage, part.file) as (declared, batches):
            check_columns(declared, columns, part.file.uri)
            row, usable = 0, _usable(declared)
            for number, stored in enumerate(batches):
                stored.validate(full=True)  # nothing else checks its offsets, and the kernels trust them
                if usable != declared:
                    stored = rebuilt_rows(stored, usable, lambda values, kind: values.cast(kind))
                step = max(1, BATCH_BYTES * len(stored) // max(1, stored.get_total_buffer_size()))
                for first in range(0, len(stored), step):
                    rows = stored[first : first + step].replace_schema_metadata({GROUP_MARK: str(number)})
                    yield batch_of(rows, np.arange(row, row + len(rows)), columns)
                    row += len(rows)

    def write(self, rewrite: Rewrite, path: Path) -> None:
        columns, action = rewrite.columns, rewrite.action
        stored, batches = rewrite.read(rewrite.part)
        schema = edited_schema(stored, columns, action)
        metadata = amended_metadata(stored, schema, columns, action)
        is_stream = metadata.pop(_STREAM_MARK, None) is not None
        schema = schema.with_metadata(metadata)
        # The file layout has one dictionary for a column, so such rows wait for the last of them.
        waits = not is_stream and has_dictionary(schema)
        new_writer = pa.ipc.new_stream if is_stream else pa.ipc.new_file
        with new_writer(str(path), schema, options=pa.ipc.IpcWriteOptions(unify_dictionaries=True)) as writer:
            pending: list[pa.RecordBatch] = []
            for batch, edits in batches:
                if slices := edited_rows(batch.rows, edits, columns, action):
                    # Joined, since a slice would be written with bytes of its neighbours, which may have been cut.
                    pending.append(rebuilt_rows(pa.concat_batches(slices), schema, repacked))
                if not waits:
                    writer.write_table(pa.Table.from_batches(pending, schema))
                    pending = []
            writer.write_table(pa.Table.from_batches(pending, schema))


def empty_stream_like(storage: Storage, part: Part) -> bytes:
    """Make a file in the stream layout that has the part's columns and no rows."""
    schema, content = Arrow().schema(storage, part), pa.BufferOutputStream()
    metadata = {key: value for key, value in (schema.metadata or {}).items() if key != _STREAM_MARK}
    pa.ipc.new_stream(content, schema.with_metadata(metadata)).close()
    return content.getvalue().to_pybytes()
