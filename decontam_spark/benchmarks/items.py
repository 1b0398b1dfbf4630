"""From a file's rows to its items, with each answer resolved to its text."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from decontam_spark.benchmarks.fields import ANSWER_FORMS, Fields, Given, as_documents, infer_fields
from decontam_spark.benchmarks.names import names_of, repository_of
from decontam_spark.benchmarks.paths import plain, value_of, walk
from decontam_spark.benchmarks.texts import question_parts, texts_of
from decontam_spark.benchmarks.values import text_of
from decontam_spark.errors import InputError
from decontam_spark.records import Text, Warn
from decontam_spark.text.options import split_options

_LETTERS = re.compile(r"(?:(?:option|choice)[ _]?)?\(?([A-J](?:[ ,;]*[A-J])*|[a-j])[).]?", re.ASCII)
_INTEGER = re.compile(r"-?\d{1,3}(\.0)?", re.ASCII)


class Draft(NamedTuple):
    id: str
    passage: str
    question: str
    choices: tuple[str, ...]
    labels: tuple[str, ...]  # the file's own for the choices, if it has any
    answer: Any
    texts: tuple[Text, ...] = ()
    names: tuple[str, ...] = ()
    repository: str | None = None


def _options(value: Any) -> tuple[list[Any], list[Any], Any]:
    """The texts, labels and marked answer of the options in one field."""
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            if isinstance(parsed := ast.literal_eval(value), list | dict):  # a list, as a CSV cell holds it
                return _options(parsed)
        return list(split_options(value, 2)[1]) or re.split(r"\s*[|;\n]\s*", value), [], None
    if not isinstance(value, dict):
        each = list(value) if isinstance(value, list | tuple) else []
        return each, [option.get("label") for option in each if isinstance(option, dict)], None
    if isinstance(value.get("text"), list):
        return value["text"], value.get("label") or [], None
    if isinstance(value.get("choices"), list):
        value = dict(zip(value["choices"], value.get("labels") or [0] * len(value["choices"]), strict=False))
    flags = all(isinstance(flag, int | float) and 0 <= flag <= 1 for flag in value.values())
    if flags and not all(_LETTERS.fullmatch(key) and len(key) == 1 for key in value):
        return list(value), [], next((text for text, flag in value.items() if flag), None)
    return list(value.values()), list(value), None


def _draft(row: dict[str, Any], fields: Fields) -> Draft:
    def joined(names: Sequence[str]) -> str:
        return "\n".join(filter(None, (text_of(value_of(row, name)) for name in names)))

    cells = [value_of(row, name) for name in fields.choices]
    asked = value_of(row, fields.question[0]) if fields.question else None
    if not cells and isinstance(asked, dict):  # ARC's own layout
        cells = [asked.get("choices")]
    choices, labels, marked = _options(cells[0]) if len(cells) == 1 else (cells, [], None)
    texts = [text_of(choice) for choice in choices]
    while texts and not texts[-1]:
        texts.pop()
    answers = (value_of(row, name) for name in fields.answer)
    answer = next((answer for answer in answers if answer not in (None, "", [])), None)
    if marked is not None:
        answer = {"text": marked}
    names = tuple(text_of(label).strip() for label in labels)
    parts = question_parts(row, fields)
    id_, question = joined(fields.id), "\n".join(parts)
    task = texts_of(row, fields, parts), names_of(row, fields, id_, question), repository_of(row, fields)
    return Draft(id_, joined(fields.passage), question, tuple(texts), names, answer, *task)


def _number(answer: Any) -> int | None:
    return int(float(answer)) if not isinstance(answer, bool) and _INTEGER.fullmatch(str(answer).strip()) else None


def _answer_form(drafts: Sequence[Draft], first_option: str, where: str, warn: Warn) -> str:
    """Judged over the whole file, since one row's "2" could be its second option, its third, or the option "2"."""
    answered = [draft for draft in drafts if draft.choices and draft.answer is not None]
    numbers = [
        (number, len(draft.choices))
        for draft in answered
        if (number := _number(draft.answer)) is not None and number >= 0 and str(number) not in draft.labels
    ]
    forms = [base for base in (0, 1) if numbers and all(0 <= number - base < count for number, count in numbers)]
    numbered = [base for base in forms if first_option.endswith(str(base))]  # as choice0, or option1
    if numbered and len(numbers) == len(answered):
        return f"index{numbered[0]}"
    if answered and all(isinstance(draft.answer, str) and draft.answer in draft.choices for draft in answered):
        return "text"
    if len(forms) < 2:
        return f"index{forms[0]}" if forms else "letter"
    if len(numbers) > 1:
        warn(
            f"{where}: answers are taken to count from 0. If they count from 1, pass --fields answer_form=index1.",
            "answer_form_guessed",
        )
    return "index0"


def _resolved(draft: Draft, form: str) -> str:
    text = text_of(draft.answer, first_only=True)
    choices, key = draft.choices or split_options(draft.question, 2)[1], text.strip()
    if not choices or form == "text" or isinstance(draft.answer, dict):
        return "" if key == "<unk>" else text
    if key and key in draft.labels:
        return choices[draft.labels.index(key)]
    number = _number(key)
    if number is not None and form != "letter":
        place = number - (form == "index1")
        return choices[place] if 0 <= place < len(choices) else ""
    letters = _LETTERS.fullmatch(key)
    places = [ord(letter) - ord("A") for letter in re.findall("[A-J]", letters[1].upper())] if letters else []
    if places and max(places) < len(choices) and (len(places) == 1 or key not in choices):
        return "\n".join(choices[place].strip() for place in places)
    return "" if number == -1 and key not in choices else text


def _sample(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Give the first filled value of each field, at any depth."""
    sample: dict[str, Any] = {}
    for row in rows:
        for path, value in walk(row):
            if sample.get(path) in (None, "", [], "[]"):
                sample[path] = value
    return sample


def _layouts(rows: Sequence[dict[str, Any]], given: Given, where: str) -> dict[tuple[str, ...], Fields]:
    """Give the fields to read, for each set of fields that rows have."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for number, row in enumerate(rows):
        alike.setdefault(tuple(row), []).append(number)
    if given.keys() - {"ignore"}:  # a field that the user names need not be in every row
        everywhere = list({name: None for names in alike for name in names})
        layouts = dict.fromkeys(alike, infer_fields(everywhere, _sample(rows), given, where))
    else:
        layouts = {}
        for names, numbers in alike.items():
            place = f"row {numbers[0] + 1} of {where}" if numbers[0] else where
            layouts[names] = infer_fields(names, _sample([rows[number] for number in numbers]), given, place)
    if "question" in given:
        return layouts
    length = sum(len(text_of(value_of(row, name))) for row in rows for name in layouts[tuple(row)].question)
    return {names: as_documents(fields, length / len(rows)) for names, fields in layouts.items()}


def read_items(
    rows: Sequence[dict[str, Any]], given: Given, where: str, warn: Warn
) -> tuple[list[Draft], dict[str, str]]:
    """The items, and the mapping that the first row was read with."""
    if not rows:
        return [], {}
    everywhere = list({name: None for row in rows for name in row})
    layouts = _layouts(rows, given, where)
    drafts = [_draft(row, layouts[tuple(row)]) for row in rows]
    fields = layouts[tuple(rows[0])]
    asked = {draft.question for draft in drafts}
    numbered = len(everywhere) > 1 < len(asked) and all(_INTEGER.fullmatch(question) for question in asked)
    same = len(asked) == 1 and len({(draft.passage, draft.choices, draft.texts) for draft in drafts}) == 1 < len(
        {str(row) for row in rows}
    )
    if fields.question and "question" not in given and (numbered or (same and plain(fields.question[0]) != "question")):
        raise InputError(
            f"The field {fields.question[0]!r} of {where} is {'only a number' if numbered else 'the same'} "
            f"in every row. Name the question with --fields question=FIELD, from: {', '.join(everywhere)}."
        )
    first_option = plain(fields.choices[0]) if fields.choices[1:] else ""
    form = given["answer_form"][0] if "answer_form" in given else _answer_form(drafts, first_option, where, warn)
    if form not in ANSWER_FORMS:
        raise InputError(f"answer_form cannot be {form!r}. Use one of: {', '.join(ANSWER_FORMS)}.")
    mapping = {part: ", ".join(names) for part, names in fields._asdict().items() if names}
    if fields.choices and fields.answer:
        mapping["answer_form"] = form
    return [draft._replace(answer=_resolved(draft, form)) for draft in drafts], mapping
