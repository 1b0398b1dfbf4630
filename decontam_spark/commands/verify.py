"""Check an output from the outside: scan its data again, and count its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.clean.cleaner import Cleaner, Policy
from decontam_spark.clean.count import Boilerplate, counts_of
from decontam_spark.corpus.ledgers import SAVED_WITH
from decontam_spark.delimited.records import Dialect
from decontam_spark.detect.build import RULES
from decontam_spark.detect.index.stored import Index
from decontam_spark.errors import InputError
from decontam_spark.evidence.finished import Finished
from decontam_spark.evidence.report.model import Documents
from decontam_spark.executors.contract import Keyed, Start
from decontam_spark.formats.part import Part
from decontam_spark.formats.registry import ending_of, format_named, format_of
from decontam_spark.indexes.making import built_with, require_searchable
from decontam_spark.output import legacy
from decontam_spark.output.layout import SUCCESS
from decontam_spark.output.staging import OutputFile
from decontam_spark.output.success import Success
from decontam_spark.records import NO_ITEM, FileInfo, Progress, Warn
from decontam_spark.rows.batch import Batch
from decontam_spark.rows.columns import folder_value
from decontam_spark.runs.tasks import Workers
from decontam_spark.settings.fields import Settings
from decontam_spark.settings.resolve import Resolved, resolve
from decontam_spark.settings.specs import BLOCKING, Columns
from decontam_spark.storage import Storage
from decontam_spark.storage.checksums import stored_checksum
from decontam_spark.storage.patterns import is_companion

_EXAMPLES = 20


class Remaining(NamedTuple):
    file: str
    row: int
    benchmark: str
    item: str
    matcher: str


@dataclass(frozen=True)
class Verification:
    """What a second scan of an output's data found."""

    rows: int
    leaking_rows: int
    examples: list[Remaining]  # the first few of them
    problems: list[str]  # anything else: files or rows that are missing, added changed or unreadable
    kept_shards: int = 0  # that are gone from the input, and whose copies were scanned with the rest

    @property
    def ok(self) -> bool:
        return not self.leaking_rows and not self.problems


@dataclass
class Rechecked:
    rows: Counter[str] = field(default_factory=Counter)  # by file
    leaking_rows: int = 0
    examples: list[Remaining] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # Rows with a leak of an item that a reviewer kept some matches of, and one of each.
    kept: Counter[int] = field(default_factory=Counter)
    kept_examples: dict[int, Remaining] = field(default_factory=dict)

    def update(self, other: "Rechecked") -> None:
        self.rows.update(other.rows)
        self.kept.update(other.kept)
        self.kept_examples |= other.kept_examples
        self.leaking_rows += other.leaking_rows
        self.examples = sorted(self.examples + other.examples)[:_EXAMPLES]
        self.problems = sorted(self.problems + other.problems)[:_EXAMPLES]


def _part(name: str, file: FileInfo, written: OutputFile | None) -> Part:
    recorded = written.format if written else ""
    source = recorded or legacy.format_by_name(name, format_named(name))
    return Part(file, name, name, file.size, source, input=written.input if written else "")


def _batches(storage: Storage, part: Part, columns: Columns, dialect: Dialect | None) -> Iterable[Batch]:
    if not part.shard.startswith("data/") or part.shard.rpartition("/")[2] in SAVED_WITH:
        return ()
    return format_of(part).read_output(storage, part, columns, dialect)


def _verbatim(matches: pa.Table, policy: Policy) -> pa.Table:
    """Pick the canaries, and the whole items that are there word for word. Any judge cuts those."""
    is_cut = pc.is_in(matches["kind"], pa.array(policy.deciding.cut, pa.string()))
    return matches.filter(pc.and_(is_cut, pc.equal(matches["score"], 1)))


def _searchable(index: Index, warn: Warn) -> tuple[Index, bool]:
    """Give the index to search with, and whether only verbatim matches count, as its own judge is gone."""
    if index.header.rules == RULES or not index.header.has_text:
        return index, False
    was_judged = index.matching.judge
    sought = "whole verbatim items and canaries" if was_judged else "the matches of `ngram`"
    warn(
        f"This output was made under older rules, so only {sought} are looked for. "
        "Repeat the command that made it, or use `apply`, to renew it.",
        "old_rules",
    )
    return legacy.with_exact_matching_only(index), was_judged


def _recheck_task(
    storage: Storage,
    by_input: Mapping[str, tuple[Policy, Columns]],
    only_verbatim: bool,
    index: Index,
    work: Sequence[tuple[Part, str, Dialect | None]],
    boilerplate: Boilerplate,
    kept: Mapping[int, int],
) -> Keyed:
    cleaners = {name: Cleaner(index, policy) for name, (policy, _) in by_input.items()}
    for part, sha256, dialect in work:
        cleaner, (policy, to_read) = cleaners[part.input], by_input[part.input]
        if sha256 and stored_checksum(storage, part.file) != sha256:
            yield None, Rechecked(problems=[f"{part.shard} does not have the checksum that it was written with."])
        folder_source = folder_value(part.shard, policy.columns.source) if policy.columns.source else None
        try:
            for batch in _batches(storage, part, to_read, dialect):
                matches = cleaner.scan(batch, source=folder_source)
                leaks = cleaner.decide(_verbatim(matches, policy) if only_verbatim else matches, boilerplate).leaks
                named = {
                    (leak["row"], leak["item"]): Remaining(
                        part.shard, leak["row"], *index.name(leak["item"]), leak["matcher"]
                    )
                    for leak in reversed(leaks.to_pylist())
                }
                firsts = {row: each for (row, item), each in named.items() if item not in kept}
                excused = {place: each for place, each in named.items() if place[0] not in firsts}
                yield (
                    None,
                    Rechecked(
                        kept=Counter(item for _, item in excused),
                        kept_examples={item: each for (_, item), each in excused.items()},
                    ),
                )
                examples = list(firsts.values())
                problems = [f"Row {each.row} of {part.shard} {each.reason}." for each in batch.unreadable]
                yield None, Rechecked(Counter({part.shard: len(batch.numbers)}), len(firsts), examples, problems)
        except InputError as error:  # the other files may still hold leaks, which matter more
            yield None, Rechecked(problems=[str(error)])


def _problems(success: Success, files: Mapping[str, FileInfo], found: Rechecked, documents: Documents) -> Iterator[str]:
    listed = {file.path: file for file in success.files}
    for name in files.keys() - listed.keys():
        yield f"{name} is not listed in {SUCCESS}."
    for name, file in listed.items():
        if name not in files:
            yield f"{name} is missing."
        elif (files[name].size, found.rows[name]) != (file.size, file.rows):
            now = f"{found.rows[name]} rows in {files[name].size} bytes"
            yield f"{name} has {now}, but was written with {file.rows} in {file.size}."
    if documents.read != documents.unchanged + documents.cut + documents.dropped + documents.set_aside:
        yield "In the report, rows in are not unchanged + cut + dropped + set aside."
    if not found.rows.total() == documents.written == documents.unchanged + documents.pieces:
        yield f"data/ has {found.rows.total()} rows, not the {documents.unchanged + documents.pieces} accounted for."


def _rows_kept_though_blocked(finished: Finished) -> int:
    """Count the rows in data/ that come from blocked documents which a reviewer kept. One may be in several pieces."""
    if not (finished.manifest.blocked and finished.manifest.rules):
        return 0
    rows: dict[tuple[str, int], int] = {}
    for table in finished.tables("matches"):
        kept = table.filter((pc.field("matcher") == BLOCKING) & (pc.field("decision") == "kept"))
        rows |= {(match["shard"], match["row"]): 1 for match in kept.select(["shard", "row"]).to_pylist()}
    pieces = Counter[tuple[str, int]]()
    for table in finished.tables("cuts") if rows else ():
        for cut in table.select(["shard", "row", "fate"]).to_pylist():
            if (place := (cut["shard"], cut["row"])) in rows:
                pieces[place] += cut["fate"] == "piece"
    return sum((rows | pieces).values())


def _reading(settings: Settings, columns: Columns) -> Columns:
    """Give the columns that every file must have. A source that an input's own folder gave is in no file."""
    is_of_folder = columns.source and any(folder_value(f"{each}/", columns.source) for each in settings.input)
    return replace(columns, source=None) if is_of_folder else columns


def _rechecking(settings: Resolved, blocked: tuple[str, ...]) -> tuple[Policy, Columns]:
    """Give the policy for an input with these settings, and the columns to read."""
    columns = Columns(settings.text_column, source=settings.source_column)
    return replace(Policy.of(settings, blocked=blocked), columns=columns), _reading(settings, columns)


def verify_output(finished: Finished, asked: Settings, start: Start, progress: Progress) -> Verification:
    output = finished.output
    if (success := output.load(SUCCESS, Success)) is None:
        raise InputError(f"{output.root} has no {SUCCESS}, so no finished data. Finish the run, or apply the scan.")
    index, report = finished.index(), finished.report()
    require_searchable(index, f"The index of {output.root}", progress.warn)
    settings = resolve(asked, index=built_with(index.header, output.root))
    index, only_verbatim = _searchable(index, progress.warn)
    files = {name: file for name, file in output.files("data").items() if ending_of(name) or not is_companion(name)}
    tables = {name: file for name, file in output.files("evidence").items() if name in finished.manifest.files}
    written = finished.manifest.files
    dialects = {name: file.dialect for name, file in written.items() if file.dialect}
    parts = [_part(name, file, written.get(name)) for name, file in (files | tables).items() if ending_of(name)]
    checksums = {name: finished.manifest.files[name].sha256 for name in tables}
    checksums |= {file.path: file.sha256 for file in success.files}

    # Counting again would be wrong: the leaks that were cut no longer count.
    counts = finished.table("boilerplate").select(["matcher", "ngram", "documents"]).to_pydict().values()
    boilerplate = Boilerplate.of(counts_of(zip(*counts, strict=True)), 0, index)
    items = finished.table("items").to_pydict()
    kept = Counter(dict(enumerate(items.get("kept_matches", []))))
    if only_verbatim and "variant" not in settings.cut:  # which an item's very tokens are, if they have other signs
        kept.update(dict(enumerate(items["spared_documents"])))
    kept[NO_ITEM] = _rows_kept_though_blocked(finished)
    kept = Counter({item: count for item, count in kept.items() if count})
    blocked, text_columns = finished.manifest.blocked, finished.text_columns()
    inputs = {part.input for part in parts}
    by_input = {name: _rechecking(settings.of_input(name, text_columns), blocked) for name in inputs}
    task = partial(_recheck_task, output.storage, by_input, only_verbatim)
    found = Rechecked()
    with start(sum(part.size for part in parts), progress.advance) as executor:
        workers = Workers(executor, replace(index, resources=settings.resources), settings.partitions, progress)
        results = workers.gather(
            "Verifying",
            task,
            parts,
            lambda part: part.size,
            boilerplate,
            kept,
            work=lambda part: (part, checksums.get(part.shard, ""), dialects.get(part.shard)),
        )
    for some in results.values():
        found.update(some)
    # Rows move when others are cut, so a kept match is known by its item, and excuses one row.
    for item, rows in (found.kept - kept).items():
        found.update(Rechecked(leaking_rows=rows, examples=[found.kept_examples[item]]))
    problems = [*found.problems, *_problems(success, files, found, report.documents)]
    problems += [
        f"{name} is missing." for name in finished.manifest.files if name.startswith("evidence/") and name not in tables
    ]
    if output.load(SUCCESS, Success) != success or success.run != finished.manifest.run:
        problems.append("Another run changed the output meanwhile.")
    kept_shards = report.kept.shards if report.kept else 0
    return Verification(found.rows.total(), found.leaking_rows, found.examples, problems, kept_shards)
