"""The text of a chat or instruction row: every string in its text columns, one to a line."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.rows.columns import (
    MISSING,
    as_strings,
    is_text,
    is_valid,
    null_unless,
    path_of,
    type_name,
    value_at,
)
from decontam_spark.rows.shapes import is_prose
from decontam_spark.settings.specs import ALL_TEXT, Columns

# The names of speakers would break every n-gram that runs from one turn into the next.
_SPEAKER_KEYS = ("role", "from", "type")
_LONGEST_SPEAKER = 20
_TEXT = pa.large_string()
_NEWLINE = pa.scalar("\n", _TEXT)


def _strings(value: Any, is_row: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            if not is_row and isinstance(key, str) and is_prose(key):  # a row's own keys are its columns
                yield key
            if not (key in _SPEAKER_KEYS and isinstance(each, str) and len(each) <= _LONGEST_SPEAKER):
                yield from _strings(each)
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, bool | float):  # spelt as a column of them is
        yield pa.scalar(value).cast(_TEXT).as_py()
    elif value is not None and value is not MISSING:
        yield str(value)


def joined_text(row: dict[str, Any], columns: Columns) -> str:
    """Join the text of a row that holds JSON's values."""
    found = (_strings(row, True) if column == ALL_TEXT else _strings(value_at(row, column)) for column in columns.text)
    return "\n".join(chain.from_iterable(found))


def all_text_of(value: Any) -> str:
    return "\n".join(_strings(value))


def _side_by_side(arrays: Sequence[pa.Array | None]) -> pa.Array | None:
    """Join each row's strings with newlines. The result is null where all are."""
    joined = None
    for array in (each for each in arrays if each is not None):
        both = None if joined is None else pc.binary_join_element_wise(joined, array, _NEWLINE)
        joined = array if both is None else pc.coalesce(both, joined, array)
    return joined


def _fields(names: Sequence[str], arrays: Sequence[pa.Array], named: bool) -> pa.Array | None:
    found = []
    for name, values in zip(names, arrays, strict=True):
        text = _joined(values, (), named)
        if text is not None and name in _SPEAKER_KEYS and is_text(values.type):
            text = null_unless(pc.greater(pc.utf8_length(text), _LONGEST_SPEAKER), text)
        found.append(text)
    return _side_by_side(found)


def _joined(values: pa.Array, path: Sequence[str], named: bool) -> pa.Array | None:
    """Join each value's text into one string or null, or give None if this type has no text.

    `path` goes through lists.
    """
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return _joined(values.storage, path, named)
    if pa.types.is_dictionary(kind) and not is_text(kind):
        return _joined(values.dictionary_decode(), path, named)
    if pa.types.is_map(kind):
        return _joined(values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), path, named)
    if pa.types.is_struct(kind):
        names, children = [field.name for field in kind], values.flatten()
        if not path:
            return _fields(names, children, named)
        return _joined(children[names.index(path[0])], path[1:], named) if path[0] in names else None
    if hasattr(kind, "value_field"):
        if (inner := _joined(values.flatten(), path, named)) is None:
            return None
        owners = pc.list_value_length(values).fill_null(0).to_numpy().cumsum()
        filled = inner.is_valid().to_numpy(zero_copy_only=False).nonzero()[0]
        offsets = pa.array([0, *filled.searchsorted(owners).tolist()], pa.int64())
        lists = pa.LargeListArray.from_arrays(offsets, inner.drop_null())
        return null_unless(pc.greater(pc.list_value_length(lists), 0), pc.binary_join(lists, _NEWLINE))
    if path or pa.types.is_null(kind):
        return None
    if is_text(kind):
        strings = as_strings(values).cast(_TEXT)
        if named or type_name(kind) == "string" or is_valid(strings):
            return strings
        # Pictures and sounds are no text, and spoil no row.
        return null_unless([is_valid(strings[at : at + 1]) for at in range(len(strings))], strings)
    is_float = pa.types.is_floating(kind) and kind.bit_width > 16
    if is_float or pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
        return values.cast(_TEXT)
    return None


def joined_texts(rows: pa.RecordBatch, columns: Columns) -> pa.Array:
    """Join the text of all rows at once, as `joined_text` does. A row that has none of the columns gets a null."""
    found, names = [], rows.schema.names
    for column in columns.text:
        root, *path = path_of(column, names)
        if column == ALL_TEXT:
            found.append(_fields(names, rows.columns, named=False))
        elif root in names:
            found.append(_joined(rows.column(names.index(root)), path, named=True))
    joined = _side_by_side(found)
    return pa.nulls(len(rows), _TEXT) if joined is None else joined
