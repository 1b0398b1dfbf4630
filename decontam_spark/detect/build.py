"""Build the index of some benchmarks."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import pyarrow as pa

from decontam_spark.detect.candidates import Matcher, Shared
from decontam_spark.detect.exact.canaries import build_canaries, canary_items
from decontam_spark.detect.index.entries import prepare
from decontam_spark.detect.index.grams import build_grams
from decontam_spark.detect.index.item_tokens import build_item_tokens
from decontam_spark.detect.index.measures import build_measures
from decontam_spark.detect.index.stored import FORMAT, ITEMS, Header, Index, as_if_mapped, items_as_array, named
from decontam_spark.detect.judge import model
from decontam_spark.detect.texts.table import build_texts, sources_of
from decontam_spark.records import Array, Benchmark, BenchmarkInfo, Item, Progress, fingerprint
from decontam_spark.settings.specs import MatcherName, Matching
from decontam_spark.text.alphabet import NORMALISATION, UNICODE
from decontam_spark.text.tokens import Folding

# Raise this when a change to any matcher could change a match, so that stored scans are made again.
RULES = 9
GAPS = ("unprotected", "partly_protected")  # the columns of an item that are measured once the index is built
MATCHERS = {"ngram": "exact.matcher", "fuzzy": "fuzzy.matcher", "minhash": "minhash", "semantic": "semantic.matcher"}


def judging_identity() -> tuple[int, str]:
    """Give what a scan depends on beside its index: the rules, and the judge's fitted model."""
    return RULES, model.shipped_model().identity


def matcher(name: MatcherName) -> Matcher:
    """Loaded late, since some import heavy libraries."""
    return cast(Matcher, importlib.import_module(f"decontam_spark.detect.{MATCHERS[name]}"))


def subjects_of(benchmarks: Sequence[Benchmark]) -> list[str | None]:
    return [item.subject for benchmark in benchmarks for item in benchmark.items]


def index_header(benchmarks: Sequence[Benchmark], matching: Matching, preset: str, has_text: bool = True) -> Header:
    return header_of([each.info for each in benchmarks], subjects_of(benchmarks), matching, preset, has_text)


def header_of(
    infos: list[BenchmarkInfo], subjects: Sequence[str | None], matching: Matching, preset: str, has_text: bool
) -> Header:
    """Make an index's header without its items, so that a run with nothing to do need not read them."""
    # A matcher that rests on something beside its settings, such as a model's files, has an `identity`.
    outside = [getattr(matcher(name), "identity", lambda _: None)(matching) for name in matching.matchers]
    versions: dict[str, Any] = {"rules": RULES, "normalisation": NORMALISATION, "unicode": UNICODE}
    segments = [fingerprint(FORMAT, versions, matching.values, outside, info.fingerprint) for info in infos]
    # Subjects decide no match, so they are in no segment, and a change to them needs no second scan.
    identity = fingerprint([info.name for info in infos], segments, subjects, has_text)
    return Header(
        id=identity,
        **versions,
        preset=preset,
        settings=matching.values,
        benchmarks=infos,
        segments=segments,
        has_text=has_text,
    )


def _item_table(items: Sequence[Item]) -> Array:
    columns = [
        pa.nulls(len(items)) if name in GAPS else [getattr(item, name) for item in items] for name in ITEMS.names
    ]
    return items_as_array(pa.table(columns, schema=ITEMS))


def _tables(
    benchmarks: Sequence[Benchmark], header: Header, progress: Progress | None
) -> tuple[dict[str, Array], list[Item]]:
    """Give every table but that of the items; and for that one, the items."""
    matching = Matching.of(header.settings)
    folding = Folding(matching.markup, matching.notation)
    canaries = canary_items(benchmarks, matching)
    # The judge's hashes of single words would give the text away.
    matching = replace(matching, judge=matching.judge and header.has_text)
    material = prepare([benchmark.items for benchmark in benchmarks], matching)
    item_tokens = build_item_tokens(material, folding) if matching.weighs_words else None
    table, grams = build_grams(material, matching)
    arrays = named("entries", material.entries) | named("segments", material.segments)
    arrays |= named("table", table) | named("grams", grams)
    shared = Shared(grams, item_tokens, progress or Progress())
    arrays |= named("rubric", shared.item_tokens) if shared.item_tokens else {}
    for name in dict.fromkeys(("ngram", *matching.matchers)):  # other matchers use its tables too
        arrays |= matcher(name).build(material, shared, matching)
    arrays |= build_canaries(canaries, folding)
    sources = sources_of(material.items, material.sections) if matching.whole_items else []
    arrays |= build_texts(sources, material.segments.item, folding)
    items = [*material.items, *canaries]
    if not header.has_text:
        items = [Item(item.benchmark, item.id, item.row, "", encrypted=item.encrypted) for item in items]
    if matching.measures or matching.judge:
        material = replace(material, sections=())  # these tables are the largest, and need the room
        pa.default_memory_pool().release_unused()
        arrays |= build_measures(material)
    return arrays, items


def build_index(benchmarks: Sequence[Benchmark], header: Header, progress: Progress | None = None) -> Index:
    """Build an index that can be searched. `clean.protection` then finds out which items it does not protect."""
    arrays, items = _tables(benchmarks, header, progress)
    arrays = {name: as_if_mapped(arrays.pop(name)) for name in list(arrays)}  # one is copied at a time
    return Index(header, arrays | {"items": _item_table(items)})
