"""The texts of a row that each give its item away."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from decontam_spark.benchmarks.calls import calls_in
from decontam_spark.benchmarks.fields import Fields
from decontam_spark.benchmarks.paths import leaf, value_of
from decontam_spark.benchmarks.turns import user_turns
from decontam_spark.benchmarks.values import strings_in, text_of, unpacked
from decontam_spark.records import Role, Text

Row = Mapping[str, Any]


def question_parts(row: Row, fields: Fields) -> list[str]:
    """Give what a user would be asked, by field and by turn."""
    values = {name: value_of(row, name) for name in fields.question}
    return [part for name, value in values.items() for part in user_turns(name, value) or [text_of(value)] if part]


def _texts(row: Row, fields: Fields, asked: Sequence[str]) -> Iterator[Text]:
    # An instruction and its input are one question. Turns, and the sections of a nested scenario, are said apart.
    if len(asked) > 1 and (len(fields.question) == 1 or all("." in name for name in fields.question)):
        yield from (Text("question", part) for part in asked)
    each_a_text: dict[Role, tuple[str, ...]] = {
        "question": fields.wording,
        "solution": fields.solution,
        "patch": fields.patch,
        "query": fields.query,
        "translation": fields.translation,
        "document": fields.document,
    }
    if fields.passage and not asked and not fields.choices:  # a summary task, whose answer is all that is its own
        each_a_text["solution"] += fields.answer[:1]
    for role, names in each_a_text.items():
        for name in names:
            value = value_of(row, name)
            yield from (
                Text(role, text) for text in strings_in(unpacked(value) if leaf(name) == "solutions" else value)
            )
    for name in fields.tests:
        value = unpacked(value_of(row, name))
        files = value.values() if isinstance(value, dict) else [value]
        yield from (Text("tests", "\n".join(strings_in(each))) for each in files)
    for name in fields.calls:
        value = value_of(row, name)
        yield Text("calls", "\n".join([call.written for call in calls_in(value)] or strings_in(unpacked(value))))


def texts_of(row: Row, fields: Fields, asked: Sequence[str]) -> tuple[Text, ...]:
    """`asked` are the row's `question_parts`."""
    return tuple(dict.fromkeys(each for each in _texts(row, fields, asked) if each.text.strip()))
