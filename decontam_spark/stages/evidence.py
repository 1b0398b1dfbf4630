"""The tables under evidence/. They hold positions and ids, never text: a careless glob must not train on leaks."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.corpus.formats import is_json
from decontam_spark.corpus.part import Part, Unreadable
from decontam_spark.matchers.index import Index
from decontam_spark.stages.count import Counts, above
from decontam_spark.stages.tally import Tally

_PLACE = [("shard", pa.string()), ("row", pa.int64()), ("id", pa.string()), ("start", pa.int64()), ("end", pa.int64())]
_ITEM = [("benchmark", pa.string()), ("item", pa.string())]

MATCHES = pa.schema(
    [
        *_PLACE,
        *_ITEM,
        ("matcher", pa.string()),
        ("score", pa.float64()),
        ("whole", pa.bool_()),
        ("decision", pa.string()),
        ("shared_with", pa.list_(pa.struct(_ITEM))),
    ]
)
CUTS = pa.schema([*_PLACE, ("fate", pa.string()), ("piece_id", pa.string())])
UNREADABLE = pa.schema([("shard", pa.string()), ("row", pa.int64()), ("line", pa.int64()), ("reason", pa.string())])
BY_PART = {"matches": MATCHES, "cuts": CUTS, "unreadable": UNREADABLE}
BOILERPLATE = pa.schema(
    [("ngram", pa.int64()), ("matcher", pa.string()), ("documents", pa.int64()), *_ITEM, ("token", pa.int64())]
)
ITEMS = pa.schema(
    [
        *_ITEM,
        ("row", pa.int64()),
        ("unprotected", pa.string()),
        ("leaked_documents", pa.int64()),
        ("spared_documents", pa.int64()),
        ("best_score", pa.float64()),
    ]
)


def as_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def _names(index: Index, items: pa.Array) -> list[pa.Array]:
    return [index.items[name].take(items).combine_chunks() for name in ("benchmark", "id")]


def match_table(shard: str, matches: pa.Table, decisions: Sequence[str], index: Index) -> pa.Table:
    others = matches["others"].combine_chunks()
    shared = pa.StructArray.from_arrays(_names(index, others.values), ["benchmark", "item"])
    columns = [
        pa.repeat(shard, len(matches)),
        *matches.select(["row", "id", "start", "end"]).columns,
        *_names(index, matches["item"]),
        *matches.select(["matcher", "score", "whole"]).columns,
        pa.array(decisions, pa.string()),
        pa.ListArray.from_arrays(others.offsets, shared),
    ]
    return pa.table(columns, schema=MATCHES)


def unreadable_table(part: Part, unreadable: Sequence[Unreadable]) -> pa.Table:
    rows = [
        {"shard": part.shard, "row": row, "line": row + 1 if is_json(part.file) else None, "reason": reason}
        for row, reason in unreadable
    ]
    return pa.Table.from_pylist(rows, UNREADABLE)


def boilerplate_table(counts: Counts, max_docs: int, index: Index) -> pa.Table:
    tables = [BOILERPLATE.empty_table()]
    for matcher, all_counts in sorted(counts.items()):
        ids, documents = np.array(sorted(above(all_counts, max_docs).items()), np.int64).reshape(-1, 2).T
        entries = index.entries.start.searchsorted(ids, "right") - 1
        names = _names(index, pa.array(index.entries.item[entries]))
        columns = [ids, pa.repeat(matcher, len(ids)), documents, *names, ids - index.entries.start[entries]]
        tables.append(pa.table(columns, schema=BOILERPLATE))
    return pa.concat_tables(tables)


def item_table(tally: Tally, index: Index) -> pa.Table:
    numbers = range(len(index.items))
    columns = [
        *index.items.select(["benchmark", "id", "row", "unprotected"]).columns,
        [tally.leaked_items.get(number, 0) for number in numbers],
        [tally.spared_items.get(number, 0) for number in numbers],
        [tally.best_scores.get(number) for number in numbers],
    ]
    return pa.table(columns, schema=ITEMS)
