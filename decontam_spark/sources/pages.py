"""Read a Parquet column of strings straight from its pages.

pyarrow copies each value two or three times on the way, which takes over half as long as decompressing it. Only the
usual layouts are read here. Anything else, damage included, is `Unusual`, and is left for pyarrow to read or to refuse.
"""

import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.records import Array
from decontam_spark.sources.part import BATCH_BYTES
from decontam_spark.sources.thrift import FALSE, Struct, number_of, read_struct
from decontam_spark.storage.compressed import is_damage
from decontam_spark.text.native import copy_bytes, kernel, pooled

# Numbers from parquet.thrift: the fields of a page's header, those of each kind of page, and encodings.
_KIND, _SIZE, _STORED_SIZE, _CRC = 1, 2, 3, 4
_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
_DETAILS = {_DATA: 5, _DICTIONARY: 7, _DATA_V2: 8}
_COUNT, _ENCODING, _LEVEL_ENCODING = 1, 2, 3
_V2_NULLS, _V2_ENCODING, _V2_LEVEL_BYTES, _V2_REPEAT_BYTES, _V2_COMPRESSED = 2, 4, 5, 6, 7
_PLAIN, _PLAIN_DICTIONARY, _RLE, _RLE_DICTIONARY = 0, 2, 3, 8
_CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "GZIP": "gzip", "ZSTD": "zstd"}
_MALFORMED = (LookupError, AttributeError, TypeError, ValueError, OverflowError, RecursionError)  # of a header
_HEADER_BYTES, _MOST_VALUES = 1 << 15, 1 << 22
_FEW_PAGES, _LEAST_PAGE_BYTES = 16, 1 << 16  # pyarrow is faster on many small pages
_ROW_BYTES = 256  # what a row counts for beside its text, so that a batch of short rows is bounded too


class Unusual(Exception):
    pass


class _Values(NamedTuple):
    data: Array
    spans: Array  # start and size, which is -1 for a null


def _require(condition: object) -> None:
    if not condition:
        raise Unusual


@kernel
def _list_values(data: Array, spans: Array) -> bool:
    """Each follows its size. Whether they fill `data` exactly."""
    at = 0
    for span in spans:
        if at + 4 > len(data):
            return False
        span[0], span[1] = at + 4, data[at] + (data[at + 1] << 8) + (data[at + 2] << 16) + (data[at + 3] << 24)
        at = span[0] + span[1]
    return at == len(data)


@kernel
def _unpack(data: Array, width: int, numbers: Array) -> bool:
    """Each run is one number repeated, or numbers packed in eights. Whether there are enough."""
    at = done = 0
    while done < len(numbers):
        head, shift, more = 0, 0, True
        while more:
            if at >= len(data) or shift > 28:
                return False
            head, more = head | (data[at] & 127) << shift, data[at] > 127
            at, shift = at + 1, shift + 7
        step, size, count = (width, head // 2 * width, head // 2 * 8) if head & 1 else (0, (width + 7) // 8, head // 2)
        count = min(count, len(numbers) - done)
        if not count or at + size > len(data):
            return False
        for place in range(count):
            first, number = 8 * at + place * step, 0
            for byte in range((first + width - 1) >> 3, (first >> 3) - 1, -1):
                number = number << 8 | data[byte]
            if number >> width and not head & 1:
                return False
            numbers[done + place] = number >> (first & 7) & (1 << width) - 1
        at, done = at + size, done + count
    return True


@kernel
def _copy_values(data: Array, spans: Array, target: Array, to: int) -> int:
    for span in spans:
        copy_bytes(data, span[0], target, to, max(span[1], 0))
        to += max(span[1], 0)
    return to


def _plain(data: Array, count: int) -> _Values:
    _require(_list_values(data, spans := np.empty((count, 2), np.int64)))
    return _Values(data, spans)


def _numbers(data: Array, width: int, count: int) -> Array:
    _require(width <= 32 and _unpack(data, width, numbers := np.empty(count, np.int64)))
    return numbers


def _stored_pages(stream: pa.NativeFile) -> Iterator[tuple[Struct, Array]]:
    ahead = b""
    while True:
        ahead += stream.read(_HEADER_BYTES - len(ahead))
        header = read_struct(window := BytesIO(ahead))
        stored = pooled(np.uint8, number_of(header, _STORED_SIZE))
        begun = window.readinto(stored)
        _require(begun + stream.readinto(stored[begun:]) == len(stored))
        _require(_CRC not in header or zlib.crc32(stored) == number_of(header, _CRC) % (1 << 32))
        ahead = window.read()
        yield header, stored


def _decompressed(stored: Array, size: int, codec: str | None) -> Array:
    return np.frombuffer(pa.decompress(stored, size, codec), np.uint8) if codec and size else stored[:size]


def _content(
    kind: int, details: Struct, size: int, stored: Array, codec: str | None, optional: bool
) -> tuple[Array, Array, int]:
    """A page's marks of which rows have a value, its values, and their encoding."""
    if kind == _DATA_V2:
        end = number_of(details, _V2_LEVEL_BYTES)
        _require(0 <= end <= size and not number_of(details, _V2_REPEAT_BYTES))
        codec = None if details.get(_V2_COMPRESSED) == FALSE else codec
        return stored[:end], _decompressed(stored[end:], size - end, codec), number_of(details, _V2_ENCODING)
    content, end = _decompressed(stored, size, codec), 0
    if optional and kind == _DATA:
        _require(number_of(details, _LEVEL_ENCODING) == _RLE)
        end = 4 + int.from_bytes(content[:4], "little")
    return content[4:end], content[end:], number_of(details, _ENCODING)


def _chunk_values(stream: pa.NativeFile, left: int, codec: str | None, optional: bool) -> Iterator[_Values]:
    dictionary, total = None, 0
    for number, (header, stored) in enumerate(_stored_pages(stream)):
        kind, size = number_of(header, _KIND), number_of(header, _SIZE)
        details, total = header[_DETAILS[kind]][1], total + size
        count = number_of(details, _COUNT)
        _require(0 <= count <= _MOST_VALUES and number <= _FEW_PAGES + total // _LEAST_PAGE_BYTES)
        marks, data, encoding = _content(kind, details, size, stored, codec, optional)
        if kind == _DICTIONARY:
            _require(not number and encoding in (_PLAIN, _PLAIN_DICTIONARY))
            dictionary = _plain(data, count)
            continue
        present = np.flatnonzero(_numbers(marks, 1, count)) if optional else np.arange(count)
        _require(count <= left and (kind == _DATA or number_of(details, _V2_NULLS) == count - len(present)))
        spans = np.full((count, 2), -1)
        if dictionary and encoding in (_PLAIN_DICTIONARY, _RLE_DICTIONARY):
            places = _numbers(data[1:], int(data[0]), len(present)) if len(present) else present
            data, spans[present] = dictionary.data, dictionary.spans[places]
        else:
            _require(encoding == _PLAIN)
            spans[present] = _plain(data, len(present)).spans
        yield _Values(data, spans)
        if not (left := left - count):
            return


def _values(source: pa.NativeFile, buffer: int, file: pq.ParquetFile, groups: range, leaf: int) -> Iterator[_Values]:
    optional = file.schema.column(leaf).max_definition_level > 0
    try:
        for group in (group for group in map(file.metadata.row_group, groups) if group.num_rows):
            chunk = group.column(leaf)
            _require(chunk.num_values == group.num_rows and not chunk.file_path)
            start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
            stream = pa.BufferedInputStream(source.get_stream(start, chunk.total_compressed_size), buffer)
            yield from _chunk_values(stream, group.num_rows, _CODECS[chunk.compression], optional)
    except Exception as error:
        if isinstance(error, _MALFORMED) or is_damage(error):
            raise Unusual from error
        raise


def _array(kind: pa.DataType, text: Array, spans: Array) -> pa.Array:
    ends = np.zeros(len(spans) + 1, np.int64 if kind == pa.large_string() else np.int32)
    np.cumsum(np.maximum(spans[:, 1], 0), out=ends[1:])
    present = np.packbits(spans[:, 1] >= 0, bitorder="little")
    used = text[: ends[-1]] if 2 * int(ends[-1]) > len(text) else text[: ends[-1]].copy()  # or it would hold the rest
    return pa.Array.from_buffers(kind, len(spans), list(map(pa.py_buffer, (present, ends, used))))


def _in_batches(pages: Iterable[_Values], kind: pa.DataType) -> Iterator[pa.Array]:
    held: list[Array] = []
    for data, spans in pages:
        costs, first = np.concatenate([[0], np.cumsum(spans[:, 1] + _ROW_BYTES)]), 0
        while first < len(spans):
            if not held and costs[first + 1] - costs[first] > BATCH_BYTES:  # too large to copy
                yield _array(kind, data[spans[first, 0] : spans[first].sum()], spans[first : first + 1])
                first += 1
                continue
            if not held:
                text, size, room = pooled(np.uint8, BATCH_BYTES), 0, BATCH_BYTES
            end = costs.searchsorted(costs[first] + room, "right") - 1
            held.append(spans[first:end])
            size, room, first = _copy_values(data, held[-1], text, size), room - (costs[end] - costs[first]), end
            if end < len(spans):
                yield _array(kind, text, np.concatenate(held))
                held = []
    if held:
        yield _array(kind, text, np.concatenate(held))


def read_strings(
    source: pa.NativeFile, buffer: int, file: pq.ParquetFile, groups: range, leaf: int, kind: pa.DataType
) -> Iterator[pa.Array]:
    """A column that is not nested, in arrays of at most `BATCH_BYTES` or of one value. They may not be UTF-8."""
    return _in_batches(_values(source, buffer, file, groups, leaf), kind)
