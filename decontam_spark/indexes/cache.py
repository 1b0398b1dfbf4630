"""Indexes that this machine has built, kept so that the same benchmarks are not indexed twice."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from typing import TypeVar

from pydantic import BaseModel

from decontam_spark.detect.index.stored import Header, Index, write_index
from decontam_spark.errors import DecontamError
from decontam_spark.output.index_files import open_index
from decontam_spark.storage import Storage
from decontam_spark.storage.local import cache_folder
from decontam_spark.version import __version__

_MOST_BYTES = 2 << 30  # beyond the latest, which is kept whatever its size
_UNUSABLE = (OSError, RuntimeError, DecontamError)  # a cache that cannot be used costs time, and nothing else
Record = TypeVar("Record", bound=BaseModel)


def _trim() -> None:
    paths = (path for path in cache_folder().iterdir() if path.suffix in (".index", ".summary"))
    files = sorted(((path.stat(), path) for path in paths), key=lambda each: -each[0].st_mtime)
    for total, (_, path) in zip(accumulate(status.st_size for status, _ in files[1:]), files[1:], strict=True):
        if total > _MOST_BYTES:
            path.unlink()


def cached(header: Header, build: Callable[[], Index]) -> Index:
    name = f"{__version__}-{header.id}.index"
    with suppress(*_UNUSABLE):
        os.utime(path := cache_folder() / name)
        if (index := open_index(str(path))).header.id == header.id:
            return Index(header, index.arrays)  # whose sources may have been named in another way
    index = build()
    with suppress(*_UNUSABLE):
        with Storage().writing(str(cache_folder() / name)) as path:
            write_index(index, path)
        _trim()
    return index


def recall(key: str, kind: type[Record]) -> Record | None:
    """Give what was remembered under this key, if anything."""
    with suppress(*_UNUSABLE, ValueError):
        os.utime(path := cache_folder() / f"{key}.summary")
        return kind.model_validate_json(path.read_bytes())
    return None


def remember(key: str, record: BaseModel) -> None:
    with suppress(*_UNUSABLE, ValueError):
        Storage().write(str(cache_folder() / f"{key}.summary"), record.model_dump_json().encode())
