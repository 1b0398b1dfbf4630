"""Tell cheaply what the detector is certain to find. These say nothing of what it would miss."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from decontam_spark.detect.build import matcher
from decontam_spark.detect.find import as_proposals
from decontam_spark.detect.index.grams import PLAIN
from decontam_spark.detect.index.parts import SPECIFIC_ALONE
from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge.classify import is_whole_question
from decontam_spark.detect.judge.excerpt import excerpt_of
from decontam_spark.detect.judge.pairs import Proposal, excerpts_at, rows_of
from decontam_spark.detect.judge.verdicts import overlaps_of, worth_measuring
from decontam_spark.records import Array
from decontam_spark.text.tokens import Texts, Tokenised, tokenise

# The least and the most that its surroundings can do for a question.
_AMID_WORDS = excerpt_of("words before ", "a question", " and after", True)
_BY_ITSELF = excerpt_of("", "A question?", "", True)


def _has_plain_gram(index: Index) -> Array:
    """Tell, by entry, whether a plain n-gram lies wholly in its question."""
    first, end = index.entries.question.T
    starts = np.append(np.flatnonzero(index.grams.grade == PLAIN), len(index.grams.grade) - 1)
    earliest = starts[starts.searchsorted(first)]
    return (earliest < end) & (earliest + index.grams.size[earliest] <= end)


def distinctive_items(index: Index) -> Array:
    """Tell, by item, whether its question is a whole n-gram match wherever it stands, and so a copy by definition."""
    count = int(index.segments.item[-1])
    if "ngram" not in index.matching.matchers:
        return np.zeros(count, bool)
    if index.parts:
        is_enough = index.parts.question_content >= SPECIFIC_ALONE
    else:  # any n-gram is a leak, unless something can spare it
        is_enough = np.array(not (index.judges or index.matching.spare_generic))
    in_doubt = ~(_has_plain_gram(index) & is_enough)
    return np.bincount(index.entries.item[in_doubt], minlength=count) == 0


def _whole_questions(tokens: Tokenised, proposals: Sequence[Proposal], index: Index) -> Iterator[Proposal]:
    """Give proposals that the judge is certain to call leaks, without the measuring that is most of its cost."""
    overlap = overlaps_of(tokens, proposals, index)
    rows, in_doubt = list(rows_of(overlap)), []
    for at in worth_measuring(proposals, overlap):
        proposal = proposals[at]
        # Most are settled without reading the text around them.
        if is_whole_question(proposal, rows[at], _AMID_WORDS):
            yield proposal
        elif is_whole_question(proposal, rows[at], _BY_ITSELF):
            in_doubt.append(at)
    if in_doubt:
        excerpts = excerpts_at(tokens, np.column_stack([overlap.first, overlap.end])[in_doubt])
        for at, excerpt in zip(in_doubt, excerpts, strict=True):
            if is_whole_question(proposals[at], rows[at], excerpt):
                yield proposals[at]


def certain_leaks(texts: Texts, segments: Array, index: Index) -> Iterator[int]:
    """Give documents with an exact match that is a leak by definition. `segments` has the one that counts for each."""
    if not (index.judges and index.matching.whole_items and "ngram" in index.matching.matchers):
        return
    for first, some in texts.chunks():
        tokens = tokenise(some, index.folding)
        found = list(matcher("ngram").find(tokens, index, ()))
        starts, entries = np.array([(each.first, each.entry) for each in found], np.int64).reshape(-1, 2).T
        counts = index.segment_of(entries) == segments[first + tokens.document_at(starts)]
        if counts.any():
            leaks = _whole_questions(tokens, as_proposals(list(compress(found, counts)), index), index)
            yield from (first + tokens.document_at(np.array([each.span[0] for each in leaks], np.int64))).tolist()
