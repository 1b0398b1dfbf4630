"""The unit of work, and the batches in which it is read."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from decontam_spark.records import Array, FileInfo, Span

BATCH_BYTES = 8 << 20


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


class Batch(NamedTuple):
    rows: pa.RecordBatch
    numbers: Array  # each row's place in its shard, from 0
