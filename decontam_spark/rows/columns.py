"""The columns that a run is given. A name may be a path, such as `meta.body`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.errors import InputError
from decontam_spark.records import Warn
from decontam_spark.settings.specs import (
    ALL_TEXT,
    CODE_COLUMNS,
    DEFAULT_TEXT,
    EXTENSION_COLUMNS,
    LIST_MARK,
    PATH_COLUMNS,
    REPOSITORY_COLUMNS,
    Columns,
)

MISSING = object()
ENUM_KEYS = (b"_PL_ENUM_VALUES", b"_PL_ENUM_VALUES2")  # in a field's metadata: all the values of a Polars Enum
_SIGNS_OF_FILES = (REPOSITORY_COLUMNS, PATH_COLUMNS, EXTENSION_COLUMNS, ("hexsha", "blob_id"))
# Training sets that were made from files keep those columns, and add text that must be scanned too.
_OF_TASKS = re.compile(
    "(?i)text|prompt|instruction|question|problem|answer|response|completion|solution|input|output|message"
    "|conversation|docstring|summary|explanation|test(?:s|_|$)"
)


def path_of(column: str, names: Any) -> list[str]:
    """Split a column's name into a path. A column whose own name has a dot wins over a path."""
    column = column.removesuffix(LIST_MARK)
    return [column] if column in names else column.split(".")


def _is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field")


def kind_of(schema: pa.Schema, column: str) -> pa.DataType | None:
    """Give a column's type, or None if there is no such column. A path through a list gives a list."""
    kind, listed = pa.struct(schema), False
    for name in path_of(column, schema.names):
        while _is_list(kind):
            kind, listed = kind.value_type, True
        if not pa.types.is_struct(kind) or kind.get_field_index(name) < 0:
            return None
        kind = kind.field(name).type
    return pa.list_(kind) if listed else kind


def is_text(kind: pa.DataType) -> bool:
    return type_name(kind) in ("string", "binary", "null")


def type_name(kind: pa.DataType) -> str:
    """Name a type, in the same way for all those that Parquet stores alike."""
    if pa.types.is_dictionary(kind):
        return type_name(kind.value_type)
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(sorted(f'{field.name}: {type_name(field.type)}' for field in kind))}>"
    if _is_list(kind):
        return f"list<{type_name(kind.value_type)}>"
    return str(kind).removeprefix("large_").removesuffix("_view")


def values_of(rows: pa.RecordBatch, column: str) -> pa.Array:
    """Give a column's values, or nulls where the rows have no such column."""
    if kind_of(rows.schema, column) is None:
        return pa.nulls(len(rows))
    root, *below = path_of(column, rows.schema.names)
    return pc.struct_field(rows[root], below) if below else rows[root]


def value_at(row: dict[str, Any], column: str) -> Any:
    def below(value: Any, path: list[str]) -> Any:
        if not path or value is None:
            return value
        if isinstance(value, list):
            found = [found for each in value if (found := below(each, path)) is not MISSING]
            return found if found or not value else MISSING
        return below(value[path[0]], path[1:]) if isinstance(value, dict) and path[0] in value else MISSING

    return below(row, path_of(column, row))


def as_strings(values: pa.Array) -> pa.Array:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return values
    if pa.types.is_dictionary(values.type):
        return as_strings(values.dictionary).cast(pa.large_string()).take(values.indices)
    return values.cast(pa.large_binary()).view(pa.large_string())


def null_unless(kept: pa.Array | list[bool], strings: pa.Array) -> pa.Array:
    """Put nulls in place of the strings that are not `kept`.

    They are taken by their places, since `if_else` with a null garbles a slice of strings in older pyarrow (its issue
    49410).
    """
    return strings.take(pc.if_else(kept, np.arange(len(strings)), None))


def is_valid(values: pa.Array) -> bool:
    """Tell whether an array is well formed, which for strings includes that they are UTF-8."""
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def as_labels(values: pa.Array) -> pa.Array:
    """Turn ids into text: a UUID as it is usually written, and other bytes that are not text in hexadecimal."""

    def label(value: Any) -> str | None:
        with suppress(UnicodeError):
            return value.decode() if isinstance(value, bytes) else value and str(value)
        return str(value.hex())

    if isinstance(values.type, pa.BaseExtensionType) or "binary" in str(values.type):
        return pa.array(map(label, values.to_pylist()), pa.string())
    return values.cast(pa.string())


def label_at(rows: pa.RecordBatch, column: str | None, places: Sequence[int]) -> list[str | None]:
    """Give the ids or sources of some rows."""
    if column is None:
        return [None] * len(places)
    values = values_of(rows, column)
    raw = [as_labels(values[place : place + 1]).cast(pa.binary())[0].as_py() for place in places]
    return [None if label is None else label.decode(errors="replace") for label in raw]


def folder_value(uri: str, column: str) -> str | None:
    """Give the value that a Hive-style folder, such as `source=web`, has for a column."""
    values = [folder.partition("=")[2] for folder in uri.split("/")[:-1] if folder.startswith(f"{column}=")]
    return unquote(values[-1]) if values else None


def _replaced(fields: Sequence[pa.Field], arrays: Sequence[pa.Array], path: Sequence[str], new: pa.Array) -> Any:
    place = [field.name for field in fields].index(path[0])
    if path[1:]:
        old = arrays[place]
        inner = _replaced(list(old.type), [old.field(at) for at in range(old.type.num_fields)], path[1:], new)
        new = pa.StructArray.from_arrays(inner[1], fields=inner[0], mask=old.is_null())
    elif not fields[place].nullable and pa.types.is_string(new.type):
        new = new.fill_null("")  # under a null parent, where pyarrow 21 would refuse to write a null
    fields, arrays = list(fields), list(arrays)
    field = fields[place].with_type(new.type)
    if field.metadata:  # an Enum would list the old values, and forbid the new
        field = field.with_metadata({key: value for key, value in field.metadata.items() if key not in ENUM_KEYS})
    fields[place], arrays[place] = field, new
    return fields, arrays


def with_values(rows: pa.RecordBatch, column: str, values: pa.Array) -> pa.RecordBatch:
    fields, arrays = _replaced(list(rows.schema), rows.columns, path_of(column, rows.schema.names), values)
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields, rows.schema.metadata))


def _nullable(field: pa.Field, path: Sequence[str]) -> pa.Field:
    if not path:
        return field.with_nullable(True)
    inner = [_nullable(each, path[1:]) if each.name == path[0] else each for each in field.type]
    return field.with_type(pa.struct(inner))


def with_room_for_nulls(rows: pa.RecordBatch, column: str) -> pa.RecordBatch:
    """Let a column hold nulls, if it was declared not to."""
    root, *below = path_of(column, rows.schema.names)
    at = rows.schema.names.index(root)
    field = _nullable(rows.schema.field(at), below)
    return rows if field == rows.schema.field(at) else rows.set_column(at, field, rows.column(at).view(field.type))


def with_nulls(rows: pa.RecordBatch, column: str) -> pa.RecordBatch:
    kind = values_of(rows, column).type
    # `pa.nulls` would put nulls in a struct's fields too, which may not allow them.
    nulls = pa.array([None] * len(rows), kind) if pa.types.is_struct(kind) else pa.nulls(len(rows), kind)
    return with_values(rows, column, nulls)


def _holds_text(kind: pa.DataType) -> bool:
    inner = [kind.field(at).type for at in range(kind.num_fields)]
    return type_name(kind) == "string" or any(map(_holds_text, inner))


def text_fields(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if _holds_text(field.type)]


def _code_column(names: Sequence[str]) -> str | None:
    """Name the column with each file's content, if these are the columns of a corpus of code."""
    contents = [name for name in CODE_COLUMNS if name in names]
    signs = sum(any(name in names for name in some) for some in _SIGNS_OF_FILES)
    has_more_text = any(_OF_TASKS.search(name) for name in names)
    return contents[0] if len(contents) == 1 and signs > 1 and not has_more_text else None


def default_text_column(names: Sequence[str]) -> str:
    """Choose the column `text`, in any letter case; or else a file's content; or else all of a row."""
    spelt = ["text"] if "text" in names else [name for name in names if name.strip().lower() == "text"]
    return spelt[0] if len(spelt) == 1 else _code_column(names) or ALL_TEXT


def resolve_columns(schema: pa.Schema, columns: Columns, warn: Warn) -> Columns:
    """Fit the default text column to the data, and mark a column that holds lists."""
    text, fields = columns.text, text_fields(schema)
    if text == DEFAULT_TEXT and "text" not in schema.names and fields:
        text = (default_text_column(fields),)
        if text == (ALL_TEXT,):
            warn(
                f"There is no column 'text', so all of each row is scanned ({', '.join(fields[:40])}), "
                "and leaking rows are dropped whole. To cut within one column, name it with --text-column.",
                "whole_rows_scanned",
            )
    if len(text) == 1 and _is_list(kind_of(schema, text[0])):
        text = (text[0].removesuffix(LIST_MARK) + LIST_MARK,)
    return replace(columns, text=text)


def _names(fields: Any, above: str = "") -> list[str]:
    """List the paths of the columns, down through structs."""
    names = []
    for field in fields:
        if pa.types.is_struct(field.type):
            names += _names(field.type, f"{above}{field.name}.")
        else:
            names.append(above + field.name)
    return names


def no_such_column(schema: pa.Schema, option: str, name: str, where: str) -> InputError:
    return InputError(f"{where} has no column {name!r}. Set {option} to one of: {', '.join(_names(schema)[:40])}.")


def require_source(columns: Columns, names: Iterable[str], where: str) -> None:
    """Refuse to block by source where no row has one."""
    if not columns.source and set(names).isdisjoint(REPOSITORY_COLUMNS):
        raise InputError(
            f"{where} has no source column, which --block-source needs. "
            "Name the column of addresses or repositories with --source-column."
        )


def check_columns(schema: pa.Schema, columns: Columns, where: str) -> None:
    for option, name in [*(("--text-column", name) for name in columns.text), *columns.labels.items()]:
        if (option, name) == ("--text-column", ALL_TEXT):
            continue
        kind = kind_of(schema, name)
        if kind is None and option == "--source-column" and folder_value(where, name) is not None:
            continue
        if kind is None:
            raise no_such_column(schema, option, name, where)
        if option != "--text-column":
            if kind.num_fields:
                raise InputError(f"Column {name!r} of {where} is {kind}, not a single value. Check {option}.")
        elif not is_text(kind) and not columns.whole_rows:
            raise InputError(f"Column {name!r} of {where} is {kind}, not text. Check --text-column.")
