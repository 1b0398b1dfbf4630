"""The closing tables of a run."""

import shlex
from collections import Counter
from collections.abc import Sequence

from rich.filesize import decimal

from decontam_spark.cli.inputs import show_inputs
from decontam_spark.cli.terminal import say, show_table
from decontam_spark.escapes import visible
from decontam_spark.evidence.report.excerpts import as_flags, blocking_flags, canary_matches, cut_heading, kind_counts
from decontam_spark.evidence.report.model import BenchmarkResult, Report
from decontam_spark.notices import Notice
from decontam_spark.output.history import Run
from decontam_spark.runs.run import Result
from decontam_spark.settings.specs import ALL_TEXT


def _show_preview(report: Report) -> None:
    rows = [
        (as_flags(choice.changes) or "these settings", choice.cut, choice.dropped, decimal(choice.bytes_removed))
        for choice in report.preview
    ]
    show_table(["Estimated, with", "Cut", "Dropped", "Text removed"], rows)


def _share_leaked(benchmark: BenchmarkResult) -> float:
    return benchmark.leaked_items / max(1, benchmark.items)


def _show_benchmarks(report: Report) -> None:
    """Rank those that leaked, and only name the rest."""
    leaked = [each for each in report.benchmarks if each.leaked_documents]
    rows = [
        (
            each.name,
            each.items,
            each.unprotected_items,
            each.leaked_items,
            f"{_share_leaked(each):.2%}",
            sum(each.leaks.values()),
            each.leaked_documents,
            each.partly_protected_items,
        )
        for each in sorted(leaked, key=_share_leaked, reverse=True)
    ]
    if rows:
        header = ["Benchmark", "Items", "Unprotected", "Items leaked", "Share", "Leaks", "In documents"]
        show_table([*header, "Partly protected"], rows)
    if others := [each.name for each in report.benchmarks if not each.leaked_documents]:
        where = " in what was scanned" if report.kept and report.kept.not_scanned else ""
        say(f"No leak found{where} of {len(others):,} of {len(report.benchmarks):,} benchmarks: {', '.join(others)}.\n")


def _show_own_figures(run: Run) -> None:
    say(
        f"This run: {run.new_shards:,} new and {run.changed_shards:,} changed shards, with {run.own.read:,} documents, "
        f"of which {run.own.cut:,} cut and {run.own.dropped:,} dropped."
    )


def show_warnings(report: Report, said: Sequence[Notice]) -> None:
    """Fold the routine warnings into a line, and end with the others.

    A run with nothing to do has an earlier run's report, and may have `said` more than that did.
    """
    notices = {visible(each.message): each for each in (*report.warning_details, *said)}
    if routine := Counter(each.code for each in notices.values() if each.weight == "routine"):
        counts = ", ".join(f"{code.replace('_', ' ')} ({count:,})" for code, count in routine.most_common())
        say(f"Routine notes, which the report has in full: {counts}.", "dim")
    urgent = [f"{message} [{each.code}]" for message, each in notices.items() if each.weight == "attention"]
    urgent += [message for message in report.warnings if message not in notices]  # an old report has no weights
    if urgent:
        say("\nNeeds attention:", "bold yellow")
    for line in urgent:
        say(f"- {line}", "yellow")


def show_summary(result: Result, published: bool = True) -> None:
    report = result.report
    documents, text, settings = report.documents, report.text, report.settings
    tagged, kinds = settings["action"] == "tag", kind_counts(report)
    spared = "Matches spared" if report.judged or report.spared_kinds else "Matches spared as boilerplate"
    columns = ", ".join(settings["text_column"]).replace(ALL_TEXT, "all")
    rows: list[tuple[str, object]] = [
        ("Matchers", ", ".join(settings["matchers"])),
        *([("Column scanned", columns)] if len(report.inputs) < 2 else []),  # each of several has its own
        *((f"{each.format} snapshot", each.snapshot) for each in report.tables),
        ("Documents in", documents.read),
        ("  unchanged", documents.unchanged),
        *([("    of which tagged", documents.tagged)] if tagged else []),
        ("  cut", documents.cut),
        ("  dropped", documents.dropped),
        *((f"    {reason}", count) for reason, count in report.dropped_for.items()),
        *([("  set aside", documents.set_aside)] if documents.set_aside else []),
        *([("Rows out", documents.written)] if report.has_data else []),
        ("Text in", decimal(text.bytes_read)),
        ("Text removed", f"{decimal(text.bytes_removed)} ({text.bytes_removed / max(1, text.bytes_read):.2%})"),
        (spared, sum(each.spared for each in kinds)),
    ]
    if report.blocked:
        rows.append(("Documents from blocked sources", report.blocked.documents))
    if report.repositories:
        rows.append(
            ("Documents from the benchmarks' repositories", sum(each.documents for each in report.repositories))
        )
    if report.kept:
        rows.append(("Gone shards whose copies are kept", report.kept.shards))
    if report.decisions:
        rows.append(("Decisions in force", len(report.decisions)))
    if report.canaries:
        rows.append(("Canary strings looked for", sum(each.strings for each in report.canaries)))
        rows.append(("Canary matches found", canary_matches(report)))
    if not report.has_data:
        say("No data is written.\n")
    show_table(None, rows)
    show_inputs(report)
    _show_benchmarks(report)
    if report.cut_kinds or report.spared_kinds:
        show_table(["Kind of match", cut_heading(report), "Spared"], kinds)
    if report.preview:
        _show_preview(report)
    if not published:
        return
    if documents.pieces > documents.cut and not settings["id_column"]:
        say("The pieces of a cut document repeat its other columns. --id-column gives each piece an id of its own.")
    if report.spared_kinds:
        verb = "tag" if tagged else "cut"
        say(f"To {verb} the spared matches too: decontam apply {shlex.quote(result.output)} --cut all")
    if flags := blocking_flags(report):
        say(f"To drop the documents from the benchmarks' repositories, run again with: --overwrite {flags}")
    work = report.work
    if result.up_to_date:
        say("Nothing has changed since the last run.")
    else:
        done = f"Scanned {work.parts_scanned:,} and wrote {work.parts_written:,} of {work.parts:,} files"
        rest = "; the rest was done before" * (work.parts_scanned < work.parts)
        say(f"{done} in {work.seconds} s, {work.executor}{rest}.")
        if len(report.history) > 1 and ((last := report.history[-1]).new_shards or last.changed_shards):
            _show_own_figures(last)
    data = "Tagged data, leaks and all" if tagged else "Clean data"
    say(f"{data}: {result.data}" if report.has_data else f"Next:       decontam apply {shlex.quote(result.output)}")
    say(f"Report:     {result.output}/report.html")
