"""Questions that no n-gram can vouch for (short, numeric or generic), found whole and judged by their parts."""

from functools import partial
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.candidates import Candidate
from decontam_spark.detect.exact.crowds import Crowds, thin_out
from decontam_spark.detect.index.entries import Material, Segments
from decontam_spark.detect.index.grams import PLAIN, Grams, count_in_spans
from decontam_spark.detect.index.item_tokens import LEAST_STANDING_BITS
from decontam_spark.detect.index.parts import SPECIFIC, SPECIFIC_ALONE, ItemParts, find_support
from decontam_spark.detect.judge.origins import Origin
from decontam_spark.native.compiler import collected, inlined, kernel
from decontam_spark.records import Array
from decontam_spark.settings.specs import Matching
from decontam_spark.text.alphabet import END, WORD
from decontam_spark.text.cues import asks, ends_as_question
from decontam_spark.text.grams import GramTable, build_table, find_grams, gram_lengths, run_keys
from decontam_spark.text.hashes import BASE, LONGEST_RUN, run_key
from decontam_spark.text.rarity import running_bits
from decontam_spark.text.slices import slices
from decontam_spark.text.tokens import Tokens

ANCHOR_WORDS = 3
_LEAST_WORDS = 6  # of question and parts together; fewer are an everyday short item
_LEAST_WORDS_ASKED = 4  # the same, where the question is one: "Who wrote Hamlet? Shakespeare"
_LEAST_WORDS_ALONE = 8  # of an item that has nothing but its question
_BESIDE = 2  # tokens between a question too short to be an anchor and its first option


class ShortItems(NamedTuple):
    """Each short item is found by its rarest three words, the anchor. Phrases are in order of anchor."""

    anchor: Array  # position in the stream
    offset: Array  # of the anchor within the short item
    entry: Array
    key: Array
    size: Array
    # A question of one or two words is looked for in front of its options, which are then the short_items.
    question_key: Array
    question_size: Array
    least_weight: Array  # that the parts found must add; negative if the question counts alone


def vouched(material: Material, grams: Grams, words: int) -> Array:
    """By entry: whether its question has a telling n-gram. One that runs on into the options is broken by any label."""
    question, lengths = material.entries.question, material.lengths
    inner_end = np.searchsorted(lengths, lengths[question[:, 1]] - words * WORD, "right")
    inner = np.stack([question[:, 0], np.clip(inner_end, question[:, 0], question[:, 1])], axis=1)
    return count_in_spans(grams.grade == PLAIN, inner) > 0


def may_stand(material: Material) -> Array:
    """By entry: whether its question asks something, and may be distinctive enough to count without its other parts."""
    question, before = material.entries.question, running_bits(material.tokens)
    asking = [asks(each.question) or not each.choices for each in material.readings]
    return (before[question[:, 1]] - before[question[:, 0]] >= LEAST_STANDING_BITS) & asking


def _rarest_anchors(material: Material, first: Array, size: Array) -> Array:
    """For each short, the position of the anchor in it that its benchmark uses least; -1 if it has none."""
    tokens = material.tokens
    lengths = gram_lengths(tokens, ANCHOR_WORDS)
    short = np.repeat(np.arange(len(first)), size)
    at = np.arange(len(short)) - np.repeat(np.cumsum(size) - size, size) + first[short]
    fits = (lengths[at] > 0) & (at + lengths[at] <= (first + size)[short])
    short, at = short[fits], at[fits]
    everywhere = np.empty(len(tokens), np.uint64)
    for some in slices(len(tokens)):
        places = np.arange(some.start, some.stop)
        everywhere[some] = material.apart(run_keys(tokens, places, lengths[some]), places)
    everywhere.sort()
    # Keys that ascend are found several times faster.
    keys, which = np.unique(material.apart(run_keys(tokens, at, lengths[at]), at), return_inverse=True)
    uses = (np.searchsorted(everywhere, keys, "right") - np.searchsorted(everywhere, keys))[which]
    anchors = np.full(len(first), -1)
    order = np.lexsort((-at, -uses))  # the last assignment wins
    anchors[short[order]] = at[order]
    return anchors


def build_short_items(
    material: Material, grams: Grams, parts: ItemParts, standing: Array, matching: Matching
) -> tuple[GramTable, ShortItems, Crowds]:
    tokens, lengths, question = material.tokens, material.lengths, material.entries.question
    count, size = len(question), question[:, 1] - question[:, 0]
    weight = lengths[question[:, 1]] - lengths[question[:, 0]]
    unvouched = ~vouched(material, grams, matching.ngram)

    part_entry = np.repeat(np.arange(count), np.diff(parts.first))
    fresh = ~parts.repeats_choice
    asked = np.array([ends_as_question(reading.question) for reading in material.readings])
    least = np.maximum(np.where(asked, _LEAST_WORDS_ASKED, _LEAST_WORDS) * WORD - weight, 0)
    supportable = (
        (np.diff(parts.first) > 0)
        & (parts.question_content + np.bincount(part_entry, parts.content * fresh, count) >= SPECIFIC)
        & (np.bincount(part_entry, parts.weight * fresh, count) >= least)
    )
    long_enough = weight >= np.where(np.diff(parts.first), matching.ngram, _LEAST_WORDS_ALONE) * WORD
    alone = long_enough & (parts.question_content >= SPECIFIC_ALONE)
    least[alone] = -1
    wanted = unvouched & (alone | supportable | standing) & (size <= LONGEST_RUN)

    entry = np.flatnonzero(wanted & (weight >= ANCHOR_WORDS * WORD))
    tiny = wanted & (weight < ANCHOR_WORDS * WORD) & (parts.question_content > 0)
    spans = material.part_span
    options = np.flatnonzero(tiny[material.part_entry] & (spans[:, 0] >= question[material.part_entry, 1]))
    first = np.concatenate([question[entry, 0], spans[options, 0]])
    phrase_size = np.concatenate([size[entry], np.minimum(spans[options, 1] - spans[options, 0], LONGEST_RUN)])
    entry = np.concatenate([entry, material.part_entry[options]])

    anchor = _rarest_anchors(material, first, phrase_size)
    order = np.argsort(anchor, kind="stable")[np.count_nonzero(anchor < 0) :]
    anchor, first, phrase_size, entry = anchor[order], first[order], phrase_size[order], entry[order]
    short_items = ShortItems(
        anchor=anchor,
        offset=anchor - first,
        entry=entry,
        key=run_keys(tokens, first, phrase_size),
        size=phrase_size,
        question_key=run_keys(tokens, question[entry, 0], size[entry]),
        question_size=size[entry],
        least_weight=least[entry],
    )
    alike = material.apart(short_items.key * BASE + short_items.question_key, anchor)
    stays, crowds = thin_out(alike, entry, parts)
    return build_table(tokens, ANCHOR_WORDS, anchor[stays]), ShortItems(*(each[stays] for each in short_items)), crowds


@inlined
def _question_start(prefix: Array, kinds: Array, short_items: ShortItems, short: int, hit: int) -> int:
    start, size = hit - short_items.offset[short], short_items.size[short]
    if start < 0 or start + size >= len(prefix) or run_key(prefix, start, size) != short_items.key[short]:
        return -1
    if short_items.key[short] == short_items.question_key[short]:
        return int(start)
    size = short_items.question_size[short]
    for at in range(start - size, max(-1, start - size - _BESIDE - 1), -1):
        if kinds[at + size] == END:  # what stands before is another document's
            break
        if run_key(prefix, at, size) == short_items.question_key[short]:
            return at
    return -1


@inlined
def _around(kinds: Array, start: int, end: int, reach: int) -> tuple[int, int]:
    low, high = start, end
    while low > max(0, start - reach) and kinds[low - 1] != END:
        low -= 1
    while high < end + reach and kinds[high] != END:
        high += 1
    return low, high


@kernel
def _try(
    tokens: tuple[Array, Array],
    short_items: ShortItems,
    parts: ItemParts,
    place: tuple[int, int, int, bool],
    found: Array,
    count: int,
) -> int:
    """`place` is a short, an entry that has it, its question's first token, and whether that may stand alone."""
    (prefix, kinds), (short, entry, start, standing) = tokens, place
    end = start + short_items.question_size[short]
    low, high = _around(kinds, start, end, parts.reach[entry])
    support = find_support(prefix, kinds, parts, entry, start, end, low, high)
    whole = short_items.least_weight[short] < 0 or (support.holds and support.weight >= short_items.least_weight[short])
    if (whole or standing) and count < len(found):
        found[count, 0], found[count, 1], found[count, 2] = start, support.first, support.end
        found[count, 3], found[count, 4] = entry, support.weight + (end - start) * WORD
        found[count, 5], found[count, 6] = short_items.anchor[short], whole
        if not whole:
            found[count, 1], found[count, 2], found[count, 4] = start, end, end - start - LONGEST_RUN
    return int(count + (whole or standing))


@kernel
def _confirm(
    tokens: tuple[Array, Array],
    hits: Array,
    table: GramTable,
    short_items: ShortItems,
    crowds: Crowds,
    parts: ItemParts,
    standing: Array,
    found: Array,
) -> int:
    """Rows of `found`: question's first token, first, end, entry, strength, anchor, whole. Gives their number."""
    (prefix, kinds), count = tokens, 0
    for hit in range(len(hits)):
        slot = hits[hit, 2]
        while slot < len(table.keys) and table.keys[slot] == table.keys[hits[hit, 2]]:
            short = int(np.searchsorted(short_items.anchor, table.positions[slot]))
            slot += 1
            start, entry = _question_start(prefix, kinds, short_items, short, hits[hit, 0]), short_items.entry[short]
            if start < 0:
                continue
            count = _try(
                tokens, short_items, parts, (short, entry, start, len(standing) > 0 and standing[entry]), found, count
            )
            if not (len(crowds.key) and crowds.longest[short]):
                continue
            low, high = _around(kinds, start, start + short_items.question_size[short], 2 * parts.reach[entry])
            for at in range(low, high):
                for size in range(1, min(high - at, crowds.longest[short]) + 1):
                    key = run_key(prefix, at, size) + np.uint64(short)
                    member = int(np.searchsorted(crowds.key, key))
                    while member < len(crowds.key) and crowds.key[member] == key:
                        count = _try(
                            tokens, short_items, parts, (short, crowds.entry[member], start, False), found, count
                        )
                        member += 1
    return count


def find_short_items(
    tokens: Tokens,
    table: GramTable,
    short_items: ShortItems,
    crowds: Crowds,
    parts: ItemParts,
    standing: Array,
    segments: Segments,
) -> dict[int, list[tuple[int, Candidate]]]:
    """By segment, each question with its first token. One that is not `whole` has nothing else of its item nearby."""
    hits = find_grams(tokens, table)
    found = collected(
        partial(_confirm, (tokens.prefix, tokens.kinds), hits, table, short_items, crowds, parts, standing), 256, 7
    )
    by_question: dict[tuple[int, int], list[list[int]]] = {}
    for segment, row in zip(segments.of_tokens(found[:, 5]).tolist(), found.tolist(), strict=True):
        by_question.setdefault((segment, row[0]), []).append(row)
    matches: dict[int, list[tuple[int, Candidate]]] = {}
    for (segment, start), rows in by_question.items():
        _, first, end, entry, strength, _, whole = max(rows, key=lambda row: (row[4], -row[3]))
        others = [row[3] for row in rows if row[4] == strength]
        origin = Origin.SHORT_ITEM if whole else Origin.QUESTION_ONLY
        candidate = Candidate(origin, first, end, entry, score=1.0, whole=bool(whole), others=others)
        matches.setdefault(segment, []).append((start, candidate))
    return matches
