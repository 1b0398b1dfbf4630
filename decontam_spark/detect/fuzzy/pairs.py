"""What `fuzzy` looks for: each item's rarest words, and the pairs of them that stand close together.

A rewording keeps many such pairs, whatever their order, and ordinary text has few of any one item's.
"""

from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.entries import Segments
from decontam_spark.detect.index.item_tokens import ANSWER, ItemTokens
from decontam_spark.detect.index.specificity import NUMBER
from decontam_spark.errors import InputError
from decontam_spark.native.compiler import inlined, kernel
from decontam_spark.records import Array
from decontam_spark.text.rarity import STEP
from decontam_spark.text.sections import ASK, SETUP
from decontam_spark.text.slices import slices, slices_of_equals
from decontam_spark.text.stems import IS_NUMBER

# A pair is stored as its hash, its item, and the places of its two words among the item's.
SLOT_BITS, ITEM_BITS = 6, 22
HASH_SHIFT = 2 * SLOT_BITS + ITEM_BITS
HASH_BITS = 63 - HASH_SHIFT
MOST_WORDS = 48
_APART = 4  # telling words, from one of a pair to the other
_NUMBERS_APART = 24  # a story retold about other things keeps its numbers, so each also pairs with the next two
_MOST_NUMBERS = 8  # of a word problem
# The least bits of a pair, and the most pairs of an item. A retold word problem keeps fewer of its rare words.
_FOR_STORIES, _FOR_OTHERS = (13, 96), (17, 56)
_NUMBER_BITS = 4  # added to a number of the question
_LEAST_PAIRS = 13  # of one item
_SLOT = (1 << SLOT_BITS) - 1
_MOST_USES = 12  # a pair that more items of its benchmark have points at nothing
_ANSWER_TOKENS = 6  # the last ones, which hold the result


class Pairs(NamedTuple):
    # By item.
    start: Array  # its first word, then the number of words
    size: Array  # tokens of its question and options
    # By word, the weightiest of each item first.
    word: Array
    weight: Array
    asked: Array  # it is the question's
    # The table.
    shifts: Array  # from a hash to its bit in the filter, its place in the directory, and a second bit nearby
    filter: Array
    directory: Array
    pair: Array  # ascending


@inlined
def pair_hash(left: int, right: int) -> int:
    """The same in either order. Stems are hashes already."""
    return (np.int64(left) + np.int64(right)) >> 1 & (1 << HASH_BITS) - 1  # type: ignore[return-value]


@inlined
def triple_hash(first: int, second: int, third: int) -> int:
    """Of three numbers in a row, in that order. Any two small numbers are in too many items to point at one."""
    return pair_hash(np.int64(first) * 5 + np.int64(second) * 3, third)  # type: ignore[arg-type]


@inlined
def _packed(hashed: int, item: int, slot: int, other: int) -> int:
    return ((hashed << ITEM_BITS | item) << SLOT_BITS | min(slot, other)) << SLOT_BITS | max(slot, other)


@kernel
def _list_triples(items: Array, numbers: Array, slots: Array, pairs: Array) -> int:
    """Each is stored as two pairs with one hash."""
    count = 0
    for at in range(len(items) - 2):
        if items[at] == items[at + 2] and max(slots[at], slots[at + 1], slots[at + 2]) < MOST_WORDS:
            hashed = triple_hash(numbers[at], numbers[at + 1], numbers[at + 2])
            pairs[count] = _packed(hashed, items[at], slots[at], slots[at + 1])
            pairs[count + 1] = _packed(hashed, items[at], slots[at + 1], slots[at + 2])
            count += 2
    return count


@kernel
def _list_pairs(items: Array, words: Array, slots: Array, pairs: Array) -> int:
    count = 0
    for at in range(len(items)):
        numbers = 0
        for other in range(at + 1, min(len(items), at + (_NUMBERS_APART if words[at] & IS_NUMBER else _APART) + 1)):
            low, high = min(slots[at], slots[other]), max(slots[at], slots[other])
            numbers += words[other] & IS_NUMBER
            near = other - at <= _APART or (words[other] & IS_NUMBER and numbers <= 2)
            if near and items[other] == items[at] and low < high < MOST_WORDS:
                pairs[count] = _packed(pair_hash(words[at], words[other]), items[at], low, high)
                count += 1
    return count


def _weighed(pairs: Array, starts: Array, weights: Array, segment_of: Array) -> tuple[Array, Array, Array]:
    """Give the item of each of some distinct, ascending pairs, its bits, and its uses in that item's benchmark."""
    items = pairs >> 2 * SLOT_BITS & (1 << ITEM_BITS) - 1
    groups = pairs >> HASH_SHIFT << ITEM_BITS | segment_of[items]
    uses = np.diff(np.flatnonzero(np.diff(groups, prepend=-1, append=-1)))
    uses, firsts = np.repeat(uses, uses), starts[items]
    bits = STEP * weights[firsts + (pairs >> SLOT_BITS & _SLOT)] + STEP * weights[firsts + (pairs & _SLOT)]
    # A pair that several items of a benchmark have is a term or an idiom, and commoner than its words suggest.
    return items, np.clip(bits - 2 * np.log2(uses), 0, 31).astype(np.int64), uses


def _rarest(pairs: Array, starts: Array, weights: Array, stories: Array, segments: Segments) -> Array:
    """Each item's pairs that ordinary text seldom has, and its rarest few in any case. `pairs` ascend."""
    is_new = np.ones(len(pairs), bool)
    is_new[1:] = pairs[1:] != pairs[:-1]
    pairs = pairs[is_new]
    segment_of = np.repeat(np.arange(len(segments.item) - 1), np.diff(segments.item))
    ranked, is_kept = np.empty(len(pairs), np.int64), np.empty(len(pairs), bool)
    for some in slices_of_equals((pairs >> HASH_SHIFT).astype(np.int32)):
        items, bits, uses = _weighed(pairs[some], starts, weights, segment_of)
        ranked[some] = (items << 5 | 31 - bits) << 32 | np.arange(some.start, some.stop)
        is_kept[some] = uses <= _MOST_USES
    ranked.sort()  # by item, then the rarest first, then by place
    firsts = ranked.searchsorted(np.arange(len(stories)) << 37)
    least_bits, most = np.where(stories[:, None], _FOR_STORIES, _FOR_OTHERS).T
    for some in slices(len(ranked)):
        items, bits, places = ranked[some] >> 37, 31 - (ranked[some] >> 32 & 31), ranked[some] & 0xFFFFFFFF
        rank = np.arange(some.start, some.stop) - firsts[items]
        is_kept[places] &= ((bits >= least_bits[items]) | (rank < _LEAST_PAIRS)) & (rank < most[items])
    return pairs[is_kept]


def _stories(item_tokens: ItemTokens, owner: Array, at: Array, is_number: Array) -> Array:
    """By item, whether it is a word problem: it asks, has a few numbers among its words, and has no options."""
    numbers, words = (np.bincount(owner[at], marked, len(item_tokens.asks)) for marked in (is_number, ~is_number))
    has_options = np.bincount(owner, item_tokens.role > ANSWER, len(item_tokens.asks)) > 0
    return item_tokens.asks & ~has_options & (numbers > 1) & (numbers <= _MOST_NUMBERS) & (words >= numbers)


class _Listed(NamedTuple):
    """Some items' words, as in `Pairs`, and all their pairs."""

    words: Array  # by item: how many
    size: Array
    is_story: Array
    word: Array
    weight: Array
    asked: Array
    pairs: Array
    triples: Array


def _listed(item_tokens: ItemTokens, first: int) -> _Listed:
    """Of the items that are numbered from `first` on."""
    count, sizes = len(item_tokens.start) - 1, np.diff(item_tokens.start)
    owner, asked = np.repeat(np.arange(count), sizes), np.isin(item_tokens.role, (SETUP, ASK))
    shown = asked | (item_tokens.role > ANSWER)
    result = (item_tokens.role == ANSWER) & (item_tokens.start[owner + 1] - np.arange(len(owner)) <= _ANSWER_TOKENS + 1)
    at = np.flatnonzero((shown | result) & item_tokens.telling)
    _, firsts, which = np.unique(owner[at] << 32 | item_tokens.word[at], return_index=True, return_inverse=True)
    # Stories and names change in a rewording, and numbers do not.
    weight = np.minimum(
        item_tokens.weight + (item_tokens.word & IS_NUMBER) * asked * int(_NUMBER_BITS / STEP), 255
    ).astype(np.uint8)
    order = np.argsort(owner[at[firsts]] << 8 | 255 - weight[at[firsts]], kind="stable")
    ranked, slots = at[firsts[order]], np.empty(len(order), np.int64)
    slots[order] = np.arange(len(order)) - owner[ranked].searchsorted(np.arange(count))[owner[ranked]]
    kept = ranked[slots[order] < MOST_WORDS]

    pairs = np.empty((_APART + 2) * len(at), np.int64)
    pairs = pairs[: _list_pairs(first + owner[at], item_tokens.word[at], slots[which], pairs)].copy()
    is_number = (item_tokens.kind[at] == NUMBER) & asked[at]
    stories = _stories(item_tokens, owner, at, is_number)
    told = is_number & stories[owner[at]]
    triples = np.empty(2 * np.count_nonzero(told), np.int64)
    triples = triples[: _list_triples(first + owner[at[told]], item_tokens.word[at[told]], slots[which[told]], triples)]
    words, size = (np.bincount(owner[each], minlength=count) for each in (kept, shown))
    return _Listed(words, size, stories, item_tokens.word[kept], weight[kept], asked[kept], pairs, triples)


def build_pairs(item_tokens: ItemTokens, segments: Segments) -> Pairs:
    if len(item_tokens.asks) > 1 << ITEM_BITS:
        raise InputError(f"The fuzzy matcher takes at most {1 << ITEM_BITS:,} items. Give it fewer benchmarks.")
    in_slices = (_listed(some, first) for first, some in item_tokens.in_slices())
    listed = _Listed(*map(np.concatenate, zip(*in_slices, strict=True)))
    listed.pairs.sort()
    starts = np.append(0, np.cumsum(listed.words))
    rarest = _rarest(listed.pairs, starts, listed.weight, listed.is_story, segments)
    pairs = np.sort(np.concatenate([rarest, listed.triples]))
    hashes = pairs >> HASH_SHIFT
    shifts = HASH_BITS - np.clip(len(pairs).bit_length() + np.array([3, -1]), 10, HASH_BITS)
    bits = np.zeros(1 << HASH_BITS - shifts[0], bool)
    bits[hashes >> shifts[0]] = bits[hashes >> shifts[0] & ~63 | hashes & 63] = True
    directory = np.cumsum(np.bincount((hashes >> shifts[1]) + 1, minlength=(1 << HASH_BITS - shifts[1]) + 1))
    return Pairs(
        start=starts,
        size=listed.size.astype(np.int32),
        word=listed.word,
        weight=listed.weight,
        asked=listed.asked,
        shifts=np.append(shifts, 0),
        filter=np.packbits(bits, bitorder="little"),
        directory=directory.astype(np.int32),
        pair=pairs,
    )
