"""How much of a unit gives its item away."""

import math
from typing import NamedTuple, get_args

import numpy as np

from decontam_spark.records import Array, Role
from decontam_spark.text.alphabet import WEIGHTS, WORD
from decontam_spark.text.rarity import all_bits
from decontam_spark.text.sections import SHARING_TASKS, TEMPLATE_QUESTIONS

WORDS = 6  # in an n-gram
LEAST_RUN = 8  # tokens that a leak has in a row
MOST_BITS_A_WORD = 8  # on average, since every word of an unlisted language counts as rare
_REPEAT_BITS = 3


class Rule(NamedTuple):
    """A unit has leaked where `share` of its own n-grams stand together, and their words weigh `bits`."""

    bits: float
    share: float = 0.6
    stretch_bits: float = math.inf  # of an unbroken stretch that is a leak, however little of the unit it is
    most_items: int = SHARING_TASKS  # that may hold an n-gram, for it to be their own


# A stretch of a question may be a form, and one of a solution its author's library, so only most of either counts.
_RULES: dict[Role, Rule] = {
    "question": Rule(50),
    "solution": Rule(100),
    "tests": Rule(90, stretch_bits=250),
    "patch": Rule(100, stretch_bits=250),
    "document": Rule(100, stretch_bits=170),
    # Those on one database, or of one set of tools, differ in a word or two.
    "query": Rule(45, share=0.9, most_items=TEMPLATE_QUESTIONS),
    "calls": Rule(100, share=0.9, most_items=TEMPLATE_QUESTIONS),
    "translation": Rule(45, most_items=TEMPLATE_QUESTIONS),
}
ROLES: tuple[Role, ...] = get_args(Role)  # an index stores places in this
RULES = [_RULES.get(role, Rule(100)) for role in ROLES]


def bits_of(hashes: Array, kinds: Array) -> float:
    """Weigh some tokens. A word's rarity counts once."""
    firsts = np.unique(hashes, return_index=True)[1]
    rarity = all_bits(hashes[firsts].astype(np.uint32), kinds[firsts]).sum()
    words, distinct_words = WEIGHTS[kinds].sum() / WORD, WEIGHTS[kinds[firsts]].sum() / WORD
    return float(min(rarity + _REPEAT_BITS * (words - distinct_words), MOST_BITS_A_WORD * words))
