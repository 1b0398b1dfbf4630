"""The words of names and statements, and how much each tells of one problem among all programs."""

import functools
import re
from collections.abc import Iterable

from decontam_spark.text.rarity import running_bits
from decontam_spark.text.tokens import Folding, as_texts, tokenise

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# Rare in ordinary text, by which words are weighed, but not in programs and the exercises of every course.
_OF_PROGRAMS = """
    add arg argument arr array assert average bool boolean calculate call char character check class code compute
    contain convert count create data def default dict dictionary digit element else empty equal error example false
    file find float func function get given helper import implement index init input int integer item key largest len
    length list main matrix max maximum method min minimum name negative none null num number object operation order
    output param parameter positive print program python raise range remove result return score self set size smallest
    solution solve str string sub sum take task test text total true tuple type typing using val valid value word write
"""
_OF_TEXTBOOKS = """
    anagram ascending binary breadth bubble common depth descending divisor duplicate factor factorial fib fibonacci
    flatten gcd graph greatest heap insertion lcm linear linked longest lowercase merge node palindrome prime queue
    quick quicksort reverse search selection sequence sort sorted stack subsequence substring tree unique uppercase
    vowel whitespace
"""
_EVERYDAY_BITS, _LETTER_BITS = 4.0, 2.0
_LEAST_CONTENT_BITS, _STEM_LETTERS = 5, 6
_NOT_PROSE = re.compile(r"(?m)^(?:import|from) .*|>>>.*")


def words_of(text: str) -> list[str]:
    """Split text into lower-case words, and so a name in any casing."""
    return " ".join(_WORD.findall(text)).lower().split()


def key_of(name: str) -> str:
    """Give what a name's slug, snake and camel forms have in common."""
    return "".join(filter(str.isalnum, name.casefold()))


def stem_of(word: str) -> str:
    return word.removesuffix("s")[:_STEM_LETTERS]


_EVERYDAY = frozenset(word.removesuffix("s") for word in f"{_OF_PROGRAMS} {_OF_TEXTBOOKS}".split())


@functools.lru_cache(1 << 16)
def _rarity(word: str) -> float:
    return float(running_bits(tokenise(as_texts([word]), Folding()))[-2])


def _is_everyday(word: str) -> bool:
    return word.removesuffix("s") in _EVERYDAY or word.isdigit()


def _word_bits(word: str) -> float:
    if len(word) == 1:
        return _LETTER_BITS
    return _EVERYDAY_BITS if _is_everyday(word) else _rarity(word)


def bits_of(words: Iterable[str]) -> float:
    """Weigh the words of a name or a title."""
    return sum(map(_word_bits, set(words)))


def content_words(statement: str) -> dict[str, float]:
    """Give the words in which a statement sets its problem, with their bits."""
    words = [word for word in words_of(_NOT_PROSE.sub("", statement)) if len(word) > 2 and not word.isdigit()]
    rare = [word for word in words if _rarity(word) >= _LEAST_CONTENT_BITS]
    return {word: _EVERYDAY_BITS / 2 if _is_everyday(word) else _rarity(word) for word in rare}
