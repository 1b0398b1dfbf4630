"""Local alignment of a stretch of a benchmark item against a document, within a band of diagonals."""

from typing import NamedTuple

import numpy as np

from decontam_spark.records import Array
from decontam_spark.text.native import inlined, kernel
from decontam_spark.text.tokens import BASE

# A token's mark holds its weight, and whether it is the item's own (no template) and a new content word.
WEIGHT, OWN, TELLING = 31, 32, 64
LONGEST = 1 << 14  # tokens in one alignment, so that three sums of weights fit one integer
WIDEST = 1 << 12  # diagonals
_SUM_BITS = 20
# A match earns two and any edit costs one, so an alignment grows while over a third of its words agree.
_MATCH, _EDIT = 2, 1
_POINTS, _SUMS, _FIRST, _ITEM_FIRST = range(4)


class Words(NamedTuple):
    """By position in the stream of entries."""

    hash: Array  # the low half of the token's
    mark: Array


class Alignment(NamedTuple):
    weight: int  # of the tokens that agree
    own: int
    telling: int
    first: int  # in the document
    end: int
    item_first: int  # in the stream
    item_end: int


def scratch() -> Array:
    return np.empty((WIDEST + 2, 4), np.int64)


@inlined
def _sums(mark: int) -> int:
    weight = mark & WEIGHT
    return weight | (weight if mark & OWN else 0) << _SUM_BITS | (weight if mark & TELLING else 0) << 2 * _SUM_BITS


@inlined
def _unpacked(sums: int, first: int, end: int, item_first: int, item_end: int) -> Alignment:
    low = (1 << _SUM_BITS) - 1
    return Alignment(sums & low, sums >> _SUM_BITS & low, sums >> 2 * _SUM_BITS, first, end, item_first, item_end)


@kernel
def perfect(words: Words, first: int, end: int) -> Alignment:
    """What an exact copy of these tokens of the stream would score."""
    sums = 0
    for at in range(first, end):
        sums += _sums(int(words.mark[at]))
    return _unpacked(sums, 0, 0, first, end)


@kernel
def align(
    prefix: Array, low: int, high: int, words: Words, first: int, end: int, earliest: int, latest: int, cells: Array
) -> Alignment:
    """The best alignment of the stream's tokens `first` to `end` with the document's `low` to `high`.

    Only copies that would start between the document's tokens `earliest` and `latest` are tried.
    Each cell carries the sums and the start of its own best path, so nothing is traced back.
    """
    width = max(0, min(latest - earliest + 1, WIDEST))
    for cell in range(width + 2):
        cells[cell, _POINTS] = 0
    most, best = 0, _unpacked(0, low, low, first, first)
    for at in range(first, end):
        origin = earliest + at - first - 1
        for cell in range(max(1, low - origin), min(width + 1, high - origin)):
            here = origin + cell
            same = np.uint32(prefix[here + 1] - prefix[here] * BASE) == words.hash[at]
            if same and cells[cell, _POINTS] == 0:
                cells[cell, _SUMS], cells[cell, _FIRST], cells[cell, _ITEM_FIRST] = 0, here, at
            source, points = cell, cells[cell, _POINTS] + (_MATCH if same else -_EDIT)
            for beside in (cell - 1, cell + 1):  # a word added, a word left out
                if cells[beside, _POINTS] - _EDIT > points:
                    source, points = beside, cells[beside, _POINTS] - _EDIT
            cells[cell, _POINTS] = max(points, 0)
            if source != cell:
                for field in (_SUMS, _FIRST, _ITEM_FIRST):
                    cells[cell, field] = cells[source, field]
            elif same:
                cells[cell, _SUMS] += _sums(int(words.mark[at]))
                if points >= most:
                    most = points
                    best = _unpacked(
                        cells[cell, _SUMS], cells[cell, _FIRST], here + 1, cells[cell, _ITEM_FIRST], at + 1
                    )
    return best
