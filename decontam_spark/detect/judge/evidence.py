"""The judge's first stage: measure some pairs, each of an item and an excerpt.

Every measure compares the two sides. One that described the item alone would teach the model which benchmarks leak.
Each is annotated with its sign: whether more of it may only speak for the same problem, or only against it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from decontam_spark.detect.index.item_tokens import MOST_CHOICES
from decontam_spark.detect.judge.answers import agree
from decontam_spark.detect.judge.excerpt import Edge, Excerpt
from decontam_spark.detect.judge.sequences import Sequences, share, shares
from decontam_spark.detect.judge.signs import Against, Either, For
from decontam_spark.detect.judge.wording import ItemSides, Said, TextSides, variable_stems
from decontam_spark.records import Array
from decontam_spark.text.cues import asks, has_question_mark, opposed, question_word
from decontam_spark.text.formulas import is_operator
from decontam_spark.text.stems import IS_NUMBER

_RARE_BITS = 8
_LETTERS = re.compile(r"[\W\d_]+")
_MOST_LETTERS = 600
_LEAD_BITS = 4  # so that "Please create a" does not put the place inside another sentence
TRANSLATED = 0.25  # of the letters are in another script
_OF_PROBLEM = "problem", "ask", "before", "lead", "tail"


class OfWords(NamedTuple):
    """Weights are bits."""

    found_share: For  # of the question
    found_bits: For
    lost_bits: Against
    covered_share: For  # of the text's problem
    added_bits: Against
    words_found_share: For  # the same, without numbers
    words_covered_share: For
    rarest_lost: Against
    rarest_added: Against
    rare_found: For
    rare_lost: Against
    rare_added: Against
    rare_replaced: Against
    aligned_share: For  # of the question's tokens, in the same order
    aligned_text_share: For
    pairs_share: For
    runs_share: For
    runs: For
    letters_share: For  # runs of four letters, which see through endings and misspellings
    letters_text_share: For
    other_script: Either
    lengths_apart: Against
    lost_from_reply_bits: Against  # a rewording may move words between the question and its answer
    added_to_answer_bits: Against


class OfAsks(NamedTuple):
    ask_found_share: For
    ask_lost_bits: Against
    ask_covered_share: For
    ask_added_bits: Against
    asks_agree: For  # what the two asking sentences share with each other
    question_word_differs: Against
    opposites: Against
    text_asks: For
    question_mark_lost: Against
    asking_lost: Against  # the item asks, and the text only states
    opens: For
    closes: For
    words_before: Against
    words_after: Against
    bits_before: Against


class OfNumbers(NamedTuple):
    numbers_found: For
    numbers_lost: Against
    numbers_added: Against
    numbers_replaced: Against
    numbers_lost_share: Against
    numbers_added_share: Against
    distinct_numbers_lost: Against
    distinct_numbers_added: Against
    numbers_aligned: For
    number_bits_found: For
    numbers_before: Against
    numbers_agree: For  # the bits of all the numbers, which fade with each that is lost or added


class OfFormulas(NamedTuple):
    symbols_aligned: For
    symbols_share: For
    symbols_lost: Against
    symbols_added: Against
    symbol_runs: For
    symbol_runs_lost_share: Against
    symbol_runs_added_share: Against
    operators_lost: Against
    operators_added: Against


class OfAnswers(NamedTuple):
    answer_agrees: For  # by its length, since "0" may agree by chance
    answer_differs: Against
    answer_words_share: For  # among the options or in the reply
    answer_words_bits: For
    options_found: For
    options_found_share: For
    option_bits_found: For
    option_bits_share: For
    options_lost: Against
    options_replaced_share: Against  # of the text's own options, if both sides have some
    right_option_lost: Against


class Evidence(NamedTuple):
    words: OfWords
    asks: OfAsks
    numbers: OfNumbers
    formulas: OfFormulas
    answers: OfAnswers


GROUPS = OfWords, OfAsks, OfNumbers, OfFormulas, OfAnswers


def _without_numbers(words: Sequences) -> Sequences:
    return words.where(words.value & IS_NUMBER == 0)


def _count_rare(words: Sequences) -> Array:
    return words.where(words.bits >= _RARE_BITS).sizes


def _letter_runs(side: Sequence[Said]) -> Sequences:
    letters = [_LETTERS.sub(" ", each.problem[-_MOST_LETTERS:].lower()) for each in side]
    points = np.frombuffer("".join(letters).encode("utf-32-le"), "<u4")
    return Sequences.of(list(map(len, letters)), points).runs(4).as_set()


def _ascii_share(text: str) -> float:
    if text.isascii():
        return 1
    letters = _LETTERS.sub("", text)
    return share(len(letters.encode("ascii", "ignore")), len(letters)) if letters else 1


def _of_words(item: ItemSides, text: TextSides, known: Sequence[Sequences], apart: tuple[Array, Array]) -> OfWords:
    question, problem = item.question, text.problem
    lost, added = question.without(problem), problem.without(*known)
    all_words, all_text_words, lost_words, added_words = map(_without_numbers, (question, problem, lost, added))
    rare_lost, rare_added = _count_rare(lost_words), _count_rare(added_words)
    aligned, pairs, runs = question.count_aligned(problem), question.runs(2), question.runs(4)
    shared_runs = runs.within(problem.runs(4)).sizes
    letters, text_letters = _letter_runs(item.said), _letter_runs(text.said)
    shared_letters = letters.within(text_letters).sizes
    return OfWords(
        found_share=1 - shares(lost.total_bits, question.total_bits),
        found_bits=question.total_bits - lost.total_bits,
        lost_bits=lost.total_bits,
        covered_share=1 - shares(added.total_bits, problem.total_bits),
        added_bits=added.total_bits,
        words_found_share=1 - shares(lost_words.total_bits, all_words.total_bits),
        words_covered_share=1 - shares(added_words.total_bits, all_text_words.total_bits),
        rarest_lost=lost_words.most_bits(),
        rarest_added=added_words.most_bits(),
        rare_found=_count_rare(all_words) - rare_lost,
        rare_lost=rare_lost,
        rare_added=rare_added,
        rare_replaced=np.minimum(rare_lost, rare_added),
        aligned_share=shares(aligned, question.sizes),
        aligned_text_share=shares(aligned, problem.sizes),
        pairs_share=shares(pairs.within(problem.runs(2)).sizes, pairs.sizes),
        runs_share=shares(shared_runs, runs.sizes),
        runs=shared_runs,
        letters_share=shares(shared_letters, letters.sizes),
        letters_text_share=shares(shared_letters, text_letters.sizes),
        other_script=apart[0],
        lengths_apart=apart[1],
        lost_from_reply_bits=lost.without(text.reply).total_bits,
        added_to_answer_bits=added.without(item.answer).total_bits,
    )


def _question_word_differs(item: Said, text: Said) -> int:
    ours, theirs = question_word(item.ask), question_word(text.ask)
    return (ours != theirs) * (bool(ours) + bool(theirs))


def _of_asks(item: ItemSides, text: TextSides, excerpts: Sequence[Excerpt], known: Sequence[Sequences]) -> OfAsks:
    lost, added = item.ask.without(text.problem).total_bits, text.ask.without(*known).total_bits
    apart = item.ask.without(text.ask).total_bits + text.ask.without(item.ask).total_bits
    has_opening = item.ask.first(np.array(2)).runs(2).within(text.problem.runs(2)).sizes > 0
    said = list(zip(item.said, text.said, strict=True))
    text_asks, opens, closes = np.array(
        [(each.asks or bool(each.options), each.opens, each.closes) for each in excerpts]
    ).T
    opens = np.where(text.lead.total_bits > _LEAD_BITS, opens, np.maximum(opens, Edge.SENTENCE))
    return OfAsks(
        ask_found_share=1 - shares(lost, item.ask.total_bits),
        ask_lost_bits=lost,
        ask_covered_share=1 - shares(added, text.ask.total_bits),
        ask_added_bits=added,
        asks_agree=1 - shares(apart, item.ask.total_bits + text.ask.total_bits),
        question_word_differs=[_question_word_differs(ours, theirs) for ours, theirs in said],
        opposites=[opposed(ours.ask, theirs.ask) for ours, theirs in said],
        text_asks=text_asks,
        question_mark_lost=[
            has_question_mark(ours.problem) > has_question_mark(theirs.problem) for ours, theirs in said
        ],
        asking_lost=np.array([asks(each.ask) for each in item.said]) & (text_asks == 0) & ~has_opening,
        opens=np.minimum(opens, Edge.LINE),
        closes=closes,
        words_before=text.lead.sizes,
        words_after=text.tail.sizes,
        bits_before=text.before.without(*known).total_bits,
    )


def _of_numbers(item: ItemSides, text: TextSides, known: Sequence[Sequences]) -> OfNumbers:
    ours, theirs = item.numbers, text.numbers
    # A recital such as "1, 2, 3" and the word "one" are among the stems, though not among the numbers.
    lost, added = ours.count_missing(text.problem), theirs.count_missing(item.question)
    found_bits = item.question.within(ours.within(theirs)).distinct().total_bits
    return OfNumbers(
        numbers_found=ours.sizes - lost,
        numbers_lost=lost,
        numbers_added=added,
        numbers_replaced=np.minimum(lost, added),
        numbers_lost_share=shares(lost, ours.sizes),
        numbers_added_share=shares(added, theirs.sizes),
        distinct_numbers_lost=ours.without(text.problem).as_set().sizes,
        distinct_numbers_added=theirs.without(*known).as_set().sizes,
        numbers_aligned=ours.count_aligned(theirs),
        number_bits_found=found_bits,
        numbers_before=text.numbers_before.without(*known).as_set().sizes,
        numbers_agree=found_bits / 2 ** np.minimum(lost + added, 16),
    )


def _of_formulas(item: ItemSides, text: TextSides) -> OfFormulas:
    codes = dict(zip({symbol for each in item.said + text.said for symbol in each.symbols}, count()))
    is_operator_code = np.array(list(map(is_operator, codes)), bool)

    def coded(side: Sequence[Said]) -> Sequences:
        values = np.array([codes[symbol] for each in side for symbol in each.symbols])
        return Sequences.of([len(each.symbols) for each in side], values)

    ours, theirs = coded(item.said), coded(text.said)
    operators, other_operators = (some.where(is_operator_code[some.value]) for some in (ours, theirs))
    aligned, runs, other_runs = ours.count_aligned(theirs), ours.runs(3), theirs.runs(3)
    shared_runs = runs.within(other_runs).sizes
    return OfFormulas(
        symbols_aligned=aligned,
        symbols_share=aligned / (np.maximum(ours.sizes, theirs.sizes) + 2),  # so that one number is not everything
        symbols_lost=ours.sizes - aligned,
        symbols_added=theirs.sizes - aligned,
        symbol_runs=shared_runs,
        symbol_runs_lost_share=shares(runs.sizes - shared_runs, runs.sizes),
        symbol_runs_added_share=shares(other_runs.without(runs).sizes, other_runs.sizes),
        operators_lost=operators.count_missing(other_operators),
        operators_added=other_operators.count_missing(operators),
    )


def _count_echoed(item: ItemSides, is_own: Array, is_there: Array) -> Array:
    """Count the options of which over half of the bits are there."""
    options = item.options
    excess = options.bits * is_own * (2 * is_there - 1)
    by_option = np.bincount(options.owner * MOST_CHOICES + item.option_of, excess, options.pairs * MOST_CHOICES)
    return (by_option.reshape(-1, MOST_CHOICES) > 0).sum(axis=1)


def _of_answers(item: ItemSides, text: TextSides, excerpts: Sequence[Excerpt]) -> OfAnswers:
    results = [(ours.result, theirs.result) for ours, theirs in zip(item.said, text.said, strict=True)]
    has_both = np.array([all(both) for both in results])
    agrees = np.array([all(both) and agree(*both) for both in results])
    # The words that the question has too say nothing.
    answer = item.answer.without(item.question).distinct()
    is_own = item.options.is_last_of(item.option_of) & ~item.options.is_in(item.question)
    # Without a list of its own, the text may have the options only at the start of what follows.
    near = text.options, text.reply.first((text.options.sizes == 0) * (2 * item.options.sizes + 4))
    is_near = item.options.is_in(*near)
    answer_found, option_bits = answer.within(text.reply).total_bits, item.options.where(is_own & is_near).total_bits
    found = _count_echoed(item, is_own, is_near)
    both_list = (item.option_counts > 0) & [bool(each.options) for each in excerpts]
    foreign = text.options.without(item.question, item.options)
    right_option_found = shares(answer.within(*near).total_bits, answer.total_bits)
    return OfAnswers(
        answer_agrees=agrees * [min(len(ours), 12) for ours, _ in results],
        answer_differs=has_both & ~agrees,
        answer_words_share=shares(answer_found, answer.total_bits),
        answer_words_bits=answer_found,
        options_found=found,
        options_found_share=shares(found, item.option_counts),
        option_bits_found=option_bits,
        options_lost=item.option_counts - found,
        option_bits_share=shares(option_bits, item.options.where(is_own).total_bits),
        options_replaced_share=both_list * shares(foreign.total_bits, text.options.total_bits),
        right_option_lost=both_list * (answer.total_bits > 0) * (1 - right_option_found),
    )


def _kept(words: Sequences, is_translated: Array) -> Sequences:
    """Keep only the numbers and the variables of the pairs that are translated, as a translation does."""
    is_symbol = (words.value & IS_NUMBER > 0) | np.isin(words.value, list(variable_stems()))
    return words.where(is_symbol | ~is_translated[words.owner])


def _by_pair(group: Any) -> Iterator[Any]:
    return map(group._make, np.column_stack(group).tolist())


def measure(item: ItemSides, text: TextSides, excerpts: Sequence[Excerpt]) -> Iterator[Evidence]:
    known = item.question, item.frame
    ours, theirs = (np.array([_ascii_share(each.problem) for each in side.said]) for side in (item, text))
    other_script = np.abs(ours - theirs)
    lengths_apart = np.abs(np.log((item.question.sizes + 5) / (text.problem.sizes + 5)))
    if (is_translated := other_script > TRANSLATED).any():  # then no word is lost, since none could have been found
        item = item._replace(question=_kept(item.question, is_translated), ask=_kept(item.ask, is_translated))
        kept: dict[str, Any] = {name: _kept(getattr(text, name), is_translated) for name in _OF_PROBLEM}
        text = text._replace(**kept)
    groups = (
        _of_words(item, text, known, (other_script, lengths_apart)),
        _of_asks(item, text, excerpts, known),
        _of_numbers(item, text, known),
        _of_formulas(item, text),
        _of_answers(item, text, excerpts),
    )
    return map(Evidence, *map(_by_pair, groups))
