"""The main job: scan, count, decide, rewrite, publish."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.errors import InputError
from decontam_spark.matchers.index import Index
from decontam_spark.pipeline.finished import Finished
from decontam_spark.pipeline.indexing import Wanted, warn_of_gaps, with_index_settings
from decontam_spark.pipeline.passes import rewrite_pass, scan_pass
from decontam_spark.pipeline.plan import Plan, Warnings, make_plan, obtain_index, warn_of_columns
from decontam_spark.records import Progress
from decontam_spark.report.build import build_report
from decontam_spark.report.card import render_card
from decontam_spark.report.model import Report, Work
from decontam_spark.report.page import render_page
from decontam_spark.spark.cluster import start_cluster
from decontam_spark.spark.context import spark_context
from decontam_spark.stages import evidence
from decontam_spark.stages.rewrite import Published
from decontam_spark.state.claim import check_removals, claim, record_settings, require_no_strangers
from decontam_spark.state.layout import REPORT, SUCCESS, Output
from decontam_spark.state.lock import locked
from decontam_spark.state.manifest import MANIFEST, Manifest, OutputFile, publish, stage, sweep

# "scan" writes all but the data. "apply" may decide otherwise than before. "preview" publishes nothing.
Command = Literal["run", "scan", "apply", "preview"]


@dataclass(frozen=True)
class Result:
    """What a run left in its output."""

    output: str
    report: Report
    up_to_date: bool = False  # nothing had changed, so nothing was written

    @property
    def data(self) -> str:
        return f"{self.output}/data"


@dataclass(frozen=True)
class _Worked:
    report: Report
    tables: dict[str, pa.Table]
    files: dict[str, OutputFile]


def _work(plan: Plan, published: Published, began: float, warn: Warnings, session: Any) -> _Worked:
    settings, progress = plan.job.settings, warn.progress
    progress.stage("Indexing the benchmarks and starting Spark")
    with ThreadPoolExecutor(1) as background:
        building = background.submit(obtain_index, plan)
        with spark_context(settings.master, session) as context:
            index: Index = building.result()
            warn_of_gaps(index, settings, warn)
            cluster = start_cluster(context, index, progress.advance)
            scanned = scan_pass(plan, cluster, progress)
            warn_of_columns(scanned.plan, warn)
            tally = rewrite_pass(scanned, cluster, index, published, progress)
    if empty := tally.totals["empty"]:
        warn(
            f"Rows with no text in {', '.join(settings.text_column)}, which are kept as they are: {empty:,}. "
            "If their text is in another column, add it to --text-column."
        )
    tables = evidence.summary_tables(scanned.counts, scanned.seen, tally, index, settings)
    work = Work(
        shards=len({part.file.uri for part in plan.parts}),
        parts=len(plan.parts),
        parts_scanned=scanned.parts_scanned,
        parts_written=tally.totals["parts_written"],
        seconds=round(time.monotonic() - began, 1),
    )
    return _Worked(build_report(plan.job, tally, index, tables, work, warn.messages), tables, tally.files)


def _staged_summaries(output: Output, worked: _Worked) -> dict[str, OutputFile]:
    report = worked.report
    contents = {f"evidence/{name}.parquet": evidence.as_parquet(table) for name, table in worked.tables.items()}
    contents |= {REPORT: report.model_dump_json(indent=1).encode(), "report.html": render_page(report).encode()}
    if report.has_data:
        contents["README.md"] = render_card(report).encode()
    return {name: stage(output, name, content) for name, content in contents.items()}


def _require_no_data(output: Output) -> None:
    if any(name.startswith("data/") for name in (output.load(MANIFEST, Manifest) or Manifest()).files):
        raise InputError(
            f"{output.root} has data, which a scan would remove. "
            "Use `decontam apply --preview`, choose another --output, or pass --overwrite."
        )


def clean(
    settings: Settings, progress: Progress, session: Any = None, command: Command = "run", wanted: Wanted | None = None
) -> Result:
    began, warn = time.monotonic(), Warnings(progress)
    progress.stage("Reading the benchmarks and listing the corpus")
    plan = make_plan(settings, warn, wanted, writes_data=command in ("run", "apply"))
    output, settings = plan.job.output, plan.job.settings
    shards = sorted({part.file.uri for part in plan.parts})
    benchmarks = {info.name: info.fingerprint for info in plan.header.benchmarks}

    with locked(output, settings.lease_seconds) as lease:
        if command == "scan" and not settings.overwrite:
            _require_no_data(output)
        old = claim(output, lease, settings, may_decide_anew=command != "run")
        sizes = output.sizes()
        require_no_strangers(output, sizes, old)
        check_removals(old, shards, benchmarks, settings, warn)
        published = old.intact(sizes)
        complete = len(published) == len(old.files) and (SUCCESS in sizes or not plan.job.writes_data)
        current = complete and old.run == plan.identity and not output.keys("staging").keys() & old.digests
        if current and (report := output.load(REPORT, Report)) and report.documents.set_aside <= settings.max_bad_rows:
            if command != "preview":  # the same shards may have been named in another way
                record_settings(output, settings)
            return Result(output.root, report, up_to_date=True)

        worked = _work(plan, published, began, warn, session)
        if command == "preview":
            return Result(output.root, worked.report)
        progress.stage("Publishing")
        files = worked.files | _staged_summaries(output, worked)
        new = Manifest(run=plan.identity, index=plan.header.id, files=files, shards=shards, benchmarks=benchmarks)
        record_settings(output, settings)
        publish(output, lease, old, new, plan.job.writes_data)
        sweep(output, lease, [plan.header.id, *map(plan.job.scan_key, plan.parts), *new.digests])
    return Result(output.root, worked.report)


def apply_scan(
    finished: Finished, settings: Settings, preview: bool, progress: Progress, session: Any = None
) -> Result:
    """With the output's own index, so the benchmarks need not be at hand, and cannot have changed."""
    index = finished.index()
    settings = with_index_settings(settings, index.header, finished.output.root)
    return clean(settings, progress, session, "preview" if preview else "apply", Wanted(index.header, lambda: index))
