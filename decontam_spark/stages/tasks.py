"""What one Spark task does. Each yields (key, value); values with equal keys are joined with `update`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from decontam_spark.corpus.part import Part
from decontam_spark.matchers.index import Index
from decontam_spark.stages.count import Boilerplate, above, count_documents
from decontam_spark.stages.job import Job
from decontam_spark.stages.rewrite import Published, rewrite_part
from decontam_spark.stages.scan import scan_part, stored_scan
from decontam_spark.stages.tally import Tally

TOTALS = "totals"
Keyed = Iterator[tuple[Any, Any]]


def scan_task(job: Job, index: Index, parts: Sequence[Part]) -> Keyed:
    for part in parts:
        stored = stored_scan(job, part)
        scan = stored or scan_part(job, index, part)
        yield from count_documents(scan.matches)
        yield TOTALS, Counter(parts_scanned=int(stored is None))


def keep_common(max_docs: int, index: Index, key: Any, value: Any) -> Keyed:
    """Run after the shuffle, so that only the boilerplate reaches the driver."""
    yield key, value if key == TOTALS else above(value, max_docs)


def rewrite_task(job: Job, index: Index, work: Sequence[tuple[Part, Published]], boilerplate: Boilerplate) -> Keyed:
    tally = Tally()
    for part, published in work:
        tally.update(rewrite_part(job, index, boilerplate, part, published))
    yield TOTALS, tally
