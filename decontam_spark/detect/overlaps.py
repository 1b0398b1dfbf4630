"""Which of several candidates, or matches, for the same stretch of text stays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from decontam_spark.detect.candidates import Candidate, Match
from decontam_spark.detect.index.stored import Index
from decontam_spark.records import Array, merged
from decontam_spark.text.tokens import Tokens

_RIVALS, _NEIGHBOURHOOD = 3, 64  # of one benchmark's items that begin within so many tokens, the judge sees the best


def _mostly_overlap(left: Candidate | Match, right: Candidate | Match) -> bool:
    """Tell whether two spans, of which `left` begins first, share over half of the shorter."""
    shared = min(left.end, right.end) - right.first
    return 2 * shared > min(left.end - left.first, right.end - right.first)


def most_promising(tokens: Tokens, segments: Array, firsts: Array, promise: Array) -> Array:
    """Choose the best few of each benchmark's spans that begin close together. Gives their numbers."""
    origins = tokens.starts[tokens.document_at(firsts)]
    places = segments << 32 | firsts - (firsts - origins) % _NEIGHBOURHOOD
    order = np.lexsort((-promise, places))
    ranks = np.arange(len(order)) - places[order].searchsorted(places[order])
    return order[ranks < _RIVALS]


def overlap_own_item(found: Sequence[Candidate], index: Index, items: Array, firsts: Array, ends: Array) -> Array:
    """Tell which spans overlap a candidate that was `found` for the same item."""
    spans = [(-1, -1)]
    for each in found:
        for entry in (each.entry, *each.others):
            origin = int(index.entries.item[entry]) << 32
            spans.append((origin + each.first, origin + each.end))
    known, origins = np.array(sorted(spans)), items << 32
    reach = np.maximum.accumulate(known[:, 1])[known[:, 0].searchsorted(origins + ends) - 1]
    return origins + firsts < reach


def settled(exact: Sequence[Candidate], index: Index, segments: Array, firsts: Array, ends: Array) -> Array:
    """Tell which spans lie in a whole item that `ngram` found in their segment, where another matcher adds nothing."""
    whole = [(int(index.segment_of(each.entry)) << 32, each) for each in exact if each.whole]
    low, high = np.array([(-1, -1), *merged((at + each.first, at + each.end) for at, each in whole)]).T
    origins = segments.astype(np.int64) << 32
    return origins + ends <= high[low.searchsorted(origins + firsts, "right") - 1]


def unsettled(candidates: Sequence[Candidate], exact: Sequence[Candidate], index: Index) -> list[Candidate]:
    if not candidates:
        return []
    entries, firsts, ends = np.array([(each.entry, each.first, each.end) for each in candidates]).T
    return list(compress(candidates, ~settled(exact, index, index.segment_of(entries), firsts, ends)))


def best_of_overlapping(candidates: Iterable[Candidate], index: Index) -> list[Candidate]:
    """Keep the best of a segment's candidates that cover mostly the same tokens. Those that tie are its `others`."""
    kept: list[Candidate] = []
    for each in sorted(
        candidates, key=lambda each: (index.segment_of(each.entry), each.first, index.entries.item[each.entry])
    ):
        last = kept[-1] if kept and index.segment_of(kept[-1].entry) == index.segment_of(each.entry) else None
        if last is None or not _mostly_overlap(last, each):
            kept.append(each)
        elif (each.whole, each.score) > (last.whole, last.score):
            kept[-1] = each
        elif (each.whole, each.score) == (last.whole, last.score):
            kept[-1] = last._replace(end=max(last.end, each.end), others=[*last.others, each.entry])
    return kept


def _without_doubles(matches: Iterable[Match], index: Index) -> Iterator[Match]:
    """Keep the best account of a place, which `fuzzy` may see again after another matcher, or as several items."""

    def rank(match: Match) -> tuple[bool, bool, bool, bool, float, int]:
        return (
            match.whole,
            match.kind != "variant",
            match.matcher != "fuzzy",
            len(match.keys) > 0,
            match.score,
            -match.item,
        )

    best: dict[int, Match] = {}  # by segment, the latest
    ordered = sorted(matches, key=lambda each: each[:3])
    for match, segment in zip(ordered, index.segments.of_items([each.item for each in ordered]).tolist(), strict=True):
        last = best.get(segment)
        if last is None:
            best[segment] = match
        elif not _mostly_overlap(last, match):
            yield last
            best[segment] = match
        else:
            worse, best[segment] = sorted((last, match), key=rank)
            repeats = worse.matcher == "fuzzy" or (worse.item == best[segment].item and not len(worse.keys))
            is_twin = worse.matcher == best[segment].matcher == "fuzzy" and worse.item == best[segment].item
            if not (is_twin or (repeats and best[segment].whole)):
                yield worse
            elif worse.item == best[segment].item:  # the rest of an edited copy
                best[segment] = best[segment]._replace(end=max(last.end, match.end))
    yield from best.values()


def beyond(further: Sequence[Match], found: Sequence[Match]) -> list[Match]:
    """Keep the further matches that add something: no whole match that was found of the same item covers half."""
    return _uncovered(further, (each._replace(others=[]) for each in found if further and each.whole))


def _nearest_misses(misses: Sequence[Match], leaks: Sequence[Match], tokens: Tokens, index: Index) -> list[Match]:
    """Keep the likeliest near miss of each benchmark in each document, unless that has a leak of the benchmark."""

    def place(match: Match) -> tuple[int, int]:
        return int(tokens.document_at(np.array(match.first))), int(index.segments.of_items(match.item))

    best = {place(each): each for each in sorted(misses, key=lambda each: (each.confidence, -each.first, -each.item))}
    taken = {place(each) for each in leaks if each.whole and best}
    return [match for where, match in best.items() if where not in taken]


def best_accounts(matches: Sequence[Match], tokens: Tokens, index: Index) -> list[Match]:
    """Leave out the judged matches that only repeat a better one."""
    misses = [each for each in matches if each.is_near_miss]
    matches = [each for each in matches if not each.is_near_miss]
    by_words = list(_without_doubles([each for each in matches if each.matcher != "semantic"], index))
    kept = [*by_words, *beyond([each for each in matches if each.matcher == "semantic"], by_words)]
    return [*kept, *_nearest_misses(misses, kept, tokens, index)]


def _uncovered(matches: Iterable[Match], covers: Iterable[Match]) -> list[Match]:
    """Keep the matches of which no cover of the same item takes in over half."""
    by_item = defaultdict(list)
    for cover in covers:
        for item in (cover.item, *cover.others):
            by_item[item].append(cover)

    def covered(match: Match) -> int:
        return max((min(match.end, each.end) - max(match.first, each.first) for each in by_item[match.item]), default=0)

    return [match for match in matches if 2 * covered(match) <= match.end - match.first]


def with_texts(judged: list[Match], of_texts: Sequence[Match]) -> list[Match]:
    """Add the matches of items' texts. The judge's account of a whole question stays; any other in a text yields."""
    if not of_texts:
        return judged
    questions = [each for each in judged if each.whole and each.role == "question"]
    rest = [each for each in judged if not (each.whole and each.role == "question")]
    texts = [each for each in of_texts if each.role != "question"]
    texts += _uncovered((each for each in of_texts if each.role == "question"), questions)
    return [*questions, *_uncovered(rest, texts), *texts]
