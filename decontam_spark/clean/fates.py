"""What becomes of a leaking row. Every rule for cutting it into pieces or dropping it whole is here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.clean.copies import holds_copy, shares_a_run
from decontam_spark.clean.cut import Stretch, cut, cut_evenly, with_pieces_cut
from decontam_spark.clean.leaking import LeakingRows
from decontam_spark.clean.results import GROUNDS, MOST_REPEATED_BYTES, TOO_LARGE_TO_REPEAT
from decontam_spark.clean.widening import widened
from decontam_spark.detect.find import SIZES
from decontam_spark.detect.index.stored import Index
from decontam_spark.records import NO_ITEM, Array
from decontam_spark.rows.batch import MOST_DOCUMENT_BYTES, Batch
from decontam_spark.rows.code import FIELDS
from decontam_spark.rows.other_text import other_strings
from decontam_spark.settings.specs import Columns, Cutting
from decontam_spark.text.tokens import Tokenised, as_texts, character_offsets

_FEW_PIECES = 8  # whose repeats are never too large
# Spam that repeats a short question can show one more leak after every cut, and each time it is all scanned again.
_MOST_ROUNDS = 20
# What stands around such a leak is more of the same: other solutions, other tests, the rest of a rollout.
_ROLES_OF_CODE = ("solution", "tests", "patch", "calls", "query")


class Fate(NamedTuple):
    stretches: list[Stretch]  # which cover the row's text
    also_in: str | None = None  # the other field for whose sake the row is dropped
    reason: str | None = None  # why it is dropped whole


class Estimate(NamedTuple):
    is_dropped: bool
    bytes_removed: int
    reason: str | None


def cutting_for(cutting: Cutting, columns: Columns) -> Cutting:
    """Drop instead of excising where a row's text is spread over several fields, and so cannot be cut."""
    return replace(cutting, action="drop") if cutting.action == "excise" and columns.whole_rows else cutting


def cutting_in_round(cutting: Cutting, number: int) -> Cutting:
    """Cut all of a piece that still leaks after many rounds of cutting."""
    return cutting if number <= _MOST_ROUNDS else replace(cutting, unit="characters", window=MOST_DOCUMENT_BYTES)


def _reason_to_drop(leak: Mapping[str, Any], cutting: Cutting) -> str | None:
    if leak["item"] == NO_ITEM:
        return "blocked source"
    if leak["kind"] == "canary":  # which marks all of its document
        return "canary"
    if cutting.action == "drop" or leak["form"] == FIELDS:
        return "not to be cut"
    if cutting.drop_code and leak["form"]:  # whose pieces would not parse
        return str(leak["form"])
    if cutting.drop_code and leak["role"] in _ROLES_OF_CODE:
        return f"leaks {leak['role']}"
    return None


def _dropped_outright(leaks: pa.Table, cutting: Cutting) -> dict[int, str]:
    """Give the rows that go whole, wherever their leaks lie, each with the reason of its first such leak."""
    dropped: dict[int, str] = {}
    for leak in leaks.select(["row", "item", *GROUNDS]).to_pylist():
        if reason := _reason_to_drop(leak, cutting):
            dropped.setdefault(leak["row"], reason)
    return dropped


def _within_limit(stretches: list[Stretch], cutting: Cutting) -> list[Stretch]:
    """Drop a document that falls into more than --max-pieces, short ones included."""
    pieces = sum(stretch.fate != "cut" for stretch in stretches)
    return [Stretch(0, stretches[-1].end, "dropped")] if 0 < cutting.max_pieces < pieces else stretches


def _reason_of(stretches: list[Stretch]) -> str | None:
    """Say why a row that has been through `_within_limit` is dropped. None if it is not."""
    return "too many pieces" if stretches[0].fate == "dropped" else None


def _other_fields(batch: Batch, places: Sequence[int], columns: Columns) -> Iterator[pa.Array]:
    """Give the strings in the other fields of at least these rows, without copying their text."""
    rows = batch.rows.select([at for at, name in enumerate(batch.rows.schema.names) if name not in columns.text])
    try:
        rows = rows.filter(np.isin(np.arange(len(rows)), places))
    except pa.ArrowNotImplementedError:  # string views, of which all rows are then looked at
        rows = batch.rows
    return (strings for _, strings in other_strings(rows, columns.text))


def _field_in_the_way(
    row: pa.RecordBatch, pieces: int, tokens: Tokenised, leaks: Array, columns: Columns, ngram: int
) -> str | None:
    """Name a field that the row's pieces must not repeat, since it holds the leak too, or is too large."""
    for name, strings in other_strings(row, columns.text):
        if pieces > _FEW_PIECES and pieces * strings.nbytes > MOST_REPEATED_BYTES:
            return TOO_LARGE_TO_REPEAT + name
        if holds_copy(as_texts(strings), tokens, leaks, ngram):
            return name
    return None


def uncut(leaking: LeakingRows) -> dict[int, Fate]:
    """Give each leaking row, by its place, as the one piece that it is before any cut."""
    sizes = np.diff(character_offsets(leaking.texts, leaking.texts.offsets)).tolist()
    return {place: Fate([Stretch(0, size, "piece")]) for place, size in zip(leaking.places, sizes, strict=True)}


def fates_of(
    batch: Batch, leaking: LeakingRows, before: Mapping[int, Fate], index: Index, columns: Columns, cutting: Cutting
) -> dict[int, Fate]:
    """Give the fate of each row that has a leaking piece, by its place. `before` has the rows' fates so far."""
    dropped, fates = _dropped_outright(leaking.leaks, cutting), {}
    for place in leaking.places:
        whole = [Stretch(0, before[place].stretches[-1].end, "dropped")]
        fates[place] = Fate(whole, reason=dropped.get(int(batch.numbers[place])))
    if (to_cut := leaking.only(~np.isin(leaking.leaks["row"].to_numpy(), list(dropped)))) is None:
        return fates

    leaking = to_cut
    tokens, spans = leaking.tokenised(index)
    places = np.array(leaking.places)[leaking.owners]  # by leak
    fields = map(as_texts, _other_fields(batch, leaking.places, columns))
    may_be_copied = set(places[shares_a_run(fields, tokens, spans)].tolist())
    cuts: dict[int, dict[int, list[Stretch]]] = {place: {} for place in leaking.places}
    wide = widened(leaking, tokens, spans, list(cut(tokens, spans, cutting)), cutting)
    for place, start, (stretches, is_solved_problem) in zip(leaking.places, leaking.starts, wide, strict=True):
        if is_solved_problem and len(before[place].stretches) == 1:  # all of a row, and not just a piece of one
            fates[place] = fates[place]._replace(reason="problem with its solution")
            del cuts[place]
        else:
            cuts[place][start] = stretches
    for place, own_cuts in cuts.items():
        stretches, field = _within_limit(with_pieces_cut(before[place].stretches, own_cuts), cutting), None
        pieces = sum(stretch.fate == "piece" for stretch in stretches)
        if pieces and (place in may_be_copied or pieces > _FEW_PIECES):
            first, end = places.searchsorted((place, place + 1))
            row = batch.rows[place : place + 1]
            field = _field_in_the_way(row, pieces, tokens, spans[first:end], columns, index.matching.ngram)
        if field is None:
            fates[place] = Fate(stretches, reason=_reason_of(stretches))
        else:
            fates[place] = fates[place]._replace(also_in=field, reason="another field")
    return fates


def estimated_fates(matches: pa.Table, leaks: pa.Table, cutting: Cutting) -> Iterator[Estimate]:
    """Estimate the fates from stored matches alone. A document's tokens are taken to be all of one size."""
    sizes = {row: rest for row, *rest in zip(*matches.select(["row", *SIZES]).to_pydict().values(), strict=True)}
    dropped = _dropped_outright(leaks, cutting)
    runs = zip(*leaks.select(["row", "first_token", "end_token"]).to_pydict().values(), strict=True)
    for row, own in groupby(runs, lambda run: run[0]):
        tokens, words, characters, size = sizes[row]
        if row in dropped:
            yield Estimate(True, size, dropped[row])
            continue
        length = words if cutting.unit == "tokens" else characters
        scale = length / tokens
        spans = [(round(first * scale), round(end * scale)) for _, first, end in own]
        stretches = _within_limit(cut_evenly(spans, length, cutting), cutting)
        kept = sum(end - start for start, end, fate in stretches if fate == "piece") / max(1, length)
        yield Estimate(not kept, round(size * (1 - kept)), _reason_of(stretches))
