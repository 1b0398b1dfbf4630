"""Measure a function in a document against an item's: its name, the statement's words, the examples, the structure."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from decontam_spark.detect.code.definitions import Definition, class_of, parameter_count
from decontam_spark.detect.code.examples import plain
from decontam_spark.detect.code.programs import Program
from decontam_spark.detect.code.structure import likeness
from decontam_spark.detect.code.words import bits_of, key_of, stem_of, words_of
from decontam_spark.records import Span

BEFORE, AFTER = 1200, 800  # characters around a function, where its statement and its examples may stand
_LONGER = 4  # times as long as the whole item, a function is not worth lexing
_REMEMBERED = 64  # functions of a document, which are compared with one item after another
_LEAST_STEPS = 12  # of a structure. Many programs have any shorter one


_plain = lru_cache(_REMEMBERED)(plain)


@lru_cache(_REMEMBERED)
def _stems_in(text: str) -> set[str]:
    return set(map(stem_of, set(words_of(text))))


@dataclass(frozen=True)
class Signs:
    """The measures are taken when first asked for, so that few functions reach the lexer."""

    program: Program
    definition: Definition
    text: str
    has_name: bool  # that of the item, which few others of its benchmark have

    @property
    def span(self) -> Span:
        """Give the function, or all of a file that has little else."""
        return (0, len(self.text)) if self._around == self.text else (self.definition.start, self.definition.end)

    @cached_property
    def _around(self) -> str:
        return self.text[max(self.definition.start - BEFORE, 0) : self.definition.end + AFTER]

    @cached_property
    def name_bits(self) -> float:
        return bits_of(words_of(self.program.name)) if self.has_name else 0

    @cached_property
    def signature_bits(self) -> float:
        """Weigh the name with the item's parameters. With other parameters, it is another problem's."""
        own = self.program.parameters
        if own is None or not self.has_name:
            return self.name_bits
        found = set(map(key_of, re.findall(r"\w+", self.definition.parameters)))
        if not found.issuperset(map(key_of, own)) or parameter_count(self.definition) != len(own):
            return 0
        return bits_of(words_of(" ".join([self.program.name, *own])))

    @property
    def is_submission(self) -> bool:
        """Tell whether it is a method of `Solution`, as contest sites have it."""
        return class_of(self.definition, self.text) == "Solution"

    @cached_property
    def _stems(self) -> dict[str, float]:
        """Give the statement's words, less those of a shared name, which would count twice."""
        counted = set(map(stem_of, words_of(self.program.name))) if self.has_name else set()
        return {stem: bits for stem, bits in self.program.stems.items() if stem not in counted}

    @cached_property
    def word_bits(self) -> float:
        near = _stems_in(self._around)
        return sum(bits for stem, bits in self._stems.items() if stem in near)

    @property
    def word_share(self) -> float:
        return self.word_bits / max(sum(self._stems.values()), 1)

    @cached_property
    def example_bits(self) -> float:
        around = _plain(self._around) if self.program.literals else ""
        found = [literal for literal in self.program.literals if literal in around]
        longest = [each for each in found if not any(each in other and each != other for other in found)]
        return sum(self.program.literals[each] for each in longest)

    @cached_property
    def likeness(self) -> float:
        is_far_longer = len(self.definition.body) > _LONGER * (len(self.program.statement) + len(self.program.body))
        if is_far_longer or len(self.program.structure) < _LEAST_STEPS:
            return 0
        return likeness(self.program.structure, self.definition.structure)
