"""What every matcher is given, and what it proposes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np

from decontam_spark.index.entries import Material
from decontam_spark.index.grams import Grams
from decontam_spark.index.rubric import Rubric
from decontam_spark.index.stored import Index
from decontam_spark.judge.meaning import Meaning
from decontam_spark.records import Array, Progress, merged
from decontam_spark.specs import Matching
from decontam_spark.text.tokens import Tokenised

# Among a candidate's keys: a position that is no evidence, and one that lies in a template.
NO_KEY, TEMPLATE_KEY = -1, -2


class Candidate(NamedTuple):
    """Tokens `first` to `end` of a chunk resemble an entry of the index."""

    first: int
    end: int
    entry: int
    score: float
    # The item is there in full. Where there is no judge, that makes it a leak however many documents have it.
    whole: bool
    # Ids of the n-grams that it rests on, whose documents are counted over the whole corpus.
    keys: Sequence[int] | Array = ()
    others: Sequence[int] = ()  # entries that fit as well
    tentative: bool = False  # too little to be a match, unless the judge finds the item itself there
    meaning: Meaning | None = None


class Shared(NamedTuple):
    """The tables that are built before any matcher's own, and where a slow build reports."""

    grams: Grams
    rubric: Rubric | None
    progress: Progress


class Matcher(Protocol):
    """A module with these two functions, which is listed in `build.MATCHERS`."""

    def build(self, material: Material, shared: Shared, matching: Matching) -> Mapping[str, Array]: ...

    def find(self, tokens: Tokenised, index: Index, exact: Sequence[Candidate]) -> Iterable[Candidate]:
        """`exact` is what `ngram` has found."""


def settled(exact: Sequence[Candidate], index: Index, segments: Array, firsts: Array, ends: Array) -> Array:
    """Which spans lie in a whole item that `ngram` found in their segment, where another matcher adds nothing."""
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
    """Of a segment's candidates that cover mostly the same tokens, the best, with those that tie as its `others`."""
    kept: list[Candidate] = []
    for each in sorted(
        candidates, key=lambda each: (index.segment_of(each.entry), each.first, index.entries.item[each.entry])
    ):
        last = kept[-1] if kept and index.segment_of(kept[-1].entry) == index.segment_of(each.entry) else None
        if last is None or 2 * (min(last.end, each.end) - each.first) <= min(
            last.end - last.first, each.end - each.first
        ):
            kept.append(each)
        elif (each.whole, each.score) > (last.whole, last.score):
            kept[-1] = each
        elif (each.whole, each.score) == (last.whole, last.score):
            kept[-1] = last._replace(end=max(last.end, each.end), others=[*last.others, each.entry])
    return kept
