"""Both passes over Arrow batches that are handed in, for callers that have no files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.corpus.edited import edited_rows
from decontam_spark.corpus.part import Batch
from decontam_spark.corpus.texts import batch_of
from decontam_spark.errors import InputError
from decontam_spark.matchers.index import Index
from decontam_spark.stages.count import Boilerplate, count_documents
from decontam_spark.stages.decide import decide_all
from decontam_spark.stages.edit import Ledger, plan_edits
from decontam_spark.stages.scan import scan_batch

COUNTS = pa.schema([("matcher", pa.string()), ("ngram", pa.int64()), ("documents", pa.int64())])


def _scanned(settings: Settings, index: Index, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Batch, pa.Table]]:
    done = 0
    for rows in batches:
        batch = batch_of(rows, np.arange(done, done + len(rows)), settings)
        if batch.unreadable:  # there is no evidence in which to list it
            raise InputError(f"A row {batch.unreadable[0].reason}. Mend it, or filter it out.")
        yield batch, scan_batch(batch, index, settings)
        done += len(rows)


def add_counts(all_matches: Iterable[pa.Table]) -> dict[str, Counter[int]]:
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for matches in all_matches:
        for (matcher, _), some in count_documents(matches):
            counts[matcher].update(some)
    return counts


def count_batches(settings: Settings, index: Index, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for matcher, counts in add_counts(matches for _, matches in _scanned(settings, index, batches)).items():
        yield pa.record_batch([[matcher] * len(counts), list(counts), list(counts.values())], schema=COUNTS)


def clean_batches(
    settings: Settings, index: Index, batches: Iterable[pa.RecordBatch], name: str, boilerplate: Boilerplate
) -> Iterator[pa.RecordBatch]:
    """Each batch is scanned again as it is edited, so no offset can be stale."""
    for batch, matches in _scanned(settings, index, batches):
        leaks = decide_all(matches, index, boilerplate, settings)[1]
        edited = edited_rows(batch.rows, plan_edits(batch, leaks, name, index, settings, Ledger()), settings)
        if edited:
            yield pa.concat_batches(edited)
