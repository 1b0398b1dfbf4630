"""Read the text at some candidates, and measure each against its item."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge.compare import Overlap
from decontam_spark.detect.judge.evidence import Evidence, measure
from decontam_spark.detect.judge.excerpt import BYTES_AFTER, BYTES_BEFORE, Excerpt, excerpt_of
from decontam_spark.detect.judge.glance import glances
from decontam_spark.detect.judge.meaning import Meaning
from decontam_spark.detect.judge.origins import Origin
from decontam_spark.detect.judge.sequences import MOST_PAIRS
from decontam_spark.detect.judge.wording import item_sides, text_sides
from decontam_spark.records import Array, Span
from decontam_spark.text.tokens import Tokenised, locate


class Proposal(NamedTuple):
    """What a matcher says of a candidate."""

    origin: Origin
    item: int
    span: Span
    score: float = 0.0
    whole: bool = False
    meaning: Meaning | None = None


class Pair(NamedTuple):
    """A proposal with all that was measured of it."""

    proposal: Proposal
    overlap: Overlap  # of single values
    document: Span  # its first and end token
    excerpt: Excerpt
    glance: list[float]
    evidence: Evidence

    def values(self) -> list[float]:
        """Give the row that the fitted models read."""
        return list(chain(self.glance, *self.evidence))


def excerpts_at(tokens: Tokenised, places: Array) -> Iterator[Excerpt]:
    texts, documents = tokens.texts, tokens.document_at(places[:, 0])
    lows, highs = texts.offsets[documents], texts.offsets[documents + 1]
    spans = locate(tokens, places).bytes + lows[:, None]
    for (start, end), low, high in zip(spans.tolist(), lows.tolist(), highs.tolist(), strict=True):
        before, after = (
            texts.decode(max(low, start - BYTES_BEFORE), start),
            texts.decode(end, min(high, end + BYTES_AFTER)),
        )
        yield excerpt_of(before, texts.decode(start, end), after, start - low <= BYTES_BEFORE)


def rows_of(overlap: Overlap) -> Iterator[Overlap]:
    return map(Overlap._make, zip(*(column.tolist() for column in overlap), strict=True))


def measured_pairs(tokens: Tokenised, proposals: Sequence[Proposal], overlap: Overlap, index: Index) -> list[Pair]:
    """Measure each proposal, given its row of `overlap`. Those that found the same item at one place share the work."""
    rows = np.column_stack([overlap.first, overlap.end, [each.item for each in proposals]])
    distinct, owners = np.unique(rows, axis=0, return_inverse=True)
    places, place_of = np.unique(distinct[:, :2], axis=0, return_inverse=True)
    read = list(excerpts_at(tokens, places))
    excerpts, evidence = [read[at] for at in place_of.ravel().tolist()], list[Evidence]()
    for first in range(0, len(distinct), MOST_PAIRS):
        items, some = distinct[first : first + MOST_PAIRS, 2], excerpts[first : first + MOST_PAIRS]
        evidence += measure(item_sides(index, items), text_sides(some, index.folding), some)
    documents = tokens.document_at(overlap.first)
    bounds = zip(tokens.starts[documents].tolist(), (tokens.starts[documents + 1] - 1).tolist(), strict=True)
    rest = zip(proposals, rows_of(overlap), bounds, glances(overlap).tolist(), owners.ravel().tolist(), strict=True)
    return [
        Pair(proposal, own, document, excerpts[owner], glance, evidence[owner])
        for proposal, own, document, glance, owner in rest
    ]
