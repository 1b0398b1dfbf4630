"""The `ngram` matcher: exact n-grams, grouped into one match for each copy of an item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from decontam_spark.detect.candidates import Candidate, Shared
from decontam_spark.detect.exact.claims import MOST_CANDIDATES, SCORE, Claims, Hits, Tables, claim_hits
from decontam_spark.detect.exact.crowds import NO_CROWDS, Crowds
from decontam_spark.detect.exact.fragments import build_fragments, find_fragments
from decontam_spark.detect.exact.short_items import ShortItems, build_short_items, find_short_items, may_stand
from decontam_spark.detect.index.entries import Material
from decontam_spark.detect.index.grams import PLAIN
from decontam_spark.detect.index.parts import ItemParts, build_parts
from decontam_spark.detect.index.stored import Index, named
from decontam_spark.detect.judge.origins import Origin
from decontam_spark.detect.overlaps import unsettled
from decontam_spark.records import Array
from decontam_spark.settings.specs import Matching
from decontam_spark.text.grams import GramTable, by_segment, find_grams
from decontam_spark.text.tokens import Tokenised, Tokens

_NONE = np.frombuffer(b"", bool)
_NO_PARTS = ItemParts(*(np.frombuffer(b"", kind) for kind in ("i8", "i8", "i4", "u1", "u8", "i4", "i4", "i4", "?")))


def build(material: Material, shared: Shared, matching: Matching) -> Mapping[str, Array]:
    """Its table of n-grams is the index's own, since other matchers and the reports use it too."""
    if not matching.whole_items:
        return {}
    parts = build_parts(material)
    standing = may_stand(material) & (parts.question_content > 0) & matching.judge
    anchors, short_items, crowds = build_short_items(material, shared.grams, parts, standing, matching)
    return (
        named("parts", parts)
        | named("anchors", anchors)
        | named("phrases", short_items)
        | named("crowds", crowds)
        | {"standing": standing}
        | build_fragments(material, matching)
    )


def _matches(
    tokens: Tokens, rows: Array, short_items: Sequence[tuple[int, Candidate]], index: Index
) -> Iterator[Candidate]:
    if not len(rows):
        yield from (each for _, each in short_items)
        return
    ids, (free, held) = index.table.positions[rows[:, 2]], np.empty((2, len(rows)), bool)
    starts, marks = rows[:, 0].astype(np.int64), np.empty(index.longest_entry, np.uint8)
    hits = Hits(
        tokens.prefix, tokens.kinds, tokens.starts, rows, starts, ids, index.grams.grade[ids], free, held, marks
    )
    tables = Tables(index.table, index.grams, index.entries, index.parts or _NO_PARTS)
    whole = [(start, each) for start, each in short_items if each.whole]
    places = np.array([(start, each.first, each.end, each.entry) for start, each in whole], np.int64).reshape(-1, 4)
    # The rarest n-grams go first, since they name the item best.
    seeds = np.flatnonzero(hits.grades == PLAIN)
    seeds = seeds[np.argsort(index.grams.copies[ids[seeds]], kind="stable")]
    room = np.array([len(whole) + len(rows) // 4, 2 * len(rows), len(rows) // 4]) + 256
    while True:
        claims = Claims(np.empty((room[0], 7)), np.empty(room[1], np.int32), np.empty(room[2], np.int64), 0 * room)
        claim_hits(hits, tables, places, seeds, claims)
        if (claims.used <= room).all():
            break
        room = claims.used + MOST_CANDIDATES
    yield from (each for _, each in short_items if not each.whole)
    found, others, keys_from, others_from = (
        claims.matches[: claims.used[0]],
        claims.others[: claims.used[2]].tolist(),
        0,
        0,
    )
    for number, (row, score) in enumerate(zip(found.astype(np.int64).tolist(), found[:, SCORE].tolist(), strict=True)):
        first, end, entry, is_whole, _, keys_end, others_end = row
        rivals = whole[number][1].others if number < len(whole) else others[others_from:others_end]
        origin = Origin.SHORT_ITEM if number < len(whole) else Origin.NGRAMS
        yield Candidate(origin, first, end, entry, score, is_whole > 0, claims.keys[keys_from:keys_end], rivals)
        keys_from, others_from = keys_end, others_end


def _hits(tokens: Tokens, index: Index) -> Array:
    # A long run of zeros or of a template starts no match, so its repeats need not be kept.
    return find_grams(tokens, index.table, repeats=index.grams.grade)


def _short_items(tokens: Tokens, index: Index) -> dict[int, list[tuple[int, Candidate]]]:
    if not (index.parts and len(index.arrays["phrases.key"])):
        return {}
    tables = index.group("anchors", GramTable), index.group("phrases", ShortItems)
    crowds = index.group("crowds", Crowds) if "crowds.key" in index.arrays else NO_CROWDS
    standing = index.arrays["standing"] if index.judges else _NONE  # only the judge can tell whether one does
    return find_short_items(tokens, *tables, crowds, index.parts, standing, index.segments)


def _takes_fragments(index: Index) -> bool:
    return index.judges and index.matching.whole_items


def find(tokens: Tokenised, index: Index, exact: Sequence[Candidate]) -> Iterable[Candidate]:
    rows, short_items = by_segment(_hits(tokens, index), index.table, index.segments.token), _short_items(tokens, index)
    found = [
        each
        for segment in sorted({*rows[:, 4].tolist(), *short_items})
        for each in _matches(tokens, rows[rows[:, 4] == segment], short_items.get(segment, ()), index)
    ]
    fragments = find_fragments(tokens, index, found) if _takes_fragments(index) else []
    return [*found, *unsettled(fragments, found, index)]
