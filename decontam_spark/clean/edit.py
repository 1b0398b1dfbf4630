"""Turn the fates of leaking rows into edits, and into the record of them."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from decontam_spark.clean.fates import Fate
from decontam_spark.clean.leaking import LeakingRows
from decontam_spark.clean.results import ALSO_IN, DROPPED_FOR, NULLED, TOO_LARGE_TO_REPEAT, Edited
from decontam_spark.detect.index.stored import Index
from decontam_spark.records import NO_ITEM, Array
from decontam_spark.rows.batch import Batch
from decontam_spark.rows.code import FIELDS
from decontam_spark.rows.edited import TAGS, Edits, Piece
from decontam_spark.rows.labels import labels_in
from decontam_spark.rows.measures import measures_in_schema
from decontam_spark.settings.specs import Columns
from decontam_spark.text.tokens import locate


def tags_of(leaking: LeakingRows, index: Index, columns: Columns) -> Edits:
    """Describe each row's leaks, as the `contamination` column does."""
    # Fields may be joined in another order when read again, so for those the scan's offsets stand.
    if columns.whole_rows:
        return tags_at_offsets(leaking, index)
    spans = _offsets(leaking)
    is_joined = np.array([form == FIELDS for form in leaking.leaks["form"].to_pylist()], bool)
    has_tokens = (leaking.leaks["item"].to_numpy() != NO_ITEM) & ~is_joined
    if (of_items := leaking.only(has_tokens)) is not None:
        spans[has_tokens] = locate(*of_items.tokenised(index)).characters
    return _tags(leaking, spans, index)


def tags_at_offsets(leaking: LeakingRows, index: Index) -> Edits:
    """Describe each row's matches at their own offsets, whichever of their tokens are cut."""
    return _tags(leaking, _offsets(leaking), index)


def _offsets(leaking: LeakingRows) -> Array:
    return np.stack([leaking.leaks["start"], leaking.leaks["end"]], axis=1)


def _tags(leaking: LeakingRows, spans: Array, index: Index) -> Edits:
    tags: Edits = {}
    for owner, (start, end), leak in zip(leaking.owners, spans.tolist(), leaking.leaks.to_pylist(), strict=True):
        benchmark, item = index.name(leak["item"])
        leak |= {"start": start, "end": end, "benchmark": benchmark, "item": item}
        tags.setdefault(leaking.places[owner], []).append({name: leak[name] for name in TAGS.value_type.names})
    return tags


def _bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def pieces_of(batch: Batch, fates: Mapping[int, Fate], shard: str, columns: Columns) -> Edited:
    edited = Edited({}, [], Counter())
    parents = labels_in(batch, columns.id, list(fates))
    for parent, (place, (stretches, also_in, reason)) in zip(parents, fates.items(), strict=True):
        row, pieces = int(batch.numbers[place]), []
        name = f"{shard}:{row}" if parent is None else parent
        text = batch.texts[place] if len(stretches) > 1 else ""
        for start, end, fate in stretches:
            piece_id = f"{name}#{start}-{end}"
            shown_id = piece_id if fate == "piece" and columns.id else None
            edited.stretches.append((shard, row, parent, start, end, fate, shown_id, also_in, reason))
            if fate == "piece":
                pieces.append(Piece(piece_id, text[start:end]))
        size = int(batch.texts.offsets[place + 1] - batch.texts.offsets[place])
        edited.edits[place] = pieces
        edited.totals["cut" if pieces else "dropped"] += 1
        edited.totals["pieces"] += len(pieces)
        edited.totals["bytes_removed"] += size - sum(_bytes_in(piece.text) for piece in pieces)
        if reason is not None:
            edited.totals[DROPPED_FOR + reason] += 1
        if also_in is not None:
            edited.totals[also_in if also_in.startswith(TOO_LARGE_TO_REPEAT) else ALSO_IN + also_in] += 1
    if edited.totals["pieces"]:
        for column in measures_in_schema(batch.rows.schema, columns):
            edited.totals[NULLED + column] = edited.totals["pieces"]
    return edited
