"""Add up a run's tally into its report."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from decontam_spark.config import Settings
from decontam_spark.matchers.index import Index
from decontam_spark.report.model import BenchmarkResult, Documents, Report, Text, Work
from decontam_spark.stages.tally import Tally
from decontam_spark.version import __version__


def _benchmarks(tally: Tally, index: Index, settings: Settings) -> list[BenchmarkResult]:
    leaked = Counter(index.name(item)[0] for item in tally.leaked_items)
    unprotected = index.unprotected()
    return [
        BenchmarkResult(
            name=info.name,
            source=info.source,
            revision=info.revision,
            items=info.items,
            unprotected_items=unprotected[info.name].total(),
            leaked_items=leaked[info.name],
            leaked_documents=tally.leaked_benchmarks[info.name],
            leaks={matcher: tally.matches[info.name, matcher, "leak"] for matcher in settings.matchers},
            spared=sum(tally.matches[info.name, matcher, "boilerplate"] for matcher in settings.matchers),
        )
        for info in index.header.benchmarks
    ]


def build_report(
    tally: Tally, index: Index, settings: Settings, boilerplate_ngrams: int, work: Work, warnings: Sequence[str]
) -> Report:
    totals = tally.totals
    fates = {name: totals[name] for name in ("unchanged", "cut", "dropped", "set_aside", "tagged", "pieces")}
    return Report(
        version=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        documents=Documents(read=totals["rows"], written=totals["rows_out"], **fates),
        text=Text(bytes_read=totals["text_bytes"], bytes_removed=totals["bytes_removed"]),
        benchmarks=_benchmarks(tally, index, settings),
        boilerplate_ngrams=boilerplate_ngrams,
        work=work,
        settings={"preset": settings.preset} | settings.of_stages("place", "index", "scan", "decide"),
        warnings=list(warnings),
    )
