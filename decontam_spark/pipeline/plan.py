"""Everything that can be checked and worked out before Spark starts."""

from collections.abc import Callable
from dataclasses import dataclass, field

from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.config import Settings
from decontam_spark.corpus import parquet
from decontam_spark.corpus.columns import check_columns
from decontam_spark.corpus.part import Part
from decontam_spark.corpus.shards import find_parts
from decontam_spark.errors import InputError
from decontam_spark.matchers.build import build_index, index_header
from decontam_spark.matchers.index import Header, Index, load_index, write_index
from decontam_spark.records import Benchmark, Progress, fingerprint
from decontam_spark.stages.job import Job
from decontam_spark.state.claim import require_ours_or_empty
from decontam_spark.state.layout import Output
from decontam_spark.storage import Storage, canonical

_SHARDS_CHECKED_EARLY = 8  # the tasks check the rest


@dataclass(frozen=True)
class Plan:
    job: Job
    parts: list[Part]
    benchmarks: list[Benchmark]
    header: Header

    @property
    def identity(self) -> str:
        parts = [(self.job.scan_key(part), part.shard, part.name) for part in self.parts]
        return fingerprint(parts, self.job.settings.of_stages("decide"))


@dataclass
class Warnings:
    """Shown at once, and kept for the report."""

    progress: Progress
    messages: list[str] = field(default_factory=list)

    def __call__(self, message: str) -> None:
        self.messages.append(message)
        self.progress.warn(message)


def make_plan(settings: Settings, warn: Warnings) -> Plan:
    if not settings.output:
        raise InputError("There is nowhere to write. Give --output a new or empty folder.")
    storage = Storage.from_environment(settings.s3_endpoint)
    output = Output(storage, canonical(settings.output))
    parts = find_parts(storage, settings, warn)
    for part in parts[:: 1 + len(parts) // _SHARDS_CHECKED_EARLY]:
        check_columns(parquet.schema(storage, part.file), settings, part.file.uri)
    require_ours_or_empty(output)
    benchmarks = load_benchmarks(storage, settings.benchmark, warn)
    header = index_header(benchmarks, settings)
    return Plan(Job(settings, output, header.id), parts, benchmarks, header)


def obtain_index(plan: Plan) -> Index:
    """The output's own copy of the index, built first if it has none."""
    output = plan.job.output
    uri = output.keyed("indexes", plan.header.id)
    try:
        return Index(plan.header, load_index(output.storage, uri).arrays)
    except InputError:
        index = build_index(plan.benchmarks, plan.job.settings)
    with output.storage.writing(uri) as path:
        write_index(index, path)
    return index


def warn_of_unprotected(index: Index, warn: Callable[[str], None]) -> None:
    unprotected = index.unprotected()
    for info in index.header.benchmarks:
        if reasons := unprotected[info.name]:
            why = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            warn(f"{info.name}: {reasons.total()} of {info.items} items cannot be protected ({why}).")


def index_in_memory(settings: Settings, warn: Callable[[str], None]) -> Index:
    """For callers that have no output to keep it in."""
    storage = Storage.from_environment(settings.s3_endpoint)
    index = build_index(load_benchmarks(storage, settings.benchmark, warn), settings)
    warn_of_unprotected(index, warn)
    return index
