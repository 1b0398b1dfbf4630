"""The benchmark index: named arrays in one Arrow file, which every worker on a machine maps and shares."""

import hashlib
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from decontam_spark.cipher import toggled
from decontam_spark.detect.index.entries import Entries, Segments
from decontam_spark.detect.index.grams import Grams
from decontam_spark.detect.index.item_tokens import ItemTokens
from decontam_spark.detect.index.parts import ItemParts
from decontam_spark.records import BLOCKED_SOURCE, NO_ITEM, Array, Benchmark, BenchmarkInfo, Item, Text
from decontam_spark.settings.specs import Matching, Resources
from decontam_spark.text.grams import GramTable
from decontam_spark.text.tokens import Folding

FORMAT = 2
_HEADER, _CHECKSUM = b"decontam.index", b"decontam.sha256"
_SEALED = b"sealed"  # opens a table of items that is stored encrypted, as some of them were published
_PADDING = 64  # bytes that a kernel may read past an array, as it can in a file
Group = TypeVar("Group", bound=NamedTuple)

_TEXT = pa.large_string()
_PARTS = {"question": _TEXT, "choices": pa.list_(_TEXT), "answer": _TEXT, "passage": _TEXT}
# Why nothing can find the item, and what must stand beside its question for it to be found. Either may be null.
_GAPS = {"unprotected": pa.string(), "partly_protected": pa.string()}
_OF_TASKS = {
    "texts": pa.list_(pa.struct({"role": pa.string(), "text": _TEXT})),
    "names": pa.list_(pa.string()),
    "repository": pa.string(),
    "encrypted": pa.bool_(),
}
_OF_ITEM = {
    "benchmark": pa.string(),
    "id": pa.string(),
    "row": pa.int64(),
    **_PARTS,
    "subject": pa.string(),
    **_OF_TASKS,
}
ITEMS = pa.schema(_OF_ITEM | _GAPS)
# An index of hashes only cannot be built again, so one of earlier rules is searched as it was folded then.
_FOLDING_SINCE = 8


class Header(BaseModel, frozen=True):
    format: int = FORMAT
    id: str  # a fingerprint of the items and of everything below
    rules: int  # see build.RULES
    normalisation: int
    unicode: str
    preset: str  # not part of the id, since `settings` has its effect on the index
    settings: dict[str, Any]
    benchmarks: list[BenchmarkInfo]
    segments: list[str] = []  # for each benchmark, a fingerprint of all that its matches depend on
    has_text: bool = True


def named(prefix: str, group: NamedTuple) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in group._asdict().items()}


def items_as_array(table: pa.Table) -> Array:
    def write(sink: pa.NativeFile) -> None:
        with pa.ipc.new_stream(sink, ITEMS) as writer:
            writer.write_table(table)

    write(counter := pa.MockOutputStream())  # a buffer that grew would be copied, when memory is shortest
    array = np.empty(counter.size(), np.uint8)
    write(pa.FixedSizeBufferWriter(pa.py_buffer(array)))
    if any(table["encrypted"].to_pylist()):
        return np.frombuffer(_SEALED + toggled(array.tobytes(), ""), np.uint8)
    array.flags.writeable = False
    return array


def _as_items(table: pa.Table) -> Iterator[Item]:
    for row in table.select(list(_OF_ITEM)).to_pylist():
        row |= {name: tuple(row[name] or ()) for name in ("choices", "names")}  # older indexes have nulls
        texts = tuple(Text(**each) for each in row["texts"] or ())
        yield Item(**row | {"texts": texts, "encrypted": bool(row["encrypted"])})


@dataclass(frozen=True)
class Index:
    header: Header
    arrays: Mapping[str, Array]
    resources: Resources = field(default_factory=Resources)

    def group(self, prefix: str, kind: type[Group]) -> Group:
        """The arrays that `named` stored under `prefix`."""
        return kind._make([self.arrays[f"{prefix}.{name}"] for name in kind._fields])

    @cached_property
    def entries(self) -> Entries:
        return self.group("entries", Entries)

    @cached_property
    def matching(self) -> Matching:
        return Matching.of(self.header.settings)

    @cached_property
    def first_entries(self) -> Array:
        """By item."""
        return np.unique(self.entries.item, return_index=True)[1]

    @cached_property
    def longest_entry(self) -> int:
        return int(np.diff(self.entries.start).max())

    @cached_property
    def folding(self) -> Folding:
        earlier_rules = self.header.rules < _FOLDING_SINCE
        return Folding(self.matching.markup, self.matching.notation, self.header.unicode, earlier_rules)

    @cached_property
    def segments(self) -> Segments:
        return self.group("segments", Segments)

    def segment_of(self, entries: Any) -> Any:
        return self.segments.of_items(self.entries.item[entries])

    @cached_property
    def table(self) -> GramTable:
        return self.group("table", GramTable)

    @cached_property
    def grams(self) -> Grams:
        return self.group("grams", Grams)

    @cached_property
    def parts(self) -> ItemParts | None:
        return self.group("parts", ItemParts) if "parts.key" in self.arrays else None

    @cached_property
    def item_tokens(self) -> ItemTokens | None:
        return self.group("rubric", ItemTokens) if "rubric.word" in self.arrays else None

    @property
    def judges(self) -> bool:
        return self.matching.judge and self.item_tokens is not None

    @cached_property
    def sought(self) -> pa.Table:
        """The items, then the canaries."""
        stored = self.arrays["items"]
        sealed = stored[: len(_SEALED)].tobytes() == _SEALED
        content = toggled(stored[len(_SEALED) :].tobytes(), "") if sealed else stored
        return pa.ipc.open_stream(pa.py_buffer(content)).read_all()

    @cached_property
    def encrypted(self) -> Array:
        """For each item and canary, whether its benchmark was published encrypted, so that it may not be quoted."""
        names = self.sought["benchmark"].to_numpy()
        flags = self.sought["encrypted"].to_pylist() if "encrypted" in self.sought.schema.names else []
        return np.isin(names, list(set(compress(names, flags))))

    @cached_property
    def items(self) -> pa.Table:
        return self.sought[: sum(info.items for info in self.header.benchmarks)]

    def item(self, number: int) -> Item:
        return BLOCKED_SOURCE if number == NO_ITEM else next(_as_items(self.sought.slice(number, 1)))

    @cached_property
    def memo(self) -> dict[str, Any]:
        """What a matcher has worked out of some items, and will need again."""
        return {}

    def items_at(self, numbers: Array) -> Iterator[Item]:
        """Give many items, at a fifth of the cost of asking for each."""
        return _as_items(self.sought.take(numbers))

    def benchmarks(self) -> list[Benchmark]:
        """What it was built from, if it has text."""
        items, canaries = _as_items(self.items), list(_as_items(self.sought[len(self.items) :]))
        return [
            Benchmark(
                info.name,
                info.source,
                tuple(islice(items, info.items)),
                info.revision,
                canaries=tuple(each.question for each in canaries if each.benchmark == info.name),
                known_fingerprint=info.fingerprint,
            )
            for info in self.header.benchmarks
        ]

    @cached_property
    def _names(self) -> list[pa.Array]:
        return [self.sought[name].combine_chunks() for name in ("benchmark", "id")]

    def name(self, number: int) -> tuple[str, str]:
        """An item's benchmark and id."""
        if number == NO_ITEM:
            return BLOCKED_SOURCE.benchmark, BLOCKED_SOURCE.id
        return self._names[0][number].as_py(), self._names[1][number].as_py()

    def gaps(self, column: str) -> Mapping[str, Counter[str]]:
        """For each benchmark, how many items are `unprotected` or `partly_protected`, by reason."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for row in self.items.select(["benchmark", column]).drop_null().to_pylist():
            counts[row["benchmark"]][row[column]] += 1
        return counts


def _checksum(header: bytes, arrays: Mapping[str, Array]) -> bytes:
    digest = hashlib.sha256(header)
    for name, array in arrays.items():
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return digest.hexdigest().encode()


def write_index(index: Index, sink: pa.NativeFile | os.PathLike[str]) -> None:
    """Write an Arrow file of one row, with the bytes of each array in a column of its own."""
    fields, columns = [], []
    for name, array in index.arrays.items():
        flat = np.ascontiguousarray(array).ravel()
        values = pa.py_buffer(flat.view(np.uint8))
        offsets = pa.py_buffer(np.array([0, values.size], np.int64))
        columns.append(pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, values]))
        layout = {"dtype": array.dtype.str, "shape": ",".join(map(str, array.shape))}
        fields.append(pa.field(name, pa.large_binary(), metadata=layout))
    header = index.header.model_dump_json().encode()
    schema = pa.schema(fields, {_HEADER: header, _CHECKSUM: _checksum(header, index.arrays)})
    with pa.ipc.new_file(os.fspath(sink) if isinstance(sink, os.PathLike) else sink, schema) as writer:
        writer.write_batch(pa.record_batch(columns, schema=schema))


def _mapped_arrays(batch: pa.RecordBatch) -> dict[str, Array]:
    batch.validate()
    arrays = {}
    for layout, column in zip(batch.schema, batch.columns, strict=True):
        shape = tuple(map(int, layout.metadata[b"shape"].split(b",")))
        # Not by way of `column[0]`: a scalar is a copy.
        view = np.frombuffer(column.buffers()[2] or b"", layout.metadata[b"dtype"].decode(), math.prod(shape))
        view = view.reshape(shape)
        view.flags.writeable = False
        arrays[layout.name] = view
    return arrays


def as_if_mapped(array: Array) -> Array:
    """A copy that is like an array of a stored index, so that one compiled version of each kernel serves both."""
    room = np.zeros(array.nbytes + _PADDING, np.uint8)
    copy = room[: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    copy.flags.writeable = False
    return copy


def is_sealed(content: pa.Buffer) -> bool:
    return _CHECKSUM in pa.ipc.open_file(content).schema.metadata


def read_index(content: pa.Buffer) -> Index:
    """View an index in its stored bytes, which its read-only arrays share.

    Raises ValueError if its checksum is wrong.
    """
    reader = pa.ipc.open_file(content)
    metadata = reader.schema.metadata
    index = Index(Header.model_validate_json(metadata[_HEADER]), _mapped_arrays(reader.get_batch(0)))
    if _CHECKSUM in metadata and metadata[_CHECKSUM] != _checksum(metadata[_HEADER], index.arrays):
        raise ValueError("its checksum is wrong")
    return index
