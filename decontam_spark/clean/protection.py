"""Find out which items an index does not protect, by planting them and looking for them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from decontam_spark.clean.cleaner import Cleaner, Policy
from decontam_spark.clean.count import Boilerplate
from decontam_spark.detect.build import GAPS, build_index
from decontam_spark.detect.certain import certain_leaks, distinctive_items
from decontam_spark.detect.index.stored import ITEMS, Header, Index, items_as_array
from decontam_spark.records import Benchmark, Item, Progress
from decontam_spark.rows.batch import batch_of
from decontam_spark.settings.fields import Settings
from decontam_spark.settings.resolve import resolve
from decontam_spark.settings.specs import Columns, Matching
from decontam_spark.text.options import question_and_choices
from decontam_spark.text.tokens import as_texts

_WITH_PARTS = "only with its answer or options"
_WITH_TEXTS = "only with its other texts"
_BEFORE, _AFTER = "Here are my notes.\n", "\nThat was all."
_OPENING_CHARACTERS = 2000
_ITEMS_AT_ONCE = 2000
_LEAST_WORDS = 6  # of a question that is missed for being generic, and not for being short


def as_it_stands(item: Item) -> str:
    """Give all that an item has, each part on its own lines."""
    return "\n".join(
        part for part in (*item.parts, *(text for _, text in item.texts if text not in item.parts)) if part
    )


def question_alone(item: Item) -> str:
    return question_and_choices(item)[0]


def by_words(matching: Matching) -> Matching:
    """Leave out the semantic matcher, which leaves copies to the others and costs far more."""
    matchers = tuple(name for name in matching.matchers if name != "semantic")
    return replace(matching, matchers=matchers, semantic_model="", semantic_mode="", semantic_judge="")


class _Planter:
    """Plants items one to a document, and decides their matches as a run does by default."""

    def __init__(self, index: Index, items: Sequence[Item]) -> None:
        matching = by_words(index.matching)
        self._index = Index(index.header.model_copy(update={"settings": matching.values}), index.arrays)
        self._cleaner = Cleaner(self._index, Policy.of(resolve(Settings(matchers=matching.matchers))))
        self._items = items
        self._benchmark_of = index.segments.of_items(np.arange(len(items)))

    def missed(self, numbers: list[int], text_of: Callable[[Item], str], before: str = _BEFORE) -> list[int]:
        """Give those of some items whose text is no leak of their benchmark."""
        missed: list[int] = []
        for first in range(0, len(numbers), _ITEMS_AT_ONCE):
            some = numbers[first : first + _ITEMS_AT_ONCE]
            planted = {number: before + text_of(self._items[number]) + _AFTER for number in some}
            for row in set(certain_leaks(as_texts(list(planted.values())), self._benchmark_of[some], self._index)):
                del planted[some[row]]
            missed += self._without(planted, self._leaks(list(planted.values())))
        return missed

    def _leaks(self, texts: list[str]) -> Iterable[tuple[int, int]]:
        if not texts:
            return []
        batch = batch_of(
            pa.record_batch({"text": pa.array(texts, pa.large_string())}), np.arange(len(texts)), Columns()
        )
        leaks = self._cleaner.decide(self._cleaner.scan(batch), Boilerplate({})).leaks
        return [
            (row, item)
            for row, item in zip(leaks["row"].to_pylist(), leaks["item"].to_pylist(), strict=True)
            if item < len(self._items)  # a canary is not the item
        ]

    def _without(self, planted: dict[int, str], leaks: Iterable[tuple[int, int]]) -> dict[int, str]:
        numbers = list(planted)
        found = {numbers[row] for row, item in leaks if self._benchmark_of[item] == self._benchmark_of[numbers[row]]}
        return {number: text for number, text in planted.items() if number not in found}


def _why_unprotected(item: Item, number: int, index: Index) -> str:
    if item.texts:
        return "generic"
    entries, entry = index.entries, index.first_entries[number]
    tokens = entries.start[entry + 1] - entries.start[entry] - 1
    if not tokens:
        return "empty"
    first, end = entries.question[entry]
    is_long = tokens >= index.matching.ngram or (index.matching.whole_items and end - first >= _LEAST_WORDS)
    return "generic" if is_long else "too short"


def _gaps(index: Index, items: Sequence[Item]) -> tuple[dict[int, str], dict[int, str]]:
    """Give, by item, why a copy of it is missed; and for others, what their question needs to be found."""
    planter = _Planter(index, items)
    missed_alone = planter.missed(np.flatnonzero(~distinctive_items(index)).tolist(), question_alone)
    # A long document's opening nearly always settles it, at far less cost.
    long = [number for number in missed_alone if len(as_it_stands(items[number])) > _OPENING_CHARACTERS]
    settled = set(long).difference(planter.missed(long, lambda item: as_it_stands(item)[:_OPENING_CHARACTERS]))
    missed = planter.missed([number for number in missed_alone if number not in settled], as_it_stands)
    unprotected = {number: _why_unprotected(items[number], number, index) for number in missed}

    partly = [number for number in missed_alone if number not in unprotected and items[number].question.strip()]
    needs = {number: _WITH_TEXTS if items[number].texts else _WITH_PARTS for number in partly}
    for number in set(partly).difference(planter.missed(partly, question_alone, before="")):
        needs[number] += ", or where a row opens with it"
    return unprotected, needs


def measured_index(benchmarks: Sequence[Benchmark], header: Header, progress: Progress | None = None) -> Index:
    """Build an index whose items say whether they are `unprotected` or `partly_protected`."""
    index = build_index(benchmarks, header, progress)
    table = index.sought
    for name, reasons in zip(GAPS, _gaps(index, [item for each in benchmarks for item in each.items]), strict=True):
        column = pa.array(map(reasons.get, range(len(table))), pa.string())
        table = table.set_column(ITEMS.get_field_index(name), name, column)
    return Index(header, {**index.arrays, "items": items_as_array(table)})
