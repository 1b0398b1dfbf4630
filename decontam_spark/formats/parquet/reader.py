"""Parquet shards, streamed in batches of bounded size."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.errors import InputError
from decontam_spark.formats.contract import GROUP_MARK
from decontam_spark.formats.parquet.footer import has_encrypted_columns, marked_schema, with_int96_as_bytes
from decontam_spark.formats.parquet.pages import UnsupportedLayout, read_pages, strings_of
from decontam_spark.formats.part import Part, Profile
from decontam_spark.records import Array, FileInfo, Span
from decontam_spark.rows.batch import BATCH_BYTES, Batch, batch_of
from decontam_spark.rows.columns import check_columns, path_of
from decontam_spark.rows.nested import has_dictionary
from decontam_spark.rows.other_text import is_scanned
from decontam_spark.rows.times import with_int96
from decontam_spark.settings.specs import ALL_TEXT, Columns
from decontam_spark.storage import Storage, buffer_size
from decontam_spark.storage.compressed import naming_damage

_FIRST_ROWS, _GROWTH, _MOST_ROWS = 2, 16, 256
_PIECE_BYTES, _MOST_GATHERED = 1 << 19, 64  # a piece is decoded within the processor's cache


def _reader(source: pa.NativeFile, file: FileInfo, **options: Any) -> pq.ParquetFile:
    # With a buffer and no pre-buffering, a column is read page by page instead of whole.
    buffer = buffer_size(file.uri)
    return pq.ParquetFile(source, buffer_size=buffer, pre_buffer=False, page_checksum_verification=True, **options)


def _encrypted(file: FileInfo) -> InputError:
    return InputError(f"{file.uri} is encrypted Parquet. Write a decrypted copy with its keys, and give that as input.")


@functools.lru_cache(maxsize=1)
def _footer(storage: Storage, file: FileInfo) -> tuple[pq.FileMetaData, pa.Schema]:
    """Read a file's footer and schema. A task asks several times, and on S3 each reading is a request."""
    with storage.open(file) as source, naming_damage(file.uri, "Parquet"):
        try:
            parquet = pq.ParquetFile(source)
        except (OSError, pa.ArrowInvalid):
            if source.read_at(4, max(0, file.size - 4)) == b"PARE":
                raise _encrypted(file) from None
            raise
        if has_encrypted_columns(parquet, source):
            raise _encrypted(file)
        return parquet.metadata, marked_schema(parquet, source)


@contextmanager
def opened(
    storage: Storage, file: FileInfo, int96_unit: str | None = None
) -> Iterator[tuple[pq.ParquetFile, pa.NativeFile]]:
    footer = _footer(storage, file)[0]
    with storage.open(file) as source, naming_damage(file.uri, "Parquet"):
        yield _reader(source, file, metadata=footer, coerce_int96_timestamp_unit=int96_unit), source


def schema(storage: Storage, part: Part) -> pa.Schema:
    return _footer(storage, part.file)[1]


def split(storage: Storage, file: FileInfo, most_bytes: float) -> list[tuple[Span, int]]:
    """Split a file into ranges of row groups, each with its stored size."""
    footer = _footer(storage, file)[0]
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    ranges, first, size = [], 0, 0
    for number, group in enumerate(groups):
        stored = sum(group.column(column).total_compressed_size for column in range(group.num_columns))
        if size and size + stored > most_bytes:
            ranges.append(((first, number), size))
            first, size = number, 0
        size += stored
    return [*ranges, ((first, len(groups)), size)]


def groups_of(parquet: pq.ParquetFile, part: Part) -> range:
    """Give the numbers of a part's row groups."""
    return range(*part.span) if part.span else range(parquet.num_row_groups)


def rows_before(parquet: pq.ParquetFile, group: int) -> int:
    return sum(parquet.metadata.row_group(number).num_rows for number in range(group))


def _needed(parquet: pq.ParquetFile, columns: Columns) -> list[str] | None:
    """Name the top-level columns that hold the text and the labels, or give None for all."""
    if ALL_TEXT in columns.text:
        return None
    names = parquet.schema_arrow.names
    paths = [path_of(column, names) for column in columns.to_read]
    return list(dict.fromkeys(path[0] for path in paths if path[0] in names))


def _exact_schema(parquet: pq.ParquetFile, wanted: list[str] | None) -> pa.Schema | None:
    """Give the schema of those columns with INT96 as it is stored, or None if they have no INT96."""
    leaves = {number for number, leaf in enumerate(parquet.schema) if leaf.physical_type == "INT96"}
    if not leaves:
        return None
    usual, exact = parquet.schema_arrow, with_int96(parquet.schema_arrow, leaves)
    if wanted:
        usual, exact = (pa.schema([each.field(name) for name in wanted]) for each in (usual, exact))
    return None if exact == usual else exact


def _viewed(rows: pa.RecordBatch, schema: pa.Schema | None) -> pa.RecordBatch:
    """Give the rows the types of `schema`, if there is one, without changing their bytes."""
    if schema is None:
        return rows
    pairs = zip(rows.columns, schema.types, strict=True)
    arrays = [values if values.type == kind else values.view(kind) for values, kind in pairs]
    return pa.RecordBatch.from_arrays(arrays, schema=schema.with_metadata(rows.schema.metadata))


def as_stored(kind: pa.DataType) -> pa.DataType:
    """Give the type that Parquet stores: it has one type of string, where Arrow has three."""
    return pa.string() if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) else kind


def _gathered(pieces: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join small pieces into batches. Few rows are read at a time, since the next may be far longer than the last."""

    def joined() -> pa.RecordBatch:
        rows = pa.concat_batches(held) if len(held) > 1 else held[0]
        held.clear()  # before they are yielded, so that the rows are not held twice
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


def plain_strings(parquet: pq.ParquetFile, names: Sequence[str]) -> list[int]:
    """Give the leaves of those columns that are plain strings, if each can be read apart from the other columns."""
    schema = parquet.schema_arrow
    if len(set(schema.names)) < len(schema) or any("." in name for name in schema.names) or has_dictionary(schema):
        return []
    strings = {each.name for each in schema if each.name in names and each.type in (pa.string(), pa.large_string())}
    return [number for number, leaf in enumerate(parquet.schema) if leaf.path in strings]


class OtherColumns:
    """The columns that go with one of the `plain_strings`, whose values are read apart from them."""

    def __init__(self, rows: Iterator[pa.RecordBatch] | None, place: int, field: pa.Field) -> None:
        """`rows` is None if there are no other columns. `place` and `field` are those of the strings."""
        self._rows, self._place, self.field = rows, place, field
        self._held = pa.record_batch({})

    def beside(self, strings: pa.Array) -> Iterator[pa.RecordBatch]:
        """Give the next rows, as many as there are `strings`, with those in their column."""
        if self._rows is None:
            yield pa.record_batch([strings], pa.schema([self.field]))
            return
        while len(strings):
            while not len(self._held):
                self._held = next(self._rows)
            count = min(len(self._held), len(strings))
            yield self._held[:count].add_column(self._place, self.field, strings[:count])
            self._held, strings = self._held[count:], strings[count:]

    def require_end(self) -> None:
        """Raise if rows are left over when the strings have run out."""
        if len(self._held) or any(map(len, self._rows or ())):
            raise pa.ArrowInvalid("its columns do not have the same number of rows")


@dataclass
class _Groups:
    """Some row groups of a file, and the ways to read them."""

    parquet: pq.ParquetFile
    numbers: range
    text_ratio: float = 1.0  # how many times larger than its rows the last batch's text was

    def _pieces(self, names: list[str] | None, usual: int, unread: int | None = None) -> Iterator[pa.RecordBatch]:
        # The footer's sizes say nothing of repeats that a dictionary hides, so pieces grow as they prove small.
        size = _FIRST_ROWS
        for number in self.numbers:
            group = self.parquet.metadata.row_group(number)
            stated = group.total_byte_size - (0 if unread is None else group.column(unread).total_uncompressed_size)
            most = max(1, min(_MOST_ROWS, usual * group.num_rows // max(1, stated)))
            left = group.num_rows
            for rows in self.parquet.iter_batches(min(size, most), [number], names, use_threads=False):
                yield rows.replace_schema_metadata({GROUP_MARK: str(number)})
                left -= len(rows)
                held = max(1, rows.get_total_buffer_size()) * self.text_ratio
                size = max(1, min(_GROWTH * size, most, int(BATCH_BYTES * len(rows) / held)))
                self.parquet.reader.set_batch_size(size)
            if left:
                raise pa.ArrowInvalid(f"row group {number} does not have the rows that the footer promises")

    def others(self, names: list[str], leaf: int, exact: pa.Schema | None = None) -> OtherColumns:
        """Read the named columns but for that leaf's. `exact` is their schema, if they are to be viewed as it."""
        field = self.parquet.schema_arrow.field(self.parquet.schema.column(leaf).path)
        rest = [name for name in names if name != field.name]
        rows = (_viewed(some, exact) for some in _gathered(self._pieces(rest, _PIECE_BYTES, leaf)))
        return OtherColumns(rows if rest else None, names.index(field.name), field)

    def rows(self, source: pa.NativeFile, buffer: int, wanted: list[str] | None) -> Iterator[pa.RecordBatch]:
        """Read the wanted columns.

        The largest one of strings comes straight from its pages, until one is unsupported.
        """
        schema, done = self.parquet.schema_arrow, 0
        if self.numbers and (leaves := plain_strings(self.parquet, wanted or schema.names)):
            group = self.parquet.metadata.row_group(self.numbers[0])
            leaf = max(leaves, key=lambda leaf: group.column(leaf).total_uncompressed_size)
            pages = read_pages(source, buffer, self.parquet, self.numbers, leaf)
            others = self.others(wanted or schema.names, leaf)
            with suppress(UnsupportedLayout):
                for strings in strings_of(pages, others.field.type):
                    for rows in others.beside(strings):
                        done += len(rows)
                        yield rows
                others.require_end()
                return
        if has_dictionary(schema):  # joining would merge their dictionaries
            batches = self._pieces(wanted, BATCH_BYTES)
        else:
            batches = _gathered(self._pieces(wanted, _PIECE_BYTES))
        for rows in batches:
            if done < len(rows):
                yield rows[done:]
            done = max(0, done - len(rows))


def read_groups(
    parquet: pq.ParquetFile,
    source: pa.NativeFile,
    part: Part,
    wanted: list[str] | None,
    as_batch: Callable[[pa.RecordBatch, Array], Batch],
    start: int,
) -> Iterator[Batch]:
    """Read the wanted columns of a part, from row `start` on. `as_batch` is given some rows, and their numbers."""
    numbers = groups_of(parquet, part)
    first = rows_before(parquet, numbers.start)
    while numbers and first < start and first + (count := parquet.metadata.row_group(numbers[0]).num_rows) <= start:
        first, numbers = first + count, numbers[1:]
    groups = _Groups(parquet, numbers)
    for rows in groups.rows(source, buffer_size(part.file.uri), wanted):
        end = first + len(rows)
        if end > start:
            some = rows[start - first :] if first < start else rows
            batch = as_batch(some, np.arange(end - len(some), end))
            text_bytes = int(batch.texts.offsets[-1] - batch.texts.offsets[0])
            groups.text_ratio = max(1, text_bytes / max(1, rows.get_total_buffer_size()))
            yield batch
        first = end


def other_columns(parquet: pq.ParquetFile, source: pa.NativeFile, part: Part, leaf: int) -> OtherColumns:
    """Read every column of a part but for that leaf, which is one of its `plain_strings`."""
    names = parquet.schema_arrow.names
    exact = _exact_schema(parquet, [name for name in names if name != parquet.schema.column(leaf).path])
    if exact is not None:
        parquet = _reader(source, part.file, metadata=with_int96_as_bytes(source))
    return _Groups(parquet, groups_of(parquet, part)).others(names, leaf, exact)


def read(
    storage: Storage, part: Part, columns: Columns, profile: Profile | None = None, start: int = 0, whole: bool = True
) -> Iterator[Batch]:
    """Read a part from row `start` on: its `whole` rows, or only the columns that a scan looks at."""

    def as_batch(rows: pa.RecordBatch, numbers: Array) -> Batch:
        return batch_of(_viewed(rows, exact), numbers, columns, known_valid=bool(profile and not profile.unreadable))

    with opened(storage, part.file) as (parquet, source):
        check_columns(parquet.schema_arrow, columns, part.file.uri)
        wanted = None if whole else _needed(parquet, columns)
        if (exact := _exact_schema(parquet, wanted)) is not None:
            parquet = _reader(source, part.file, metadata=with_int96_as_bytes(source))
        yield from read_groups(parquet, source, part, wanted, as_batch, start)


def sample_unread(storage: Storage, part: Part, columns: Columns) -> Iterator[pa.RecordBatch]:
    """Read, of each field that can hold text, up to a batch from the row group in which it is largest."""
    with opened(storage, part.file) as (parquet, _):
        groups = {at: parquet.metadata.row_group(at) for at in groups_of(parquet, part)}
        for number, leaf in enumerate(parquet.schema):
            if leaf.physical_type != "BYTE_ARRAY" or is_scanned(leaf.path, columns.text) or not groups:
                continue
            size, at = max((group.column(number).total_uncompressed_size, at) for at, group in groups.items())
            step, held = max(1, min(1024, (BATCH_BYTES // 8) * groups[at].num_rows // max(1, size))), 0
            for rows in parquet.iter_batches(step, [at], [leaf.path], use_threads=False):
                yield rows
                if (held := held + rows.get_total_buffer_size()) > BATCH_BYTES:
                    break
