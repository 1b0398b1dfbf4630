"""A table's data files, read as its snapshot shows them: with today's columns, partition values and live rows."""

import base64
import functools
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.errors import InputError, one_line
from decontam_spark.formats.contract import Reuse, Rewrite
from decontam_spark.formats.lake.calendars import Calendar, calendar_of, in_todays_calendar
from decontam_spark.formats.parquet import reader as parquet
from decontam_spark.formats.parquet.footer import INTEGER_DECIMALS_MARK, has_integer_decimals
from decontam_spark.formats.parquet.format import Parquet
from decontam_spark.formats.part import Part, Profile, View
from decontam_spark.records import Array, Snapshot
from decontam_spark.rows.batch import Batch, batch_of
from decontam_spark.rows.columns import check_columns, path_of
from decontam_spark.settings.specs import ALL_TEXT, Columns
from decontam_spark.storage import Storage

BY_SPARK = "Read it with Spark and call decontaminate(df), or export its rows to plain Parquet"
# In a field's metadata: the number and the name by which a file may know it.
FIELD_ID, STORED_NAME = b"PARQUET:field_id", b"decontam.stored_name"
# In place of that name, a JSON list of all that it may have, to the letter. With none, only its number finds it.
MAPPED_NAMES = b"decontam.mapped_names"
# In the schema's metadata: that the table's readers heed the calendar that Spark notes in a file's footer.
HEEDS_CALENDAR = b"decontam.heeds_calendar"


class Table(NamedTuple):
    snapshot: Snapshot
    files: dict[str, View]  # by URI


def unsupported(location: str, feature: str) -> InputError:
    return InputError(f"The table at {location} uses {feature}, which cannot be read here. {BY_SPARK}.")


def _packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode() if content else ""


def _unpacked(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text)) if text else b""


def pack_schema(schema: pa.Schema) -> str:
    return _packed(schema.serialize().to_pybytes())


def pack_constants(values: dict[str, pa.Array]) -> str:
    """Pack a file's partition values as text. Each array has one value."""
    if not values:
        return ""
    sink, row = pa.BufferOutputStream(), pa.record_batch(values)
    with pa.ipc.new_stream(sink, row.schema) as writer:
        writer.write_batch(row)
    return _packed(sink.getvalue().to_pybytes())


def pack_deleted(rows: Array) -> str:
    return _packed(np.packbits(np.bincount(rows) > 0).tobytes())


@functools.lru_cache(4)
def _wanted(view: View) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(_unpacked(view.schema)))


def _unmarked(field: pa.Field) -> pa.Field:
    """Take from a field, at any depth, the marks for finding it."""
    kind = field.type
    inner = [_unmarked(kind.field(at)) for at in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        kind = pa.struct(inner)
    elif pa.types.is_map(kind):
        kind = pa.map_(inner[0].type.field(0).type, inner[0].type.field(1).type)
    elif inner:
        kind = pa.list_(pa.field("element", inner[0].type))
    return pa.field(field.name, kind)


def _place(wanted: pa.Field, stored: Sequence[pa.Field]) -> int | None:
    """Find the place of the file's field that holds the wanted one.

    None if it was added to the table later, or is a partition value.
    """
    marks, ids = wanted.metadata or {}, [(field.metadata or {}).get(FIELD_ID) for field in stored]
    if FIELD_ID in marks and any(ids):
        return ids.index(marks[FIELD_ID]) if marks[FIELD_ID] in ids else None
    names = [field.name for field in stored]
    if MAPPED_NAMES in marks:
        mapped = json.loads(marks[MAPPED_NAMES])
        return next((at for at, each in enumerate(names) if each in mapped), None)
    if not (name := marks.get(STORED_NAME, wanted.name.encode()).decode()):
        raise pa.ArrowInvalid("it has no field ids, columns were renamed, and schema.name-mapping.default is not set")
    if name in names:
        return names.index(name)
    return next((at for at, each in enumerate(names) if each.lower() == name.lower()), None)


@contextmanager
def _naming_misfit(part: Part) -> Iterator[None]:
    """Keep a sound file that cannot be shown as its table would show it from being called corrupt."""
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise InputError(
            f"{part.file.uri} cannot be read here as its table shows it: {one_line(error)}. {BY_SPARK}."
        ) from None


def _projected(values: pa.Array, wanted: pa.Field, calendar: Calendar) -> pa.Array:
    kind, unmarked = wanted.type, _unmarked(wanted).type
    if not kind.num_fields:
        return in_todays_calendar(values, kind, calendar).cast(kind)
    if pa.types.is_struct(kind):
        places = [_place(field, list(values.type)) for field in kind]
        children = [
            pa.nulls(len(values), _unmarked(field).type)
            if at is None
            else _projected(values.field(at), field, calendar)
            for at, field in zip(places, kind, strict=True)
        ]
        return pa.StructArray.from_arrays(children, fields=list(unmarked), mask=values.is_null())
    offsets = pa.array(values.offsets.to_numpy().astype(np.int32))
    if pa.types.is_map(kind):
        keys = _projected(values.keys, kind.key_field, calendar)
        items = _projected(values.items, kind.item_field, calendar)
        return pa.MapArray.from_arrays(offsets, keys, items, unmarked, mask=values.is_null())
    elements = _projected(values.values, kind.value_field, calendar)
    return pa.ListArray.from_arrays(offsets, elements, unmarked, mask=values.is_null())


def _view_of(part: Part) -> View:
    assert part.view
    return part.view


def _calendar(storage: Storage, part: Part) -> Calendar:
    if HEEDS_CALENDAR not in (_wanted(_view_of(part)).metadata or {}):
        return Calendar()
    return calendar_of(parquet.schema(storage, part).metadata)


def _is_plain(storage: Storage, part: Part) -> bool:
    """Tell whether the file is just what the table shows of it, so that its bytes may be copied."""
    view, stored = _view_of(part), parquet.schema(storage, part)
    wanted = list(_wanted(view))
    if (
        view.deleted
        or _calendar(storage, part).is_legacy
        or stored.names != [field.name for field in wanted]
        or any(field.type.num_fields for field in wanted)
    ):
        return False
    same = [parquet.as_stored(field.type) for field in wanted] == list(map(parquet.as_stored, stored.types))
    with _naming_misfit(part):
        return same and [_place(field, list(stored)) for field in wanted] == list(range(len(wanted)))


class LakeFile(Parquet):
    """A Parquet file of a table, which is read through the table's view of it, and written as plain Parquet."""

    def schema(self, storage: Storage, part: Part) -> pa.Schema:
        marks = {INTEGER_DECIMALS_MARK: b""} if has_integer_decimals(parquet.schema(storage, part)) else None
        return pa.schema(map(_unmarked, _wanted(_view_of(part))), marks)

    def _read(
        self, storage: Storage, part: Part, columns: Columns, profile: Profile | None, start: int, whole: bool
    ) -> Iterator[Batch]:
        view, shown = _view_of(part), self.schema(storage, part)
        check_columns(shown, columns, part.file.uri)
        needed = {path_of(name, shown.names)[0] for name in columns.to_read}
        fields = [field for field in _wanted(view) if whole or ALL_TEXT in columns.text or field.name in needed]
        constants = (
            pa.ipc.open_stream(_unpacked(view.constants)).read_next_batch() if view.constants else pa.record_batch({})
        )
        deleted = np.flatnonzero(np.unpackbits(np.frombuffer(_unpacked(view.deleted), np.uint8)))
        calendar = _calendar(storage, part)

        def column(rows: pa.RecordBatch, field: pa.Field, stored: str | None) -> pa.Array:
            if stored is not None:
                return _projected(rows[stored], field, calendar)
            if field.name in constants.schema.names:
                return pa.repeat(constants[field.name].cast(field.type)[0], len(rows))
            return pa.nulls(len(rows), _unmarked(field).type)

        def as_batch(rows: pa.RecordBatch, numbers: Array) -> Batch:
            with _naming_misfit(part):
                arrays = [column(rows, *each) for each in zip(fields, names, strict=True)]
            rows = pa.RecordBatch.from_arrays(arrays, schema=pa.schema(map(_unmarked, fields), rows.schema.metadata))
            gone = deleted[deleted.searchsorted(numbers[0]) : deleted.searchsorted(numbers[-1], "right")]
            live = ~np.isin(numbers, gone)
            return batch_of(rows.filter(live) if len(gone) else rows, numbers[live], columns)

        with parquet.opened(storage, part.file, int96_unit="us") as (file, source):
            stored = list(file.schema_arrow)
            with _naming_misfit(part):
                names = [None if (at := _place(field, stored)) is None else stored[at].name for field in fields]
            wanted = list(filter(None, names)) or [stored[0].name]
            yield from parquet.read_groups(file, source, part, wanted, as_batch, start)

    def reuse(self, rewrite: Rewrite) -> Reuse:
        return super().reuse(rewrite) if _is_plain(rewrite.storage, rewrite.part) else Reuse()

    def sample_unread(self, storage: Storage, part: Part, columns: Columns) -> Iterator[pa.RecordBatch]:
        """Give the first batch, with all its columns."""
        for batch in self.read(storage, part, columns, Profile()):
            yield batch.rows
            return
