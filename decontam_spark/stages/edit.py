"""Apply the action to the leaking rows of one Arrow batch. Other rows are passed on as slices."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.corpus.columns import TAG_COLUMN
from decontam_spark.corpus.part import Batch
from decontam_spark.matchers.index import Index
from decontam_spark.stages.decide import Leak, Leaks
from decontam_spark.stages.excise import in_characters, plan_cuts
from decontam_spark.text.tokens import Texts, as_texts

TAGS = pa.list_(
    pa.struct(
        [
            ("start", pa.int64()),
            ("end", pa.int64()),
            ("benchmark", pa.string()),
            ("item", pa.string()),
            ("matcher", pa.string()),
            ("score", pa.float64()),
        ]
    )
)
_MOST_SLICES = 32  # beyond this many edits in a batch, one copy is cheaper than the slices


@dataclass
class Ledger:
    """What the edits have done so far."""

    totals: Counter[str] = field(default_factory=Counter)
    stretches: list[dict[str, Any]] = field(default_factory=list)


def output_schema(schema: pa.Schema, settings: Settings) -> pa.Schema:
    if settings.action == "tag":
        return schema.append(pa.field(TAG_COLUMN, TAGS))
    if settings.action == "excise" and settings.id_column:
        place = schema.get_field_index(settings.id_column)
        if not pa.types.is_large_string(schema.field(place).type):
            return schema.set(place, schema.field(place).with_type(pa.string()))
    return schema


def tags(document: Texts, leaks: Sequence[Leak], index: Index, settings: Settings) -> list[dict[str, Any]]:
    spans = in_characters(document, [(leak.first, leak.end) for leak in leaks], settings.markup)
    return [
        dict(zip(TAGS.value_type.names, (*span, *index.name(leak.item), leak.matcher, leak.score), strict=True))
        for span, leak in zip(spans, leaks, strict=True)
    ]


def _pieces(
    document: Texts, leaks: Sequence[Leak], parent: str | None, shard: str, row: int, settings: Settings, ledger: Ledger
) -> Iterator[tuple[str, str]]:
    """The id and text of each piece that is kept."""
    stretches = plan_cuts(document, [(leak.first, leak.end) for leak in leaks], settings)
    kept = [stretch for stretch in stretches if stretch.fate == "piece"]
    ledger.totals.update({"cut" if kept else "dropped": 1, "pieces": len(kept)})
    ledger.totals["bytes_removed"] += int(document.offsets[1] - document.offsets[0])
    text = document.decode(*document.offsets) if kept else ""
    for start, end, fate in stretches:
        piece_id = f"{f'{shard}:{row}' if parent is None else parent}#{start}-{end}"
        stretch = {"shard": shard, "row": row, "id": parent, "start": start, "end": end, "fate": fate}
        ledger.stretches.append(stretch | {"piece_id": piece_id if fate == "piece" and settings.id_column else None})
        if fate == "piece":
            ledger.totals["bytes_removed"] -= len(text[start:end].encode())
            yield piece_id, text[start:end]


def _with_column(rows: pa.RecordBatch, name: str, values: pa.Array, schema: pa.Schema) -> pa.RecordBatch:
    columns = [values if each == name else column for each, column in zip(schema.names, rows.columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def edit_batch(
    batch: Batch, all_leaks: Leaks, shard: str, index: Index, settings: Settings, ledger: Ledger
) -> list[pa.RecordBatch]:
    rows = batch.rows
    leaks = {place: (row, all_leaks.by_row[row]) for place, row in all_leaks.among(batch.numbers).items()}
    schema = output_schema(rows.schema, settings)
    texts = as_texts(rows[settings.text_column])
    if settings.action == "tag":
        found: list[list[dict[str, Any]]] = [[]] * len(rows)
        for place, (_, some) in leaks.items():
            found[place] = tags(texts.document(place), some, index, settings)
        ledger.totals["tagged"] += len(leaks)
        return [pa.RecordBatch.from_arrays([*rows.columns, pa.array(found, TAGS)], schema=schema)]

    id_column = settings.id_column if settings.action == "excise" else None
    if id_column:
        rows = _with_column(rows, id_column, rows[id_column].cast(schema.field(id_column).type), schema)
    if not leaks:
        return [rows]
    parents, ids, pieces = [], [], []
    for place, (row, some) in leaks.items():
        parent = rows[settings.id_column][place].cast(pa.string()).as_py() if settings.id_column else None
        for piece_id, piece in _pieces(texts.document(place), some, parent, shard, row, settings, ledger):
            parents.append(place)
            ids.append(piece_id)
            pieces.append(piece)

    blank = _with_column(rows, settings.text_column, pa.nulls(len(rows), rows[settings.text_column].type), schema)
    new = blank.take(pa.array(parents, pa.int64()))
    new = _with_column(new, settings.text_column, pa.array(pieces, rows[settings.text_column].type), schema)
    if id_column:
        new = _with_column(new, id_column, pa.array(ids, schema.field(id_column).type), schema)
    slices, done = [], 0
    for place in leaks:
        first, end = bisect_left(parents, place), bisect_left(parents, place + 1)
        slices += [rows[done:place], new[first:end]]
        done = place + 1
    slices = [some for some in [*slices, rows[done:]] if len(some)]
    return [pa.concat_batches(slices)] if len(slices) > 2 * _MOST_SLICES else slices
