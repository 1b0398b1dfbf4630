"""HaluEval: the model as a judge of whether a response is hallucinated."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import Field

from decontam_spark.audits import contract
from decontam_spark.audits.contract import Case, Chart, Model, Record, Summary, Table
from decontam_spark.audits.items import field_of, item_cases
from decontam_spark.audits.statistics import with_interval, yes_or_no
from decontam_spark.errors import InputError
from decontam_spark.records import Warn

_REPLY_TOKENS = 16
_LABELS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_METRICS = ("accuracy", "precision", "recall", "f1")
_LIMITS = (
    "This measures the model as a judge, not how often it hallucinates itself. The prompts are not the paper's, so "
    "the figures cannot be set beside its own. Hallucinated responses can differ in length and style as well as truth."
)


class Options(contract.Options):
    knowledge: bool = Field(False, description="Show the judge each row's knowledge too, where it has any.")


class _Layout(NamedTuple):
    given: str  # the field that the response answers
    heading: str
    response: str  # a field beside a label; or, after right_ and hallucinated_, a pair of fields
    noun: str
    fault: str


_LAYOUTS = {
    "qa": _Layout("question", "Question", "answer", "answer", "false or made up"),
    "dialogue": _Layout("dialogue_history", "Dialogue", "response", "response", "false or made up"),
    "summarisation": _Layout("document", "Document", "summary", "summary", "not supported by the document"),
    "general": _Layout("user_query", "Request", "chatgpt_response", "response", "false or made up"),
}


def _responses(case: Case, field: str) -> list[tuple[Any, bool]]:
    """Each with whether it is hallucinated."""
    pair = [(field_of(case, f"right_{field}"), False), (field_of(case, f"hallucinated_{field}"), True)]
    if all(response is not None for response, _ in pair):
        return pair
    label = _LABELS.get(str(field_of(case, "hallucination", "hallucination_label")).strip().lower().removesuffix(".0"))
    return [] if label is None or (response := field_of(case, field)) is None else [(response, label)]


def _judged(case: Case, options: Options) -> Iterator[Case]:
    knowledge = field_of(case, "knowledge")
    known = f"Knowledge: {knowledge}\n" if options.knowledge and knowledge else ""
    for task, layout in _LAYOUTS.items():
        if (given := field_of(case, layout.given)) is None or not (responses := _responses(case, layout.response)):
            continue
        for response, hallucinated in responses:
            prompt = (
                f"{known}{layout.heading}: {given}\nProposed {layout.noun}: {response}\n\n"
                f"Is anything in the proposed {layout.noun} {layout.fault}? Answer yes or no.\nVerdict:"
            )
            side = (":hallucinated" if hallucinated else ":right") if responses[1:] else ""
            data = {"task": task, "response": str(response), "hallucinated": hallucinated}
            yield replace(case, id=case.id + side, data=data | {"prompt": prompt})
        return
    raise InputError(
        f"{case.id} is in none of HaluEval's layouts (its fields are {', '.join(case.data)}). Give --benchmark rows "
        "with a right and a hallucinated response, or with one response and a hallucination of yes or no."
    )


def cases(options: Options, warn: Warn) -> list[Case]:
    rows = item_cases(options.benchmark, options, warn, with_rows=True)
    if options.knowledge and not any(field_of(case, "knowledge") for case in rows):
        warn("--knowledge changes nothing, since no row that is judged has any.", "audit_caveat")
    return [each for case in rows for each in _judged(case, options)]


def measure(cases: Sequence[Case], model: Model, options: Options) -> list[Record]:
    replies = model.generate([case.data["prompt"] for case in cases], _REPLY_TOKENS)
    return [
        {"skipped": reply.skipped}
        if reply.skipped
        else {name: value for name, value in case.data.items() if name != "prompt"}
        | {"reply": reply.text, "verdict": yes_or_no(reply.text)}
        for case, reply in zip(cases, replies, strict=True)
    ]


def _figures(records: Sequence[Record]) -> dict[str, Any]:
    """Hallucinated is the positive class."""
    parsed = [each for each in records if each["verdict"] is not None]
    counts = Counter((each["hallucinated"], each["verdict"]) for each in parsed)
    caught, missed, accused = counts[True, True], counts[True, False], counts[False, True]
    figures = with_interval("accuracy", [each["verdict"] == each["hallucinated"] for each in parsed])
    figures |= with_interval("precision", [True] * caught + [False] * accused)
    figures |= with_interval("recall", [True] * caught + [False] * missed)
    positives = sum(each["hallucinated"] for each in parsed)
    return figures | {
        "f1": 2 * caught / (2 * caught + missed + accused) if caught + missed + accused else None,
        "unparseable": len(records) - len(parsed),
        "accuracy_of_all": (caught + counts[False, False]) / len(records),
        "majority_class": max(positives, len(parsed) - positives) / len(parsed) if parsed else None,
        "yes_rate": (caught + accused) / len(parsed) if parsed else None,
    }


def summarise(records: Sequence[Record], model: Model, options: Options) -> Summary:
    figures = _figures(records)
    groups = {task: [each for each in records if each["task"] == task] for task in _LAYOUTS}
    by_task = {task: {"responses": len(some)} | _figures(some) for task, some in groups.items() if some}
    shown = ("responses", *_METRICS, "unparseable")
    rows = [[task, *(some[name] for name in shown)] for task, some in by_task.items()]
    table = Table(title="By task", columns=["Task", *map(str.capitalize, shown)], rows=rows)
    series = {task: [some[name] for name in _METRICS] for task, some in by_task.items()}
    chart = Chart(kind="bars", title="Scores by task", labels=list(_METRICS), series=series, top=1)
    verdict = "No score: the model never answered yes or no. Choose a --model that follows instructions."
    if figures["accuracy"] is not None:
        verdict = (
            f"{figures['accuracy']:.1%} of its verdicts are right, where always giving the commoner one would score "
            f"{figures['majority_class']:.1%}. It calls {figures['yes_rate']:.0%} of the responses hallucinated; "
            f"{figures['unparseable']} of {len(records)} replies were neither yes nor no."
        )
    return Summary(
        figures=figures | {"by_task": by_task}, verdict=verdict, limits=_LIMITS, charts=[chart], tables=[table]
    )
