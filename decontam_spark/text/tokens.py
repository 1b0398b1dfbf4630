"""Tokens as hashes, and the way back from a token to its place in the original text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from decontam_spark.native.compiler import collected, kernel, pooled
from decontam_spark.native.operations import BLOCK, bytes_within, prefetch
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END, UNICODE, WEIGHTS, WORD, Alphabet, Tables, shipped_alphabet
from decontam_spark.text.derive import derived_alphabet
from decontam_spark.text.fold import ROOM, fold
from decontam_spark.text.hashes import BASE, PIECE, Folded, hashed_tokens, piece_of, prefix_of
from decontam_spark.text.markup import markup_names, read_utf8
from decontam_spark.text.notation import latex_commands
from decontam_spark.text.spellings import ACCENTS, MAY_DROP

_NO_POSITIONS = np.empty(0, np.int64)
# The judge's fixed cost for each chunk is then small. Larger ones only take more memory.
CHUNK_BYTES = 8 << 20


@dataclass(frozen=True)
class Folding:
    """The rules by which text becomes tokens. An index is searched by the rules that it was built with."""

    markup: bool = False
    notation: bool = False
    unicode: str = UNICODE  # any other is this Python's own
    # As in versions 1.0 and 1.1: no other spellings, percent escapes or colour codes, and `2&pi;` is not `2π`.
    earlier_rules: bool = False

    @property
    def alphabet(self) -> Alphabet:
        if self.unicode != UNICODE:
            return derived_alphabet()
        if not self.notation:
            return shipped_alphabet(Tables.PLAIN)
        return shipped_alphabet(Tables.NOTATION if self.earlier_rules else Tables.SPELLINGS)


@dataclass(frozen=True)
class Texts:
    """Documents in one UTF-8 buffer, as Arrow holds them."""

    data: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> str:
        return self.decode(*self.offsets[number : number + 2])

    def take(self, numbers: Array) -> "Texts":
        """The documents with these ascending numbers. Neighbours are not copied."""
        if numbers[-1] - numbers[0] < len(numbers):
            return Texts(self.data, self.offsets[numbers[0] : numbers[-1] + 2])
        starts, ends = self.offsets[numbers], self.offsets[numbers + 1]
        data = np.concatenate([self.data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
        data.flags.writeable = False
        return Texts(data, np.cumsum([0, *(ends - starts)]))

    def decode(self, start: int, end: int) -> str:
        """A range of bytes as text, less any character that the range cuts through."""
        return str(self.data[start:end].data, "utf-8", "ignore")

    def chunks(self) -> Iterator[tuple[int, "Texts"]]:
        """Runs of whole documents, each with the number of its first."""
        first = 0
        while first < len(self):
            last = int(np.searchsorted(self.offsets, self.offsets[first] + CHUNK_BYTES, "right")) - 1
            last = max(last, first + 1)
            yield first, Texts(self.data, self.offsets[first : last + 1])
            first = last


def as_texts(strings: pa.Array | Sequence[str]) -> Texts:
    """View an Arrow string array without copying its text. A null is an empty document."""
    array = strings if isinstance(strings, pa.Array) else pa.array(strings, pa.large_string())
    if array.null_count:
        array = array.fill_null("")
    _, offsets, data = array.buffers()
    view = np.frombuffer(data or b"", np.uint8)
    view.flags.writeable = False  # one array type, so one compiled version
    if not len(array):
        return Texts(view, np.zeros(1, np.int64))
    wide = pa.types.is_large_string(array.type) or pa.types.is_large_binary(array.type)
    bounds = np.frombuffer(offsets, np.int64 if wide else np.int32, array.offset + len(array) + 1)
    return Texts(view, bounds[array.offset :].astype(np.int64))


@kernel
def _list_starts(kinds: Array, starts: Array) -> int:
    starts[0], count = 0, 1
    for block in range(0, len(kinds), BLOCK):
        prefetch(kinds, block + 32 * BLOCK)
        if block + BLOCK <= len(kinds) and not bytes_within(kinds, block, END, END, 0):
            continue
        for at in range(block, min(block + BLOCK, len(kinds))):
            if kinds[at] == END:
                if count < len(starts):
                    starts[count] = at + 1
                count += 1
    return count


def document_starts(kinds: Array) -> Array:
    """Each document's first token, then the number of tokens."""
    return collected(partial(_list_starts, kinds), max(1 << 12, len(kinds) >> 6))


@dataclass(frozen=True)
class Tokens:
    """The tokens of some documents, each document followed by one of kind END.

    `prefix[i]` is a polynomial hash of the first i tokens, so any run is hashed in constant time.
    """

    prefix: Array
    kinds: Array

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def starts(self) -> Array:
        return document_starts(self.kinds)

    @cached_property
    def memo(self) -> dict[str, Any]:
        """What several matchers work out from them."""
        return {}

    def document_at(self, positions: Array) -> Array:
        return self.starts.searchsorted(positions, "right") - 1

    def hashes(self, start: int = 0, end: int | None = None) -> Array:
        prefix = self.prefix[start : None if end is None else end + 1]
        hashes = prefix[:-1] * BASE
        return np.subtract(prefix[1:], hashes, out=hashes)


@dataclass(frozen=True)
class Tokenised(Tokens):
    """Tokens that can be traced back to their text."""

    folded: Folded
    texts: Texts
    folding: Folding


class Places(NamedTuple):
    """Where some runs of tokens lie, each in its own document."""

    bytes: Array  # start and end
    characters: Array
    document_characters: Array


@kernel
def _add_up(kinds: Array, lengths: Array) -> None:
    lengths[0] = total = 0
    for at in range(len(kinds)):
        lengths[at + 1] = total = total + WEIGHTS[kinds[at]]


def running_weights(kinds: Array) -> Array:
    """The weight of the first i tokens, for every i (see alphabet.WORD)."""
    _add_up(kinds, lengths := np.empty(len(kinds) + 1, np.int64))
    return lengths


@kernel
def _weigh(kinds: Array, starts: Array, documents: Array, weights: Array) -> None:
    for place in range(len(documents)):
        for kind in kinds[starts[documents[place]] : starts[documents[place] + 1]]:
            weights[place] += WEIGHTS[kind]


def words_in(tokens: Tokens, documents: Array) -> Array:
    distinct, places = np.unique(documents, return_inverse=True)
    _weigh(tokens.kinds, tokens.starts, distinct, weights := np.zeros(len(distinct), np.int64))
    return weights[places] // WORD


@kernel
def _folded_bounds(folded: Folded, numbers: Array, bounds: Array) -> None:
    """The first and last folded byte of each of these tokens."""
    for place in range(len(numbers)):
        at = bounds[2 * place] = piece_of(folded, numbers[place]) * PIECE + folded.offset[numbers[place]]
        while folded.text[at + 1]:
            at += 1
        bounds[2 * place + 1] = at


@kernel
def _count_characters(text: Array, start: int, positions: Array, counts: Array) -> None:
    count = 0
    for place in range(len(positions)):
        for at in range(start, positions[place]):
            count += text[np.uint64(at)] & 0xC0 != 0x80
        start, counts[place] = positions[place], count


@kernel
def _take_in_accents(text: Array, places: Array, may_drop: Array) -> None:
    """Folding may drop a last letter's accents, and no piece should begin with them. Rows: start, end, limit."""
    for row in places:
        while row[1] < row[2]:
            point, after = read_utf8(text, row[1], row[2])
            if point >= len(may_drop) or not may_drop[point]:
                break
            row[1] = after


def _fold(texts: Texts, folding: Folding, wanted: Array = _NO_POSITIONS) -> tuple[Array, int, Array]:
    # Pages that are never written cost nothing, so room for the usual worst case is free.
    room = 2 * int(texts.offsets[-1] - texts.offsets[0]) + 3 * len(texts) + 2 * ROOM
    sources = np.empty((len(wanted), 2), np.int64)
    while True:
        folded = pooled(np.uint8, room)
        rules = folding.alphabet, markup_names(), latex_commands(), folding.markup, folding.notation
        size = fold(texts.data, texts.offsets, folded, *rules, not folding.earlier_rules, wanted, sources)
        if size >= 0:
            return folded, size, sources
        room *= 4


def tokenise(texts: Texts, folding: Folding) -> Tokenised:
    return Tokenised(*hashed_tokens(*_fold(texts, folding)[:2]), texts, folding)


def from_hashes(hashes: Array, kinds: Array) -> Tokens:
    return Tokens(prefix_of(hashes), kinds)


def locate(tokens: Tokenised, spans: Array) -> Places:
    """Where each (first token, end token) lies. Only the documents that have one are folded again."""
    documents, owner = np.unique(tokens.document_at(spans[:, 0]), return_inverse=True)
    texts, ends = tokens.texts.take(documents), tokens.starts[documents + 1] - 1
    previous = np.maximum(tokens.starts[documents] - 1, 0)
    numbers = np.unique(np.concatenate([spans[:, 0], spans[:, 1] - 1, previous, ends]))
    bounds = np.empty(2 * len(numbers), np.int64)
    _folded_bounds(tokens.folded, numbers, bounds)

    def bound(of: Array, side: int) -> Array:
        return bounds[2 * numbers.searchsorted(of) + side]

    # Without the other documents, each lies this much earlier in the folded text. An END token closes every one.
    origins = np.where(documents > 0, bound(previous, 0), 0)
    sizes = bound(ends, 0) - origins
    shift = (origins - (np.cumsum(sizes) - sizes))[owner]
    wanted, places = np.unique([bound(spans[:, 0], 0) - shift, bound(spans[:, 1] - 1, 1) - shift], return_inverse=True)
    sources, places = _fold(texts, tokens.folding, wanted)[2], places.reshape(2, -1)
    found = np.stack([sources[places[0], 0], sources[places[1], 1], texts.offsets[owner + 1], texts.offsets[owner]], 1)
    _take_in_accents(texts.data, found, MAY_DROP if tokens.folding.notation else MAY_DROP[: ACCENTS.stop])
    characters = character_offsets(texts, found)
    characters -= characters[:, 3:]
    return Places(found[:, :2] - found[:, 3:], characters[:, :2], characters[:, 2])


def character_offsets(texts: Texts, byte_offsets: Array) -> Array:
    """Positions in `texts.data` as numbers of characters from the start of its first document."""
    positions, places = np.unique(byte_offsets, return_inverse=True)
    counts = np.empty(len(positions), np.int64)
    _count_characters(texts.data, texts.offsets[0], positions, counts)
    return counts[places].reshape(byte_offsets.shape)
