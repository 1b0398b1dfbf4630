"""The main job: scan, count, decide, rewrite, publish."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from decontam_spark.config import Settings
from decontam_spark.corpus.part import Part
from decontam_spark.matchers.index import Index
from decontam_spark.pipeline.indexing import warn_of_unprotected
from decontam_spark.pipeline.plan import Plan, Warnings, make_plan, obtain_index, with_shape
from decontam_spark.records import Progress
from decontam_spark.report.build import build_report
from decontam_spark.report.model import Report, Work
from decontam_spark.spark.cluster import Cluster, Task, ship_index
from decontam_spark.spark.context import spark_context
from decontam_spark.stages import evidence, tasks
from decontam_spark.stages.count import Boilerplate, Counts
from decontam_spark.stages.job import pack
from decontam_spark.stages.rewrite import Published, file_names
from decontam_spark.stages.scan import over_budget
from decontam_spark.stages.tally import Tally
from decontam_spark.state.claim import check_removals, claim, record_settings, require_no_strangers
from decontam_spark.state.layout import REPORT, SUCCESS
from decontam_spark.state.lock import locked
from decontam_spark.state.manifest import Manifest, publish, stage, sweep


@dataclass(frozen=True)
class Result:
    """What a run left in its output."""

    output: str
    report: Report
    up_to_date: bool = False  # nothing had changed, so nothing was written

    @property
    def data(self) -> str:
        return f"{self.output}/data"


def _scan(plan: Plan, cluster: Cluster, progress: Progress) -> tuple[Plan, Counts, Tally]:
    job = plan.job
    scanned = job.output.keys("scans")
    sizes = {part.name: 0 if job.scan_key(part) in scanned else part.size for part in plan.parts}

    def size(part: Part) -> int:
        return sizes[part.name]

    progress.stage("Scanning", sum(sizes.values()))
    groups = pack(plan.parts, size, cluster.slots, job.settings.partitions)
    results = cluster.gather(
        partial(tasks.scan_task, job),
        [Task(group, sum(map(size, group))) for group in groups],
        finish=partial(tasks.keep_common, job.settings.max_docs),
    )
    tally = Tally(results.pop(tasks.TOTALS))
    if tally.totals["unreadable"] > job.settings.max_bad_rows:
        raise over_budget(f"The corpus has {tally.totals['unreadable']} unreadable rows", job.settings)
    if shapes := results.pop(tasks.SHAPES, None):
        plan = with_shape(plan, shapes.merged())
    counts: dict[str, dict[int, int]] = defaultdict(dict)
    for (matcher, _), common in results.items():
        counts[matcher].update(common)
    return plan, counts, tally


def _rewrite(plan: Plan, cluster: Cluster, boilerplate: Boilerplate, published: Published, progress: Progress) -> Tally:
    progress.stage("Writing", sum(part.size for part in plan.parts))
    work = [
        Task(
            [
                (part, {name: published[name] for name in file_names(plan.job, part) if name in published})
                for part in group
            ],
            sum(part.size for part in group),
        )
        for group in pack(plan.parts, lambda part: part.size, cluster.slots, plan.job.settings.partitions)
    ]
    tally: Tally = cluster.gather(partial(tasks.rewrite_task, plan.job), work, [boilerplate])[tasks.TOTALS]
    return tally


def _stage_summaries(plan: Plan, index: Index, counts: Counts, tally: Tally, work: Work, warn: Warnings) -> Report:
    output, settings = plan.job.output, plan.job.settings
    boilerplate = evidence.boilerplate_table(counts, settings.max_docs, index)
    tables = {
        "evidence/boilerplate.parquet": boilerplate,
        "evidence/items.parquet": evidence.item_table(tally, index),
        # So that each folder reads as a table even when nothing was found.
        **{f"evidence/{name}/schema.parquet": schema.empty_table() for name, schema in evidence.BY_PART.items()},
    }
    for name, table in tables.items():
        tally.files |= stage(output, name, evidence.as_parquet(table))
    report = build_report(tally, index, settings, len(boilerplate["ngram"].unique()), work, warn.messages)
    tally.files |= stage(output, REPORT, report.model_dump_json(indent=1).encode())
    return report


def clean(settings: Settings, progress: Progress, session: Any = None) -> Result:
    began, warn = time.monotonic(), Warnings(progress)
    progress.stage("Reading the benchmarks and listing the corpus")
    plan = make_plan(settings, warn)
    output, settings = plan.job.output, plan.job.settings
    shards = sorted({part.file.uri for part in plan.parts})
    benchmarks = {info.name: info.fingerprint for info in plan.header.benchmarks}

    with locked(output, settings.lease_seconds) as lease:
        old = claim(output, lease, settings)
        sizes = output.sizes()
        require_no_strangers(output, sizes, old)
        check_removals(old, shards, benchmarks, settings, warn)
        published = old.intact(sizes)
        current = old.run == plan.identity and len(published) == len(old.files) and SUCCESS in sizes
        if current and (report := output.load(REPORT, Report)) and report.documents.set_aside <= settings.max_bad_rows:
            return Result(output.root, report, up_to_date=True)

        progress.stage("Indexing the benchmarks and starting Spark")
        with ThreadPoolExecutor(1) as background:
            building = background.submit(obtain_index, plan)
            with spark_context(settings.master, session) as context:
                index = building.result()
                warn_of_unprotected(index, warn)
                cluster = Cluster(context, ship_index(context, index), progress.advance)
                plan, counts, tally = _scan(plan, cluster, progress)
                boilerplate = Boilerplate.of(counts, settings.max_docs, len(index.grams.id))
                tally.update(_rewrite(plan, cluster, boilerplate, published, progress))

        progress.stage("Publishing")
        done = {name: tally.totals[name] for name in ("parts_scanned", "parts_written")}
        work = Work(shards=len(shards), parts=len(plan.parts), seconds=round(time.monotonic() - began, 1), **done)
        report = _stage_summaries(plan, index, counts, tally, work, warn)
        new = Manifest(run=plan.identity, index=plan.header.id, files=tally.files, shards=shards, benchmarks=benchmarks)
        record_settings(output, settings)
        publish(output, lease, old, new, has_data=True)
        keys = [plan.header.id, *map(plan.job.scan_key, plan.parts), *(file.digest for file in new.files.values())]
        sweep(output, lease, keys)
    return Result(output.root, report)
