"""The two sides of some pairs as the judge compares them: the items' questions, and the problems in excerpts."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, starmap
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.item_tokens import ANSWER, CHOICE
from decontam_spark.detect.index.specificity import NUMBER
from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge.answers import final_answer
from decontam_spark.detect.judge.excerpt import Excerpt
from decontam_spark.detect.judge.runs import LONGEST_ITEM
from decontam_spark.detect.judge.sequences import Sequences
from decontam_spark.records import Array, Item
from decontam_spark.text.alphabet import END
from decontam_spark.text.cues import TASK_WORDS
from decontam_spark.text.formulas import symbols_of
from decontam_spark.text.options import question_and_choices
from decontam_spark.text.plain import plain_lines, plain_text
from decontam_spark.text.rarity import STEP
from decontam_spark.text.sections import ASK, FRAME, SETUP, last_asking_sentence
from decontam_spark.text.stems import IS_NUMBER, stems_of
from decontam_spark.text.tokens import Folding, as_texts, tokenise

_ONE_AS_WORD = ord("o")  # which is seldom a quantity
_TASK_BITS = 1.0
_REPLY_CHARACTERS = 1500


class Said(NamedTuple):
    """What one side of one pair says, in plain form."""

    problem: str
    ask: str
    symbols: list[str]
    result: str


class ItemSides(NamedTuple):
    """The sequences are of stems."""

    question: Sequences
    numbers: Sequences  # of the question
    ask: Sequences
    frame: Sequences  # its instructions
    answer: Sequences
    options: Sequences
    option_of: Array  # by element of `options`
    option_counts: Array
    said: list[Said]


class TextSides(NamedTuple):
    problem: Sequences
    ask: Sequences
    before: Sequences
    lead: Sequences
    tail: Sequences
    options: Sequences
    reply: Sequences
    numbers: Sequences  # of the problem
    numbers_before: Sequences
    said: list[Said]


def _stems_in(text: str) -> frozenset[int]:
    return frozenset(stems_of(tokenise(as_texts([text]), Folding())).stem[:-1].tolist())


@functools.cache
def task_stems() -> frozenset[int]:
    return _stems_in(TASK_WORDS)


@functools.cache
def variable_stems() -> frozenset[int]:
    return _stems_in(",".join("bcdefghjklmnopqruvwxyz"))  # the other letters are words too


def _weights(stems: Array, steps: Array) -> Array:
    """Give the bits of some tokens, of which a word that only sets a task has few."""
    return np.where(np.isin(stems, list(task_stems())), _TASK_BITS, steps * STEP)


def _said_by(item: Item, own_text: slice, has_options: bool) -> Said:
    asked = question_and_choices(item)[0][own_text]
    text = " ".join(line.text for line in plain_lines(plain_text(asked)))
    result = item.answer if has_options else final_answer(plain_text(item.answer))
    return Said(text, last_asking_sentence(text), symbols_of(text), result)


def item_sides(index: Index, numbers: Array) -> ItemSides:
    """Give the side of each of these items. One that comes several times is read once."""
    known = index.item_tokens
    assert known
    ends = known.start[numbers + 1] - 1
    sizes = np.minimum(ends - known.start[numbers], LONGEST_ITEM)
    own = np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    stems, roles = known.word[own], known.role[own].astype(np.int64)
    words = replace(Sequences.of(sizes, stems), bits=_weights(stems, known.weight[own]))
    is_asked, is_option = (roles == SETUP) | (roles == ASK), roles >= CHOICE
    np.maximum.at(option_counts := np.zeros(len(numbers), np.int64), words.owner, roles - CHOICE + 1)

    distinct, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    own_texts = starmap(slice, known.own_text[distinct].tolist())
    said = list(map(_said_by, index.items_at(distinct), own_texts, (option_counts[firsts] > 0).tolist()))
    return ItemSides(
        question=words.where(is_asked),
        numbers=words.where(is_asked & (known.kind[own] == NUMBER)),
        ask=words.where(roles == ASK),
        frame=words.where(roles == FRAME),
        answer=words.where(roles == ANSWER),
        options=words.where(is_option),
        option_of=roles[is_option] - CHOICE,
        option_counts=option_counts,
        said=[said[at] for at in places.tolist()],
    )


def _said_in(excerpt: Excerpt) -> Said:
    return Said(excerpt.problem, excerpt.ask, symbols_of(excerpt.problem), final_answer(excerpt.after, excerpt.options))


def text_sides(excerpts: Sequence[Excerpt], folding: Folding) -> TextSides:
    """Give the side of each excerpt. One that comes several times in a row is read once."""
    texts = [getattr(each, part) for part in ("problem", "ask", "before", "lead", "tail") for each in excerpts]
    texts += ["\n".join(each.options) for each in excerpts]
    texts += [each.after[:_REPLY_CHARACTERS] for each in excerpts]
    tokens, count = tokenise(as_texts(texts), folding), len(excerpts)
    found = stems_of(tokens)
    bits, is_token = _weights(found.stem, found.bits), tokens.kinds != END
    is_number = is_token & (found.stem & IS_NUMBER > 0) & (tokens.kinds != _ONE_AS_WORD)

    def words(part: int, chosen: Array = is_token) -> Sequences:
        starts = tokens.starts[part * count : (part + 1) * count + 1]
        own = slice(starts[0], starts[-1])
        return replace(Sequences.of(np.diff(starts), found.stem[own]), bits=bits[own]).where(chosen[own])

    said = [each for excerpt, same in groupby(excerpts) for each in [_said_in(excerpt)] * len(list(same))]
    problem, ask, before, lead, tail, options, reply = map(words, range(len(texts) // count))
    numbers, numbers_before = words(0, is_number), words(2, is_number)
    return TextSides(problem, ask, before, lead, tail, options, reply, numbers, numbers_before, said)
