"""Read benchmarks only if this machine has not read the same ones before, or their items are needed."""

import functools
import hashlib
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel

from decontam_spark.benchmarks.fields import Given
from decontam_spark.benchmarks.sources import contents_of, locate_benchmarks, read_benchmarks
from decontam_spark.detect.build import subjects_of
from decontam_spark.errors import InputError
from decontam_spark.indexes.cache import recall, remember
from decontam_spark.indexes.collector import seldom_collecting
from decontam_spark.notices import Code
from decontam_spark.records import Benchmark, BenchmarkInfo, Warn, fingerprint
from decontam_spark.storage import Storage
from decontam_spark.version import __version__

_PACKAGE = Path(__file__).parents[1]


class Summary(BaseModel, frozen=True):
    """All that a run takes from reading its benchmarks, unless it must build their index."""

    infos: list[BenchmarkInfo]
    subjects: list[str | None]  # by item
    warnings: list[tuple[str, Code]]


@functools.cache
def _program() -> list[str]:
    """Identify the code that reads. A checkout's changes while its version stays."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))))
    return [__version__, digest.hexdigest(), sys.version, pa.__version__]


def summarised(
    storage: Storage, sources: Sequence[str], fields: Mapping[str, Given], warn: Warn
) -> tuple[Summary, Callable[[], list[Benchmark]]]:
    """Give a summary of some benchmarks and the way to their items, and warn of all that reading them would."""
    located = locate_benchmarks(storage, sources, warn, fields)

    def current_key() -> str:
        return fingerprint(_program(), contents_of(storage, located))

    def read(warn: Warn) -> tuple[Summary, list[Benchmark]]:
        warnings: list[tuple[str, Code]] = []

        def record(message: str, code: Code) -> None:
            warnings.append((message, code))
            warn(message, code)

        with seldom_collecting():
            benchmarks = read_benchmarks(storage, located, record)
            infos = [each.info for each in benchmarks]
        # Not validated, since a field's name may hold half a surrogate pair. Such a summary is then not kept.
        return Summary.model_construct(infos=infos, subjects=subjects_of(benchmarks), warnings=warnings), benchmarks

    def read_late() -> list[Benchmark]:
        summary, benchmarks = read(lambda *_: None)
        if summary != known:
            raise InputError("A benchmark has changed since this command began. Run it again.")
        return benchmarks

    key = current_key()
    if known := recall(key, Summary):
        for message, code in known.warnings:
            warn(message, code)
        return known, read_late
    summary, benchmarks = read(warn)
    if current_key() == key:  # or else a file changed meanwhile, and the summary may be of either content
        remember(key, summary)
    return summary, lambda: benchmarks
