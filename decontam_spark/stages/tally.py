"""What tasks tell the driver. Its size depends on the benchmarks and the listing, never on the matches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import pyarrow as pa

from decontam_spark.matchers.index import Index
from decontam_spark.state.manifest import OutputFile


@dataclass
class Tally:
    totals: Counter[str] = field(default_factory=Counter)
    matches: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # benchmark, matcher, decision
    # Documents, by what leaked into them or was spared in them.
    leaked_benchmarks: Counter[str] = field(default_factory=Counter)
    leaked_items: Counter[int] = field(default_factory=Counter)
    spared_items: Counter[int] = field(default_factory=Counter)
    best_scores: dict[int, float] = field(default_factory=dict)
    files: dict[str, OutputFile] = field(default_factory=dict)

    def update(self, other: "Tally") -> None:
        for name in ("totals", "matches", "leaked_benchmarks", "leaked_items", "spared_items", "files"):
            getattr(self, name).update(getattr(other, name))
        for item, score in other.best_scores.items():
            self.best_scores[item] = max(score, self.best_scores.get(item, 0))


def tally_matches(matches: pa.Table, decisions: Sequence[str], index: Index) -> Tally:
    """A match counts for every item that fits it, so an item in two benchmarks is a leak in both."""
    tally = Tally()
    columns = [matches[name].to_pylist() for name in ("row", "item", "others", "matcher", "score")]
    for _, records in groupby(zip(*columns, decisions, strict=True), lambda record: record[0]):
        leaked: set[int] = set()
        spared: set[int] = set()
        for _, item, others, matcher, score, decision in records:
            items = [item, *others]
            tally.matches.update({(index.name(each)[0], matcher, decision) for each in items})
            if decision == "boilerplate":
                spared.update(items)
            elif decision == "leak":
                leaked.update(items)
                tally.best_scores.update({each: max(score, tally.best_scores.get(each, 0)) for each in items})
        tally.leaked_items.update(leaked)
        tally.spared_items.update(spared - leaked)
        tally.leaked_benchmarks.update({index.name(item)[0] for item in leaked})
        tally.totals["leaking"] += bool(leaked)
    return tally
