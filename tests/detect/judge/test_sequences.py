"""Measuring many pairs at once gives what plain lists and sets give for each."""

from collections import Counter
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from decontam_spark.detect.judge.sequences import Sequences

some = st.lists(st.sampled_from([0, 1, 2, 3, 2**32 - 1]), max_size=9)
pairs = st.lists(st.tuples(some, some), min_size=1, max_size=5)


def sides_of(both):
    for lists in zip(*both, strict=True):
        values = np.array([value for each in lists for value in each])
        places = np.array([at for each in lists for at in range(len(each))], float)
        yield replace(Sequences.of(list(map(len, lists)), values), bits=places)


def runs_of(values, length):
    return [values[at : at + length] for at in range(len(values) - length + 1)]


def aligned(ours, theirs):
    row = [0] * (len(theirs) + 1)
    for value in ours:
        last, row = row, [0]
        for at, other in enumerate(theirs):
            row.append(last[at] + 1 if value == other else max(row[-1], last[at + 1]))
    return row[-1]


@given(pairs)
def test_what_two_sides_share_is_counted_within_each_pair(both):
    ours, theirs = sides_of(both)
    assert ours.without(theirs).sizes.tolist() == [sum(value not in b for value in a) for a, b in both]
    assert ours.count_missing(theirs).tolist() == [(Counter(a) - Counter(b)).total() for a, b in both]
    assert ours.count_aligned(theirs).tolist() == [aligned(a, b) for a, b in both]
    for length in (2, 4):
        expected = [sum(run in runs_of(b, length) for run in runs_of(a, length)) for a, b in both]
        assert ours.runs(length).within(theirs.runs(length)).sizes.tolist() == expected


@given(pairs)
def test_a_repeated_value_counts_once_with_its_last_weight(both):
    ours, _ = sides_of(both)
    assert ours.as_set().sizes.tolist() == [len(set(a)) for a, _ in both]
    assert ours.distinct().total_bits.tolist() == [sum({v: at for at, v in enumerate(a)}.values()) for a, _ in both]
    assert ours.first(np.array(2)).most_bits().tolist() == [len(a) > 1 for a, _ in both]
