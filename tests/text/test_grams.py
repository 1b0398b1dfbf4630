"""The compiled search for n-grams, against the slow reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decontam_spark.text.grams import build_table, find_grams
from decontam_spark.text.sorting import stable_order
from decontam_spark.text.tokens import Folding, as_texts, tokenise
from tests import reference

few_words = st.lists(st.sampled_from(["a", "b", "C", "中", "文"]), max_size=60).map(" ".join)


@given(st.lists(few_words, min_size=1, max_size=3), st.data(), st.sampled_from([2, 5, 8, 9, 13]))
def test_hits_equal_the_reference(items, data, n):
    excerpts = st.tuples(st.sampled_from(items), st.integers(0, 40), st.integers(20, 120))
    documents = data.draw(
        st.lists(
            st.lists(few_words | excerpts.map(lambda cut: cut[0][cut[1] : cut[2]]), max_size=4).map(" ".join),
            max_size=3,
        )
    )
    indexed = {gram for item in items for _, _, gram in reference.grams(reference.tokens(item), n)}
    tokens = tokenise(as_texts(documents), Folding())
    expected = [
        [origin + first, origin + end]
        for document, origin in zip(documents, tokens.starts, strict=False)
        for first, end, gram in reference.grams(reference.tokens(document), n)
        if gram in indexed
    ]
    assert find_grams(tokens, build_table(tokenise(as_texts(items), Folding()), n))[:, :2].tolist() == expected


@pytest.mark.parametrize("n", [3, 9, 13])
def test_an_ngram_is_found_at_every_place_of_a_long_document(n):
    gram = " ".join(f"w{number}" for number in range(n))
    table = build_table(tokenise(as_texts([gram]), Folding()), n)
    for before in range(1600):
        assert find_grams(tokenise(as_texts(["x " * before + gram]), Folding()), table)[:, 0].tolist() == [before]
    dense = tokenise(as_texts([f"{gram} x " * 999]), Folding())
    assert find_grams(dense, table)[:, 0].tolist() == list(range(0, 999 * (n + 1), n + 1))


def test_repeats_that_pass_the_filter_hide_no_hit_among_or_after_them():
    table = build_table(tokenise(as_texts(["la " * 12 + "end"]), Folding()), 13)
    tokens = tokenise(as_texts(["la " * 500 + "end " + "la " * 301 + "end " + "la " * 200]), Folding())
    assert find_grams(tokens, table)[:, 0].tolist() == [488, 790]


def test_a_filter_that_passes_everything_changes_no_hit():
    table = build_table(tokenise(as_texts(["one two three four"]), Folding()), 3)
    full = table._replace(bloom=np.full_like(table.bloom, 2**64 - 1))
    full.bloom.flags.writeable = False
    tokens = tokenise(as_texts(["zero one two three five four " * 20_000]), Folding())
    assert find_grams(tokens, full)[:, 0].tolist() == list(range(1, 120_000, 6))


@given(st.lists(st.sampled_from([0, 1, 2, 7, 1 << 40, (1 << 40) + 1, (1 << 64) - 2, (1 << 64) - 1])))
def test_hashes_that_differ_only_in_their_lowest_bits_are_put_in_stable_order(keys):
    assert stable_order(np.array(keys, np.uint64)).tolist() == sorted(range(len(keys)), key=keys.__getitem__)
