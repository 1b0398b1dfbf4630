"""The main job: scan, count, decide, rewrite, publish."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from decontam_spark.clean.results import ALSO_IN, MOST_REPEATED_BYTES, TOO_LARGE_TO_REPEAT
from decontam_spark.corpus.inputs import grouped
from decontam_spark.corpus.reading_back import inputs_advice
from decontam_spark.corpus.saved import saved_with
from decontam_spark.errors import InputError
from decontam_spark.evidence import tables as evidence
from decontam_spark.evidence.anchors import anchor_rules
from decontam_spark.evidence.decisions import rules_of
from decontam_spark.evidence.finished import Finished
from decontam_spark.evidence.report.card import render_card
from decontam_spark.evidence.report.configs import configs_of
from decontam_spark.evidence.report.excerpts import described
from decontam_spark.evidence.report.model import Report, Work
from decontam_spark.evidence.reporting import build_report, staged_summaries, warn_if_none_blocked
from decontam_spark.executors.contract import Start
from decontam_spark.indexes.making import warn_of_gaps
from decontam_spark.output import legacy
from decontam_spark.output.claim import claim, is_users_card, look_over, record_settings, require_room
from decontam_spark.output.layout import REPORT
from decontam_spark.output.lock import locked
from decontam_spark.output.losses import check_benchmarks, check_rows, check_shards
from decontam_spark.output.manifest import CARD, Manifest, publish, sweep
from decontam_spark.output.success import has_success
from decontam_spark.records import Progress, Warn
from decontam_spark.rows.edited import check_room_for_tags
from decontam_spark.rows.other_text import warn_of_unscanned
from decontam_spark.rows.shapes import retyped_fields
from decontam_spark.runs.gone import account_for, origins_of, parts_to_keep, saved_records
from decontam_spark.runs.kept import carry_scans
from decontam_spark.runs.loss_limit import excess_loss, leave_for_review, must_hold_evidence
from decontam_spark.runs.news import history_after, news_of
from decontam_spark.runs.plan import Plan, make_plan, obtain_index, stored_index
from decontam_spark.runs.rewrite import rewrite_pass
from decontam_spark.runs.scan import Survey, scan_pass, with_earlier_scans
from decontam_spark.runs.tasks import Job, Workers
from decontam_spark.settings.fields import Settings
from decontam_spark.storage.checksums import BLANK_SEAL, sealed
from decontam_spark.storage.disk_map import DiskMap

_SPARE_CARD = "README.decontam.md"


@dataclass(frozen=True)
class Goal:
    """How far a command goes. The defaults are `run`'s."""

    writes_data: bool = True
    publishes: bool = True
    decides_anew: bool = False  # it may change what an existing output decided


@dataclass(frozen=True)
class Result:
    """What a run left in its output."""

    output: str
    report: Report
    up_to_date: bool = False  # nothing had changed, so nothing was written

    @property
    def data(self) -> str:
        return f"{self.output}/data"


def _checked_job(plan: Plan, survey: Survey, old: Manifest, warn: Warn) -> Job:
    """Once the scan has seen every shard."""
    check_rows(old.rows, survey.rows, plan.settings.overwrite or plan.settings.allow_removals, warn)
    inputs, typed, fields = dict(plan.job.inputs), [], list[str]()
    for name, parts in sorted(grouped(plan.parts, lambda part: part.input).items()):
        own, where = plan.job.by_input[name], f"The input {name}" if len(inputs) > 1 else "The corpus"
        shape = survey.schemas[name].shape(own.columns, parts[0].file.uri, where)
        schemas = survey.schemas[name].types(shape)
        for shard, types in schemas.items():
            check_room_for_tags(types, own.cutting.action, f"The shard {shard}")
        if plan.formats[name] == "parquet":
            inputs[name] = replace(inputs[name], shape=shape)
            typed.append(schemas)
            fields += retyped_fields(shape)
    warn_of_unscanned(survey.unscanned, warn)
    for advice in inputs_advice(list(inputs), typed, plan.are_alike):
        warn(advice, "schemas_differ")
    if fields:
        warn(
            f"Parquet needs one type for each field, so some values of {', '.join(fields[:10])} become JSON text or "
            "floats. To keep every value as it is, pass --output-format same.",
            "values_retyped",
        )
    if titles := survey.totals["titles"]:
        warn(f"Files with a title above their header, which is left out of the output: {titles:,}.", "titles_left_out")
    return replace(plan.job, inputs=inputs)


def _stages(
    plan: Plan, old: Manifest, start: Start, began: float, progress: Progress
) -> tuple[Report, dict[str, pa.Table], Manifest]:
    """The report, the tables that the driver writes, and a manifest of what the tasks staged."""
    settings, warn, header = plan.settings, progress.warn, plan.index.header
    news = news_of(plan.parts, old, settings.overwrite, plan.job.writes_data)
    progress.stage("Indexing the benchmarks")
    with ThreadPoolExecutor(1) as background:  # while Spark starts
        building = background.submit(obtain_index, plan, progress)
        with start(sum(part.size for part in plan.parts), progress.advance) as executor:
            warn_of_gaps(index := building.result(), settings, warn)
            workers = Workers(executor, index, settings.partitions, progress)
            scanning, added = with_earlier_scans(plan.job, plan.parts, old, workers)
            not_scanned = carry_scans(plan.job, plan.kept, workers)
            survey, counts = scan_pass(scanning, plan.all_parts, workers)
            job = _checked_job(plan, survey, old, warn)
            job = replace(job, holds_evidence=must_hold_evidence(plan, old))
            tally, files = rewrite_pass(job, survey.numbered(plan.all_parts), workers, counts, old.files, news)
    files.update(saved_records(plan, old))
    kept = account_for(plan, not_scanned, tally, warn)
    if empty := tally.totals["empty"]:
        columns = dict.fromkeys(column for some in settings.text_columns.values() for column in some)
        warn(
            f"Rows with no text in {', '.join(columns)}, whose other fields were scanned instead: {empty:,}. "
            "Those that leak are dropped whole.",
            "rows_without_text",
        )
    for name in sorted(name for name in tally.totals if name.startswith(ALSO_IN)):
        warn(
            f"Rows dropped whole instead of cut, because their leak stands {name}: {tally.totals[name]:,}.",
            "dropped_not_cut",
        )
    for name in sorted(name for name in tally.totals if name.startswith(TOO_LARGE_TO_REPEAT)):
        warn(
            f"Rows dropped whole instead of cut, since their pieces would repeat over {MOST_REPEATED_BYTES >> 20} MiB "
            f"of {name.removeprefix(TOO_LARGE_TO_REPEAT)}: {tally.totals[name]:,}.",
            "dropped_not_cut",
        )
    warn_if_none_blocked(job.policy, tally, warn)
    if idle := [rule for number, rule in enumerate(job.deciding.rules) if not tally.fitting[number]]:
        some = "; ".join(map(described, idle[:10])) + "; ..." * (len(idle) > 10)
        warn(f"Decisions that fit no match: {len(idle):,}. They are: {some}.", "decisions_unused")
    tables = evidence.summary_tables(counts, survey.seen, tally, index, settings.max_docs)
    work = Work(
        shards=len(survey.rows),
        parts=len(plan.all_parts),
        parts_scanned=survey.totals["parts_scanned"] + added,
        parts_written=tally.totals["parts_written"],
        seconds=round(time.monotonic() - began, 1),
        executor=executor.name,
    )
    manifest = Manifest(
        run=plan.identity,
        index=header.id,
        generation=job.generation,
        rules=job.deciding.rules,
        blocked=job.policy.blocked,
        segments=header.segments,
        benchmarks={info.name: info.fingerprint for info in header.benchmarks},
        items={info.name: info.items for info in header.benchmarks},
        keeps_gone=settings.keep_gone,
    ).model_copy(update={"files": files, "rows": survey.rows, "origins": DiskMap(origins_of(plan))})
    report = build_report(
        settings, job.policy, job.output, job.writes_data, tally, index, tables, work, progress.warnings
    )
    manifest.history = history_after(old, manifest, news, tally, report)
    return (
        report.model_copy(update={"tables": plan.tables, "history": manifest.history, "kept": kept}),
        tables,
        manifest,
    )


def _beside_data(plan: Plan, report: Report, card: str) -> dict[str, bytes]:
    configs = configs_of(plan.all_parts, plan.are_alike)
    text = f"{render_card(report, {part.ending for part in plan.all_parts}, configs)}\n<!-- {BLANK_SEAL} -->\n"
    if not report.has_data:
        return {card: sealed(text.encode())}
    retyped = any(own.cutting.action == "tag" or own.columns.id for own in plan.job.by_input.values())
    saved = saved_with(plan.job.output.storage, plan.parts, plan.identity, retyped)
    return {f"data/{name}": content for name, content in saved.items()} | {card: sealed(text.encode())}


def _with_sizes(old: Manifest, plan: Plan) -> Manifest:
    files = ((part.file.uri, old.files.get(part.data_name)) for part in plan.parts)
    written = ((uri, file.rows) for uri, file in files if file)
    rows, items = legacy.sizes_of_input(old.format, written, partial(plan.job.output.read, REPORT))
    old.rows.update(rows)
    return old.model_copy(update={"items": old.items | items})


def _current_report(plan: Plan, old: Manifest) -> Report | None:
    """The output's report, if a run would change nothing. The output's files are known to be untouched."""
    output = plan.job.output
    if old.run != plan.identity or old.keeps_gone != plan.settings.keep_gone or stored_index(plan) is None:
        return None
    if not has_success(output, old.run, old.files, plan.job.writes_data):
        return None
    report = Report.from_bytes(output.read(REPORT) or b"")
    return report if report and report.documents.set_aside <= plan.job.max_bad_rows else None


def clean(settings: Settings, goal: Goal, start: Start, progress: Progress, finished: Finished | None = None) -> Result:
    """A `finished` output brings its own index, so the benchmarks need not be at hand, and cannot have changed."""
    began, warn = time.monotonic(), progress.warn
    progress.stage("Reading the benchmarks and listing the corpus")
    plan = make_plan(settings, warn, finished, goal.writes_data)
    output, settings, allowed = plan.job.output, plan.settings, settings.overwrite or settings.allow_removals

    rules = rules_of(settings, warn) if settings.decisions else None
    with locked(output, settings.lease_seconds) as lease:
        old = _with_sizes(claim(output, settings, goal.decides_anew), plan)
        if goal.publishes and not goal.writes_data and not settings.overwrite and old.has_data:
            raise InputError(
                f"{output.root} has data, which a scan would remove. "
                "Use `decontam apply --preview`, choose another --output, or pass --overwrite."
            )
        plan = replace(plan, job=replace(plan.job, generation=old.generation + (settings.overwrite and old.published)))
        plan = replace(plan, kept=parts_to_keep(plan, old))
        in_force = old.rules if rules is None else rules
        plan = plan.ruled_by(in_force, anchor_rules(in_force, Finished(output, old)))
        if settings.overwrite and rules is None and old.rules:
            kept = sum(rule.decision != "cut" for rule in old.rules)
            warn(
                f"The decisions of the output that is overwritten stay in force: {kept:,} to keep and "
                f"{len(old.rules) - kept:,} to cut. To clear them, give --decisions a file with only a header.",
                "decisions_carried_over",
            )
        card = _SPARE_CARD if is_users_card(output, old) else CARD
        if card != CARD:
            old.files.pop(CARD, None)
        foreign, untouched = look_over(output, old)
        require_room(output, foreign, {part.data_name for part in plan.parts})
        check_shards(
            old, {part.file.uri for part in plan.all_parts}, [each.location for each in plan.tables], allowed, warn
        )
        check_benchmarks(old, plan.index.header.benchmarks, allowed, warn)
        if untouched and (report := _current_report(plan, old)):
            if goal.publishes:
                record_settings(output, settings)  # the same shards may have been named in another way
                sweep(output, lease, old, plan.scans_in_use())  # what a killed command left
            if error := excess_loss(plan, report):
                raise error
            return Result(output.root, report, up_to_date=True)

        if card != CARD and goal.writes_data:
            warn(
                f"{output.uri(CARD)} has been edited, so it is kept. The card with this run's figures is {card}.",
                "card_kept",
            )
        report, tables, new = _stages(plan, old, start, began, progress)
        if error := excess_loss(plan, report):
            leave_for_review(plan, lease, old, new, report, tables, error)
            raise error
        if goal.publishes:
            progress.stage("Publishing")
            new.files.update(staged_summaries(output, report, tables, **_beside_data(plan, report, card)))
            new = publish(output, lease, old, new, goal.writes_data, partial(record_settings, output, settings))
            sweep(output, lease, new, plan.scans_in_use())
    return Result(output.root, report)
