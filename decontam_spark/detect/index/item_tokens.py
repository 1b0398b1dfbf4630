"""What the judge knows of each item: its tokens, with the role and the distinctiveness of each."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from decontam_spark.detect.index.entries import Material
from decontam_spark.detect.index.specificity import FILLER, NUMBER, among, token_classes
from decontam_spark.native.compiler import kernel
from decontam_spark.records import Array
from decontam_spark.text.alphabet import END
from decontam_spark.text.cues import has_question_mark
from decontam_spark.text.grams import keys_at
from decontam_spark.text.options import question_and_choices, without_label
from decontam_spark.text.sections import ASK, PASSAGE, SETUP, Section
from decontam_spark.text.slices import slices, slices_of_runs
from decontam_spark.text.sorting import in_key_order
from decontam_spark.text.stems import IS_NUMBER, is_telling, stems_of
from decontam_spark.text.tokens import Folding, Tokens, as_texts, from_hashes, tokenise

ANSWER, CHOICE = ASK + 1, ASK + 2  # roles after those of a question's sections; each option has one of its own
MOST_CHOICES = 26
LEAST_STANDING_BITS = 18  # of a short question that counts without its answer, where a document opens with it
_SHARED_RUN = 4  # words
# Lists that any page may recite. From its third member on, a recital says nothing new.
_SERIES = (
    " ".join(map(str, range(2100))),
    "a b c d e f g h i j k l m n o p q r s t u v w x y z",
    "one two three four five six seven eight nine ten eleven twelve",
    "monday tuesday wednesday thursday friday saturday sunday monday",
    "january february march april may june july august september october november and december",
    "october november december january",
)


class ItemTokens(NamedTuple):
    # By item.
    start: Array  # its first token, then the number of tokens
    own_text: Array  # the first and end character of its question, less any passage and instructions
    asks: Array  # with a question mark
    # By token.
    word: Array  # its stem
    telling: Array
    weight: Array
    role: Array
    kind: Array  # see specificity.token_classes, but a digit is a number

    def in_slices(self) -> Iterator[tuple[int, "ItemTokens"]]:
        """Runs of whole items, each with the number of its first."""
        for items in slices_of_runs(self.start):
            start = self.start[items.start : items.stop + 1]
            by_token = (each[start[0] : start[-1]] for each in self[3:])
            yield items.start, ItemTokens(start - start[0], self.own_text[items], self.asks[items], *by_token)


@kernel
def _mark_telling(bits: Array, stems: Array, kinds: Array, telling: Array) -> None:
    for at in range(len(telling)):
        telling[at] = is_telling(stems[at], bits[at], kinds[at])


def _pieces(material: Material) -> tuple[list[str], Array]:
    """Give the texts of all items' passages, sections, options and answers, and the role of each."""
    texts: list[str] = []
    roles: list[int] = []
    for item, sections in zip(material.items, material.sections, strict=True):
        choices = question_and_choices(item)[1][:MOST_CHOICES]
        texts += [item.passage, *(text for _, text in sections), *map(without_label, choices), item.answer]
        roles += [PASSAGE, *(role for role, _ in sections), *range(CHOICE, CHOICE + len(choices)), ANSWER]
    return texts, np.array(roles, np.uint8)


def _own_text(sections: Sequence[Section]) -> tuple[int, int]:
    starts = [0, *accumulate(len(section.text) for section in sections)]
    own = [at for at, section in enumerate(sections) if section.role in (SETUP, ASK)]
    return (starts[own[0]], starts[own[-1] + 1]) if own else (0, 0)


def _sharers(tokens: Tokens, bounds: Array) -> Array:
    """For each token, how many items of its benchmark share a short run of words with it."""
    owner = np.repeat(np.arange(len(tokens.starts) - 1, dtype=np.int32), np.diff(tokens.starts))
    counts = np.ones(len(tokens), np.int32)
    for first, end in pairwise(bounds.tolist()):
        all_keys = keys_at(tokens, np.arange(first, end, dtype=np.int32), _SHARED_RUN)[0]
        for order in in_key_order(all_keys):
            keys, owners = all_keys[order], owner[first + order]
            is_new = np.concatenate([[True], keys[1:] != keys[:-1]])
            run = np.cumsum(is_new) - 1
            counts[first + order] = np.bincount(run, is_new | (owners != np.roll(owners, 1)))[run]
    # A word counts as shared when the run that it starts, or the one that it ends, is.
    return np.maximum(counts, np.roll(counts, _SHARED_RUN - 1) * (owner == np.roll(owner, _SHARED_RUN - 1)))


def _recited(tokens: Tokens, folding: Folding) -> Array:
    def triples(some: Tokens) -> Array:
        keys, sizes = keys_at(some, np.arange(len(some), dtype=np.int32), 3)
        keys[sizes == 0] = 0  # or the end of one item would pass for a recital at the start of the next
        return keys

    known = triples(tokenise(as_texts(_SERIES), folding))
    words = tokens.hashes()
    again = np.append(words[:1] == words[-1:], words[1:] == words[:-1])
    repeated = again & np.roll(again, 1) & np.roll(again, 2)
    return repeated | np.roll(among(triples(tokens), known[known != 0]), 2)


def _stream(material: Material, folding: Folding) -> tuple[Tokens, Array, Array, Array]:
    """The tokens of all items, and the role, stem and bits of each."""
    texts, roles = _pieces(material)
    columns = []
    for some in slices_of_runs(np.cumsum([0, *map(len, texts)])):
        split = tokenise(as_texts(texts[some]), folding)
        # Each item keeps one END token, so that no run of words reaches into the next.
        keep = split.kinds != END
        keep[split.starts[1:][roles[some] == ANSWER] - 1] = True
        role = np.repeat(roles[some], np.diff(split.starts))
        columns.append([each[keep] for each in (split.hashes(), split.kinds, role, *stems_of(split))])
    hashes, kinds, role, stems, bits = map(np.concatenate, zip(*columns, strict=True))
    return from_hashes(hashes, kinds), role, stems, bits


def build_item_tokens(material: Material, folding: Folding) -> ItemTokens:
    tokens, role, stems, bits = _stream(material, folding)
    _mark_telling(bits, stems, tokens.kinds, telling := np.empty(len(stems), bool))
    # Wording that a benchmark repeats says less about which of its items this is, or whether it is one at all.
    sharers = _sharers(tokens, tokens.starts[material.segments.item])
    weight = np.empty(len(bits), np.uint8)
    for some in slices(len(bits)):
        weight[some] = np.ceil(bits[some] / np.maximum(1, np.log2(sharers[some]) / 2 + 0.5))
    recited, classes = _recited(tokens, folding), token_classes(tokens)
    weight[recited] = 1  # step
    return ItemTokens(
        start=tokens.starts,
        own_text=np.array(list(map(_own_text, material.sections)), np.int32),
        asks=np.array(
            [any(role == ASK and has_question_mark(text) for role, text in some) for some in material.sections]
        ),
        word=stems,
        telling=telling,
        weight=weight,
        role=role,
        kind=(np.where((stems & IS_NUMBER > 0) & (classes != FILLER), NUMBER, classes) * ~recited).astype(np.uint8),
    )
