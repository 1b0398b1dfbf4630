"""Everything that can be checked and worked out before any task starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from decontam_spark.benchmarks.sources import refuse_corpus_as_benchmark
from decontam_spark.clean.cleaner import Policy
from decontam_spark.clean.match_ids import tags_in_use
from decontam_spark.corpus.reading_back import layout_advice
from decontam_spark.corpus.schemas import fitted_inputs
from decontam_spark.corpus.shards import Corpus, find_corpus
from decontam_spark.detect.index.stored import Index, write_index
from decontam_spark.errors import InputError
from decontam_spark.evidence.blocked_sources import patterns_of
from decontam_spark.evidence.choices import choices
from decontam_spark.evidence.finished import Finished
from decontam_spark.formats.part import Part
from decontam_spark.formats.registry import MAIN_FORMATS
from decontam_spark.indexes.making import LazyIndex, built_with, current, lazy_index
from decontam_spark.notices import Code
from decontam_spark.output.claim import SETTINGS, StoredSettings, require_ours_or_empty
from decontam_spark.output.index_files import load_index
from decontam_spark.output.layout import Output
from decontam_spark.records import Progress, Snapshot, Warn, fingerprint
from decontam_spark.runs.kept import KeptPart
from decontam_spark.runs.tasks import Job, Treatment
from decontam_spark.settings.fields import Settings
from decontam_spark.settings.resolve import AUTOMATIC, Resolved, resolve_inputs
from decontam_spark.settings.specs import Anchor, Rule
from decontam_spark.storage import Storage, canonical
from decontam_spark.storage.disk_map import in_batches


@dataclass(frozen=True)
class Plan:
    settings: Resolved
    job: Job
    parts: list[Part]
    index: LazyIndex
    tables: list[Snapshot]
    formats: dict[str, str]  # see Corpus
    are_alike: bool
    kept: Sequence[KeptPart] = ()  # whose shards are gone, and whose clean copies stay

    @property
    def all_parts(self) -> list[Part]:
        return [*self.parts, *self.kept]

    def scans_in_use(self) -> Iterator[str]:
        yield from map(self.job.scan_key, self.all_parts)
        yield from (part.origin.scan for part in self.kept)

    def ruled_by(self, rules: tuple[Rule, ...], anchors: tuple[Anchor, ...]) -> "Plan":
        tags = tags_in_use(rules, (part.shard for part in self.all_parts))

        def ruled(policy: Policy) -> Policy:
            return replace(policy, deciding=replace(policy.deciding, rules=rules, folder_tags=tags, anchors=anchors))

        inputs = {
            name: Treatment(ruled(own.policy), list(map(ruled, own.previews))) for name, own in self.job.inputs.items()
        }
        job = replace(self.job, policy=ruled(self.job.policy), previews=list(map(ruled, self.job.previews)))
        return replace(self, job=replace(job, inputs=inputs))

    @cached_property
    def identity(self) -> str:
        job, named = self.job, ((self.job.scan_key(part), part.shard, part.name, part.input) for part in self.all_parts)
        parts = [fingerprint(some) for some in in_batches(named)]
        inputs = {name: (own.deciding.cut, own.cutting, self.formats[name]) for name, own in job.by_input.items()}
        return fingerprint(parts, job.deciding, job.cutting, inputs, job.writes_data, *self.tables)


def _as_first_asked(asked: Settings, made: StoredSettings) -> Settings:
    """Leave to the data again what `apply` has from an output that had left it so."""
    stored = asked.model_dump(mode="json", include=set(made.automatic or ()))
    return asked.model_copy(update={name: AUTOMATIC[name] for name in stored if stored[name] == made.settings[name]})


def _corpus(output: Output, asked: Settings, warn: Warn) -> Corpus:
    ending = None if asked.output_format == "auto" else asked.output_format
    return find_corpus(output.storage, asked.input, warn, output.root, ending, asked.split_mb * 1e6)


def _keeps_all_formats(asked: Settings, chosen: Mapping[str, Any], corpus: Corpus) -> bool:
    """Tell whether this is an older output in which one small format made every input keep its own."""
    was_same = chosen.get("output_format") == "same" and not asked.overwrite
    return was_same and asked.output_format == "auto" and len(set(corpus.formats.values())) > 1


def _treatment(settings: Resolved, name: str, blocked: tuple[str, ...], previewed: list[dict[str, Any]]) -> Treatment:
    policy, *previews = (
        Policy.of(settings.model_copy(update=changes).of_input(name, settings.text_columns), blocked=blocked)
        for changes in ({}, *previewed)
    )
    return Treatment(policy, previews)


def make_plan(asked: Settings, warn: Warn, finished: Finished | None = None, writes_data: bool = True) -> Plan:
    if not asked.output:
        raise InputError("There is nowhere to write. Give --output a new or empty folder.")
    storage = Storage.from_environment(*asked.s3)
    output = Output(storage, canonical(asked.output))
    made = output.load(SETTINGS, StoredSettings)
    if made and finished:
        asked = _as_first_asked(asked, made)
    chosen = (
        {name: value for name, value in made.settings.items() if name not in (made.automatic or ())} if made else {}
    )
    corpus = _corpus(output, asked, warn)
    if _keeps_all_formats(asked, chosen, corpus):
        asked = asked.model_copy(update={"output_format": "same"})
        corpus = _corpus(output, asked, lambda *_: None)
    require_ours_or_empty(output)
    parts, about_columns = corpus.parts, list[tuple[str, Code]]()
    blocked = patterns_of(asked, warn) if finished is None else finished.manifest.blocked
    fitted = fitted_inputs(storage, parts, asked, lambda *said: about_columns.append(said), bool(blocked))
    found = {name: columns.text for name, columns in fitted.items()}

    resolving = partial(resolve_inputs, text_columns=found, output_formats=corpus.formats, made=chosen)
    if finished is None:
        refuse_corpus_as_benchmark(asked.benchmark, (part.file.uri for part in parts))
        index, settings = lazy_index(asked, warn, resolving)
    else:
        index = current(finished.index(), f"The index of {output.root}", warn)
        settings = resolving(asked, index=built_with(index.header, output.root))
    if settings.text_columns == found:
        for message, code in about_columns:
            warn(message, code)
    for advice in layout_advice([part.name for part in parts if part.format in MAIN_FORMATS]):
        warn(advice, "layout_hard_to_load")

    previewed = [] if writes_data else choices(settings)
    previews = [Policy.of(settings.model_copy(update=each)) for each in previewed]
    inputs = {name: _treatment(settings, name, blocked, previewed) for name in found}
    policy = Policy.of(settings, blocked=blocked)
    job = Job(output, index.header.id, policy, settings.max_bad_rows, previews, inputs=inputs)
    return Plan(settings, job, parts, index, corpus.tables, corpus.formats, corpus.are_alike)


def stored_index(plan: Plan) -> Index | None:
    """The output's own copy of the index, unless it is missing or damaged."""
    output, header = plan.job.output, plan.index.header
    try:
        index = load_index(output.storage, output.keyed("indexes", header.id))
    except InputError:
        return None
    return Index(header, index.arrays) if index.header.id == header.id else None


def obtain_index(plan: Plan, progress: Progress) -> Index:
    if (index := stored_index(plan)) is None:
        index = plan.index.make(progress)
        with plan.job.output.storage.writing(plan.job.output.keyed("indexes", index.header.id)) as path:
            write_index(index, path)
    return replace(index, resources=plan.settings.resources)
