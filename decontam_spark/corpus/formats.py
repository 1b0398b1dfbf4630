"""The formats that a shard may have. Each is a module with the functions of `Format`."""

from collections.abc import Iterator
from typing import Protocol

import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.corpus import jsonl, parquet
from decontam_spark.corpus.part import Batch, Learnt, Part
from decontam_spark.records import FileInfo, Span
from decontam_spark.storage import Storage
from decontam_spark.storage.compressed import ENDINGS


class Format(Protocol):
    def schema(self, storage: Storage, file: FileInfo) -> pa.Schema: ...

    def split(self, storage: Storage, file: FileInfo, most_bytes: float) -> list[tuple[Span, int]]:
        """Ranges that tasks can read apart, each with its stored size. None at all if the file must be read whole."""

    def read(self, storage: Storage, part: Part, settings: Settings, learnt: Learnt | None = None) -> Iterator[Batch]:
        """Without `learnt`, only the columns that the settings name need be there."""


FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), parquet),
    **{name + packing: jsonl for name in (".jsonl", ".json", ".ndjson") for packing in ("", *ENDINGS)},
    **dict.fromkeys((".zst", ".zstd"), jsonl),
}


def ending_of(name: str) -> str | None:
    lower = name.lower()
    return next((ending for ending in FORMATS if lower.endswith(ending)), None)


def format_of(file: FileInfo) -> Format:
    return FORMATS[ending_of(file.uri) or ""]


def is_json(file: FileInfo) -> bool:
    return format_of(file) is jsonl
