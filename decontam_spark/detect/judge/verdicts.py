"""Take some proposals through the judge's three stages: measure, classify, and find the extent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge import model
from decontam_spark.detect.judge.classify import Beliefs, Verdict, classify
from decontam_spark.detect.judge.compare import Overlap, overlap_of
from decontam_spark.detect.judge.extent import extent_of_leak
from decontam_spark.detect.judge.glance import glances
from decontam_spark.detect.judge.meaning import of_meaning
from decontam_spark.detect.judge.origins import Origin
from decontam_spark.detect.judge.pairs import Pair, Proposal, measured_pairs
from decontam_spark.detect.judge.sequences import share
from decontam_spark.detect.judge.trees import probability
from decontam_spark.records import Span
from decontam_spark.text.tokens import Tokenised

LEAST_PROMISE = 0.06  # passes 99% of the leaks that the full model accepts, and one web candidate in twenty
_GLANCED_AT = (Origin.FRAGMENTS, Origin.RARE_WORDS, Origin.ASKING_LINE)  # which are many, and seldom leaks


class Judged(NamedTuple):
    number: int  # of the proposal
    verdict: Verdict
    span: Span
    score: float


def overlaps_of(tokens: Tokenised, proposals: Sequence[Proposal], index: Index) -> Overlap:
    assert index.item_tokens
    rows = np.array([(each.item, *each.span) for each in proposals])
    return overlap_of(tokens, rows[:, 0], rows[:, 1:], index.item_tokens)


def meaning_row(pair: Pair) -> list[float]:
    assert pair.proposal.meaning
    return [*pair.values(), *of_meaning(pair.proposal.meaning, bool(pair.overlap.choices))]


def beliefs_of(pairs: Sequence[Pair]) -> list[Beliefs]:
    """Ask the model. An embedding can only add to what the words show."""
    fitted, rows = model.shipped_model(), np.array([pair.values() for pair in pairs])
    related, same = probability(fitted.related, rows), probability(fitted.same, rows)
    if embedded := [at for at, pair in enumerate(pairs) if pair.proposal.meaning]:
        meant = probability(fitted.meant, np.array([meaning_row(pairs[at]) for at in embedded]))
        # That model knows no variants, and the one that does knows no translations.
        same[embedded] = np.where(related[embedded] < meant / 2, 1, same[embedded])
        related[embedded] = np.maximum(related[embedded], meant)
    return list(map(Beliefs, related.tolist(), same.tolist()))


def _score(pair: Pair) -> float:
    """Give the matcher's own measure. That of words in any order is known only once their place is."""
    if pair.proposal.origin in (Origin.RARE_WORDS, Origin.ASKING_LINE):
        return share(float(pair.overlap.found_tokens), float(pair.overlap.tokens))
    return pair.proposal.score


def worth_measuring(proposals: Sequence[Proposal], overlap: Overlap) -> list[int]:
    """Give the numbers of the proposals that a glance does not turn away."""
    is_promising = probability(model.shipped_model().promising, glances(overlap)) >= LEAST_PROMISE
    return np.flatnonzero(is_promising | [each.origin not in _GLANCED_AT for each in proposals]).tolist()


def judge(tokens: Tokenised, proposals: Sequence[Proposal], index: Index) -> Iterator[Judged]:
    """Give the verdicts on the proposals that are matches."""
    overlap = overlaps_of(tokens, proposals, index)
    if not (numbers := worth_measuring(proposals, overlap)):
        return
    chosen = Overlap._make(column[numbers] for column in overlap)
    pairs = measured_pairs(tokens, [proposals[number] for number in numbers], chosen, index)
    for number, pair, beliefs in zip(numbers, pairs, beliefs_of(pairs), strict=True):
        if verdict := classify(pair, beliefs):
            span = pair.proposal.span if verdict.kind in ("source", "phrase") else extent_of_leak(pair)
            yield Judged(number, verdict, span, _score(pair))
