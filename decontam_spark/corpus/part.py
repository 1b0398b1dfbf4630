"""The unit of work, and the batches in which it is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from decontam_spark.records import Array, FileInfo, Span
from decontam_spark.text.tokens import Texts

BATCH_BYTES = 8 << 20
MOST_DOCUMENT_BYTES = 512 << 20
TOO_LARGE = f"is over the limit of {MOST_DOCUMENT_BYTES >> 20} MiB"
NOT_UTF8 = "is not valid UTF-8"


@dataclass(frozen=True, slots=True)
class Part:
    """A shard, or some of the row groups of a large one."""

    file: FileInfo
    shard: str  # the input's name in evidence and messages
    name: str  # the output's name under data/, without its extension
    size: int
    row_groups: Span | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.file.uri, self.file.size, self.file.version, self.row_groups)


@dataclass(frozen=True)
class Learnt:
    """What the scan found out about a part, for the pass that reads it whole."""

    all_readable: bool = False
    shape: Any = None  # to which JSON rows are to be brought


class Unreadable(NamedTuple):
    row: int
    reason: str  # completes "line 7 ..."


class Batch(NamedTuple):
    """The readable rows of a stretch of a shard."""

    rows: pa.RecordBatch
    numbers: Array  # each row's place in its shard, from 0; in JSON Lines, its line less one
    texts: Texts
    unreadable: Sequence[Unreadable] = ()
    # For JSON Lines: each row as it was written, and the types of their fields (see shapes.py).
    lines: pa.Array | None = None
    shape: Any = None


class Piece(NamedTuple):
    id: str
    text: str


# What becomes of the leaking rows, by their place in a batch: their pieces, or with `--action tag` their tags.
Edits: TypeAlias = dict[int, list[Any]]
