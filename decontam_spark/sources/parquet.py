"""Parquet shards, streamed in batches of bounded size."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.records import Array, FileInfo, Span
from decontam_spark.sources.columns import check_columns, path_of
from decontam_spark.sources.footer import marked_schema, with_int96_as_bytes
from decontam_spark.sources.other_text import is_scanned
from decontam_spark.sources.pages import Unusual, read_strings
from decontam_spark.sources.part import BATCH_BYTES, Batch, Part, Profile
from decontam_spark.sources.texts import batch_of
from decontam_spark.sources.times import with_int96
from decontam_spark.specs import ALL_TEXT, Columns
from decontam_spark.storage import Storage, buffer_size
from decontam_spark.storage.compressed import naming_damage

GROUP_MARK = b"decontam.row_group"  # in a batch's metadata, for the writer: where in the file it is from
DECLARES_SCHEMA, UNIT = True, "row"
_FIRST_ROWS, _GROWTH, _MOST_ROWS = 2, 16, 256
_PIECE_BYTES, _MOST_GATHERED = 1 << 19, 64  # a piece is decoded within the processor's cache


def _reader(source: pa.NativeFile, file: FileInfo, **options: Any) -> pq.ParquetFile:
    # With a buffer and no pre-buffering, a column is read page by page instead of whole.
    buffer = buffer_size(file.uri)
    return pq.ParquetFile(source, buffer_size=buffer, pre_buffer=False, page_checksum_verification=True, **options)


@contextmanager
def opened(
    storage: Storage, file: FileInfo, int96_unit: str | None = None
) -> Iterator[tuple[pq.ParquetFile, pa.NativeFile]]:
    with storage.open(file) as source, naming_damage(file.uri, "Parquet"):
        yield _reader(source, file, coerce_int96_timestamp_unit=int96_unit), source


def schema(storage: Storage, part: Part) -> pa.Schema:
    with opened(storage, part.file) as (parquet, source):
        return marked_schema(parquet, source)


def split(storage: Storage, file: FileInfo, most_bytes: float) -> list[tuple[Span, int]]:
    """Ranges of row groups, each with its stored size."""
    with opened(storage, file) as (parquet, _):
        groups = [parquet.metadata.row_group(number) for number in range(parquet.num_row_groups)]
    ranges, first, size = [], 0, 0
    for number, group in enumerate(groups):
        stored = sum(group.column(column).total_compressed_size for column in range(group.num_columns))
        if size and size + stored > most_bytes:
            ranges.append(((first, number), size))
            first, size = number, 0
        size += stored
    return [*ranges, ((first, len(groups)), size)]


def _needed(parquet: pq.ParquetFile, columns: Columns) -> list[str] | None:
    if ALL_TEXT in columns.text:
        return None
    names = parquet.schema_arrow.names
    wanted = [*columns.text, *columns.labels.values()]
    paths = [path_of(column, names) for column in wanted]
    return list(dict.fromkeys(path[0] for path in paths if path[0] in names))


def _exact_schema(parquet: pq.ParquetFile, wanted: list[str] | None) -> pa.Schema | None:
    """The schema of those columns with INT96 as it is stored, if they have any."""
    leaves = {number for number, leaf in enumerate(parquet.schema) if leaf.physical_type == "INT96"}
    if not leaves:
        return None
    usual, exact = parquet.schema_arrow, with_int96(parquet.schema_arrow, leaves)
    if wanted:
        usual, exact = (pa.schema([each.field(name) for name in wanted]) for each in (usual, exact))
    return None if exact == usual else exact


def _viewed(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    pairs = zip(rows.columns, schema.types, strict=True)
    return pa.RecordBatch.from_arrays(
        [each if each.type == kind else each.view(kind) for each, kind in pairs], schema=schema
    )


def as_stored(kind: pa.DataType) -> pa.DataType:
    """Parquet has one type of string, where Arrow has three."""
    return pa.string() if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) else kind


def has_dictionary(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) or any(has_dictionary(kind.field(at).type) for at in range(kind.num_fields))


def _gathered(pieces: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Few rows are read at a time, since the next may be far longer than the last. They are joined up again."""

    def joined() -> pa.RecordBatch:
        rows, held[:] = pa.concat_batches(held) if held[1:] else held[0], []
        return rows

    held: list[pa.RecordBatch] = []
    size = 0
    for rows in pieces:
        if held and (size + rows.get_total_buffer_size() > BATCH_BYTES or len(held) == _MOST_GATHERED):
            size = 0
            yield joined()
        held.append(rows)
        size += rows.get_total_buffer_size()
    if held:
        yield joined()


def _longest_strings(parquet: pq.ParquetFile, groups: range, names: list[str]) -> int | None:
    """The leaf of the largest column of plain strings, if the others can be asked for by name."""
    schema = parquet.schema_arrow
    if not groups or len(set(schema.names)) < len(schema) or any("." in name for name in schema.names):
        return None
    strings = {name for name in names if schema.field(name).type in (pa.string(), pa.large_string())}
    leaves = [number for number, leaf in enumerate(parquet.schema) if leaf.path in strings]
    group = parquet.metadata.row_group(groups[0])
    return max(leaves, key=lambda leaf: group.column(leaf).total_uncompressed_size, default=None)


def _beside(
    others: Iterator[pa.RecordBatch], columns: Iterator[pa.Array], place: int, field: pa.Field
) -> Iterator[pa.RecordBatch]:
    """Both have the same rows, in batches that end in different places."""
    values = pa.array([], field.type)
    for rows in others:
        while len(rows):
            values = values if len(values) else next(columns)
            count = min(len(rows), len(values))
            yield rows[:count].add_column(place, field, values[:count])
            rows, values = rows[count:], values[count:]


def read_groups(
    parquet: pq.ParquetFile,
    source: pa.NativeFile,
    part: Part,
    wanted: list[str] | None,
    as_batch: Callable[[pa.RecordBatch, Array], Batch],
) -> Iterator[Batch]:
    """`as_batch` is given some rows of the wanted columns, and their numbers."""
    groups, schema = range(*part.span or (0, parquet.num_row_groups)), parquet.schema_arrow
    row = sum(parquet.metadata.row_group(number).num_rows for number in range(groups.start))
    gathers, swelling = not any(map(has_dictionary, schema.types)), 1.0

    def pieces(names: list[str] | None, unread: int | None = None) -> Iterator[pa.RecordBatch]:
        # The footer's sizes say nothing of repeats that a dictionary hides, so pieces grow as they prove small.
        size, usual = _FIRST_ROWS, _PIECE_BYTES if gathers else BATCH_BYTES
        for number in groups:
            group = parquet.metadata.row_group(number)
            stated = group.total_byte_size - (0 if unread is None else group.column(unread).total_uncompressed_size)
            left, most = group.num_rows, max(1, min(_MOST_ROWS, usual * group.num_rows // max(1, stated)))
            for rows in parquet.iter_batches(min(size, most), [number], names, use_threads=False):
                yield rows.replace_schema_metadata({GROUP_MARK: str(number)})
                held, left = max(1, rows.get_total_buffer_size()) * swelling, left - len(rows)
                size = max(1, min(_GROWTH * size, most, int(BATCH_BYTES * len(rows) / held)))
                parquet.reader.set_batch_size(size)
            if left:
                raise pa.ArrowInvalid(f"row group {number} does not have the rows that the footer promises")

    def all_rows() -> Iterator[pa.RecordBatch]:
        names, done = wanted or schema.names, 0
        if gathers and (leaf := _longest_strings(parquet, groups, names)) is not None:
            field = schema.field(parquet.schema.column(leaf).path)
            others = _gathered(pieces([name for name in names if name != field.name], leaf))
            strings = read_strings(source, buffer_size(part.file.uri), parquet, groups, leaf, field.type)
            with suppress(Unusual):
                for rows in _beside(others, strings, names.index(field.name), field):
                    done += len(rows)
                    yield rows
                return
        for rows in _gathered(pieces(wanted)) if gathers else pieces(wanted):
            if done < len(rows):
                yield rows[done:]
            done = max(0, done - len(rows))

    for rows in all_rows():
        batch = as_batch(rows, np.arange(row, row := row + len(rows)))
        swelling = max(1, int(batch.texts.offsets[-1] - batch.texts.offsets[0]) / max(1, rows.get_total_buffer_size()))
        yield batch


def read(storage: Storage, part: Part, columns: Columns, profile: Profile | None = None) -> Iterator[Batch]:
    def as_batch(rows: pa.RecordBatch, numbers: Array) -> Batch:
        rows = rows if exact is None else _viewed(rows, exact.with_metadata(rows.schema.metadata))
        return batch_of(rows, numbers, columns, bool(profile and not profile.unreadable))

    with opened(storage, part.file) as (parquet, source):
        check_columns(parquet.schema_arrow, columns, part.file.uri)
        wanted = None if profile else _needed(parquet, columns)
        if (exact := _exact_schema(parquet, wanted)) is not None:
            parquet = _reader(source, part.file, metadata=with_int96_as_bytes(source))
        yield from read_groups(parquet, source, part, wanted, as_batch)


def sample_unread(storage: Storage, part: Part, columns: Columns) -> Iterator[pa.RecordBatch]:
    """Of each field that can hold text, up to a batch from the row group in which it is largest."""
    with opened(storage, part.file) as (parquet, _):
        groups = {at: parquet.metadata.row_group(at) for at in range(*part.span or (0, parquet.num_row_groups))}
        for number, leaf in enumerate(parquet.schema):
            if leaf.physical_type != "BYTE_ARRAY" or is_scanned(leaf.path, columns.text) or not groups:
                continue
            size, at = max((group.column(number).total_uncompressed_size, at) for at, group in groups.items())
            step, held = max(1, min(1024, (BATCH_BYTES // 8) * groups[at].num_rows // max(1, size))), 0
            for rows in parquet.iter_batches(step, [at], [leaf.path], use_threads=False):
                yield rows
                if (held := held + rows.nbytes) > BATCH_BYTES:
                    break
