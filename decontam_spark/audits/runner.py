"""Run one audit from its options to its report."""

import importlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, cast

import numpy as np
from pydantic import ValidationError

from decontam_spark.audits import AUDITS, store
from decontam_spark.audits.backends import load_model
from decontam_spark.audits.contract import Audit, Case, Model, Options, Record, Summary
from decontam_spark.audits.results import finite, shown, write_results
from decontam_spark.errors import InputError
from decontam_spark.evidence.finished import open_output
from decontam_spark.models.replies import CUT_OFF
from decontam_spark.output.layout import Output
from decontam_spark.output.lock import locked
from decontam_spark.records import Item, Progress
from decontam_spark.settings.fields import explain_invalid
from decontam_spark.storage import Storage, canonical
from decontam_spark.version import __version__

_FORMAT = 1  # of an audit's report
_MOST_CUT_OFF = 0.1
_MORE_ROOM = "Raise --reply-tokens, or turn thinking off with --request-options, and pass --overwrite."
_LABELS = ("skipped", "keys", "chosen", "task", "category")  # of a record: the strings that a summary reads
_CASES_AT_A_TIME, _LEASE_SECONDS = 16, 120


def audit_named(name: str) -> Audit:
    if name not in AUDITS:
        raise InputError(f"There is no audit {name!r}. Choose one of: {', '.join(AUDITS)}.")
    return cast(Audit, importlib.import_module(f"decontam_spark.audits.{AUDITS[name][0]}"))


def _options(audit: Audit, given: dict[str, Any]) -> Options:
    try:
        options = audit.Options(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InputError(explain_invalid(error, audit.Options)) from None
    if not options.model or not options.output:
        raise InputError("An audit needs --model and --output. See --help.")
    has_server = any(value for name, value in options if name.endswith("server"))
    if not has_server and (others := json.loads(options.request_options).keys() - {"chat_template_kwargs"}):
        raise InputError(f"Without --server, --request-options takes chat_template_kwargs alone, not {min(others)}.")
    return options


def _mostly_answered(summary: Summary, records: Sequence[Record]) -> Summary:
    """The replies that were not cut off are the easy ones, so they say little of the rest. Each length counts apart."""
    asked = [each for each in records if each.get("skipped", CUT_OFF) == CUT_OFF]
    cut = Counter(each.get("length") for each in asked if "skipped" in each)
    sizes = Counter(each.get("length") for each in asked)
    if all(count <= _MOST_CUT_OFF * sizes[length] for length, count in cut.items()):
        return summary
    verdict = f"No verdict: {cut.total()} of {len(asked)} replies were cut off before the answer. {_MORE_ROOM}"
    figures = summary.figures | dict.fromkeys(summary.figures.keys() & {"effective_length", "needle_length"})
    return summary.model_copy(update={"verdict": verdict, "contaminated": None, "figures": figures})


def _without_text(value: Any) -> Any:
    """Blank every string of a record but its labels, so that a field which an audit gains is blank too."""
    if isinstance(value, dict):
        return {name: each if name in _LABELS else _without_text(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_text, value))
    return None if isinstance(value, str) else value


def _measured(audit: Audit, cases: Sequence[Case], model: Model, options: Options) -> list[Record]:
    """An encrypted item is never quoted, nor is a reply to it, which may recite it."""
    pairs = zip(cases, audit.measure(cases, model, options), strict=True)
    return [_without_text(record) if case.item and case.item.encrypted else record for case, record in pairs]


def _found_in_corpus(cases: Sequence[Case], options: Options) -> dict[str, bool]:
    """By case id, for the cases whose item the run could have found. Benchmarks' names need not agree."""
    finished = open_output(options.run, *options.s3)
    index, statuses = finished.index(), defaultdict(set)

    def key_of(item: Item) -> tuple[object, ...]:
        if not index.header.has_text:
            return item.benchmark, item.id
        return item.passage, item.question or item.texts, item.choices

    for item, row in zip(index.items_at(np.arange(len(index.items))), finished.items(), strict=True):
        statuses[key_of(item)].add(row["status"])
    keys = {case.id: key_of(case.item) for case in cases if case.item and "control" not in case.data}
    if not (known := {case: statuses[key] for case, key in keys.items() if key in statuses}):
        raise InputError(f"{options.run} was not scanned for any of these items. Check --run and --benchmark.")
    return {case: "leaked" in some for case, some in known.items() if some != {"unknown"}}


def _split(
    audit: Audit, records: Sequence[Record], found: dict[str, bool], model: Model, options: Options
) -> dict[str, Any]:
    controls, sides = [each for each in records if each.get("control") and "skipped" not in each], {}
    for name, side in (("found", True), ("not_found", False)):
        some = [each for each in records if found.get(each["id"]) is side]
        scored = [each for each in some if "skipped" not in each]
        summary = _mostly_answered(audit.summarise(scored + controls, model, options), some) if scored else None
        sides[name] = {"scored": len(scored)} | (summary.figures | {"verdict": summary.verdict} if summary else {})
    return sides


def run_audit(name: str, given: dict[str, Any], progress: Progress, model: Model | None = None) -> dict[str, Any]:
    """Returns the contents of report.json."""
    audit = audit_named(name)
    options = _options(audit, given)
    output = Output(Storage.from_environment(*options.s3), canonical(options.output))
    store.require_audit_or_empty(output)
    options = store.with_own_verifier(output, options)
    cases = audit.cases(options, progress.warn)
    found = _found_in_corpus(cases, options) if options.run else {}
    progress.stage("Loading the model")
    model = model or load_model(options)

    with locked(output, _LEASE_SECONDS):
        done, keys = store.saved_records(output, name, model.identity, options), list(map(store.key_of, cases))
        waiting = [(key, case) for key, case in zip(keys, cases, strict=True) if key not in done]
        progress.stage("Measuring", len(waiting), unit="items")
        step = max(_CASES_AT_A_TIME, options.batch_size)
        for at in range(0, len(waiting), step):
            some_keys, some = zip(*waiting[at : at + step], strict=True)
            done |= store.save_records(output, some_keys, _measured(audit, some, model, options))
            progress.advance(at + len(some))
        records = [
            {"id": case.id} | done[key] | ({"in_corpus": found.get(case.id)} if found else {})
            for key, case in zip(keys, cases, strict=True)
        ]
        scored = [record for record in records if "skipped" not in record]
        skipped = Counter(record["skipped"] for record in records if "skipped" in record)
        if not scored:
            remedy = _MORE_ROOM if CUT_OFF in skipped else "Check the model and the benchmark."
            raise InputError(f"Nothing could be scored ({shown(dict(skipped))}). {remedy}")
        summary = _mostly_answered(audit.summarise(scored, model, options), records)
        report = {"format": _FORMAT, "version": __version__, "created": datetime.now(UTC).isoformat(timespec="seconds")}
        report |= {"audit": name, "model": options.model, "scored": len(scored), "skipped": dict(skipped)}
        report |= (
            summary.figures | summary.model_dump(exclude={"figures", "tables"}) | {"figures": list(summary.figures)}
        )
        report |= {"by_corpus": _split(audit, records, found, model, options) if found else None}
        report = finite(report | {"settings": options.model_dump(mode="json")})
        write_results(output, report, summary, records)
    return report
