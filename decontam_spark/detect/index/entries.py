"""Benchmark items as one stream of tokens, from which every matcher builds its tables.

An entry is one reading of an item. Most items have one. Another is added where a page could show the
same item as other tokens: with its markup taken literally, or with parts that its file runs together.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from decontam_spark.detect.index.specificity import token_classes
from decontam_spark.records import Array, Item
from decontam_spark.settings.specs import Matching
from decontam_spark.text.alphabet import END
from decontam_spark.text.options import question_and_choices, split_options
from decontam_spark.text.sections import ASK, SETUP, Section, sections_of
from decontam_spark.text.tokens import Folding, Texts, Tokens, as_texts, from_hashes, running_weights, tokenise

PASSAGE_PART, QUESTION_PART, CHOICE_PART, ANSWER_PART = range(4)
_OTHER_SPELLING = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
_HYPHEN = re.compile(r"(?<=[A-Za-z]{2})-(?=[a-z]{2})")
_WORD = re.compile(r"\w")
_MARKUP = "<&\\%\x1b"  # with which any begins


class Entries(NamedTuple):
    start: Array  # each entry's first token in the stream, then the stream's length
    item: Array
    question: Array  # first and end token of the question


class Segments(NamedTuple):
    """Each benchmark has a stretch of the index to itself, and is matched as if it were the only one."""

    item: Array  # each segment's first item, then the number of items
    token: Array  # its first token in the stream, then the stream's length

    def of_items(self, items: Any) -> Any:
        return self.item.searchsorted(items, "right") - 1

    def of_tokens(self, positions: Any) -> Any:
        return self.token.searchsorted(positions, "right") - 1


@dataclass(frozen=True)
class Material:
    items: Sequence[Item]
    sections: Sequence[Sequence[Section]]  # of each item's question, if there is a judge
    readings: Sequence[Item]  # one for each entry
    tokens: Tokens
    entries: Entries
    segments: Segments
    # The parts of all entries, in order.
    part_entry: Array
    part_role: Array
    part_span: Array

    @cached_property
    def classes(self) -> Array:
        return token_classes(self.tokens)

    @cached_property
    def lengths(self) -> Array:
        return running_weights(self.tokens.kinds)

    def entry_at(self, positions: Array) -> Array:
        return np.searchsorted(self.entries.start, positions, "right") - 1

    def apart(self, keys: Array, positions: Array) -> Array:
        """The keys of runs at these positions, made unequal between segments, so that no count crosses them."""
        return keys + self.segments.of_tokens(positions).astype(np.uint64)


def _asking(item: Item, question: str) -> Item:
    return replace(item, passage="", question=question, choices=question_and_choices(item)[1])


def _layouts(item: Item, sections: Sequence[Section], matching: Matching) -> Iterator[Item]:
    yield item
    if not matching.whole_items:  # then its texts have no table of their own
        yield from (Item(item.benchmark, item.id, item.row, text) for _, text in item.texts if text not in item.parts)
        return
    # An n-gram finds a long question however it is framed or wrapped. A short one must be looked for as it will stand.
    own = "".join([text for role, text in sections if role in (SETUP, ASK)]).strip()
    if 0 < len(own.split(maxsplit=2 * matching.ngram)) < 2 * matching.ngram:
        if any(role not in (SETUP, ASK) and _WORD.search(text) for role, text in sections):
            yield _asking(item, own)
        # At the end of a line, a hyphen reads as a broken word.
        if matching.notation and "-" in own and _HYPHEN.search(own):
            yield _asking(item, _HYPHEN.sub("", own))
    # A file's `true` is a page's "yes", and either may stand beside a short question.
    other = _OTHER_SPELLING.get(item.answer.strip().lower())
    if other and not item.choices and len(item.question.split()) < 2 * matching.ngram:
        yield replace(item, answer=other)
    if not item.choices:
        question, choices = split_options(item.question)
        if choices:
            yield replace(item, question=question, choices=choices)
        return
    # MMLU keeps passages inside the question. A page may show only the last line, too short for an n-gram.
    above, _, last_line = item.question.strip().rpartition("\n")
    if len(above.split()) >= 3 * matching.ngram and 3 <= len(last_line.split()) < matching.ngram:
        yield replace(item, passage="", question=last_line)


def _asked(item: Item) -> tuple[str, bool]:
    """The question without any options, and whether there are some."""
    question, choices = question_and_choices(item)
    return question, bool(choices)


def _parts_of(readings: Sequence[Item]) -> Texts:
    return as_texts([part for reading in readings for part in reading.parts])


def _tokenised(batches: Sequence[tuple[Texts, Folding]]) -> Iterator[tuple[Array, Array, Array]]:
    for texts, folding in batches:
        for _, some in texts.chunks():
            tokens = tokenise(some, folding)
            yield tokens.hashes(), tokens.kinds, np.diff(tokens.starts) - 1


def _reads_differently(readings: Sequence[Item], folding: Folding) -> list[int]:
    """The readings whose tokens change when markup is taken literally."""
    suspects = [number for number, reading in enumerate(readings) if any(map(reading.text.__contains__, _MARKUP))]
    texts = as_texts([readings[number].text for number in suspects])
    through, literal = tokenise(texts, folding), tokenise(texts, replace(folding, markup=False))
    sums = [np.add.reduceat(tokens.hashes(), tokens.starts[:-1]) for tokens in (through, literal)]
    return [suspects[place] for place in np.flatnonzero(sums[0] != sums[1])]


def prepare(benchmarks: Sequence[Sequence[Item]], matching: Matching) -> Material:
    items, firsts = [item for some in benchmarks for item in some], np.cumsum([0, *map(len, benchmarks)])
    owners: list[int] = []
    readings: list[Item] = []
    sections: list[list[Section]] = []
    batches, first_entries, folding = [], [0], Folding(matching.markup, matching.notation)
    for first, some in zip(firsts.tolist(), benchmarks, strict=False):
        are_tasks = any(item.texts or item.names for item in some)
        sections += sections_of(map(_asked, some), are_tasks) if matching.weighs_words else [[]] * len(some)
        numbered = [
            (number, layout)
            for number, item in enumerate(some, first)
            for layout in _layouts(item, sections[number] if matching.judge else (), matching)
        ]
        layouts = [layout for _, layout in numbered]
        batches.append((_parts_of(layouts), folding))
        if matching.markup and (again := _reads_differently(layouts, folding)):
            batches.append((_parts_of([layouts[number] for number in again]), replace(folding, markup=False)))
            numbered += [numbered[number] for number in again]
        owners += [number for number, _ in numbered]
        readings += [layout for _, layout in numbered]
        first_entries.append(len(readings))
    hashes, kinds, sizes = map(np.concatenate, zip(*_tokenised(batches), strict=True))

    counts = np.array([len(reading.parts) for reading in readings])
    part_entry = np.repeat(np.arange(len(readings)), counts)
    last_parts = np.cumsum(counts) - 1
    first_parts = last_parts - counts + 1
    role = np.full(len(sizes), CHOICE_PART)
    role[first_parts], role[first_parts + 1], role[last_parts] = PASSAGE_PART, QUESTION_PART, ANSWER_PART

    # N-grams run across the parts of an entry, so only the END after its last part stays.
    keep = kinds != END
    keep[np.flatnonzero(~keep)[last_parts]] = True
    ends = np.cumsum(sizes) + part_entry
    span = np.stack([ends - sizes, ends], axis=1)
    tokens = from_hashes(hashes[keep], kinds[keep])
    entries = Entries(tokens.starts, np.array(owners), span[first_parts + 1])
    return Material(
        items,
        sections,
        readings,
        tokens,
        entries,
        Segments(firsts, tokens.starts[first_entries]),
        part_entry,
        role,
        span,
    )
