"""What identifies a task where its words are not quoted: its names and its repository."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from decontam_spark.benchmarks.calls import calls_in
from decontam_spark.benchmarks.fields import Fields
from decontam_spark.benchmarks.paths import leaf, value_of
from decontam_spark.benchmarks.task_fields import ENTRY_POINTS, STARTERS
from decontam_spark.benchmarks.values import strings_in, text_of

_DEFINED = re.compile(r"\b(?:def|func|function|fn|fun) +([A-Za-z]\w*) *\(|\b([A-Za-z]\w*)\([^()\n]*\) *\{")
_METHOD = re.compile(r"\bdef ([A-Za-z]\w*)\(self\b")
_SLUG = re.compile(r"[a-z0-9]+(-[a-z0-9]+)+")
# Not a product's or a flight's, which belong to the world that all tasks share.
_OWN_ID = re.compile(r"(user|customer|account|order|reservation|booking|ticket)_?id", re.I)
_REPOSITORY = re.compile(r"(?:\w+://[^/]+/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def _names(row: Mapping[str, Any], fields: Fields, id_: str, question: str) -> Iterator[str]:
    for field in fields.names:
        for text in strings_in(value_of(row, field)):
            if leaf(field) in STARTERS:
                yield from (keyworded or braced for keyworded, braced in _DEFINED.findall(text))
            elif leaf(field) in ENTRY_POINTS:
                yield text.rpartition(".")[2]  # as Solution().name
            else:
                yield text
    if fields.names:
        yield from _METHOD.findall(question)  # a prompt may end in its starter code
        if _SLUG.fullmatch(id_):
            yield id_
    for field in fields.calls:
        for call in calls_in(value_of(row, field)):
            yield from (text_of(value) for key, value in call.arguments.items() if _OWN_ID.fullmatch(key))


def names_of(row: Mapping[str, Any], fields: Fields, id_: str, question: str) -> tuple[str, ...]:
    if not (fields.names or fields.calls):
        return ()
    return tuple(dict.fromkeys(name.strip() for name in _names(row, fields, id_, question)))


def repository_of(row: Mapping[str, Any], fields: Fields) -> str | None:
    """Give owner/name, from that or from an address."""
    if not fields.repository:
        return None
    found = _REPOSITORY.fullmatch("/".join(text_of(value_of(row, field)).strip() for field in fields.repository))
    return found[1] if found else None
