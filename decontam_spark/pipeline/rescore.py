"""A model's score on a whole benchmark, and on the items that a corpus did and did not leak."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from decontam_spark.errors import InputError
from decontam_spark.intervals import Estimate, mean_interval
from decontam_spark.matchers.index import Index
from decontam_spark.matchers.measures import LLAMA3_SHARE
from decontam_spark.pipeline.finished import open_output
from decontam_spark.pipeline.results import Join, Result, join, read_results, score_of
from decontam_spark.records import Warn


@dataclass(frozen=True)
class Subsets:
    """An empty subset has no estimate."""

    clean: Estimate | None
    dirty: Estimate | None
    clean_minus_full: float | None


@dataclass(frozen=True)
class Rescored:
    benchmark: str
    items: int
    metric: str
    filter: str | None
    llama3_threshold: float
    full: Estimate  # over the items that have a usable result
    measures: dict[str, Subsets]
    joined_by: dict[str, int]
    unmatched: list[str]  # results; the next three are items' ids
    without_result: list[str]
    repeated: list[str]
    non_numeric: list[str]
    warnings: list[str]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + ", ..." * (len(names) > 5)


def _benchmark(results: Sequence[Result], index: Index, wanted: str | None) -> tuple[str, slice, list[Join | None]]:
    """The benchmark that the results belong to, its place among the index's items, and the joins."""
    places, first = {}, 0
    for info in index.header.benchmarks:
        places[info.name], first = slice(first, first + info.items), first + info.items
    if wanted is not None and wanted not in places:
        raise InputError(f"This output has no benchmark {wanted}. Give --benchmark one of: {', '.join(places)}.")
    joins = {
        name: join(results, index.items[place].to_pylist(), index.header.has_text)
        for name, place in places.items()
        if wanted in (None, name)
    }
    fitting = [name for name in joins if any(each and each.by == "text" for each in joins[name])]
    fitting = fitting or [name for name in joins if any(joins[name])]
    if len(fitting) > 1:
        raise InputError(f"The results fit several benchmarks: {', '.join(fitting)}. Choose one with --benchmark.")
    if fitting:
        return fitting[0], places[fitting[0]], joins[fitting[0]]
    ids = _some(index.items[places[next(iter(joins))]]["id"][:6].to_pylist())
    remedy = f"Check that they are for that benchmark, whose ids are {ids}"
    by_row_only = results[0].doc_id and not (index.header.has_text and results[0].questions)
    if by_row_only and len({result.file for result in results}) > 1:
        remedy = "Without text, doc_id names a row only within one file: give a table of item id and score"
    labels = _some([result.label for result in results])
    raise InputError(f"No result ({labels}) matches an item of {', '.join(joins)}. {remedy.rstrip('.')}.")


def _chosen(kind: str, present: Iterable[str | None], wanted: str | None, notes: list[str]) -> str | None:
    names = [name for name in dict.fromkeys(present) if name is not None]
    if wanted is not None and wanted not in names:
        remedy = f"Give --{kind} one of: {', '.join(names)}" if names else f"Leave out --{kind}"
        raise InputError(f"The results have no {kind} {wanted}. {remedy}.")
    if wanted is None and len(names) > 1:
        notes.append(f"Using the {kind} {names[0]}. --{kind} chooses another: {', '.join(names[1:])}.")
    return wanted or next(iter(names), None)


def _dirty(item: Mapping[str, Any], measure: str, llama3_threshold: float) -> bool:
    if measure == "found":
        return bool(item["leaked_documents"])
    if measure == "llama3" and item["llama3_share"] is not None:
        return bool(item["llama3_share"] >= llama3_threshold)
    return bool(item[f"{measure}_dirty"])


def _subsets(scores: Mapping[int, float], dirty: Sequence[bool], full: Estimate) -> Subsets:
    clean = mean_interval(score for row, score in scores.items() if not dirty[row])
    marked = mean_interval(score for row, score in scores.items() if dirty[row])
    return Subsets(clean, marked, clean.value - full.value if clean else None)


def rescore(
    output: str,
    results: Sequence[str],
    warn: Warn,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    filter: str | None = None,
    llama3_threshold: float | None = None,
    s3_endpoint: str | None = None,
) -> Rescored:
    threshold = LLAMA3_SHARE if llama3_threshold is None else llama3_threshold
    if not 0 < threshold <= 1:
        raise InputError(f"--llama3-threshold cannot be {threshold:g}. Give a share above 0 and at most 1.")
    finished = open_output(output, s3_endpoint)
    notes: list[str] = []
    read = read_results(finished.output.storage, results, metric, notes.append)
    name, place, joins = _benchmark(read, finished.index(), benchmark)
    items = finished.table("items")[place].to_pylist()

    # Only results of this benchmark have a say, since a folder may hold other tasks with other metrics.
    pairs = [(result, found) for result, found in zip(read, joins, strict=True) if found]
    filters = {result.filter for result, _ in pairs}
    filter = _chosen("filter", (result.filter for result, _ in pairs), filter, notes)
    pairs = [(result, found) for result, found in pairs if result.filter in (filter, None)]
    metric = _chosen("metric", (each for result, _ in pairs for each in result.scores), metric, notes)
    if metric is None:
        raise InputError("The results hold no metric. Evaluate again without --predict_only.")
    unmatched = [
        result.label
        for result, found in zip(read, joins, strict=True)
        if not found and result.filter not in filters - {filter, None}
    ]

    written: dict[int, list[Any]] = defaultdict(list)
    for result, found in pairs:  # identical items take one result each
        written[min(found.rows, key=lambda row: len(written.get(row, ())))].append(result.scores.get(metric))
    # Keeping only the repeats that agree would favour easy items, so none is kept.
    parsed = {row: score_of(values[0]) for row, values in written.items() if len(values) == 1}
    scores = {row: score for row, score in parsed.items() if score is not None}
    repeated = [items[row]["item"] for row in sorted(written) if row not in parsed]
    non_numeric = [items[row]["item"] for row in sorted(parsed) if row not in scores]
    missing = [item["item"] for row, item in enumerate(items) if row not in written]
    if (full := mean_interval(scores.values())) is None:
        if non_numeric:
            example = repr(written[next(iter(parsed))][0])[:40]
            raise InputError(f"No {metric} is a number (one is {example}). Choose a per-item score with --metric.")
        raise InputError(f"Every matched item has several results ({_some(repeated)}). Give one evaluation at a time.")

    joined_by = Counter(found.by for _, found in pairs)
    if joined_by["row"]:
        notes.append(f"With no text to compare, doc_id was taken as the row in {name}. Check that their orders agree.")
    blind = [items[row]["item"] for row in sorted(scores) if items[row]["unprotected"]]
    for what, names in {
        f"Results left out because they match no item of {name}": unmatched,
        "Items left out because they have no result": missing,
        "Items left out because they have several results": repeated,
        f"Items left out because their {metric} is not a plain number": non_numeric,
        "Items that cannot be protected, and so may look clean although they leaked": blind,
    }.items():
        if names:
            notes.append(f"{what}: {len(names):,} ({_some(names)}).")
    if "0" in missing and str(len(items)) in map(str.strip, unmatched):
        notes.append("The results seem to count from 1, but the items count from 0: each score may be one item off.")

    measured = items[0]["gpt3_dirty"] is not None
    if not measured:
        notes.append("This output was made with --no-measures, so gpt3, palm and llama3 are not shown.")
    measures = {
        measure: _subsets(scores, [_dirty(item, measure, threshold) for item in items], full)
        for measure in (("found", "gpt3", "palm", "llama3") if measured else ("found",))
    }
    if all_dirty := [measure for measure, subsets in measures.items() if subsets.clean is None]:
        notes.append(f"Every scored item is dirty under {', '.join(all_dirty)}, so there is no clean score.")
    for note in notes:
        warn(note)
    left_out = (unmatched, missing, repeated, non_numeric)
    return Rescored(name, len(items), metric, filter, threshold, full, measures, dict(joined_by), *left_out, notes)
