"""Text in the fields that are not scanned, found by what they hold and never by their names."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.records import Warn
from decontam_spark.rows.batch import Batch
from decontam_spark.rows.columns import as_strings, is_text, is_valid
from decontam_spark.settings.specs import ALL_TEXT, LIST_MARK
from decontam_spark.text.tokens import as_texts

# The end of a word: a space, or two letters of a script that has none. Addresses, dates and ids have few.
_WORD_END = r"(?:\S\s|\\n|[\x{0e00}-\x{0eff}\x{3040}-\x{9fff}]{2})"
_LEAST_WORDS = {"phrases": 4, "sentences": 12}  # ascending, since each is sought among those of the last
Weights = Counter[tuple[str, str]]  # by field: its rows, its bytes, and its bytes in sentences and in phrases


def is_scanned(field: str, text_columns: Sequence[str]) -> bool:
    return ALL_TEXT in text_columns or any(
        f"{field}.".startswith(f"{column.removesuffix(LIST_MARK)}.") for column in text_columns
    )


def _leaves(field: str, values: pa.Array, text_columns: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
    kind = values.type
    if is_scanned(field, text_columns):
        return
    if isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(field, values.storage, text_columns)
    elif pa.types.is_struct(kind):
        for child, some in zip(kind, values.flatten(), strict=True):
            yield from _leaves(f"{field}.{child.name}", some, text_columns)
    elif pa.types.is_map(kind):
        first, end = values.offsets[0].as_py(), values.offsets[-1].as_py()
        yield from _leaves(field, values.items[first:end], text_columns)
    elif hasattr(kind, "value_field"):
        yield from _leaves(field, values.flatten(), text_columns)
    elif is_text(kind):
        yield field, as_strings(values)


def other_strings(rows: pa.RecordBatch, text_columns: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
    """Give each unscanned field's path, and all the strings in it. They may be bytes that are not text."""
    for name, values in zip(rows.schema.names, rows.columns, strict=True):
        yield from _leaves(name, values, text_columns)


def _size(strings: pa.Array) -> int:
    return int(pc.sum(pc.binary_length(strings), min_count=0).as_py())


def _may_have_words(strings: pa.Array) -> bool:
    """Look for a byte that each `_WORD_END` has, which spares ids and addresses the far slower patterns."""
    texts = as_texts(strings)
    data = texts.data[texts.offsets[0] : texts.offsets[-1]]
    return bool(((data <= ord(" ")) | (data == ord("\\")) | (data >= 0xE0)).any())


def weigh_fields(rows: pa.RecordBatch, text_columns: Sequence[str]) -> Weights:
    weights: Weights = Counter()
    for field, strings in other_strings(rows, text_columns):
        if not is_valid(strings):  # pictures and sounds are not, and hardly any page is otherwise
            strings = strings.filter([is_valid(strings[at : at + 1]) for at in range(len(strings))])
        weights.update({(field, "rows"): len(rows), (field, "bytes"): _size(strings)})
        if not _may_have_words(strings):
            continue
        for name, words in _LEAST_WORDS.items():
            if len(strings):
                strings = strings.filter(pc.match_substring_regex(strings, f"(?s)(?:{_WORD_END}.*){{{words - 1}}}"))
            weights[field, name] += _size(strings)
    return weights


def wordy_fields(weights: Weights, scanned_bytes_per_row: float) -> list[str]:
    """Name the fields that are mostly sentences, or whose phrases amount to a quarter of the text that is scanned."""
    return sorted(
        field
        for field, name in weights
        if name == "phrases" and weights[field, "phrases"]
        if 2 * weights[field, "sentences"] >= weights[field, "bytes"]
        or 4 * weights[field, "phrases"] >= scanned_bytes_per_row * weights[field, "rows"]
    )


def warn_of_unscanned(fields: Collection[str], warn: Warn) -> None:
    if fields:
        warn(
            f"Columns not scanned: {', '.join(sorted(fields))}. If you train on them, add them to --text-column. "
            "A row whose leak stands in one of them too is dropped, not cut.",
            "columns_not_scanned",
        )


class UnscannedFields:
    """Watches batches go by, and names the fields that hold much text and are not scanned."""

    def __init__(self) -> None:
        self._weights: Weights = Counter()
        self._rows = self._scanned_bytes = 0

    def add(self, batch: Batch, text_columns: Sequence[str]) -> None:
        self._weights.update(weigh_fields(batch.rows, text_columns))
        self._rows += len(batch.numbers)
        self._scanned_bytes += int(batch.texts.offsets[-1] - batch.texts.offsets[0])

    @property
    def names(self) -> list[str]:
        return wordy_fields(self._weights, self._scanned_bytes / max(1, self._rows))
