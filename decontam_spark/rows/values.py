"""Strings, rows and lists of messages as Python holds them, read in the way that JSON Lines are."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from decontam_spark.errors import InputError, one_line
from decontam_spark.rows import shapes
from decontam_spark.rows.batch import Batch, documents_of
from decontam_spark.rows.columns import MISSING, default_text_column, value_at
from decontam_spark.rows.joining import joined_text
from decontam_spark.settings.specs import ALL_TEXT, DEFAULT_TEXT, LIST_MARK, Columns

Row = dict[str, Any]


def plain_value(value: Any) -> Any:
    """Convert a value to what JSON could hold. What is neither text nor a number, such as a picture, becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = None if value.dtype.kind in "mM" else value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain_value, value))
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            return value.decode()
    if isinstance(value, Decimal):
        return str(value)
    return value if isinstance(value, str | int | float) else None


def as_row(value: Any, columns: Columns) -> tuple[Row, Columns]:
    """Give a value as a row, with the columns that a corpus of such rows would be cleaned by."""
    if isinstance(value, str | None):
        return {"text": value}, replace(columns, text=DEFAULT_TEXT)
    if isinstance(value, list | tuple | np.ndarray):
        return {"messages": plain_value(value)}, replace(columns, text=(ALL_TEXT,))
    if not isinstance(value, Mapping):
        raise InputError(
            f"clean() takes strings, rows or messages, not {type(value).__name__}. Decode or convert them first."
        )
    row = plain_value(value)
    if columns.text == DEFAULT_TEXT:
        columns = replace(columns, text=(default_text_column(list(row)),))
    texts = [row if name == ALL_TEXT else value_at(row, name) for name in columns.text]
    if all(text is MISSING for text in texts):
        raise InputError(f"A row has no field {' or '.join(map(repr, columns.text))}. Check text_column.")
    if columns.whole_rows:
        return row, columns
    name = columns.text[0]
    if isinstance(texts[0], list):
        return row, replace(columns, text=(name + LIST_MARK,))
    given = value_at({str(key): each for key, each in value.items()}, name)
    if not isinstance(texts[0], str) and given is not None and given == given:  # pandas has NaN for a missing text
        raise InputError(
            f"A row has a {name!r} that is not text, but {type(given).__name__}. Mend it, or filter it out."
        )
    return row, columns


def batch_of_rows(rows: Sequence[Row], columns: Columns) -> Batch:
    if columns.whole_rows:
        strings = [joined_text(row, columns) for row in rows]
    else:
        strings = [text if isinstance(text := value_at(row, columns.text[0]), str) else "" for row in rows]
    try:
        table = shapes.as_rows(list(rows), reduce(shapes.merge, map(shapes.shape_of, rows), {}))
        texts, textless = documents_of(strings, rows.__getitem__)
        return Batch(table, np.arange(len(rows)), texts, textless=textless)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(
            f"A text is not valid Unicode text ({one_line(error, 100)}). Mend it, or filter it out."
        ) from None


def with_value(row: Mapping[str, Any], column: str, value: Any) -> Row:
    """Copy a row, with a new value in a field that it has. The field's name may be a path."""
    if column in row:
        return {**row, column: value}
    name, _, below = column.partition(".")
    return {**row, name: with_value(row[name], below, value)} if isinstance(row.get(name), Mapping) else dict(row)
