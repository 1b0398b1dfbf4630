"""A batch: some rows, the text of each, and the rows whose text cannot be read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.errors import InputError
from decontam_spark.records import Array
from decontam_spark.rows.columns import as_strings, is_valid, values_of
from decontam_spark.rows.joining import joined_text, joined_texts
from decontam_spark.settings.specs import ALL_TEXT, Columns
from decontam_spark.text.tokens import Texts, as_texts

BATCH_BYTES = 8 << 20
MOST_DOCUMENT_BYTES = 512 << 20
TOO_LARGE = f"is over the limit of {MOST_DOCUMENT_BYTES >> 20} MiB"
NOT_UTF8 = "is not valid UTF-8"
_WHOLE_ROW = Columns((ALL_TEXT,))
_NO_PLACES = np.arange(0)


class Unreadable(NamedTuple):
    row: int
    reason: str  # completes "line 7 ..."
    line: int | None = None  # from 1, where the format has lines

    @property
    def place(self) -> str:
        return f"row {self.row}" if self.line is None else f"line {self.line}"

    def after(self, lines: int) -> "Unreadable":
        return self._replace(row=self.row + lines, line=self.line and self.line + lines)


class Batch(NamedTuple):
    """The readable rows of a stretch of a shard."""

    rows: pa.RecordBatch
    numbers: Array  # each row's place in its shard, from 0; in JSON Lines, its line less one
    texts: Texts
    unreadable: Sequence[Unreadable] = ()
    # For JSON Lines: each row as it was written, and the types of their fields (see shapes.py).
    lines: pa.Array | None = None
    shape: Any = None
    line_count: int = 0  # blank and unreadable ones too
    records: Any = None  # for JSON arrays and CSV: each row as it was written
    textless: Array = _NO_PLACES  # the places of the rows with no text, which all their fields stand in for


def _empty_places(strings: pa.Array) -> Array:
    is_blank = pc.or_(pc.equal(pc.binary_length(strings), 0), pc.ascii_is_space(strings))
    return np.flatnonzero(is_blank.fill_null(True).to_numpy(zero_copy_only=False))


def _replaced(strings: pa.Array, places: Array, others: pa.Array) -> pa.Array:
    order = np.arange(len(strings))
    order[places] = len(strings) + np.arange(len(places))
    return pa.concat_arrays([strings.cast(others.type), others]).take(order)


def documents_of(strings: pa.Array | Sequence[str | None], row_at: Callable[[int], Any]) -> tuple[Texts, Array]:
    """Give a batch's `texts` and `textless`, for rows that hold JSON's values and have these texts of their own."""
    array = strings if isinstance(strings, pa.Array) else pa.array(strings, pa.large_string())
    if len(textless := _empty_places(array)):
        wholes = [joined_text(row_at(place), _WHOLE_ROW) for place in textless.tolist()]
        array = _replaced(array, textless, pa.array(wholes, pa.large_string()))
    return as_texts(array), textless


def batch_of(
    rows: pa.RecordBatch, numbers: Array, columns: Columns, known_valid: bool = False, only: Array | None = None
) -> Batch:
    """Make a batch of numbered rows, and set aside those whose text is too large or is not UTF-8.

    `only` numbers the rows whose text was read, if the others' was not.
    """
    strings = joined_texts(rows, columns) if columns.whole_rows else as_strings(values_of(rows, columns.text[0]))
    textless = _empty_places(strings)
    if only is not None:
        textless = textless[np.isin(numbers[textless], only)]
    if len(textless):
        strings = _replaced(strings, textless, joined_texts(rows, _WHOLE_ROW).take(textless))
    texts = as_texts(strings)
    bad = dict.fromkeys(np.flatnonzero(np.diff(texts.offsets) > MOST_DOCUMENT_BYTES).tolist(), TOO_LARGE)
    if not known_valid and not is_valid(strings):
        bad |= {place: NOT_UTF8 for place in range(len(strings)) if not is_valid(strings[place : place + 1])}
    if not bad:
        return Batch(rows, numbers, texts, textless=textless)
    good = np.ones(len(rows), bool)
    good[list(bad)] = False
    unreadable = [Unreadable(int(numbers[place]), f"has a text that {bad[place]}") for place in sorted(bad)]
    textless = np.flatnonzero(np.isin(numbers[good], numbers[textless]))
    return Batch(rows.filter(good), numbers[good], as_texts(strings.filter(good)), unreadable, textless=textless)


def read_rows(all_rows: Iterable[pa.RecordBatch], columns: Columns) -> Iterator[Batch]:
    """Make batches of a table or a frame, which has no budget for bad rows."""
    done = 0
    for rows in all_rows:
        batch = batch_of(rows, np.arange(done, done + len(rows)), columns)
        done += len(rows)
        if batch.unreadable:
            raise InputError(f"A row {batch.unreadable[0].reason}. Mend it, or filter it out.")
        yield batch
