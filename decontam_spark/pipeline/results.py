"""A model's per-item results, and the benchmark items that each may belong to."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from decontam_spark.benchmarks.fields import is_question, plain
from decontam_spark.benchmarks.items import Draft, read_items
from decontam_spark.benchmarks.tables import read_rows, stem_of
from decontam_spark.errors import InputError
from decontam_spark.records import Warn
from decontam_spark.storage import Storage
from decontam_spark.storage.patterns import expand, is_companion

# The best name first.
_IDS = ("item", "itemid", "id", "taskid", "questionid", "qid", "uid", "uniqueid", "sampleid", "docid", "idx", "index")
_SCORES = ("score", "acc", "accuracy", "accnorm", "exactmatch", "em", "correct", "iscorrect", "passed", "pass1", "f1")
_NOT_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_HARNESS_SUMMARY = re.compile(r"(.*/)?results(_\d{4}-.*)?\.json")


@dataclass(frozen=True)
class Result:
    label: str  # how a message names it
    file: str
    scores: Mapping[str, Any]  # as written, by metric; the default comes first
    id: str = ""
    doc_id: str = ""
    filter: str | None = None
    questions: tuple[str, ...] = ()  # the doc's texts that may be the question, the likeliest first
    choices: tuple[str, ...] = ()
    passage: str = ""


class Join(NamedTuple):
    by: str  # text, id or row
    rows: list[int]  # several only where the benchmark repeats an item


def score_of(value: Any) -> float | None:
    """None for what is no finite number, and for 1,234, which may be either of two."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value).strip().lower().replace("\u2212", "-")
        if text in _WORDS:
            return _WORDS[text]
        found = re.fullmatch(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(%?)", text)
        if not found or re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            return None
        value = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
    with suppress(TypeError, ValueError, OverflowError):
        return float(value) if math.isfinite(value) else None
    return None


def _id(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _whole(text: str) -> str:
    """Spreadsheets and data frames write the id 12 as 12.0."""
    return found[1] if (found := re.fullmatch(r"(\d+)[.,]0{1,2}", text)) else text


def _key(text: str) -> str:
    return " ".join(text.split())


def _from_harness(row: dict[str, Any], uri: str) -> Result:
    doc: dict[str, Any] = row["doc"] if isinstance(row.get("doc"), dict) else {}
    draft = Draft("", "", "", (), (), None)
    with suppress(InputError):  # a layout that we cannot infer may still hold the question word for word
        draft = read_items([doc], {}, uri, lambda _: None)[0][0] if doc else draft
    # Tasks add reworded fields beside the data set's own, as HellaSwag's `query` beside `ctx`.
    others = [
        text for name, text in doc.items() if isinstance(text, str) and (is_question(name, {}) or len(text.split()) > 3)
    ]
    listed = row.get("metrics")  # older releases of the harness do not list them
    names = listed if isinstance(listed, list) else [name for name in row if name not in _NOT_METRICS]
    doc_id = _whole(_id(row["doc_id"]))
    return Result(
        f"{uri.rpartition('/')[2]}:{doc_id}",
        uri,
        {name: row.get(name) for name in map(str, names) if not name.endswith("_hash")},
        draft.id,
        doc_id,
        _id(row.get("filter")) or None,
        tuple(filter(None, map(_key, [draft.question, *others]))),
        tuple(sorted(map(_key, draft.choices))),
        _key(draft.passage),
    )


def _from_table(rows: list[dict[str, Any]], uri: str, metric: str | None) -> list[Result]:
    names = list({name: None for row in rows for name in row})
    if names in (["id", "question"], ["question", "answer"]):  # what `read_rows` calls two columns without a header
        rows, names = [{"id": row.get(names[0]), "score": row.get(names[1])} for row in rows], ["id", "score"]
    key = next((name for known in _IDS for name in names if plain(name) == known), None)
    if key is None:
        raise InputError(f"{uri} has no column of item ids (it has: {', '.join(names)}). Call that column id.")
    rest = [name for name in names if name not in (key, "filter") and any(_id(row.get(name)) for row in rows)]
    metrics = [name for name in rest if plain(name) in _SCORES or name == metric] or rest
    if not metrics or (len(metrics) > 1 and plain(metrics[0]) not in _SCORES and metric is None):
        raise InputError(f"{uri} has no clear column of scores (it has: {', '.join(names)}). Name one with --metric.")
    results = []
    for row in rows:
        name, scores = _id(row.get(key)), {each: row.get(each) for each in metrics}
        own, place = ("", _whole(name)) if plain(key) == "docid" else (name, "")
        results.append(Result(name or "(no id)", uri, scores, own, place, _id(row.get("filter")) or None))
    return results


def _files(storage: Storage, location: str) -> list[str]:
    listing = expand(storage, location)
    named = {listing.name(file): file.uri for file in listing.files}
    if not listing.is_file:
        named = {name: uri for name, uri in named.items() if stem_of(name) and not is_companion(name)}
        if any(name.rpartition("/")[2].startswith("samples_") for name in named):
            named = {name: uri for name, uri in named.items() if not _HARNESS_SUMMARY.fullmatch(name)}
    if not named:
        raise InputError(f"There are no results at {location}. Give a file of per-item results, or a folder of them.")
    return sorted(named.values())


def read_results(storage: Storage, locations: Sequence[str], metric: str | None, warn: Warn) -> list[Result]:
    results: list[Result] = []
    for uri in dict.fromkeys(uri for location in locations for uri in _files(storage, location)):
        content = storage.read(uri) or b""
        if _HARNESS_SUMMARY.fullmatch(uri) and re.match(rb'\s*\{\s*"results"\s*:\s*\{', content):
            raise InputError(f"{uri} holds only totals. Give the samples_*.jsonl files that --log_samples writes.")
        rows = read_rows(content, uri, lambda name: plain(name) in _IDS + _SCORES, warn)
        if not rows:
            raise InputError(f"{uri} holds no results. Leave it out, or replace it.")
        if all("doc_id" in row and ("metrics" in row or isinstance(row.get("doc"), dict)) for row in rows):
            results += [_from_harness(row, uri) for row in rows]
        else:
            results += _from_table(rows, uri, metric)
    return results


def _narrowed(result: Result, rows: list[int], items: Sequence[Mapping[str, Any]]) -> list[int]:
    """Of the items that ask one question, those that the result cannot be told from; none if these differ."""
    if len(rows) == 1:
        return rows
    marks = {row: (tuple(sorted(map(_key, items[row]["choices"]))), _key(items[row]["passage"])) for row in rows}
    for place, mark in enumerate((result.choices, result.passage)):
        rows = [row for row in rows if marks[row][place] == mark] or rows
    rows = [row for row in rows if items[row]["id"] == result.id != str(row)] or rows
    return rows if len({marks[row] for row in rows}) == 1 else []


def join(results: Sequence[Result], items: Sequence[Mapping[str, Any]], has_text: bool) -> list[Join | None]:
    """For each result, its item among those of one benchmark."""
    by_id = {item["id"].strip(): row for row, item in enumerate(items)}
    by_row = {str(row): row for row in range(len(items))}
    by_question = defaultdict(list)
    for row, item in enumerate(items if has_text else ()):
        by_question[_key(item["question"])].append(row)
    # Ids that are only row numbers would agree with any numbered doc, of whatever benchmark.
    own_ids = by_id != by_row
    one_file = len({result.file for result in results}) == 1

    def one(result: Result) -> Join | None:
        asked = next((by_question[text] for text in result.questions if text in by_question), None)
        if asked and (rows := _narrowed(result, asked, items)):
            return Join("text", rows)
        row = by_id.get(result.id, by_id.get(_whole(result.id)))
        if row is not None and (own_ids or not result.doc_id):
            return Join("id", [row])
        if one_file and result.doc_id in by_row and not (has_text and result.questions):
            return Join("row", [by_row[result.doc_id]])
        return None

    return [one(result) for result in results]
