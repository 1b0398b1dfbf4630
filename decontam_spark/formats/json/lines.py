"""JSON Lines shards. pyarrow parses a block if it can do so faithfully; otherwise Python does, line by line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from decontam_spark.errors import InputError
from decontam_spark.formats.contract import Format, Reuse, Rewrite
from decontam_spark.formats.json.blocks import Lines, blocks
from decontam_spark.formats.json.editing import edited_lines
from decontam_spark.formats.json.layouts import format_within, require_one_row
from decontam_spark.formats.packing import output_packing, packed_stream
from decontam_spark.formats.part import Part, Profile
from decontam_spark.records import Array, FileInfo, Span
from decontam_spark.rows import shapes
from decontam_spark.rows.batch import BATCH_BYTES, NOT_UTF8, TOO_LARGE, Batch, Unreadable, documents_of
from decontam_spark.rows.columns import MISSING, is_valid, value_at, values_of
from decontam_spark.rows.joining import joined_text
from decontam_spark.settings.specs import ALL_TEXT, Columns
from decontam_spark.storage import Storage, buffer_size
from decontam_spark.storage.compressed import decompressed, naming_damage, packing_of, without_compression
from decontam_spark.storage.decoding import as_utf8
from decontam_spark.text.tokens import as_texts

MOST_NESTING = 200
_SAMPLE_ROWS, _SEARCH_BYTES, _MOST_CELLS = 200, 1 << 18, 1 << 23
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ARRAY = re.compile(rb"\s*(\[\s*[{[]|\{\s*\n\s*\")")  # or one object, laid out over many lines


@contextmanager
def _blocks(
    storage: Storage, file: FileInfo, step: int | None = None, span: Span | None = None
) -> Iterator[Iterator[Lines | None]]:
    with storage.open(file) as source, naming_damage(file.uri):
        if span:
            stream = source.get_stream(span[0], span[1] - span[0])
        else:
            stream = decompressed(source, file.uri, buffer_size(file.uri))
        start, stream = as_utf8(stream.read(_SEARCH_BYTES), stream)
        if _ARRAY.match(start):
            raise InputError(
                f"{file.uri} is one JSON value, not JSON Lines. Give an array of objects a name that ends in .json, "
                'and an --input of its own. Save any other rows as JSON Lines, in pandas with orient="records" and '
                "lines=True; or leave the file out with a glob."
            )
        yield blocks(stream, start, step)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):  # only one of the two could be scanned, or kept
        raise KeyError(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return value


_decode = json.JSONDecoder(object_pairs_hook=_object, strict=False).decode


def parse_line(line: Any, depth: int = 1) -> dict[str, Any] | str:
    """Parse a line, and give its row or the reason why there is none."""
    if depth > MOST_NESTING:
        return f"is nested deeper than the limit of {MOST_NESTING}"
    try:
        row = _decode(str(line, "utf-8-sig"))
        if _SURROGATE.search(line):
            json.dumps(row, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        return NOT_UTF8
    except UnicodeEncodeError:
        return "has a lone surrogate, which is not Unicode text"
    except KeyError as error:
        return f"has the key {error.args[0][:40]!r} twice"
    except RecursionError:
        return f"is nested deeper than the limit of {MOST_NESTING}"
    except ValueError as error:
        return f"is not valid JSON ({getattr(error, 'msg', 'a number is too long')})"
    return row if isinstance(row, dict) else "is not a JSON object"


def _fault(row: dict[str, Any] | str, columns: Columns) -> str | None:
    """Say why a parsed row cannot be scanned, or give None if it can."""
    if isinstance(row, str):
        return row
    values = [row if column == ALL_TEXT else value_at(row, column) for column in columns.text]
    if all(value is MISSING for value in values):
        return f"has no field {' or '.join(map(repr, columns.text))}"
    if not columns.whole_rows and not isinstance(values[0], str | None):
        return f"has a {columns.text[0]!r} that is not a string"
    return None


def _raw(lines: Lines, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, len(lines.depths), [None, pa.py_buffer(lines.bounds), pa.py_buffer(lines.data)])


def _kept(lines: Lines, places: Array) -> pa.Array:
    raw = _raw(lines, pa.large_binary())
    return raw if len(places) == len(raw) else raw.take(places)


def _line(lines: Lines, place: int) -> memoryview:
    return lines.data.data[lines.bounds[place] : lines.bounds[place + 1]]


def _parsed_by_arrow(lines: Lines, first: int, columns: Columns, known: shapes.Shape) -> Batch | None:
    """Parse a block with pyarrow. None if it has anything that pyarrow would refuse, or would not keep exactly."""
    places, data = np.flatnonzero(lines.depths), pa.py_buffer(lines.data)[lines.bounds[0] : lines.bounds[-1]]
    if not len(places) or lines.depths.min() < 0 or lines.depths.max() >= shapes.DEEPEST:
        return None
    if lines.keys > shapes.MOST_KEYS or (known and shapes.has_json_text(known)):
        return None
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    parsing = pyarrow.json.ParseOptions(shapes.arrow_schema(known), False, "error") if known else None
    try:
        (rows,) = pyarrow.json.read_json(pa.BufferReader(data), reading, parsing).to_batches()
        if len(rows) != len(places) or not all(map(is_valid, rows.columns)):
            return None
        shape = known or shapes.shape_of_parsed(rows.to_struct_array())
    except (ValueError, OverflowError, pa.ArrowException):
        return None
    if not known and shapes.has_floats(shape):  # pyarrow does not say whether it made some of them from integers
        sample = (parse_line(_line(lines, place)) for place in places[:: 1 + len(places) // _SAMPLE_ROWS].tolist())
        shape = reduce(shapes.merge, (shapes.shape_of(row) for row in sample if isinstance(row, dict)), shape)
    if columns.whole_rows:  # from each line, since the types and the order of the columns depend on the other rows
        values: list[Any] = [parse_line(_line(lines, place)) for place in places.tolist()]
        if any(_fault(row, columns) for row in values):
            return None
        texts, textless = documents_of([joined_text(row, columns) for row in values], values.__getitem__)
        return Batch(rows, first + places, texts, (), _kept(lines, places), shape, textless=textless)
    if not pa.types.is_string((strings := values_of(rows, columns.text[0])).type):
        return None
    if strings.null_count:  # a row may have a null text, but not lack the field
        nulls = places[strings.is_null().to_numpy(zero_copy_only=False)].tolist()
        if any(_fault(parse_line(_line(lines, place)), columns) for place in nulls):
            return None
    texts, textless = documents_of(strings, lambda at: parse_line(_line(lines, places[at])))
    return Batch(rows, first + places, texts, (), _kept(lines, places), shape, textless=textless)


def _parsed_by_python(lines: Lines, first: int, columns: Columns, known: shapes.Shape) -> Batch:
    """Parse a block line by line, and set aside those that cannot be read."""
    values: list[Any] = []
    places, unreadable = [], []
    for place in np.flatnonzero(lines.depths).tolist():
        row = parse_line(_line(lines, place), lines.depths[place])
        if reason := _fault(row, columns):
            unreadable.append(Unreadable(first + place, reason, first + place + 1))
        else:
            values.append(row)
            places.append(place)
    shape: shapes.Shape = known or reduce(shapes.merge, map(shapes.shape_of, values), {})
    rows, kept = shapes.as_rows(values, shape), np.array(places, np.int64)
    column = columns.text[0]
    strings = [joined_text(row, columns) if columns.whole_rows else value_at(row, column) for row in values]
    texts, textless = documents_of(strings, values.__getitem__)
    return Batch(rows, first + kept, texts, unreadable, _kept(lines, kept), shape, textless=textless)


def _in_pieces(lines: Lines, fields: int) -> Iterator[Lines]:
    """Split a block whose rows have many different fields, since every row has room for every field."""
    step = max(1, _MOST_CELLS // max(1, fields))
    for first in range(0, len(lines.depths), step):
        yield lines._replace(bounds=lines.bounds[first : first + step + 1], depths=lines.depths[first : first + step])


def parsed(some: Iterable[Lines | None], first: int, columns: Columns, shape: shapes.Shape) -> Iterator[Batch]:
    """Parse blocks into batches.

    With the `shape` of the whole corpus, each has its schema; without, each has its own.
    """
    for block in some:
        if block is None:
            empty, nothing = shapes.as_rows([], shape or {}), pa.array([], pa.large_binary())
            refused, first = [Unreadable(first, TOO_LARGE, first + 1)], first + 1
            yield Batch(empty, np.arange(0), as_texts([]), refused, nothing, {}, line_count=1)
            continue
        for lines in _in_pieces(block, max(min(block.keys, 2 * shapes.MOST_KEYS), shapes.count_fields(shape))):
            batch = _parsed_by_arrow(lines, first, columns, shape) or _parsed_by_python(lines, first, columns, shape)
            yield batch._replace(line_count=len(lines.depths))
            first += len(lines.depths)


def _is_plain(storage: Storage, file: FileInfo, packing: str | None) -> bool:
    """Tell whether it is UTF-8 with no mark before its first row, and is compressed in just this way."""
    with storage.open(file) as source:
        if packing_of(source.read_at(6, 0)) != packing:
            return False
        source.seek(0)
        start = decompressed(source, file.uri).read(2) if packing else source.read(2)
    return start.startswith(b"{") and start != b"{\0"


def guessed_schema(lines: Lines | None) -> pa.Schema:
    """Guess a schema from the first rows. Each field has the kind of value that most of them give it."""
    if lines is None:
        return pa.schema([])
    kinds: dict[str, dict[type, list[shapes.Shape]]] = {}
    for place in np.flatnonzero(lines.depths)[:_SAMPLE_ROWS].tolist():
        row = parse_line(_line(lines, place), lines.depths[place])
        if isinstance(row, dict):
            for name, value in row.items():
                kinds.setdefault(name, {}).setdefault(type(value), []).append(shapes.shape_of(value, 1))
    return shapes.arrow_schema({name: _usual_shape(by_kind) for name, by_kind in kinds.items()})


def _usual_shape(by_kind: dict[type, list[shapes.Shape]]) -> shapes.Shape:
    """Merge the shapes of a field's commonest kind of value. A null counts last, and a string wins a tie."""
    usual = max(by_kind, key=lambda kind: (kind is not type(None), len(by_kind[kind]), kind is str))
    return reduce(shapes.merge, by_kind[usual])


class JsonLines(Format):
    """A file with one JSON object on each line. Lines without an edit are written as they were."""

    declares_schema = False
    unit = "line"

    def schema(self, storage: Storage, part: Part) -> pa.Schema:
        with _blocks(storage, part.file, 1 << 20) as some:
            return guessed_schema(next(some, None))

    def read(self, storage: Storage, part: Part, columns: Columns, profile: Profile | None = None) -> Iterator[Batch]:
        with _blocks(storage, part.file, span=part.span) as some:
            yield from parsed(some, part.first_row, columns, profile and profile.shape)

    def write(self, rewrite: Rewrite, path: Path) -> None:
        schema, batches = rewrite.read(rewrite.part)
        if len(set(schema.names)) < len(schema.names):
            raise InputError("JSON cannot hold two columns of one name. Use --output-format parquet.")
        with packed_stream(rewrite.part, path) as stream:
            for batch, edits in batches:
                for content in edited_lines(batch, edits, rewrite.columns, rewrite.action):
                    stream.write(content)

    def split(self, storage: Storage, file: FileInfo, most_bytes: float) -> list[tuple[Span, int]]:
        """Split the file between lines. A compressed file can only be read from its start."""
        if not _is_plain(storage, file, None):
            return []
        bounds = [0]
        with storage.open(file) as source:
            while (at := bounds[-1] + int(most_bytes)) < file.size:
                while (block := source.read_at(_SEARCH_BYTES, at)) and b"\n" not in block:
                    at += len(block)
                bounds.append(at + block.find(b"\n") + 1)
        return [(span, span[1] - span[0]) for span in pairwise(sorted({*bounds, file.size}))]

    def reuse(self, rewrite: Rewrite) -> Reuse:
        part, profile = rewrite.part, rewrite.profile
        is_all_rows = profile.lines == profile.rows > 0
        if rewrite.action != "tag" and is_all_rows and _is_plain(rewrite.storage, part.file, output_packing(part)):
            return Reuse(part.span or (0, part.file.size))
        return Reuse()

    def identify(self, storage: Storage, file: FileInfo) -> str | None:
        return format_within(storage, file)

    def check_opening(self, storage: Storage, part: Part, columns: Columns, first: Batch) -> None:
        """Refuse a file of one line, in which no string was found as the text, if it may be a whole table."""
        is_one_line = not part.span and len(first.numbers) + len(first.unreadable) == 1
        if is_one_line and (first.unreadable or columns.whole_rows):
            is_named_lines = not without_compression(part.file.uri).lower().endswith(".json")
            require_one_row(storage, part.file, columns, is_named_lines)

    def lines_before(self, storage: Storage, part: Part) -> int:
        with storage.open(part.file) as source:
            stream = source.get_stream(0, part.span[0] if part.span else 0)
            return sum(block.count(b"\n") for block in iter(partial(stream.read, BATCH_BYTES), b""))
