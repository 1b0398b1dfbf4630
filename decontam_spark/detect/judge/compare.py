"""Measure how much of an item stands around a place in a document, word by word and in any order."""

from typing import Any, NamedTuple

import numpy as np

from decontam_spark.detect.index.item_tokens import ANSWER, CHOICE, MOST_CHOICES, ItemTokens
from decontam_spark.detect.index.specificity import CONTENT, NUMBER
from decontam_spark.detect.judge.place import best_place
from decontam_spark.detect.judge.runs import (
    LONGEST_ITEM,
    MARGIN,
    OF_PASSAGE,
    OF_QUESTION,
    RUN,
    Runs,
    enter_item,
    forget,
    mark_place,
    mark_window,
    part_of,
    scratch,
    slots_for,
)
from decontam_spark.native.compiler import inlined, kernel
from decontam_spark.native.operations import prefetch
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END as END_OF_TEXT
from decontam_spark.text.rarity import STEP
from decontam_spark.text.sections import ASK, PASSAGE
from decontam_spark.text.stems import IS_NUMBER, Stems, stems_of
from decontam_spark.text.tokens import Tokenised


class Overlap(NamedTuple):
    """What a place shares with an item, token by token. A field is one value, or an array of them by candidate.

    Weights are bits. A token is paired if it keeps a neighbour too.
    """

    first: Any  # token of the stretch that has most of the question
    end: Any
    place_bits: Any
    place_shared: Any
    added_numbers: Any
    in_passage: Any  # the share of the candidate that quotes the item's passage
    other_script: Any  # the share of the candidate that is not in Latin letters or digits
    tokens: Any  # of the question
    found_tokens: Any
    paired_tokens: Any
    run_tokens: Any
    bits: Any
    found_bits: Any
    paired_bits: Any
    ask_bits: Any
    ask_found: Any
    numbers: Any
    lost_numbers: Any
    content: Any  # words of the question that are neither filler, numbers nor symbols
    found_content: Any
    choices: Any
    found_choices: Any
    answer_bits: Any
    answer_found: Any
    passage_bits: Any
    passage_found: Any
    option_words: Any
    found_option_words: Any
    options_end: Any  # token
    result_found: Any
    passage_first: Any  # token


(
    FIRST, END, PLACE_BITS, PLACE_SHARED, ADDED_NUMBERS, IN_PASSAGE, OTHER_SCRIPT,
    TOKENS, FOUND_TOKENS, PAIRED_TOKENS, RUN_TOKENS, BITS, FOUND_BITS, PAIRED_BITS, ASK_BITS, ASK_FOUND,
    NUMBERS, LOST_NUMBERS, CONTENT_WORDS, FOUND_CONTENT, CHOICES, FOUND_CHOICES,
    ANSWER_BITS, ANSWER_FOUND, PASSAGE_BITS, PASSAGE_FOUND,
    OPTION_WORDS, FOUND_OPTION_WORDS, OPTIONS_END, RESULT_FOUND, PASSAGE_FIRST,
) = range(len(Overlap._fields))  # fmt: skip

_ONE_AS_WORD = ord("o")  # which is seldom a quantity
_LAST_LATIN = ord("z")


@inlined
def _covered(runs: Runs, at: int, first: int, end: int, length: int, in_place: bool) -> bool:
    """Whether the text has some run of `length` words around this token, among the item's `first` to `end`."""
    there = False
    for start in range(max(first, at - length + 1), min(at, end - length) + 1):
        row = runs.table[runs.rows[np.uint64(start), np.uint64(length - 1)]]
        there |= (row.in_place if in_place else row.near) != 0
    return there


@kernel
def _measure_question(item_tokens: ItemTokens, first: int, end: int, runs: Runs, out: Array) -> None:
    for at in range(first, end):
        if part_of(item_tokens.role[at]) != OF_QUESTION:
            continue
        row, bits, kind = runs.table[runs.rows[at - first, 0]], item_tokens.weight[at] * STEP, item_tokens.kind[at]
        found = row.in_place > 0
        row.in_place -= found
        paired = found and _covered(runs, at - first, 0, end - first, 2, True)
        is_number = kind == NUMBER
        out[TOKENS] += 1
        out[FOUND_TOKENS] += found
        out[PAIRED_TOKENS] += paired
        out[RUN_TOKENS] += found and _covered(runs, at - first, 0, end - first, RUN, True)
        out[BITS] += bits
        out[FOUND_BITS] += bits * found
        out[PAIRED_BITS] += bits * paired
        if item_tokens.role[at] == ASK:
            out[ASK_BITS] += bits
            out[ASK_FOUND] += bits * found
        out[NUMBERS] += is_number
        out[LOST_NUMBERS] += is_number and not found
        out[CONTENT_WORDS] += kind == CONTENT
        out[FOUND_CONTENT] += kind == CONTENT and found


@kernel
def _measure_parts(item_tokens: ItemTokens, first: int, end: int, runs: Runs, out: Array) -> None:
    """The passage, options and answer, anywhere in the window."""
    at = first
    while at < end:
        role, stop = item_tokens.role[at], at
        while stop < end and item_tokens.role[stop] == role:
            stop += 1
        bits, found, length = 0.0, 0.0, min(stop - at, 2 if role >= CHOICE else RUN)
        for each in range(at, stop if role == PASSAGE or role >= ANSWER else at):
            bits += item_tokens.weight[each] * STEP
            # A short option or answer says something only if the question does not have it anyway.
            there = _covered(runs, each - first, at - first, stop - first, length, False)
            row = runs.table[runs.rows[each - first, 0]]
            found += item_tokens.weight[each] * STEP * (there and (stop - at > 1 or row.near > row.wanted))
        if role == PASSAGE:
            out[PASSAGE_BITS] += bits
            out[PASSAGE_FOUND] += found
        elif role == ANSWER:
            out[ANSWER_BITS] += bits
            out[ANSWER_FOUND] += found
        out[CHOICES] += CHOICE <= role < CHOICE + MOST_CHOICES
        out[FOUND_CHOICES] += role >= CHOICE and found > 0.6 * bits
        at = stop


@kernel
def _measure_echoes(item_tokens: ItemTokens, first: int, end: int, runs: Runs, out: Array) -> None:
    """The options' own words, and the answer's last, in the text after the question. A rewording keeps no runs."""
    bits = found = 0.0
    for at in range(first, end):
        role, row = item_tokens.role[at], runs.table[runs.rows[at - first, 0]]
        there = row.after >= 0
        if role == ANSWER and at == end - 1 and item_tokens.telling[at] and not row.wanted:
            out[RESULT_FOUND] = there
        if role >= CHOICE and item_tokens.telling[at] and row.stamp != -2:
            # A word that several options have, or the question too, says little of any one of them.
            weight = item_tokens.weight[at] * STEP * (0.3 if row.wanted else 1)
            bits, found, row.stamp = bits + weight, found + weight * there, -2
            out[OPTIONS_END] = max(out[OPTIONS_END], row.after + 1)
        if role >= CHOICE and (at + 1 == end or item_tokens.role[at + 1] != role):
            out[OPTION_WORDS] += bits
            out[FOUND_OPTION_WORDS] += found
            bits = found = 0.0


def _windows(places: Array, sizes: Array) -> Array:
    """The first and end token that are compared with each item. `sizes` are the tokens compared of the items."""
    (_, first, end, document_first, document_end), reach = places.T, sizes + MARGIN
    low = np.maximum(document_first, np.maximum(first, end - 2 * reach) - reach)
    return np.stack([low, np.minimum(document_end, end + reach)], axis=1)


@kernel
def _compare(
    stems: Stems, kinds: Array, places: Array, windows: Array, item_tokens: ItemTokens, runs: Runs, measures: Array
) -> None:
    """`places` has rows of an item, a candidate's first and end token, and its document's. `measures` is zero."""
    table, window = runs.table, runs.window
    for number in range(len(places)):
        item, out, soon = places[number, 0], measures[number], places[min(number + 1, len(places) - 1), 0]
        prefetch(item_tokens.start, places[min(number + 2, len(places) - 1), 0])
        for at in range(item_tokens.start[soon], min(item_tokens.start[soon + 1], item_tokens.start[soon] + 256), 16):
            prefetch(item_tokens.word, at)
            for column in (item_tokens.role, item_tokens.weight, item_tokens.kind):
                prefetch(column, at)
            prefetch(item_tokens.telling, at)
        end = item_tokens.start[item + 1] - 1
        first = max(item_tokens.start[item], end - LONGEST_ITEM)
        low, count, size = windows[number, 0], windows[number, 1] - windows[number, 0], slots_for(end - first)
        rows = enter_item(item_tokens.word[first:end], item_tokens.role[first:end], runs, size)
        mark_window(stems, low, count, runs, size)
        forget(runs, rows)
        asked = numbers = options = 0
        for at in range(first, end):
            of_question = part_of(item_tokens.role[at]) == OF_QUESTION
            asked, numbers = asked + of_question, numbers + (of_question & (item_tokens.kind[at] == NUMBER))
            options += item_tokens.role[at] >= CHOICE
        start, stop = best_place(runs, count, asked, numbers > 1 and not options)
        mark_place(window, start, stop, table)
        out[FIRST], out[END] = low + start, low + stop
        for at in range(start, stop):
            bits, roles = window[at].bits * STEP, table[window[at].one].parts
            is_number = window[at].word & IS_NUMBER > 0 and kinds[low + at] != _ONE_AS_WORD
            new = not roles & OF_QUESTION and not window[at].runs
            out[PLACE_BITS] += bits
            out[PLACE_SHARED] += bits * (not new)
            out[ADDED_NUMBERS] += new and is_number
        for at in range(max(0, places[number, 1] - low), places[number, 2] - low):
            quoted = window[at].runs & OF_PASSAGE != 0
            length = places[number, 2] - max(low, places[number, 1])
            out[IN_PASSAGE] += quoted / length
            out[OTHER_SCRIPT] += (not END_OF_TEXT <= kinds[low + at] <= _LAST_LATIN) / length
        # The place may have fallen among the options, or short of the question's end.
        beyond = max(stop, start + asked) + 2 * options + MARGIN // 2
        for at in range(min(count, beyond) - 1, max(0, start - options) - 1, -1):
            if at >= stop or not table[window[at].one].wanted:
                table[window[at].one].after = low + at
        out[PASSAGE_FIRST] = low + start
        for at in range(start - 1, -1, -1):
            if window[at].runs & OF_PASSAGE and out[PASSAGE_FIRST] - low - at < MARGIN:
                out[PASSAGE_FIRST] = low + at
        _measure_question(item_tokens, first, end, runs, out)
        _measure_parts(item_tokens, first, end, runs, out)
        _measure_echoes(item_tokens, first, end, runs, out)


def overlap_of(tokens: Tokenised, items: Array, spans: Array, item_tokens: ItemTokens) -> Overlap:
    """Find where each item's question stands around its candidate's span, and measure what is there."""
    documents = tokens.document_at(spans[:, 0])
    places = np.column_stack([items, spans, tokens.starts[documents], tokens.starts[documents + 1] - 1])
    sizes = np.minimum(item_tokens.start[items + 1] - item_tokens.start[items], LONGEST_ITEM + 1) - 1
    windows, measures = _windows(places, sizes), np.zeros((len(items), len(Overlap._fields)))
    runs = scratch(int(sizes.max()) + 1)
    _compare(stems_of(tokens, windows), tokens.kinds, places, windows, item_tokens, runs, measures)
    # Where nothing of the question is there, the candidate's own span stands in.
    first, end = np.where(measures[:, 1:2] > measures[:, :1], measures[:, :2], spans).astype(np.int64).T
    return Overlap(first, end, *measures[:, 2:].T)
