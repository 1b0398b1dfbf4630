"""Both passes over Arrow batches that are handed in, for callers that have no files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.corpus.part import Batch
from decontam_spark.matchers.index import Index
from decontam_spark.stages.count import Boilerplate, count_documents
from decontam_spark.stages.decide import decide_all
from decontam_spark.stages.edit import Ledger, edit_batch
from decontam_spark.stages.scan import scan_batch
from decontam_spark.text.tokens import as_texts

COUNTS = pa.schema([("matcher", pa.string()), ("ngram", pa.int64()), ("documents", pa.int64())])


def _scanned(settings: Settings, index: Index, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Batch, pa.Table]]:
    done = 0
    for rows in batches:
        batch = Batch(rows, np.arange(done, done + len(rows)))
        yield batch, scan_batch(batch, as_texts(rows[settings.text_column]), index, settings)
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
        edited = edit_batch(batch, leaks, name, index, settings, Ledger())
        if edited:
            yield pa.concat_batches(edited)
