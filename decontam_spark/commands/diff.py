"""What differs between two outputs."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow.compute as pc

from decontam_spark.evidence.finished import Finished
from decontam_spark.evidence.report.excerpts import described
from decontam_spark.evidence.report.model import Report
from decontam_spark.settings.fields import load_settings

Row = dict[str, Any]  # of the evidence


class _Fate(NamedTuple):
    name: str
    removed: int  # characters
    shard: str
    row: int
    id: str | None


@dataclass(frozen=True)
class Difference:
    """A pair is the first output's value, then the second's."""

    settings: dict[str, list[Any]]
    benchmarks: dict[str, list[str]]  # names: added, removed and changed
    newly_leaked: dict[str, list[str]]  # items' ids, by benchmark
    cleared: dict[str, list[str]]
    documents: list[dict[str, Any]]  # shard, row, id, and pairs of `fate` and of characters `removed`


def _settings(finished: Finished, report: Report) -> dict[str, Any]:
    """With the defaults of those that are newer than it."""
    values = load_settings(preset=report.settings["preset"]).of_stages("index", "scan", "decide") | report.settings
    values["decisions"] = list(map(described, finished.manifest.rules))
    values["input"] = sorted(finished.settings().input)  # absolute, however they were typed
    return {name: value for name, value in values.items() if name != "output"}


def _leaked(finished: Finished) -> dict[str, list[str]]:
    leaked: dict[str, list[str]] = defaultdict(list)
    for item in finished.table("items").select(["benchmark", "item", "leaked_documents"]).to_pylist():
        leaked[item["benchmark"]] += [item["item"]] * bool(item["leaked_documents"])
    return leaked


def _only_in(first: dict[str, list[str]], second: dict[str, list[str]]) -> dict[str, list[str]]:
    others = {name: set(second.get(name, ())) for name in first}
    found = {name: [item for item in items if item not in others[name]] for name, items in first.items()}
    return {name: items for name, items in found.items() if items}


def _pairing(outputs: Sequence[tuple[Finished, Report]]) -> Callable[[Row], object]:
    """Give the key by which a document is known in both outputs: its id, if both took that from the same column."""
    settings = [finished.settings() for finished, _ in outputs]
    are_mixtures = all(len(report.inputs) > 1 for _, report in outputs)  # whose inputs may use the same ids

    @functools.cache
    def has_ids(name: str) -> bool:
        return len({each.of_input(name).id_column for each in settings}) == 1

    def key(row: Row) -> object:
        name = row.get("input") or ""
        if row["id"] is None or not has_ids(name):
            return row["shard"], row["row"]
        return (name, row["id"]) if are_mixtures else row["id"]

    return key


def _fates(finished: Finished, report: Report, key: Callable[[Row], object]) -> dict[object, _Fate]:
    """Of the documents that are not unchanged."""
    fates: dict[object, _Fate] = {}
    for table in finished.tables("cuts"):
        for row in table.to_pylist():
            fate = fates.get(key(row), _Fate("dropped", 0, row["shard"], row["row"], row["id"]))
            kept = row["fate"] == "piece"
            fates[key(row)] = (
                fate._replace(name="cut") if kept else fate._replace(removed=fate.removed + row["end"] - row["start"])
            )
    # A leaking document has no cut if it is tagged, or if its scan is older than the marker of a finished scan.
    uncut = "tagged" if report.has_data else "leaking"
    for table in finished.tables("matches"):
        places = [name for name in ("shard", "row", "id", "input") if name in table.column_names]
        for row in table.filter(pc.field("decision") == "leak").select(places).to_pylist():
            fates.setdefault(key(row), _Fate(uncut, 0, row["shard"], row["row"], row["id"]))
    return fates


def _shard_names(finished: Finished) -> set[str]:
    """Evidence names a shard by the end of its path."""
    paths = (uri.replace("://", "/").split("/") for uri in finished.manifest.rows)
    return {"/".join(path[start:]) for path in paths for start in range(len(path))}


def difference(first: Finished, second: Finished) -> Difference:
    outputs = [(each, each.report()) for each in (first, second)]
    old, new = (_settings(*each) for each in outputs)
    before, after = first.manifest.benchmarks, second.manifest.benchmarks
    benchmarks = {"added": sorted(after.keys() - before.keys()), "removed": sorted(before.keys() - after.keys())}
    benchmarks["changed"] = sorted(name for name in before if after.get(name, before[name]) != before[name])
    leaked = [_leaked(each) for each in (first, second)]
    pairing = _pairing(outputs)
    fates, documents = [_fates(*each, pairing) for each in outputs], []
    shards = [_shard_names(each) for each in (first, second)]
    for key, known in sorted((fates[0] | fates[1]).items(), key=lambda pair: pair[1][2:4]):
        one, other = (
            edited.get(key, known._replace(name="unchanged" if known.shard in read else "absent", removed=0))
            for edited, read in zip(fates, shards, strict=True)
        )
        if one[:2] != other[:2]:
            place = {"shard": known.shard, "row": known.row, "id": known.id}
            documents.append(place | {"fate": [one.name, other.name], "removed": [one.removed, other.removed]})
    settings = {name: [old.get(name), new.get(name)] for name in old | new if old.get(name) != new.get(name)}
    return Difference(settings, benchmarks, _only_in(leaked[1], leaked[0]), _only_in(*leaked), documents)
