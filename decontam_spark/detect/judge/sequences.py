"""One sequence for each of many pairs, such as their questions' stems, and what it shares with another.

All the pairs are measured at once, which is three times as fast as a loop over them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from decontam_spark.records import Array

MOST_PAIRS = 1 << 10  # at once. More would only take more memory
_VALUE_BITS = 52
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def shares(parts: Array, wholes: Array) -> Array:
    return np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes != 0)


def longest_common_subsequence(ours: Sequence[int], theirs: Sequence[int]) -> int:
    """Give its length. A row of the usual table is kept as the bits of one integer."""
    places: dict[int, int] = {}
    for at, each in enumerate(ours):
        places[each] = places.get(each, 0) | 1 << at
    row = everything = (1 << len(ours)) - 1
    for each in theirs:
        matched = row & places[each]
        row = (row + matched | row - matched) & everything
    return len(ours) - row.bit_count()


@dataclass(frozen=True)
class Sequences:
    """The elements of all the sequences, in order. A method that gives numbers gives one for each pair."""

    pairs: int
    owner: Array  # an element's pair
    value: Array
    bits: Array  # its weight

    @classmethod
    def of(cls, sizes: Sequence[int] | Array, values: Array) -> "Sequences":
        """Cut some values, which have no weights, into sequences of these sizes."""
        return cls(len(sizes), np.repeat(np.arange(len(sizes)), sizes), values.astype(np.int64), np.zeros(len(values)))

    @cached_property
    def _keys(self) -> Array:
        return self.owner << _VALUE_BITS | self.value

    @cached_property
    def _sorted_keys(self) -> Array:
        return np.append(np.sort(self._keys), np.iinfo(np.int64).max)  # so that every search ends at a key

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.owner, minlength=self.pairs)

    @cached_property
    def total_bits(self) -> Array:
        return np.bincount(self.owner, self.bits, self.pairs)

    def most_bits(self) -> Array:
        np.maximum.at(most := np.zeros(self.pairs), self.owner, self.bits)
        return most

    def where(self, chosen: Array) -> "Sequences":
        at = np.flatnonzero(chosen)
        return Sequences(self.pairs, self.owner[at], self.value[at], self.bits[at])

    def first(self, counts: Array) -> "Sequences":
        """Keep so many elements of each sequence."""
        ends = np.cumsum(self.sizes) - self.sizes + counts
        return self.where(np.arange(len(self.owner)) < ends[self.owner])

    def is_in(self, *others: "Sequences") -> Array:
        """Tell, by element, whether any of the others has it for the same pair."""
        found = np.zeros(len(self.owner), bool)
        for other in others:
            found |= other._sorted_keys[other._sorted_keys.searchsorted(self._keys)] == self._keys
        return found

    def within(self, *others: "Sequences") -> "Sequences":
        return self.where(self.is_in(*others))

    def without(self, *others: "Sequences") -> "Sequences":
        return self.where(~self.is_in(*others))

    def is_last_of(self, groups: Array | int = 0) -> Array:
        """Tell, by element, whether no equal one follows in its group. Without `groups`, a sequence is one."""
        keys = (self._keys | np.left_shift(groups, 32))[::-1]
        is_last = np.zeros(len(keys), bool)
        is_last[np.unique(keys, return_index=True)[1]] = True
        return is_last[::-1]

    def distinct(self) -> "Sequences":
        return self.where(self.is_last_of())

    def as_set(self) -> "Sequences":
        """Give the distinct values without their order and weights, which is faster."""
        keys = self._sorted_keys[:-1][np.diff(self._sorted_keys) > 0]
        return Sequences(self.pairs, keys >> _VALUE_BITS, keys & (1 << _VALUE_BITS) - 1, np.zeros(len(keys)))

    def runs(self, length: int) -> "Sequences":
        """Give a hash of every run of so many elements."""
        count = max(0, len(self.owner) - length + 1)
        hashes = np.zeros(count, np.uint64)
        for at in range(length):
            hashes = (hashes + self.value[at : at + count].view(np.uint64)) * _MIXER
            hashes ^= hashes >> np.uint64(32)
        values = (hashes >> np.uint64(64 - _VALUE_BITS)).view(np.int64)
        runs = Sequences(self.pairs, self.owner[:count], values, self.bits[:count])
        return runs.where(self.owner[:count] == self.owner[length - 1 :])

    def count_missing(self, other: "Sequences") -> Array:
        """Count the elements that `other` lacks, where each of its own can stand for only one."""
        keys, counts = np.unique(self._keys, return_counts=True)
        theirs = other._sorted_keys.searchsorted(keys, "right") - other._sorted_keys.searchsorted(keys)
        return np.bincount(keys >> _VALUE_BITS, np.maximum(counts - theirs, 0), self.pairs)

    def _as_lists(self) -> list[list[int]]:
        values = self.value.tolist()
        return [values[start:end] for start, end in pairwise([0, *np.cumsum(self.sizes).tolist()])]

    def count_aligned(self, other: "Sequences") -> Array:
        """Give the length of the longest common subsequence."""
        ours, theirs = self.within(other)._as_lists(), other.within(self)._as_lists()
        return np.array(list(map(longest_common_subsequence, ours, theirs)))
