"""The contents of report.json."""

from typing import Any

from pydantic import BaseModel

from decontam_spark.state.layout import Stored


class Documents(BaseModel):
    """`read` equals unchanged + cut + dropped + set_aside."""

    read: int
    unchanged: int
    cut: int
    dropped: int
    set_aside: int
    tagged: int  # among the unchanged
    pieces: int  # that the cut documents became
    written: int  # rows in data/


class Text(BaseModel):
    bytes_read: int
    bytes_removed: int


class BenchmarkResult(BaseModel):
    name: str
    source: str
    revision: str | None
    items: int
    unprotected_items: int
    leaked_items: int
    leaked_documents: int
    leaks: dict[str, int]  # matches, by matcher
    spared: int  # matches ignored as boilerplate


class Work(BaseModel):
    """What the latest run did, as against what it found done."""

    shards: int
    parts: int
    parts_scanned: int
    parts_written: int
    seconds: float


class Report(Stored):
    version: str
    created: str
    documents: Documents
    text: Text
    benchmarks: list[BenchmarkResult]
    boilerplate_ngrams: int
    work: Work
    settings: dict[str, Any]
    warnings: list[str]
