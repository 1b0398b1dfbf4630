"""The first pass: find each part's matches and store them, and add up what the whole corpus holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.clean.cleaner import Cleaner
from decontam_spark.clean.count import Counts, above, count_documents, counts_of
from decontam_spark.corpus.reading import read_first
from decontam_spark.corpus.schemas import Schemas
from decontam_spark.detect.build import build_index, index_header
from decontam_spark.detect.index.grams import distinct
from decontam_spark.detect.index.stored import Index
from decontam_spark.errors import InputError
from decontam_spark.evidence.samples import QUOTED, Quoter
from decontam_spark.executors.contract import Keyed
from decontam_spark.formats.part import Part, Profile
from decontam_spark.formats.registry import format_of
from decontam_spark.output.manifest import Manifest
from decontam_spark.records import Array
from decontam_spark.rows.columns import folder_value
from decontam_spark.rows.labels import all_sources, count_repositories, count_sources
from decontam_spark.runs.scans import Layout, Scan, joined_scan, layout_of, store_scan, stored_scan
from decontam_spark.runs.tasks import Job, Workers

_NO_MATCHES = QUOTED.empty_table()
_ELSEWHERE = (
    "Name the column with --text-column; or, if only this shard differs, also give it an --input of its own, "
    "and set its text_column under [inputs.NAME] in --config."
)


@dataclass
class Survey:
    """What the scans of some parts say between them, beside their counts."""

    seen: Array
    schemas: dict[str, Schemas]  # by input
    rows: Counter[str]  # by shard
    lines: Counter[str]  # by the name of each part that is a span of lines
    unscanned: set[str]  # fields that hold much text
    totals: Counter[str] = field(default_factory=Counter)
    # By shard: the fields that hold text in parts whose text columns hold none; and the split shards that have some.
    misplaced: dict[str, list[str]] = field(default_factory=dict)
    with_text: set[str] = field(default_factory=set)

    def update(self, other: "Survey") -> None:
        self.seen = distinct(np.concatenate([self.seen, other.seen]))
        for name, schemas in other.schemas.items():
            self.schemas.setdefault(name, Schemas()).update(schemas)
        for name in ("rows", "lines", "unscanned", "totals", "misplaced", "with_text"):
            getattr(self, name).update(getattr(other, name))

    def numbered(self, parts: Sequence[Part]) -> list[Part]:
        """With the lines before each. A shard's parts are in order."""
        before, numbered = Counter[str](), list(parts)
        for at, part in enumerate(parts):
            if part.data_name in self.lines:
                numbered[at] = replace(part, first_row=before[part.shard])
                before[part.shard] += self.lines[part.data_name]
        return numbered


class _Counted(NamedTuple):
    documents: Counter[int]
    max_docs: int

    def update(self, other: "_Counted") -> None:
        self.documents.update(other.documents)

    def trimmed(self) -> dict[int, int]:
        return above(self.documents, self.max_docs)


def _over_budget(found: str, max_bad_rows: int) -> InputError:
    if not max_bad_rows:
        return InputError(f"{found}. Mend it, or pass --max-bad-rows N to set such rows aside.")
    return InputError(f"{found}, which exceeds --max-bad-rows {max_bad_rows}. Mend the rows, or raise it.")


def _require_within_budget(job: Job, profile: Profile, part: Part) -> None:
    for row in profile.unreadable[job.max_bad_rows :]:
        place = row.after(format_of(part).lines_before(job.output.storage, part) if row.line else 0).place
        found = f"{part.file.uri}, {place} {row.reason}"
        if len(profile.unreadable) == profile.rows > 1 and row.reason.startswith("has no"):
            raise InputError(f"{found}, and no row could be read. {_ELSEWHERE}")
        raise _over_budget(found, job.max_bad_rows)


def _require_text(job: Job, parts: Sequence[Part], survey: Survey) -> None:
    """Refuse a shard whose text is all in other columns, where no leak could be cut out."""
    for part in parts:
        if (fields := survey.misplaced.get(part.file.uri)) and part.file.uri not in survey.with_text:
            columns = ", ".join(job.by_input[part.input].columns.text)
            raise InputError(
                f"No row of {part.file.uri} has text in {columns}, but there is text in {', '.join(fields[:10])}. "
                f"{_ELSEWHERE}"
            )


def _scan_part(job: Job, cleaner: Cleaner, part: Part, layout: Layout) -> Scan:
    profile, column = Profile(), job.columns.source
    sources, repositories = Counter[str](), Counter[str]()
    quoter, seen = Quoter(cleaner.index, part.shard, part.span), [np.arange(0)]
    folder_source = folder_value(part.file.uri, column) if column else None

    tables = [_NO_MATCHES]
    for batch in read_first(job.output.storage, part, job.columns, profile):
        _require_within_budget(job, profile, part)
        own = all_sources(batch, job.columns, folder_source)
        sources.update(count_sources(own))
        repositories.update(count_repositories(own))
        if len(matches := cleaner.scan(batch, seen, folder_source)):
            tables.append(quoter.with_quotes(matches, batch))
    profile.sources, profile.repositories = dict(sources), dict(repositories)
    return Scan(profile, pa.concat_tables(tables), distinct(np.concatenate(seen)), layout)


def scan_task(job: Job, index: Index, parts: Sequence[Part]) -> Keyed:
    cleaners = {name: Cleaner(index, job.by_input[name].policy) for name in {part.input for part in parts}}
    layout = layout_of(index)
    for part in parts:
        own, totals = job.by_input[part.input], Counter[str]()
        if (scan := stored_scan(job.output, job.scan_key(part))) is None:
            earlier = [stored_scan(job.output, replace(own, index_id=each).scan_key(part)) for each in job.earlier]
            if (scan := joined_scan([each for each in earlier if each], layout)) is None:
                scan, totals["parts_scanned"] = _scan_part(own, cleaners[part.input], part, layout), 1
            store_scan(job.output, job.scan_key(part), scan)
        profile, totals["unreadable"] = scan.profile, len(scan.profile.unreadable)
        totals["titles"] = profile.has_title
        _require_within_budget(job, profile, part)
        yield from ((key, _Counted(counts, min(job.all_max_docs))) for key, counts in count_documents(scan.matches))
        lines = Counter({part.data_name: profile.lines} if part.span and profile.lines else {})
        rows = Counter({part.file.uri: profile.rows})
        survey = Survey(scan.seen, {part.input: Schemas.of(part, profile)}, rows, lines, set(profile.unscanned), totals)
        has_text = profile.rows > profile.empty + len(profile.unreadable)
        if not has_text and profile.unscanned:
            survey.misplaced[part.file.uri] = profile.unscanned
        elif has_text and part.span:
            survey.with_text.add(part.file.uri)
        yield None, survey


def scan_pass(job: Job, parts: Sequence[Part], workers: Workers) -> tuple[Survey, Counts]:
    """The counts are of the n-grams that are, or under a previewed choice would be, boilerplate."""
    done = job.output.keys("scans")
    scanned = {id(part) for part in parts if job.scan_key(part) in done}
    results = workers.gather(
        "Scanning", partial(scan_task, job), parts, lambda part: part.size * (id(part) not in scanned)
    )
    survey: Survey = results.pop(None)
    if survey.totals["unreadable"] > job.max_bad_rows:
        raise _over_budget(f"The corpus has {survey.totals['unreadable']} unreadable rows", job.max_bad_rows)
    _require_text(job, parts, survey)
    return survey, counts_of((matcher, *pair) for (matcher, _), common in results.items() for pair in common.items())


def with_earlier_scans(job: Job, parts: Sequence[Part], old: Manifest, workers: Workers) -> tuple[Job, int]:
    """Let a job build on the scans of the run before it, whose benchmarks differed.

    Parts that it had are scanned here for the added benchmarks alone. Gives the number of those, too.
    """
    header, before = workers.index.header, replace(job, index_id=old.index)
    if old.index == header.id or set(old.segments).isdisjoint(header.segments):
        return job, 0
    is_new = [segment not in old.segments for segment in header.segments]
    done = job.output.keys("scans")
    known = [part for part in parts if before.scan_key(part) in done and job.scan_key(part) not in done]
    if not (any(is_new) and known and header.has_text):
        return replace(job, earlier=(old.index,)), 0
    added = list(compress(workers.index.benchmarks(), is_new))
    index = build_index(added, index_header(added, workers.index.matching, header.preset), workers.progress)
    adding = replace(workers, index=replace(index, resources=workers.index.resources))
    survey = scan_pass(replace(job, index_id=index.header.id), known, adding)[0]
    return replace(job, earlier=(old.index, index.header.id)), survey.totals["parts_scanned"]
