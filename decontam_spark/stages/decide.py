"""Whether a match is a leak, and which of its tokens are."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.matchers.index import Index
from decontam_spark.matchers.match import TEMPLATE_KEY, Match
from decontam_spark.records import Array, Span
from decontam_spark.stages.count import Boilerplate

Decision = Literal["leak", "boilerplate", "below_threshold"]
# Boilerplate runs on into the page, and by chance the next word or two are the item's as well.
_CHANCE_WORDS = 2


class Verdict(NamedTuple):
    decision: Decision
    leaks: list[Span]  # in tokens


class Leak(NamedTuple):
    first: int
    end: int
    item: int
    matcher: str
    score: float


class Leaks(NamedTuple):
    by_row: dict[int, list[Leak]]
    rows: Array  # ascending

    def among(self, numbers: Array) -> dict[int, int]:
        """The leaking rows among these ascending ones, by their place."""
        if not len(numbers):
            return {}
        rows = self.rows[slice(*self.rows.searchsorted((numbers[0], numbers[-1] + 1)))]
        return dict(zip(numbers.searchsorted(rows).tolist(), rows.tolist(), strict=True))


def decide(matcher: str, match: Match, index: Index, boilerplate: Boilerplate, settings: Settings) -> Verdict:
    if match.score < settings.threshold(matcher):
        return Verdict("below_threshold", [])
    if match.whole:
        return Verdict("leak", [(match.first, match.end)])
    keys = np.asarray(match.keys, np.int64)
    if matcher != "ngram":
        # Such a match stands for the item's n-grams that it resembles, and is as common as most of them.
        common = boilerplate.holds(matcher, keys) | boilerplate.holds("ngram", keys)
        return (
            Verdict("boilerplate", []) if 2 * common.sum() > len(keys) else Verdict("leak", [(match.first, match.end)])
        )
    common = boilerplate.holds(matcher, keys) | (keys == TEMPLATE_KEY)
    rare = np.flatnonzero((keys >= 0) & ~common)
    if not len(rare) or (settings.spare_generic and common.any() and len(rare) <= _CHANCE_WORDS):
        return Verdict("boilerplate", [])
    starts = match.first + rare
    ends = starts + index.grams.size[keys[rare]]
    breaks = np.flatnonzero(starts[1:] > ends[:-1])
    firsts, lasts = starts[[0, *(breaks + 1)]].tolist(), ends[[*breaks, -1]].tolist()
    return Verdict("leak", list(zip(firsts, lasts, strict=True)))


def _stored_matches(matches: pa.Table) -> Iterator[tuple[int, str, Match]]:
    """The row, matcher and match in each record of a scan."""
    names = ["row", "matcher", "first_token", "end_token", "item", "score", "whole", "others"]
    for batch in matches.to_batches(4096):
        keys, bounds = batch["keys"].values.to_numpy(), batch["keys"].offsets.to_pylist()
        columns = [batch[name].to_pylist() for name in names]
        for at, (row, name, first, end, item, score, whole, others) in enumerate(zip(*columns, strict=True)):
            yield row, name, Match(first, end, item, score, whole, keys[bounds[at] : bounds[at + 1]], others)


def decide_all(
    matches: pa.Table, index: Index, boilerplate: Boilerplate, settings: Settings
) -> tuple[list[Decision], Leaks]:
    decisions: list[Decision] = []
    by_row: dict[int, list[Leak]] = {}
    for row, matcher, match in _stored_matches(matches):
        verdict = decide(matcher, match, index, boilerplate, settings)
        decisions.append(verdict.decision)
        for first, end in verdict.leaks:
            by_row.setdefault(row, []).append(Leak(first, end, match.item, matcher, match.score))
    return decisions, Leaks(by_row, np.array(list(by_row), np.int64))
