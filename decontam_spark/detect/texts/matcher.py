"""Find the units of which a document holds enough."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.candidates import Match
from decontam_spark.detect.index.grams import in_spans
from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.texts.rules import LEAST_RUN, MOST_BITS_A_WORD, ROLES, RULES, WORDS, bits_of
from decontam_spark.detect.texts.table import UnitTable
from decontam_spark.records import Array, merged
from decontam_spark.text.grams import GramTable, find_grams
from decontam_spark.text.tokens import Tokens

_TOGETHER = 300  # tokens that may lie between two parts of a unit, as a reply does between two turns
_UNBROKEN = 3  # tokens that may differ inside a stretch
_CONFIDENCE = 0.99
_NOUNS = {"translation": "text in one language", "calls": "expected calls"}


class Hits(NamedTuple):
    """N-grams of units in some documents, in order of unit and position."""

    unit: Array
    first: Array
    end: Array
    slot: Array

    def part(self, low: int, high: int) -> "Hits":
        return Hits._make(column[low:high] for column in self)


class Leak(NamedTuple):
    item: int
    role: int
    first: int
    end: int
    share: float


def _tables(arrays: Mapping[str, Array]) -> tuple[UnitTable, GramTable]:
    units = UnitTable._make(arrays[f"units.{name}"] for name in UnitTable._fields)
    return units, GramTable._make(arrays[f"units.table.{name}"] for name in GramTable._fields)


def _hits(tokens: Tokens, table: GramTable) -> Hits:
    first, end, slot = find_grams(tokens, table).T
    counts = table.keys.searchsorted(table.keys[slot], "right") - slot
    owner = np.repeat(np.arange(len(slot)), counts)
    slots = np.arange(len(owner)) + (slot - np.cumsum(counts) + counts)[owner]
    order = np.argsort(table.positions[slots], kind="stable")
    return Hits(table.positions[slots[order]], first[owner[order]], end[owner[order]], slots[order])


def _groups(breaks: Array) -> tuple[Array, Array]:
    """Give the first and end row of each group, from whether each row but the first begins one."""
    bounds = np.flatnonzero(np.concatenate([[True], breaks, [True]]))
    return bounds[:-1], bounds[1:]


def _places(hits: Hits, tokens: Tokens, units: UnitTable) -> Iterator[Hits]:
    """Group the hits of a unit that stand together, and leave out the groups that are too slight to weigh."""
    apart = (np.diff(hits.unit) != 0) | (np.diff(tokens.document_at(hits.first)) != 0)
    apart |= hits.first[1:] - hits.end[:-1] > _TOGETHER
    lows, highs = _groups(apart)
    run_lows, run_highs = _groups(apart | (np.diff(hits.first) != 1))
    runs = hits.end[run_highs - 1] - hits.first[run_lows]
    longest = np.maximum.reduceat(runs, run_lows.searchsorted(lows))
    unit = hits.unit[lows]
    share, stretch_bits = np.array([(each.share, each.stretch_bits) for each in RULES])[units.role[unit]].T
    least_hits = np.minimum(share * units.size[unit], stretch_bits / MOST_BITS_A_WORD / WORDS)
    for at in np.flatnonzero((longest >= LEAST_RUN) & (highs - lows >= least_hits)):
        yield hits.part(lows[at], highs[at])


def _bits(hits: Hits, tokens: Tokens) -> float:
    """Weigh the words that some hits cover. An n-gram that comes again adds nothing."""
    low, high = int(hits.first[0]), int(hits.end[-1])
    firsts = np.unique(hits.slot, return_index=True)[1]
    covered = in_spans(np.stack([hits.first[firsts], hits.end[firsts]], axis=1) - low, high - low)
    return bits_of(tokens.hashes(low, high)[covered], tokens.kinds[low:high][covered])


def _leaks_at(place: Hits, tokens: Tokens, units: UnitTable) -> Iterator[Leak]:
    unit = place.unit[0]
    item, role = int(units.item[unit]), int(units.role[unit])
    rule, share = RULES[role], len(np.unique(place.slot)) / int(units.size[unit])
    if share >= rule.share and _bits(place, tokens) >= rule.bits:
        yield Leak(item, role, int(place.first[0]), int(place.end[-1]), share)
        return
    lows, highs = _groups(place.first[1:] - place.end[:-1] > _UNBROKEN)
    for at in np.flatnonzero((place.end[highs - 1] - place.first[lows]) * MOST_BITS_A_WORD >= rule.stretch_bits):
        stretch = place.part(lows[at], highs[at])
        if _bits(stretch, tokens) >= rule.stretch_bits:
            yield Leak(item, role, int(stretch.first[0]), int(stretch.end[-1]), share)


def _leaks(tokens: Tokens, units: UnitTable, table: GramTable) -> Iterator[Leak]:
    hits = _hits(tokens, table)
    if len(hits.unit):
        for place in _places(hits, tokens, units):
            yield from _leaks_at(place, tokens, units)


def _twins(units: UnitTable, item: int, role: int) -> list[int]:
    return list(units.twins[(units.twins[:, 0] == item) & (units.twins[:, 1] == role), 2].tolist())


def _reason(role: str, share: float) -> str:
    return f"Its {_NOUNS.get(role, role)}, or a distinctive part: {share:.0%} of the wording that is the item's own."


def find_texts(tokens: Tokens, index: Index) -> Iterator[Match]:
    """Give one match for each place that holds an item's texts of one role."""
    if "units.item" not in index.arrays or "ngram" not in index.matching.matchers:
        return
    units, table = _tables(index.arrays)
    confidence = _CONFIDENCE if index.judges else None
    for (item, role), group in groupby(sorted(_leaks(tokens, units, table)), lambda each: (each.item, each.role)):
        leaks, others = list(group), _twins(units, item, role)
        firsts = np.array([each.first for each in leaks])
        spans = merged((each.first, each.end) for each in leaks)
        shares = np.maximum.reduceat([each.share for each in leaks], firsts.searchsorted([low for low, _ in spans]))
        for (first, end), share in zip(spans, shares.tolist(), strict=True):
            reason = _reason(ROLES[role], share)
            yield Match(
                first, end, item, others, "ngram", round(share, 4), True, (), "copy", confidence, reason, ROLES[role]
            )
