"""Whether an item's options, answer or passage stand near its question, in any order and under any labels."""

from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.entries import ANSWER_PART, CHOICE_PART, PASSAGE_PART, QUESTION_PART, Material
from decontam_spark.detect.index.grams import question_keys
from decontam_spark.detect.index.specificity import NUMBER, SYMBOL, among, specificity
from decontam_spark.native.compiler import inlined, kernel
from decontam_spark.records import Array
from decontam_spark.text.alphabet import WEIGHTS, WORD
from decontam_spark.text.grams import gram_lengths, run_keys
from decontam_spark.text.hashes import run_key

SPECIFIC = 3 * WORD  # content that a question and the parts found with it need between them
SPECIFIC_ALONE = 4 * WORD  # content that a question needs to count by itself
_PROBE_WORDS = 8  # a longer part is recognised by this much of it
_NEAR_WORDS = 30  # of other text between a question and its parts
_LABEL_WORDS = 3  # more, for each part
_CLOSE = 6 * WORD  # "The correct answer is (B):"
_STEM_ITEMS = 3  # a question that this many different items ask is a stem


class ItemParts(NamedTuple):
    # By entry.
    first: Array  # its first part, then the number of parts
    reach: Array  # how many tokens from the question its parts may lie
    question_content: Array  # 0 for a generic stem
    # By part.
    role: Array
    key: Array
    size: Array  # tokens under the key
    weight: Array
    content: Array
    repeats_choice: Array


class Support(NamedTuple):
    """The parts found near one occurrence of a question."""

    holds: bool  # they show that this is the item
    holds_firmly: bool  # even beside a passage, whose subject could bring up the answer's words by chance
    all_choices: bool
    content: int
    weight: int
    first: int
    end: int


def _stems(material: Material, entry: Array, keys: Array) -> Array:
    """Entries whose question is asked by several items with other options or another passage."""
    rest = np.zeros(len(material.readings), np.uint64)
    np.add.at(rest, entry, keys)
    questions = np.unique(question_keys(material), return_inverse=True)[1]
    variants = np.unique(np.stack([questions.astype(np.uint64), rest], axis=1), axis=0)
    return np.bincount(variants[:, 0].astype(np.int64))[questions] >= _STEM_ITEMS


def build_parts(material: Material) -> ItemParts:
    tokens, lengths, count = material.tokens, material.lengths, len(material.readings)
    used = (material.part_role != QUESTION_PART) & (material.part_span[:, 1] > material.part_span[:, 0])
    entry, role, (first, end) = (material.part_entry[used], material.part_role[used], material.part_span[used].T)
    probe = gram_lengths(tokens, _PROBE_WORDS)[first]
    size = np.where(probe > 0, np.minimum(probe, end - first), end - first)
    # Of a passage, the end is what stands next to the question.
    start = np.where(role == PASSAGE_PART, end - size, first)
    keys = run_keys(tokens, start, size)
    tagged = keys + entry.astype(np.uint64)
    repeats_choice = (role == ANSWER_PART) & among(tagged, tagged[role == CHOICE_PART])

    starts, question = material.entries.start, material.entries.question
    tokens_per_word = np.diff(starts) * WORD / np.maximum(np.diff(lengths[starts]), WORD)
    parts_size = np.bincount(entry, np.where(role == CHOICE_PART, end - first, size), count)
    reach = parts_size + (_NEAR_WORDS + _LABEL_WORDS * np.bincount(entry, minlength=count)) * tokens_per_word
    content = specificity(tokens, material.classes, question[:, 0], question[:, 1], SYMBOL)
    content[_stems(material, entry[role != ANSWER_PART], keys[role != ANSWER_PART])] = 0
    return ItemParts(
        first=np.searchsorted(entry, np.arange(count + 1)),
        reach=reach.astype(np.int64),
        question_content=content,
        role=role.astype(np.uint8),
        key=keys,
        size=size.astype(np.int32),
        weight=(lengths[start + size] - lengths[start]).astype(np.int32),
        # One letter or digit could be the page's own label, so it says nothing here.
        content=specificity(tokens, material.classes, start, start + size, NUMBER),
        repeats_choice=repeats_choice,
    )


@inlined
def _first_at(prefix: Array, parts: ItemParts, part: int, low: int, high: int) -> int:
    for at in range(low, high - parts.size[part] + 1):
        if run_key(prefix, at, parts.size[part]) == parts.key[part]:
            return at
    return -1


@inlined
def _is_close(kinds: Array, end: int, at: int) -> bool:
    weight = 0
    for between in range(end, at):
        weight += WEIGHTS[kinds[between]]
    return end <= at and weight <= _CLOSE


@kernel
def find_support(
    prefix: Array, kinds: Array, parts: ItemParts, entry: int, first: int, end: int, low: int, high: int
) -> Support:
    """Look around the question at tokens `first` to `end`, in the document from `low` to `high`."""
    low, high = max(low, first - parts.reach[entry]), min(high, end + parts.reach[entry])
    choices = found = content = weight = 0
    telling = firm = False
    span_first, span_end = first, end
    for part in range(parts.first[entry], parts.first[entry + 1]):
        role, says = parts.role[part], parts.content[part]
        choices += role == CHOICE_PART
        at = _first_at(prefix, parts, part, end, high)
        if at < 0 and says:
            at = _first_at(prefix, parts, part, low, first)
        if at < 0:
            continue
        close = _is_close(kinds, max(end, min(at, span_end)), at)
        found += role == CHOICE_PART and (says > 0 or close)
        if not parts.repeats_choice[part]:
            content += says
            weight += parts.weight[part]
        firm |= says >= SPECIFIC or (role == ANSWER_PART and _is_close(kinds, end, at))
        telling |= role == ANSWER_PART and says > 0
        if role == ANSWER_PART:  # often given again after the options
            again = _first_at(prefix, parts, part, span_end, high)
            if again >= 0 and _is_close(kinds, span_end, again):
                at, close = again, True
        if says or close:
            span_first, span_end = min(span_first, at), max(span_end, at + parts.size[part])
    enough = parts.question_content[entry] + content >= SPECIFIC
    firm = enough and (firm or found >= min(max(2, choices - 1), 3))
    holds = firm or (enough and (telling or found >= 2))
    return Support(holds, firm, enough and found == choices > 1, content, weight, span_first, span_end)
