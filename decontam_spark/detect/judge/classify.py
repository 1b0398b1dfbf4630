"""The judge's second stage: from a measured pair to its kind, a confidence and a reason.

A few rules are the kinds' own definitions. Everything else is left to the fitted model.
"""

from typing import NamedTuple

from decontam_spark.detect.index.item_tokens import LEAST_STANDING_BITS
from decontam_spark.detect.judge.compare import Overlap
from decontam_spark.detect.judge.evidence import TRANSLATED
from decontam_spark.detect.judge.excerpt import Edge, Excerpt
from decontam_spark.detect.judge.meaning import of_meaning
from decontam_spark.detect.judge.origins import TENTATIVE, WITH_NEAR_MISSES, Origin
from decontam_spark.detect.judge.pairs import Pair, Proposal
from decontam_spark.detect.judge.reasons import details
from decontam_spark.records import Role
from decontam_spark.settings.specs import LIKELY, Kind

# The bits that a short question needs to count without its answer, by how firmly it stands apart.
LEAST_BITS = {Edge.DOCUMENT: LEAST_STANDING_BITS, Edge.LINE: 21, Edge.SENTENCE: 36}
_DISTINCTIVE_BITS = 60  # of a question that counts wherever it stands
_LONG_BITS = 100  # of a worked answer that gives its item away
_SURE, _NEARLY_SURE, _NEAR_MISS = 0.99, 0.9, 0.2
WHOLE_QUESTION = "The whole question"  # opens the reason for a verbatim copy, whichever matcher proposed it


class Beliefs(NamedTuple):
    related: float
    same: float  # given that it is related


class Verdict(NamedTuple):
    kind: Kind
    confidence: float
    reason: str
    whole: bool = False  # it is cut on any number of pages
    role: Role = "question"


def _is_verbatim(proposal: Proposal, overlap: Overlap, excerpt: Excerpt) -> bool:
    """The whole question is there: a distinctive one, or a plainer one with enough of its item."""
    item_bits = overlap.bits + overlap.passage_found + overlap.found_option_words
    if not overlap.content and item_bits < _DISTINCTIVE_BITS and excerpt.opens == Edge.INSIDE:
        return False  # a short formula's few tokens turn up in any program or table
    if proposal.origin in (Origin.NGRAMS, Origin.SHORT_ITEM) and proposal.whole and proposal.score == 1:
        return True
    return overlap.run_tokens == overlap.tokens == overlap.end - overlap.first and overlap.bits >= _DISTINCTIVE_BITS


def _stands_alone(proposal: Proposal, overlap: Overlap, excerpt: Excerpt) -> bool:
    """A short question is there without the rest of its item, and stands apart firmly enough for its bits."""
    stands = excerpt.opens in LEAST_BITS and excerpt.closes >= Edge.SENTENCE
    return proposal.origin == Origin.QUESTION_ONLY and stands and overlap.bits >= LEAST_BITS[excerpt.opens]


def is_whole_question(proposal: Proposal, overlap: Overlap, excerpt: Excerpt) -> bool:
    """Tell whether a match is a leak by definition, whatever the model believes of it."""
    return _is_verbatim(proposal, overlap, excerpt) or _stands_alone(proposal, overlap, excerpt)


def _has_solution(overlap: Overlap) -> bool:
    """Nearly all of a long worked answer is there."""
    return bool(overlap.answer_found >= max(_LONG_BITS, 0.85 * overlap.answer_bits))


def _has_all_options(overlap: Overlap) -> bool:
    """All of some long options are there, with some of the question. Quizzes on one subject share options."""
    all_found = overlap.found_choices == overlap.choices and overlap.found_option_words >= _DISTINCTIVE_BITS
    return bool(all_found and overlap.found_bits >= 0.3 * overlap.bits)


def _is_passage(overlap: Overlap) -> bool:
    """What was found lies in the item's passage, more than in its question."""
    return bool(overlap.in_passage > 0.5 or overlap.passage_found > max(overlap.found_bits, _DISTINCTIVE_BITS))


def _is_complete(pair: Pair) -> bool:
    """The text is a whole problem, and does not break off after an opening that many pages may share."""
    asks, words = pair.evidence.asks, pair.evidence.words
    if meaning := pair.proposal.meaning:  # as with words, a plain stem counts only with its options
        return bool(pair.overlap.bits >= LEAST_BITS[Edge.DOCUMENT] or of_meaning(meaning, True).options_agree)
    only_states = asks.asking_lost and asks.opens == Edge.INSIDE
    has_its_ask = asks.ask_found_share >= 0.5 and not only_states and words.other_script <= TRANSLATED
    return bool(asks.text_asks or has_its_ask)


def _by_definition(pair: Pair, beliefs: Beliefs) -> Verdict | None:
    formulas = pair.evidence.formulas
    if is_whole_question(pair.proposal, pair.overlap, pair.excerpt):
        is_verbatim = _is_verbatim(pair.proposal, pair.overlap, pair.excerpt)
        confidence = _SURE if is_verbatim else max(_NEARLY_SURE, beliefs.related)
        if (formulas.operators_lost or formulas.operators_added) and beliefs.same < LIKELY:  # tokens leave them out
            return Verdict("variant", confidence, f"{WHOLE_QUESTION}, but with other signs", True)
        return Verdict("copy", confidence, WHOLE_QUESTION + ("" if is_verbatim else ", standing by itself"), True)
    if beliefs.related < LIKELY and _has_solution(pair.overlap):
        return Verdict("copy", _NEARLY_SURE, "Nearly all of its worked answer", True, "answer")
    if beliefs.related < LIKELY and _has_all_options(pair.overlap):
        return Verdict("copy", _NEARLY_SURE, "All of its options", True, "options")
    return None


def _as_leak(pair: Pair, beliefs: Beliefs) -> Verdict:
    whole = beliefs.related >= LIKELY and _is_complete(pair)
    if beliefs.same < LIKELY:
        return Verdict("variant", beliefs.related, "The item's own wording, in a changed problem", whole)
    if pair.evidence.words.pairs_share >= 0.5:
        return Verdict("copy", beliefs.related, "The same problem, retyped", whole)
    return Verdict("rewrite", beliefs.related, "The same problem in other words", whole)


def _by_model(pair: Pair, beliefs: Beliefs) -> Verdict | None:
    origin = pair.proposal.origin
    if origin == Origin.QUESTION_ONLY and pair.excerpt.opens == pair.excerpt.closes == Edge.INSIDE:
        return None  # a few words in the middle of a sentence, with nothing else of their item
    if origin in TENTATIVE:
        least = _NEAR_MISS if origin in WITH_NEAR_MISSES else LIKELY
        return _as_leak(pair, beliefs) if beliefs.related >= least and _is_complete(pair) else None
    if beliefs.related >= LIKELY:
        return _as_leak(pair, beliefs)
    if _is_passage(pair.overlap):
        return Verdict("source", 1 - beliefs.related, "Its passage, without its question", role="passage")
    return Verdict("phrase", 1 - beliefs.related, "Shared wording, in other text")


def classify(pair: Pair, beliefs: Beliefs) -> Verdict | None:
    """Give the verdict, or None for what is no match.

    A near miss has a leak's kind, with a confidence under `LIKELY`.
    """
    verdict = _by_definition(pair, beliefs) or _by_model(pair, beliefs)
    return verdict and verdict._replace(reason=f"{verdict.reason}: {details(pair)}.")
