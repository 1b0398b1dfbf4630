"""Find functions that solve an item: under its name, renamed, or ported to another language."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from decontam_spark.detect.candidates import Candidate
from decontam_spark.detect.code.definitions import Definition, definitions_in, may_define
from decontam_spark.detect.code.findings import Finding
from decontam_spark.detect.code.leads import EXAMPLES, NAMES, build_leads, by_runs, by_words
from decontam_spark.detect.code.programs import Program, program_of
from decontam_spark.detect.code.rules import reason_for
from decontam_spark.detect.code.signs import AFTER, BEFORE, Signs
from decontam_spark.detect.code.words import key_of
from decontam_spark.detect.index.entries import Material
from decontam_spark.detect.index.stored import Index
from decontam_spark.records import Array, merged
from decontam_spark.text.tokens import Folding, Tokenised, locate, tokenise

_MOST_PLACES = 256  # at which one document is compared with one item
_LONGEST_SIGNATURE, _LONGEST_DOCSTRING = 400, 2000  # characters


def build_solutions(material: Material, folding: Folding) -> Mapping[str, Array]:
    programs = {number: each for number, item in enumerate(material.items) if (each := program_of(item))}
    if not programs:
        return {}
    return {"code.programs": np.array(list(programs)), **build_leads(programs, material.segments, folding)}


def _proposed(tokens: Tokenised, code: Array, candidates: Sequence[Candidate], index: Index) -> Array:
    """Give rows of a first token and an item, for the candidates that lie in code and are of a program."""
    firsts, entries = np.array([(each.first, each.entry) for each in candidates], np.int64).reshape(-1, 2).T
    items = index.entries.item[entries]
    wanted = np.isin(tokens.document_at(firsts), code) & np.isin(items, index.arrays["code.programs"])
    return np.stack([firsts, items], axis=1)[wanted]


def _places(tokens: Tokenised, hits: Array) -> Iterator[tuple[int, int, int]]:
    """Give the document, the item and the character of each row of a first token and an item."""
    if len(hits):
        characters = locate(tokens, hits[:, :1] + [0, 1]).characters[:, 0]
        yield from zip(tokens.document_at(hits[:, 0]).tolist(), hits[:, 1].tolist(), characters.tolist(), strict=True)


class _Document:
    """A text's functions are found and measured once, however many items they are compared with."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._between = functools.cache(functools.partial(definitions_in, text))
        self._known: dict[Definition, Definition] = {}

    def _near(self, places: list[int], before: int, after: int) -> Iterator[Definition]:
        for start, end in merged((max(at - before, 0), at + after) for at in sorted(places)[:_MOST_PLACES]):
            for each in self._between(start, min(end, len(self._text))):
                yield self._known.setdefault(each, each)

    def compared(self, program: Program, of_name: list[int], others: list[int]) -> Iterator[Signs]:
        """Measure the functions that have the item's name at some places, and those that stand near the others."""
        key = key_of(program.name)
        for each in self._near(of_name, len("def "), _LONGEST_SIGNATURE):
            if each.key == key:
                yield Signs(program, each, self._text, True)
        others = sorted(set(others))[:_MOST_PLACES]
        for each in self._near(others, _LONGEST_DOCSTRING + AFTER, BEFORE + _LONGEST_SIGNATURE):
            if any(each.start - BEFORE <= at < each.end + AFTER for at in others):
                yield Signs(program, each, self._text, False)


def find_solutions(tokens: Tokenised, code: Array, candidates: Sequence[Candidate], index: Index) -> Iterator[Finding]:
    """Search the documents numbered `code`. `candidates` are the places that share some wording with an item."""
    if "code.programs" not in index.arrays or not len(code := may_define(tokens.texts, code)):
        return
    of_code = tokenise(tokens.texts.take(code), index.folding)
    leads = np.concatenate([by_runs(EXAMPLES, of_code, index), by_words(of_code, index)])
    of_name, others = defaultdict(list), defaultdict(list)  # characters, by document and item
    for at, item, character in _places(of_code, by_runs(NAMES, of_code, index)):
        of_name[int(code[at]), item].append(character)
    for at, item, character in _places(of_code, leads):
        others[int(code[at]), item].append(character)
    for document, item, character in _places(tokens, _proposed(tokens, code, candidates, index)):
        others[document, item].append(character)

    programs: dict[int, Program | None] = index.memo.setdefault("programs", {})
    document_at = functools.lru_cache(1)(lambda number: _Document(tokens.texts[number]))
    for document, item in sorted({*of_name, *others}):
        program = programs[item] = programs.get(item) or program_of(index.item(item))
        assert program
        for signs in document_at(document).compared(program, of_name[document, item], others[document, item]):
            if reason := reason_for(signs):
                yield Finding(document, item, "solution", reason, signs.span)
                break
