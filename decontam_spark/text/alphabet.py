"""What each Unicode character folds to, as tables for the compiled tokeniser.

Folded text is a private byte code that exists only to be hashed. Zero separates tokens. Characters
are decomposed (NFKD) and case-folded, which makes the same strings equal as NFKC does, and needs no
look-ahead. A letter takes one to three bytes. In scripts written without spaces, every letter starts
a token of its own, whose first byte names the script and so says how much of a word it is worth.
"""

import functools
from enum import Enum
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from decontam_spark.records import Array

# Raise this whenever any text would give other tokens: stored indexes and scans depend on it.
NORMALISATION = 1
# The tables are shipped, since each Python has its own version of Unicode and hashes must not move with it.
UNICODE = "14.0.0"

# A token's kind is its first folded byte. A Korean syllable counts as KANA, where it is a token.
HAN, KANA, SOUTHEAST_ASIAN, END = 1, 2, 3, 4

# Lengths are counted in 24ths of a word. The ratios are those of professional translations of the
# same problems (MGSM): see docs/mechanisms.md.
WORD = 24
WEIGHTS = np.full(256, WORD, np.uint8)
WEIGHTS[[HAN, KANA, SOUTHEAST_ASIAN, END]] = 16, 8, 7, 0

LIMIT = 0x34000  # no letters lie above this

# An entry holds up to seven folded bytes. Its top byte has their number and the flags below. A
# character needs care when one of its NEEDS flags meets the same flag among the previous one's LEAVES.
LENGTH_SHIFT, NEEDS_SHIFT, LEAVES_SHIFT = 56, 59, 62
AFTER_UNSPACED = 1  # needs: a word, which must not join an unspaced letter
AFTER_GAP_OR_MARK = 2  # needs: an accent, which is put in canonical order, or dropped if it has no letter
ALWAYS = 4  # needs: markup, an invisible character, a digit of another script, or an expansion too long for an entry
FIRST_MARK = 0xF8  # an accent is two bytes, and only accents begin this high


class Tables(Enum):
    """The shipped alphabets, by the names of their files. Each folds all that the one before it does."""

    PLAIN = "alphabet.npz"
    NOTATION = "notation.npz"  # accents are dropped, and raised or lowered digits stand apart
    SPELLINGS = "spellings.npz"  # see spellings.py; and each Korean syllable is a token, so that spacing cannot matter


class Alphabet(NamedTuple):
    entries: Array  # by code point
    expansions: Array  # the entries of long expansions, in a row; their own entry holds start and count
    mark_classes: Array  # the canonical combining class of each accent, by its number


@functools.cache
def shipped_alphabet(which: Tables) -> Alphabet:
    with (files("decontam_spark.text") / which.value).open("rb") as file, np.load(file) as tables:
        return Alphabet(tables["steps"].cumsum(), tables["expansions"], tables["mark_classes"])
