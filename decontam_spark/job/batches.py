"""The engine, applied to a batch of rows. Files, DataFrames and strings all come through here."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.engine.copies import holds_copy, shares_a_run
from decontam_spark.engine.cut import Stretch, cut
from decontam_spark.engine.decide import canary_rows
from decontam_spark.engine.find import find
from decontam_spark.index.stored import Index
from decontam_spark.records import Array, Warn
from decontam_spark.sinks.edited import TAGS, Edits, Piece
from decontam_spark.sources.jsonl import labels_in
from decontam_spark.sources.other_text import other_strings
from decontam_spark.sources.part import Batch
from decontam_spark.specs import Columns, Cutting
from decontam_spark.text.tokens import Texts, Tokenised, as_texts, character_offsets, locate, tokenise

ALSO_IN = "also in "  # and a field's name: the total of rows dropped because it held their leak too
# Each piece of a row repeats its other fields. A row for which that would pass this size is dropped instead.
MOST_REPEATED_BYTES, _FEW_PIECES, TOO_LARGE_TO_REPEAT = 64 << 20, 8, "too large to repeat: "


class Edited(NamedTuple):
    edits: Edits
    stretches: list[tuple[Any, ...]]  # rows of evidence/cuts
    totals: Counter[str]


class _Leaking(NamedTuple):
    """The leaking rows of a batch."""

    places: list[int]
    texts: Texts
    leaks: pa.Table
    owners: Array  # for each leak, its document among `texts`

    def tokenised(self, index: Index) -> tuple[Tokenised, Array]:
        """The tokens, and where the leaks are among them."""
        tokens = tokenise(self.texts, index.folding)
        spans = np.stack([self.leaks[name].to_numpy() for name in ("first_token", "end_token")], axis=1)
        return tokens, spans + tokens.starts[self.owners, None]


def warn_of_unscanned(fields: Collection[str], warn: Warn) -> None:
    if fields:
        warn(
            f"Columns not scanned: {', '.join(sorted(fields))}. If you train on them, add them to --text-column. "
            "A row whose leak stands in one of them too is dropped, not cut."
        )


def scan_batch(batch: Batch, index: Index, seen: list[Array] | None = None, among: Array | None = None) -> pa.Table:
    matches = find(batch.texts, index, seen, among)
    return matches.set_column(0, "row", pa.array(batch.numbers[matches["row"].to_numpy()]))


def _leaking(batch: Batch, leaks: pa.Table) -> _Leaking | None:
    if not len(batch.numbers):
        return None
    rows = leaks["row"].to_numpy()
    first, end = rows.searchsorted((batch.numbers[0], batch.numbers[-1] + 1))
    places, owners = np.unique(batch.numbers.searchsorted(rows[first:end]), return_inverse=True)
    return _Leaking(places.tolist(), batch.texts.take(places), leaks[first:end], owners) if end > first else None


def tag_batch(batch: Batch, leaks: pa.Table, index: Index, columns: Columns) -> Edits:
    """`leaks` may have other batches' rows too."""
    tags: Edits = {}
    if found := _leaking(batch, leaks):
        # A whole row's fields may be joined in another order when it is read again, so the scan's offsets stand.
        stored = np.stack([found.leaks["start"], found.leaks["end"]], axis=1)
        spans = (stored if columns.whole_rows else locate(*found.tokenised(index)).characters).tolist()
        for owner, (start, end), leak in zip(found.owners, spans, found.leaks.to_pylist(), strict=True):
            benchmark, item = index.name(leak["item"])
            leak |= {"start": start, "end": end, "benchmark": benchmark, "item": item}
            tags.setdefault(found.places[owner], []).append({name: leak[name] for name in TAGS.value_type.names})
    return tags


def _only(rows: pa.RecordBatch, chosen: Array, columns: Columns) -> pa.RecordBatch:
    """The chosen rows, without a copy of their text."""
    rows = rows.select([at for at, name in enumerate(rows.schema.names) if name not in columns.text])
    try:
        return rows.filter(chosen)
    except pa.ArrowNotImplementedError:  # string views
        return rows


def _plans(
    batch: Batch, found: _Leaking, index: Index, columns: Columns, cutting: Cutting
) -> list[tuple[list[Stretch], str | None]]:
    """For each leaking row, its stretches, and the other field for whose sake it is dropped, if any."""
    if cutting.action == "drop":
        sizes = np.diff(character_offsets(found.texts, found.texts.offsets)).tolist()
        return [([Stretch(0, size, "dropped")], None) for size in sizes]
    (tokens, spans), plans = found.tokenised(index), []
    chosen = np.isin(np.arange(len(batch.rows)), found.places)
    fields = (as_texts(some) for _, some in other_strings(_only(batch.rows, chosen, columns), columns.text))
    suspects = set(found.owners[shares_a_run(fields, tokens, spans)].tolist())
    bounds, marked = found.owners.searchsorted(np.arange(len(found.places) + 1)), canary_rows(found.leaks)
    for owner, (place, stretches) in enumerate(zip(found.places, cut(tokens, spans, cutting), strict=True)):
        pieces, also_in = sum(stretch.fate == "piece" for stretch in stretches), None
        is_marked = bool(marked) and batch.numbers[place] in marked
        if pieces and not is_marked and (owner in suspects or pieces > _FEW_PIECES):
            own = spans[bounds[owner] : bounds[owner + 1]]
            for name, some in other_strings(batch.rows[place : place + 1], columns.text):
                too_large = pieces > _FEW_PIECES and pieces * some.nbytes > MOST_REPEATED_BYTES
                if too_large or holds_copy(as_texts(some), tokens, own, index.matching.ngram):
                    also_in = TOO_LARGE_TO_REPEAT + name if too_large else name
                    break
        dropped = is_marked or also_in is not None
        plans.append(([Stretch(0, stretches[-1].end, "dropped")] if dropped else stretches, also_in))
    return plans


def edit_batch(batch: Batch, leaks: pa.Table, shard: str, index: Index, columns: Columns, cutting: Cutting) -> Edited:
    """What the action makes of the leaking rows. `leaks` may have other batches' rows too."""
    if cutting.action == "tag":
        return Edited(tags := tag_batch(batch, leaks, index, columns), [], Counter(tagged=len(tags)))
    edited = Edited({}, [], Counter())
    if (found := _leaking(batch, leaks)) is None:
        return edited
    parents, plans = labels_in(batch, columns.id, found.places), _plans(batch, found, index, columns, cutting)
    for place, parent, (stretches, also_in) in zip(found.places, parents, plans, strict=True):
        row, pieces = int(batch.numbers[place]), edited.edits.setdefault(place, [])
        text = batch.texts[place] if len(stretches) > 1 else ""
        for start, end, fate in stretches:
            piece_id = f"{f'{shard}:{row}' if parent is None else parent}#{start}-{end}"
            shown = piece_id if fate == "piece" and columns.id else None
            edited.stretches.append((shard, row, parent, start, end, fate, shown, also_in))
            if fate == "piece":
                pieces.append(Piece(piece_id, text[start:end]))
        kept = sum(len(piece.text) if piece.text.isascii() else len(piece.text.encode()) for piece in pieces)
        removed = int(batch.texts.offsets[place + 1] - batch.texts.offsets[place]) - kept
        edited.totals["cut" if pieces else "dropped"] += 1
        edited.totals["pieces"] += len(pieces)
        edited.totals["bytes_removed"] += removed
        if also_in is not None:
            edited.totals[also_in if also_in.startswith(TOO_LARGE_TO_REPEAT) else ALSO_IN + also_in] += 1
    return edited
