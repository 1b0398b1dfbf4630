"""A table of hashed n-grams, and the search for them in a stream of tokens.

An n-gram is the shortest run of tokens that weighs n words. A Bloom filter over shorter runs turns
most positions away; whatever passes is confirmed by its 64-bit hash.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from decontam_spark.errors import InputError
from decontam_spark.native.compiler import collected, inlined, kernel, pooled
from decontam_spark.native.lanes import WIDTH, load_lanes, pick, store_lanes, zero_lanes
from decontam_spark.native.operations import load, lowest_bit, prefetch, store
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END, WEIGHTS, WORD
from decontam_spark.text.hashes import run_hash, run_hashes, run_key
from decontam_spark.text.slices import slices
from decontam_spark.text.sorting import sorted_by_key
from decontam_spark.text.tokens import Tokens

_ONE, _SIX, _PLACE = np.uint64(1), np.uint64(6), np.uint64(63)
# Runs of this many words are rare enough in ordinary text to be worth probing for.
_PROBE_WORDS = 8
_LIGHTEST = int(WEIGHTS[WEIGHTS > 0].min())
_LONG_RUN, MOST_HITS = 1 << 12, 10_000_000
_NO_REPEATS = np.frombuffer(b"", np.uint8)
_TILE = 256  # probes whose filter words are all asked for before the first is used, so that trips to memory overlap


class GramTable(NamedTuple):
    shape: Array  # n; tokens in a probe; tokens between probes; the filter's shift; the directory's shift
    bloom: Array
    directory: Array  # where the keys with each value of the top bits begin
    keys: Array  # ascending, once for each occurrence
    positions: Array  # each occurrence's first token; ascending among equal keys


@inlined
def gram_length(kinds: Array, start: int, words: int) -> int:
    """Tokens in the n-gram at `start`, or 0 if the document ends first."""
    weight, at = 0, start
    while weight < words * WORD:
        if kinds[np.uint64(at)] == END:
            return 0
        weight += WEIGHTS[kinds[np.uint64(at)]]
        at += 1
    return at - start


@inlined
def _bloom_bits(value: Any) -> Any:
    value = value >> _SIX  # the lowest bits of a polynomial hash are its weakest
    return _ONE << (value & _PLACE) | _ONE << (value >> _SIX & _PLACE) | _ONE << (value >> _SIX >> _SIX & _PLACE)


@inlined
def _may_hold(bloom: Array, shift: np.uint64, value: np.uint64) -> bool:
    bits = _bloom_bits(value)
    return load(bloom, value >> shift) & bits == bits


@inlined
def first_slot(table: GramTable, key: np.uint64) -> int:
    """Where the occurrences of `key` begin in `keys` and `positions`, or -1."""
    bucket = key >> np.uint64(table.shape[4])
    low, high = int(table.directory[bucket]), int(table.directory[bucket + _ONE])
    while low < high:
        middle = (low + high) >> 1
        if table.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if low < len(table.keys) and table.keys[low] == key else -1


@inlined
def first_from(table: GramTable, slot: int, position: int) -> int:
    """The first slot that holds the same n-gram as `slot` at or after `position`, or a slot past them all."""
    key, low, step = table.keys[slot], slot, 1
    high = low
    while high < len(table.keys) and table.keys[high] == key and table.positions[high] < position:
        low, high, step = high + 1, high + step, 2 * step
    high = min(high, len(table.keys))
    while low < high:
        middle = (low + high) >> 1
        if table.keys[middle] == key and table.positions[middle] < position:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _measure(kinds: Array, words: int, lengths: Array) -> None:
    """Find every `gram_length` with one window, which slides."""
    end = weight = 0
    for start in range(len(kinds)):
        while weight < words * WORD and kinds[np.uint64(end)] != END:
            weight, end = weight + WEIGHTS[kinds[np.uint64(end)]], end + 1
        lengths[start] = end - start if weight >= words * WORD else 0
        if end == start:
            end += 1
        else:
            weight -= WEIGHTS[kinds[start]]


@kernel
def _keys(prefix: Array, starts: Array, lengths: Array, keys: Array) -> None:
    for place in range(len(starts)):
        keys[place] = run_key(prefix, starts[place], lengths[place])


@kernel
def _keys_at(prefix: Array, kinds: Array, starts: Array, words: int, keys: Array, sizes: Array) -> None:
    for place in range(len(starts)):
        sizes[place] = gram_length(kinds, starts[place], words)
        keys[place] = run_key(prefix, starts[place], sizes[place])


@kernel
def _fill_bloom(prefix: Array, starts: Array, shape: Array, bloom: Array) -> None:
    done = 0
    for start in starts:
        for at in range(max(start, done), start + shape[2]):
            value = run_hash(prefix, at, shape[1])
            bloom[value >> np.uint64(shape[3])] |= _bloom_bits(value)
        done = start + shape[2]


@kernel
def _sift(prefix: Array, table: GramTable, first: int, count: int, scratch: Array) -> int:
    """Of `count` probes from `first` on, list in `scratch[2]` those that the filter lets through."""
    bloom, width, stride, shift = table.bloom, table.shape[1], table.shape[2], np.uint64(table.shape[3])
    values, places, passing, size = scratch[0], scratch[1], scratch[2], 0
    if stride == 1 and count == _TILE:
        for at in range(0, _TILE, WIDTH):
            prefetch(prefix, first + at + 2 * _TILE)
            some = run_hashes(prefix, first + at, width)
            store_lanes(values, at, some)
            store_lanes(places, at, some >> shift)
    else:
        for at in range(count):
            prefetch(prefix, first + at * stride + 2 * _TILE)
            value = run_hash(prefix, first + at * stride, width)
            store(values, at, value)
            store(places, at, value >> shift)
            prefetch(bloom, value >> shift)
    for at in range(0, count, WIDTH):
        bits = _bloom_bits(load_lanes(values, at))
        passed = zero_lanes(pick(bloom, places, at) & bits ^ bits)
        while passed:
            passing[size] = first + (at + lowest_bit(passed)) * stride
            size, passed = size + (at + lowest_bit(passed) < count), passed & passed - _ONE
    return size


@kernel
def _search(
    prefix: Array, kinds: Array, table: GramTable, repeats: Array, recent: Array, scratch: Array, hits: Array
) -> int:
    """Fill `hits` with (start, end, slot), and give their number; or stop with one too many."""
    words, width, stride, shift = table.shape[0], table.shape[1], table.shape[2], np.uint64(table.shape[3])
    bloom, last, count = table.bloom, len(kinds) - width, 0
    sifted, passing, previous, unbroken = 0, scratch[2][:0], -1, 0
    extent, fruitless = stride + words * WORD // _LIGHTEST + 1, np.uint64(0)  # all that one probe can lead to
    while True:
        while not len(passing):
            if sifted >= last:
                return count
            size = _sift(prefix, table, sifted, min(_TILE, (last - sifted - 1) // stride + 1), scratch)
            sifted, passing = sifted + _TILE * stride, scratch[2][:size]
        probe, passing = passing[0], passing[1:]
        # Text that repeats one word can pass the filter by chance, and then does so at every probe.
        origin, before = probe - stride + 1, previous
        around = run_hash(prefix, origin, extent) if 0 <= origin <= len(kinds) - extent else np.uint64(0)
        if around and around == fruitless:
            continue
        # Every probe inside a true n-gram is in the filter, so the first that is not bounds the search.
        first = probe
        while first > max(0, probe - stride + 1) and _may_hold(bloom, shift, run_hash(prefix, first - 1, width)):
            first -= 1
        reach = probe
        while reach + 1 < min(last, probe + stride) and _may_hold(bloom, shift, run_hash(prefix, reach + 1, width)):
            reach += 1
        for start in range(first, reach - stride + 2):
            length = gram_length(kinds, start, words)
            slot = first_slot(table, run_key(prefix, start, length)) if length else -1
            if slot < 0:
                continue
            previous, unbroken = start, unbroken + 1 if start == previous + 1 else 0
            if unbroken > _LONG_RUN and len(repeats) and repeats[table.positions[slot]]:
                if recent[slot % len(recent)] == (start - unbroken) << 32 | slot:
                    continue
                recent[slot % len(recent)] = (start - unbroken) << 32 | slot
            if count == len(hits):
                return count + 1
            hits[count, 0], hits[count, 1], hits[count, 2] = start, start + length, slot
            count += 1
        if previous == before:
            fruitless = around


def gram_lengths(tokens: Tokens, words: int) -> Array:
    """Tokens in the n-gram at each position; 0 where there is none."""
    lengths = np.empty(len(tokens), np.int16)
    _measure(tokens.kinds, words, lengths)
    return lengths


def run_keys(tokens: Tokens, starts: Array, lengths: Array) -> Array:
    keys = np.empty(len(starts), np.uint64)
    for some in slices(len(starts)):
        _keys(tokens.prefix, starts[some].astype(np.int64), lengths[some].astype(np.int64), keys[some])
    return keys


def keys_at(tokens: Tokens, starts: Array, words: int) -> tuple[Array, Array]:
    """The key and size of the n-gram at each of `starts`; the size is 0 where there is none."""
    keys, sizes = np.empty(len(starts), np.uint64), np.empty(len(starts), np.int16)
    for some in slices(len(starts)):
        _keys_at(tokens.prefix, tokens.kinds, starts[some].astype(np.int64), words, keys[some], sizes[some])
    return keys, sizes


def _directory(keys: Array, bits: int) -> Array:
    directory = np.full((1 << bits) + 1, len(keys), np.int32)
    for some in slices(1 << bits):
        directory[some] = keys.searchsorted(np.arange(some.start, some.stop, dtype=np.uint64) << np.uint64(64 - bits))
    return directory


def is_consistent(table: GramTable) -> bool:
    """Whether a table could be as `build_table` made it. This finds a lost block, but not every flipped bit."""
    filled = np.flatnonzero(table.bloom)
    longest_gap = np.diff(filled, prepend=-1, append=len(table.bloom)).max() - 1
    entered = max(len(filled), len(np.unique(table.keys[:256])))
    return bool(
        (table.keys[1:] >= table.keys[:-1]).all()
        and table.keys.all()
        and np.array_equal(table.directory, _directory(table.keys, 64 - int(table.shape[4])))
        # Hashes spread evenly, and these are the odds of so long a gap between them.
        and (not entered or entered * (1 - longest_gap / len(table.bloom)) ** (entered - 1) > 1e-5)
    )


class GramFilter:
    """The Bloom filter of a table of about `count` n-grams, which may be filled from one batch of tokens at a time."""

    def __init__(self, words: int, probe_words: int, count: int) -> None:
        # Every n-gram holds a probe-sized run that starts at a multiple of the stride.
        width = min(words, probe_words)
        stride = words - width + 1
        # A hit costs `stride` times less when it is rare, so sparse probes can do with a fuller filter.
        bits = max(10, (count // (4 if stride > 1 else 2)).bit_length())
        self._shape, self._bloom = np.array([words, width, stride, 64 - bits]), np.zeros(1 << bits, np.uint64)

    def add(self, tokens: Tokens, starts: Array) -> None:
        _fill_bloom(tokens.prefix, starts, self._shape, self._bloom)

    def table(self, keys: Array, positions: Array) -> GramTable:
        """Finish the table, with the ascending keys of n-grams that were added."""
        bits = max(1, (len(keys) // 4).bit_length())
        table = GramTable(np.append(self._shape, 64 - bits), self._bloom, _directory(keys, bits), keys, positions)
        for array in table:
            array.flags.writeable = False  # as when mapped from a file, so that one compiled version serves
        return table


def build_table(tokens: Tokens, words: int, starts: Array | None = None, probe_words: int = _PROBE_WORDS) -> GramTable:
    """Index the n-grams at the ascending `starts`, or all of them."""
    fits = gram_lengths(tokens, words) > 0
    starts = (np.flatnonzero(fits) if starts is None else starts[fits[starts]]).astype(np.int32, copy=False)
    keys, positions = sorted_by_key(keys_at(tokens, starts, words)[0], starts)
    gram_filter = GramFilter(words, probe_words, len(keys))
    gram_filter.add(tokens, starts)
    return gram_filter.table(keys, positions)


def find_grams(tokens: Tokens, table: GramTable, repeats: Array = _NO_REPEATS) -> Array:
    """Rows of (first token, end token, first slot in the table), in order of position.

    Deep in an unbroken run of hits, the n-grams at the positions that `repeats` marks are given only once.
    """
    for room in (len(tokens) // 64, len(tokens)):  # most text has few, and a large array is slow to allocate
        hits, scratch = pooled(np.int32, min(room, MOST_HITS), 3), np.zeros((3, _TILE), np.int64)
        count = _search(tokens.prefix, tokens.kinds, table, repeats, np.full(1021, -1), scratch, hits)
        if count <= len(hits):
            return hits[:count]
    raise InputError(
        f"One document shares over {MOST_HITS:,} n-grams with the benchmarks, which is the limit. "
        "Split the longest, most repetitive document, or leave it out."
    )


@kernel
def _share_out(hits: Array, table: GramTable, bounds: Array, shared: Array) -> int:
    count = 0
    for hit in range(len(hits)):
        slot, key = hits[hit, 2], table.keys[hits[hit, 2]]
        while slot < len(table.keys) and table.keys[slot] == key:
            segment = np.searchsorted(bounds, table.positions[slot], "right") - 1
            stop = first_from(table, slot, bounds[segment + 1])
            if count < len(shared):
                shared[count, 0], shared[count, 1], shared[count, 2] = hits[hit, 0], hits[hit, 1], slot
                shared[count, 3], shared[count, 4] = stop, segment
            count, slot = count + 1, stop
    return count


def by_segment(hits: Array, table: GramTable, bounds: Array) -> Array:
    """Rows of (first token, end token, first slot, end slot, segment): one for each segment that has a hit's n-gram."""
    return collected(partial(_share_out, hits, table, bounds), 2 * len(hits), 5, kind=np.int32)
