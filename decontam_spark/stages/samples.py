"""A bounded sample of matches for the report, which does not depend on how the work was shared out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.matchers.index import Index

_OF_EACH_KIND = 100  # benchmark, matcher and decision
_OF_EACH_ITEM = 3


class Sampled(NamedTuple):
    """Ordered from the weakest."""

    score: float
    shard: str
    row: int
    start: int
    end: int
    item: int
    kind: tuple[str, str, str]
    id: str | None
    source: str | None
    quote: Sequence[str]


def _interleaved(lists: Iterable[Sequence[Sampled]]) -> Iterable[Sampled]:
    return dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists))))


def _by_kind(samples: Iterable[Sampled]) -> list[list[Sampled]]:
    kinds: dict[object, list[Sampled]] = defaultdict(list)
    uses: Counter[object] = Counter()
    for sample in sorted(samples, key=lambda sample: sample[:7]):
        uses[sample.kind, sample.item] += 1
        if uses[sample.kind, sample.item] <= _OF_EACH_ITEM:
            kinds[sample.kind].append(sample)
    half = _OF_EACH_KIND // 2
    return [
        list(_interleaved([some[:half], sorted(some, key=lambda sample: sample.item * 2654435761 % 2**32)[:half]]))
        for some in kinds.values()
    ]


def thinned(samples: Iterable[Sampled], most: int | None = None) -> list[Sampled]:
    """Of each kind, the weakest and some items by lot."""
    return list(islice(_interleaved(_by_kind(samples)), most))


def sample_matches(shard: str, matches: pa.Table, decisions: Sequence[str], index: Index) -> list[Sampled]:
    places = np.flatnonzero(matches["quote"].is_valid().to_numpy())
    names = ["score", "row", "start", "end", "item", "matcher", "id", "source", "quote"]
    records = zip(places, *(column.to_pylist() for column in matches.select(names).take(places).columns), strict=True)
    return thinned(
        Sampled(
            score,
            shard,
            row,
            start,
            end,
            item,
            (index.name(item)[0], matcher, decisions[at]),
            label,
            source,
            tuple(quote),
        )
        for at, score, row, start, end, item, matcher, label, source, quote in records
    )
