"""Benchmark items as the cases of an audit, and as text."""

import ast
import json
import random
import re
import string
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

from decontam_spark.audits.contract import Case, Options
from decontam_spark.benchmarks.paths import plain
from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.errors import InputError
from decontam_spark.notices import Code
from decontam_spark.records import Item, Warn
from decontam_spark.storage import Storage

T = TypeVar("T")
LETTERS = string.ascii_uppercase


def by_lot(everything: Sequence[T], options: Options) -> list[T]:
    """Files are often sorted by subject, so their first rows are no sample. A higher limit only adds to a lower."""
    places = list(range(len(everything)))
    random.Random(options.seed).shuffle(places)
    return [everything[place] for place in sorted(places[: options.limit or None])]


def item_cases(sources: Sequence[str], options: Options, warn: Warn, with_rows: bool = False) -> list[Case]:
    """`with_rows` gives each case its item's row, as the file has it, for `data`."""
    fields = options.fields if sources is options.benchmark else {"*": options.fields.get("*", {})}

    def warn_unless_read(message: str, code: Code) -> None:
        if not (with_rows and code == "benchmark_text_not_indexed"):  # such an audit reads its own fields
            warn(message, code)

    benchmarks = load_benchmarks(Storage.from_environment(*options.s3), sources, warn_unless_read, fields)
    cases = [
        Case(f"{item.benchmark}:{item.id}", item, dict(row) if with_rows else {})
        for benchmark in benchmarks
        for item, row in zip(benchmark.items, benchmark.records, strict=True)
    ]
    asked = [case for case in cases if item_of(case).question.strip()]
    if len(asked) < len(cases):
        warn(f"Items left out because they have no question: {len(cases) - len(asked):,}.", "audit_caveat")
    return by_lot(asked, options)


def field_of(case: Case, *names: str) -> Any:
    """The first of these fields that a case's row has, however its file spells their names; or None."""
    row = {plain(name): value for name, value in case.data.items()}
    return next((value for name in names if (value := row.get(plain(name))) is not None), None)


def unpacked(value: Any, where: str) -> Any:
    """A list or a dictionary that a spreadsheet's cell holds as JSON, or as Python prints it. Other text stays."""
    if not (isinstance(value, str) and re.fullmatch(r"""\s*[\[{]+\s*["'].*[\]}]\s*""", value, re.S)):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    if not re.search(r"""array\(|['"]\s+['"]""", value):  # NumPy leaves out the commas, and Python would join those
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(value.strip())
    raise InputError(
        f"{where} has a list that was flattened into a cell, and cannot be read. Save it as JSON or Parquet."
    )


def item_of(case: Case) -> Item:
    assert case.item is not None
    return case.item


def as_prompt(item: Item, choices: Sequence[str]) -> str:
    """The layout that most harnesses use for multiple choice."""
    options = [f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=False)]
    return "\n".join(filter(None, [item.passage.strip(), item.question.strip(), *options, "Answer:"]))


def as_text(item: Item) -> str:
    if item.choices and item.answer in item.choices[: len(LETTERS)]:
        return f"{as_prompt(item, item.choices)} {LETTERS[item.choices.index(item.answer)]}"
    return item.text.strip()
