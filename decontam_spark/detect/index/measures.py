"""How much of each item the corpus holds, by the measures of GPT-3, PaLM and Llama 3, in words.

They ignore boilerplate and every safeguard, as their papers do, and never cause a cut. An item is measured
by its passage and question, since a page's own labels would break the n-grams of its options.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.entries import Material
from decontam_spark.detect.index.grams import count_in_spans, distinct, in_spans
from decontam_spark.detect.index.stored import Index, named
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END, WORD
from decontam_spark.text.grams import GramTable, build_table, find_grams, gram_lengths, keys_at, run_keys
from decontam_spark.text.sorting import sorted_by_key
from decontam_spark.text.tokens import Tokens, running_weights

WORDS, MOST_WORDS = 8, 13
PALM_SHARE = 0.7
LLAMA3_SHARE = 0.5  # its authors chose one for each benchmark; `rescore` takes another
_PROBE_WORDS = 6


class Measured(NamedTuple):
    span: Array  # by item: its measured tokens in the stream
    size: Array  # by position: the tokens of its 8-gram, or 0
    # GPT-3's n-grams, whose length depends on the benchmark.
    long_words: Array  # the lengths in use
    long_keys: Array  # ascending
    long_items: Array


class Measures(NamedTuple):
    """By item. Shares are NaN for an item under 8 words."""

    gpt3: Array
    palm: Array
    llama3: Array


def _gpt3_words(material: Material, words: Array) -> Array:
    """For each item: its benchmark's fifth percentile of length, clamped to 8..13, or all of it if that is less."""
    benchmarks = np.unique([item.benchmark for item in material.items], return_inverse=True)[1]
    usual = [np.percentile(words[benchmarks == each], 5, method="lower") for each in range(benchmarks.max() + 1)]
    return np.minimum(np.clip(usual, WORDS, MOST_WORDS)[benchmarks], words).astype(np.int64)


def _fitting(tokens: Tokens, spans: Array, words: int) -> Array:
    """By position, the tokens of its n-gram if that lies wholly in one of these ascending spans, and else 0."""
    sizes = np.diff(spans.ravel(), prepend=0, append=len(tokens))  # of the gaps and the spans, in turn
    is_inside = np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)
    kinds = np.where(is_inside, tokens.kinds, np.uint8(END))  # no n-gram runs past an END
    return gram_lengths(Tokens(tokens.prefix, kinds), words)


def _long_grams(tokens: Tokens, span: Array, words: Array) -> tuple[Array, Array, Array]:
    """GPT-3's lengths that are in use, the ascending keys of its n-grams, and their items. `words` is by item."""
    long_words = np.unique(words[words >= WORDS])
    size = np.zeros(len(tokens), np.int16)
    for length in long_words.tolist():
        size += _fitting(tokens, span[words == length], length)
    items = np.repeat(np.arange(len(span), dtype=np.int32), count_in_spans(size > 0, span))
    keys = run_keys(tokens, np.flatnonzero(size), size[size > 0])
    return long_words, *sorted_by_key(keys, items)


def build_measures(material: Material) -> Mapping[str, Array]:
    tokens, entries = material.tokens, material.entries
    first_entries = np.unique(entries.item, return_index=True)[1]
    span = np.stack([entries.start[first_entries], entries.question[first_entries, 1]], axis=1)
    words = _gpt3_words(material, np.diff(running_weights(tokens.kinds)[span], axis=1)[:, 0] // WORD)
    long_grams, size = _long_grams(tokens, span, words), _fitting(tokens, span, WORDS)
    table = build_table(tokens, WORDS, np.flatnonzero(size).astype(np.int32), _PROBE_WORDS)
    return named("measured", Measured(span, size, *long_grams)) | named("measured.table", table)


def short_hits(tokens: Tokens, index: Index) -> Array:
    """The 8-grams of passages and questions. The judge's fragments share this probe."""
    if "measured" not in tokens.memo:
        tokens.memo["measured"] = find_grams(
            tokens, index.group("measured.table", GramTable), index.arrays["measured.size"]
        )
    return tokens.memo["measured"]


def _among(keys: Array, known: Array) -> Array:
    return known[np.minimum(known.searchsorted(keys), len(known) - 1)] == keys if len(known) else keys != keys


def _seen_in(tokens: Tokens, index: Index) -> Array:
    """The keys of the measures' n-grams that occur, less a bit. They mean the same to every index."""
    table, measured = index.group("measured.table", GramTable), index.group("measured", Measured)
    hits = short_hits(tokens, index)
    seen = [table.keys[hits[:, 2]]]
    for length in measured.long_words.tolist() if len(hits) else ():
        keys = np.sort(keys_at(tokens, hits[:, 0], length)[0]) if length > WORDS else seen[0][:0]
        seen.append(keys[_among(keys, measured.long_keys)])
    return (np.concatenate(seen) >> np.uint64(1)).astype(np.int64)


def note_seen(tokens: Tokens, index: Index, seen: list[Array] | None) -> None:
    """`seen` is a list of arrays of those keys."""
    if seen is None or not index.matching.measures:
        return
    seen.append(_seen_in(tokens, index))
    # Repeats go only once the list has doubled, or a long part would sort the same keys again for each batch.
    if sum(map(len, seen)) > 2 * len(seen[0]) + 4096:
        seen[:] = [distinct(np.concatenate(seen))]


def measure(seen: Array, index: Index) -> Measures:
    """`seen` is ascending."""
    table, measured = index.group("measured.table", GramTable), index.group("measured", Measured)
    span, size, known = measured.span, measured.size, seen.astype(np.uint64)
    gpt3 = np.zeros(len(span), bool)
    gpt3[measured.long_items[_among(measured.long_keys >> np.uint64(1), known)]] = True
    starts = table.positions[_among(table.keys >> np.uint64(1), known)].astype(np.int64)
    grams = count_in_spans(size > 0, span).astype(float)
    grams[grams == 0] = np.nan
    found = np.bincount(span[:, 0].searchsorted(starts, "right") - 1, minlength=len(span))
    covered = count_in_spans(in_spans(np.stack([starts, starts + size[starts]], axis=1), len(size)), span)
    return Measures(
        gpt3, found / grams, np.where(np.isnan(grams), np.nan, covered / np.maximum(span[:, 1] - span[:, 0], 1))
    )
