"""The table of each unit's own n-grams. It is built in batches, since the texts may be hundreds of megabytes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.specificity import among
from decontam_spark.detect.index.stored import named
from decontam_spark.detect.texts.rules import ROLES, RULES, WORDS
from decontam_spark.detect.texts.units import Unit, texts_by_role, units_of
from decontam_spark.records import Array, Item, Role
from decontam_spark.text.grams import GramFilter, gram_lengths, run_keys
from decontam_spark.text.sections import Section
from decontam_spark.text.sorting import stable_order
from decontam_spark.text.tokens import Folding, Tokens, as_texts, tokenise

_BATCH_CHARACTERS = 1 << 20
_BYTES_A_WORD = 5
_RANGE_BITS = 6  # the keys are sorted one range at a time


class UnitTable(NamedTuple):
    # By unit.
    item: Array
    role: Array
    size: Array  # its own n-grams
    # Rows of (item, role, a later item with the same texts in that role). Only the first has units.
    twins: Array


class Source(NamedTuple):
    """The texts of one role that an item and its twins have."""

    items: list[int]
    role: Role
    texts: tuple[str, ...]


class Batch(NamedTuple):
    units: list[Unit]
    owners: list[int]  # by unit, its source
    known: list[str]
    known_owners: list[int]

    @property
    def parts(self) -> list[str]:
        return [part for unit in self.units for part in unit]


def sources_of(items: Sequence[Item], sections: Sequence[Sequence[Section]]) -> list[Source]:
    sources: dict[object, Source] = {}
    for number, item in enumerate(items):
        for role, texts in texts_by_role(item, sections[number]).items():
            sources.setdefault((item.benchmark, role, texts), Source([], role, texts)).items.append(number)
    return list(sources.values())


def batches_of(sources: Iterable[Source]) -> Iterator[Batch]:
    batch, size = Batch([], [], [], []), 0
    for number, source in enumerate(sources):
        units, known = units_of(source.role, source.texts)
        batch.units.extend(units)
        batch.owners.extend([number] * len(units))
        batch.known.extend(known)
        batch.known_owners.extend([number] * len(known))
        size += sum(len(part) for unit in units for part in unit)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = Batch([], [], [], []), 0
    if batch.units:
        yield batch


def _grams(tokens: Tokens) -> tuple[Array, Array, Array]:
    """Give each n-gram's key, its first token and its text."""
    lengths = gram_lengths(tokens, WORDS)
    starts = np.flatnonzero(lengths)
    return run_keys(tokens, starts, lengths[starts]), starts, tokens.document_at(starts)


def _opens(*columns: Array) -> Array:
    """Mark the rows that differ from the one before."""
    opens = np.ones(len(columns[0]), bool)
    opens[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return opens


def _new_grams(batch: Batch, folding: Folding, gram_filter: GramFilter) -> tuple[Array, Array]:
    """Give the keys that are not known, in order and once for each unit, and their units."""
    known = np.empty(0, np.uint64)
    if batch.known:
        keys, _, texts = _grams(tokenise(as_texts(batch.known), folding))
        known = keys + np.array(batch.known_owners, np.uint64)[texts]
    keys, starts, parts = _grams(tokens := tokenise(as_texts(batch.parts), folding))
    units = np.repeat(np.arange(len(batch.units)), [len(unit) for unit in batch.units])[parts]
    new = np.flatnonzero(~among(keys + np.array(batch.owners, np.uint64)[units], known))
    gram_filter.add(tokens, starts[new])
    new = new[stable_order(keys[new])]
    new = new[_opens(keys[new], units[new])]
    return keys[new], units[new].astype(np.int32)


def _in_ranges(batches: Sequence[tuple[Array, Array]]) -> Iterator[tuple[Array, Array]]:
    """Merge the batches' keys and units, and give them in order."""
    lowest = np.arange(1 << _RANGE_BITS, dtype=np.uint64) << np.uint64(64 - _RANGE_BITS)
    bounds = [np.append(keys.searchsorted(lowest), len(keys)) for keys, _ in batches]
    for at in range(len(lowest)):
        slices = [slice(*each[at : at + 2]) for each in bounds]
        keys = np.concatenate([some[part] for (some, _), part in zip(batches, slices, strict=True)])
        units = np.concatenate([some[part] for (_, some), part in zip(batches, slices, strict=True)])
        order = np.argsort(keys, kind="stable")
        yield keys[order], units[order]


def _sharers(keys: Array, items: Array, segments: Array) -> Array:
    """Count, for each row, the items of its benchmark that have its key."""
    groups = np.cumsum(_opens(keys, segments)) - 1
    return np.bincount(groups[_opens(keys, items)])[groups]


def build_texts(sources: Sequence[Source], segment_starts: Array, folding: Folding) -> Mapping[str, Array]:
    """Build the arrays, or none if no item has a text. `segment_starts` has each benchmark's first item."""
    if not sources:
        return {}
    size = sum(len(text.encode()) for source in sources for text in source.texts)
    gram_filter = GramFilter(WORDS, WORDS - 1, size // _BYTES_A_WORD)
    owners: list[int] = []
    batches = []
    for batch in batches_of(sources):
        keys, units = _new_grams(batch, folding, gram_filter)
        batches.append((keys, units + np.int32(len(owners))))
        owners += batch.owners
    item, role = np.array([(each.items[0], ROLES.index(each.role)) for each in sources], np.int32)[owners].T
    segment, most_items = segment_starts.searchsorted(item, "right"), np.array([each.most_items for each in RULES])

    room, count = sum(len(keys) for keys, _ in batches), 0
    own_keys, own_units, sizes = np.empty(room, np.uint64), np.empty(room, np.int32), np.zeros(len(owners), np.int64)
    for keys, units in _in_ranges(batches):
        own = np.flatnonzero(_sharers(keys, item[units], segment[units]) <= most_items[role[units]])
        own_keys[count : count + len(own)], own_units[count : count + len(own)] = keys[own], units[own]
        sizes += np.bincount(units[own], minlength=len(sizes))
        count += len(own)
    del batches
    twins = [(each.items[0], ROLES.index(each.role), twin) for each in sources for twin in each.items[1:]]
    unit_table = UnitTable(item, role, sizes, np.array(twins, np.int32).reshape(-1, 3))
    return named("units", unit_table) | named("units.table", gram_filter.table(own_keys[:count], own_units[:count]))
