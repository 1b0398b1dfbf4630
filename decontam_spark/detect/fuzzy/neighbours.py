"""The items that are nearest to a prompt or to a line that asks, by the rare words and the formulas that they share.

A short question has too few rare words to be found by pairs of them, and a translated problem has none.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.entries import Segments
from decontam_spark.detect.index.item_tokens import ItemTokens
from decontam_spark.detect.judge.wording import task_stems, variable_stems
from decontam_spark.native.compiler import collected, inlined, kernel
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END
from decontam_spark.text.asking_lines import asking_lines
from decontam_spark.text.rarity import STEP
from decontam_spark.text.sections import ASK, SETUP
from decontam_spark.text.stems import IS_NUMBER, stems_of
from decontam_spark.text.tokens import Texts, Tokenised, tokenise

_LEAST_BITS, _FORMULA_BITS = 4, 8  # of a word that counts, and of two symbols in a row
_MOST_TERMS, _MOST_USES = 120, 150  # of an item that is indexed, and of a term in one benchmark
_LEAST_LIKENESS, _LEAST_SHARED_BITS, _NEIGHBOURS = 0.42, 12, 2
_DIRECTORY_BITS = 20
_FLOORS, _MOST_STEPS = 1 << 10, 1 << 16  # which is more than the terms of any item weigh
_NO_NEIGHBOURS = np.empty((0, 3), np.int64)


class Terms(NamedTuple):
    """An inverted index. A term is a word's stem, or a hash of two numbers or variables in a row."""

    directory: Array  # by a term's top bits: its first posting
    # By posting, in order of term.
    term: Array
    item: Array
    weight: Array
    # By item: the weight of all its terms, and of those that a translation would keep.
    total: Array


class _Terms(NamedTuple):
    """The distinct terms of some texts, in order of text."""

    owner: Array
    term: Array
    weight: Array
    is_symbolic: Array


def _terms(owner: Array, stems: Array, bits: Array, is_symbol: Array) -> _Terms:
    words = np.flatnonzero(((bits >= _LEAST_BITS) | is_symbol) & ~np.isin(stems, list(task_stems())))
    pairs = np.flatnonzero(is_symbol[:-1] & is_symbol[1:] & (owner[:-1] == owner[1:]))
    terms = np.concatenate([stems[words], stems[pairs] * np.uint32(0x9E3779B1) + stems[pairs + 1] * np.uint32(3)])
    keys, firsts = np.unique(np.concatenate([owner[words], owner[pairs]]) << 32 | terms, return_index=True)
    weights = np.concatenate([bits[words], np.full(len(pairs), _FORMULA_BITS)]).astype(np.float32)
    is_symbolic = np.concatenate([is_symbol[words], np.ones(len(pairs), bool)])
    return _Terms(keys >> 32, terms[firsts], weights[firsts], is_symbolic[firsts])


def _question_terms(item_tokens: ItemTokens, first: int) -> _Terms:
    """Of the items that are numbered from `first` on."""
    asked = np.isin(item_tokens.role, (SETUP, ASK))
    owner = np.repeat(first + np.arange(len(item_tokens.asks)), np.diff(item_tokens.start))[asked]
    stems = item_tokens.word[asked]
    is_symbol = (stems & IS_NUMBER > 0) | np.isin(stems, list(variable_stems()))
    return _terms(owner, stems, item_tokens.weight[asked] * STEP, is_symbol)


def build_terms(item_tokens: ItemTokens, segments: Segments) -> Terms:
    count, used, of_short_items = len(item_tokens.start) - 1, [], []
    for first, some in item_tokens.in_slices():
        terms = _question_terms(some, first)
        used.append(segments.of_items(terms.owner) << 32 | terms.term)
        is_short = np.bincount(terms.owner - first)[terms.owner - first] <= _MOST_TERMS
        of_short_items.append([each[is_short] for each in terms])
    owner, term, weight, is_symbolic = map(np.concatenate, zip(*of_short_items, strict=True))
    keys, counts = np.unique(np.concatenate(used), return_counts=True)
    kept = np.flatnonzero(~np.isin(segments.of_items(owner) << 32 | term, keys[counts > _MOST_USES]))
    kept = kept[np.argsort(term[kept], kind="stable")]
    totals = [np.bincount(owner[kept], each[kept], count) for each in (weight, weight * is_symbolic)]
    directory = term[kept].searchsorted(np.arange(1 << _DIRECTORY_BITS, dtype=np.uint32) << 32 - _DIRECTORY_BITS)
    return Terms(
        directory=np.append(directory, len(kept)).astype(np.int32),
        term=term[kept],
        item=owner[kept].astype(np.int32),
        weight=weight[kept],
        total=np.stack(totals, axis=1).astype(np.float32),
    )


@inlined
def _postings(terms: Terms, term: int) -> tuple[np.uint64, np.uint64]:
    slot = term >> 32 - _DIRECTORY_BITS
    low, high = terms.directory[slot], terms.directory[slot + 1]
    while low < high and terms.term[low] != term:
        low += 1
    while low < high and terms.term[high - 1] != term:
        high -= 1
    return np.uint64(low), np.uint64(high)


@kernel
def _search(asked: _Terms, totals: Array, terms: Terms, scratch: tuple[Array, Array], found: Array) -> int:
    """List rows of a line, an item and their likeness.

    `totals` has each line's weight, and the column of the items'.
    """
    (shared, passing), count, end = scratch, 0, 0
    for line in range(len(totals)):
        # Each line counts up from a floor of its own, so that no item has to be visited again to be cleared.
        floor, size = np.int32(line % _FLOORS * _MOST_STEPS), 0
        if not floor:
            shared[:] = 0
        steps = np.ceil(max(_LEAST_SHARED_BITS, _LEAST_LIKENESS**2 * totals[line, 0]) / STEP)
        least = np.int32(floor + min(steps, _MOST_STEPS - 1))
        while end < len(asked.owner) and asked.owner[end] == line:
            low, high = _postings(terms, asked.term[end])
            end += 1
            for at in range(low, high):
                item = np.uint32(terms.item[at])
                before = max(shared[item], floor)
                shared[item] = after = np.int32(before + np.int32(terms.weight[at] * np.float32(1 / STEP)))
                if after >= least and before < least:
                    passing[size], size = item, size + 1
        for item in passing[:size]:
            bits = (shared[item] - floor) * STEP
            likeness = bits / np.sqrt(totals[line, 0] * max(bits, terms.total[item, int(totals[line, 1])]))
            if likeness >= _LEAST_LIKENESS:
                if count < len(found):
                    found[count, 0], found[count, 1], found[count, 2] = line, item, likeness
                count += 1
    return count


def _gathered(texts: Texts, spans: Array) -> Texts:
    """Copy out some spans, which are in order and do not overlap."""
    return Texts(texts.data, spans.ravel()).take(np.arange(0, spans.size, 2))


def _likenesses(lines: Tokenised, terms: Terms) -> Array:
    stems, bits = stems_of(lines)
    owner, is_token = np.repeat(np.arange(len(lines.texts)), np.diff(lines.starts)), lines.kinds != END
    is_symbol = is_token & ((stems & IS_NUMBER > 0) | np.isin(stems, list(variable_stems())))
    is_foreign = is_token & ((lines.kinds < END) | (lines.kinds > ord("z")))
    # A letter of a script without spaces has only its part of a word's bits, and stands for a whole word here.
    asked = _terms(
        owner,
        stems,
        np.where(lines.kinds < END, np.maximum(bits * STEP, _LEAST_BITS), bits * STEP) * is_token,
        is_symbol,
    )
    may_be_translated = 2 * np.bincount(owner, is_foreign) > np.bincount(owner, is_token & ~is_symbol)
    symbolic = _Terms._make(each[asked.is_symbolic & may_be_translated[asked.owner]] for each in asked)
    scratch, found = (np.empty(len(terms.total), np.int32), np.empty(len(terms.total), np.int32)), []
    for column, some in enumerate((asked, symbolic)):
        totals = np.column_stack(
            [np.bincount(some.owner, some.weight, len(lines.texts)), np.full(len(lines.texts), column)]
        )
        search = partial(_search, some, totals.astype(float), terms, scratch)
        found.append(collected(search, 4096 + 32 * len(totals), 3, kind=float))  # ample, or it would search twice
    return np.concatenate(found)


def _token_spans(tokens: Tokenised, spans: Array) -> Array:
    """Give the tokens of some lines, by counting those of the stretches into which the lines cut their documents."""
    offsets = tokens.texts.offsets
    documents = offsets.searchsorted(spans[:, 0], "right") - 1
    cuts = np.unique(np.concatenate([offsets[documents], spans.ravel()]))
    stretches = np.stack([cuts[:-1], cuts[1:]], axis=1)
    stretches[np.isin(cuts[1:], offsets[documents]) & ~np.isin(cuts[1:], spans[:, 1]), 1] = 0  # the rest of a document
    stretches[:, 1] = np.maximum(stretches[:, 1], stretches[:, 0])
    counted = tokenise(_gathered(tokens.texts, stretches), tokens.folding).starts - np.arange(len(cuts))
    found = counted[cuts.searchsorted(spans)] - counted[cuts.searchsorted(offsets[documents])][:, None]
    return np.minimum(found + tokens.starts[documents, None], tokens.starts[documents + 1, None] - 1)


def find_neighbours(tokens: Tokenised, terms: Terms, segments: Segments) -> Array:
    """Give rows of an item and a line's first and end token: for each line, the nearest few items of each benchmark."""
    if not len(spans := asking_lines(tokens.texts)):
        return _NO_NEIGHBOURS
    if not len(found := _likenesses(tokenise(_gathered(tokens.texts, spans), tokens.folding), terms)):
        return _NO_NEIGHBOURS
    lines, items = found[:, :2].astype(np.int64).T
    places = lines << 32 | segments.of_items(items)
    order = np.lexsort((items, -found[:, 2], places))
    best = order[np.arange(len(order)) - places[order].searchsorted(places[order]) < _NEIGHBOURS]
    rows = np.column_stack([items[best], _token_spans(tokens, spans[lines[best]])])
    return rows[rows[:, 2] > rows[:, 1]]
