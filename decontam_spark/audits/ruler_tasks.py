"""RULER's 13 tasks. Each makes a prompt from a lot and a number of characters of filler.

What is asked is drawn before any filler, so that it stays the same while the prompt is being sized.
"""

import itertools
import math
import random
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from decontam_spark.audits.haystack import Material, Question, essay, made_up_words, noise, planted, take
from decontam_spark.audits.long_context import Prompt

_HOPS, _COMMON_WORDS, _FREQUENT_WORDS = 4, 10, 3
_FEWEST_CODED = 120  # below this, rounding could tie the third and fourth most frequent words


class Setting(NamedTuple):
    lot: random.Random
    size: int  # characters of filler
    length: int
    material: Material


def _numbers(lot: random.Random) -> Iterator[str]:
    return (str(lot.randrange(10**6, 10**7)) for _ in itertools.count())


def _uuids(lot: random.Random) -> Iterator[str]:
    return (str(uuid.UUID(int=lot.getrandbits(128), version=4)) for _ in itertools.count())


def _needles(
    setting: Setting,
    filler: str,
    keys: int = 1,
    values: int = 1,
    asked: int = 1,
    new_keys: Callable[[random.Random], Iterator[str]] = made_up_words,
    new_values: Callable[[random.Random], Iterator[str]] = _numbers,
) -> Prompt:
    lot, sentence = setting.lot, "A secret code for {} is {}.".format
    names, codes = new_keys(lot), new_values(lot)
    hidden = {next(names): list(itertools.islice(codes, values)) for _ in range(keys)}
    wanted = lot.sample(list(hidden), asked)
    needles = [sentence(name, code) for name in hidden for code in hidden[name]]
    depths = [lot.random() for _ in needles]
    fillers = {
        "noise": noise(),
        "essay": essay(setting.material.sentences, lot),
        "needles": map(sentence, names, codes),
    }
    text = " ".join(planted(take(fillers[filler], setting.size), needles, depths))
    answers, listed = tuple(code for name in wanted for code in hidden[name]), ", ".join(wanted)
    question = (
        f"What are all the secret codes for {listed}?\nAnswer: The secret codes for {listed} are"
        if answers[1:]
        else f"What is the secret code for {listed}?\nAnswer: The secret code for {listed} is"
    )
    opening = "Secret codes are hidden in the text below. You will be asked about them."
    tokens = 128 if answers[1:] else 96 if new_values is _uuids else 48
    return Prompt(f"{opening}\n\n{text}\n\nQuestion: {question}", answers, tokens)


def _variables(setting: Setting) -> Prompt:
    lot = setting.lot
    names, value = tuple(map(str.upper, itertools.islice(made_up_words(lot), _HOPS + 1))), lot.randrange(10**4, 10**5)
    chain = [f"VAR {name} = {source}." for name, source in zip(names, (value, *names), strict=False)]
    text = " ".join(planted(take(noise(), setting.size), chain, [lot.random() for _ in chain]))
    return Prompt(
        f"Variables are assigned in the text below. Keep track of them.\n\n{text}\n\n"
        f"Question: Which variables hold the value {value}, directly or through another variable?\n"
        f"Answer: The {len(names)} variables that hold {value} are",
        names,
        64,
    )


def _common_words(setting: Setting) -> Prompt:
    often, seldom = (30, 3) if setting.length >= 4096 else (6, 1)  # 300 common words would overfill a short prompt
    words = made_up_words(setting.lot)
    common = tuple(itertools.islice(words, _COMMON_WORDS))
    listed = [*common * often, *take(words, setting.size // seldom) * seldom]
    setting.lot.shuffle(listed)
    return Prompt(
        f"Some words in the list below occur far more often than the rest.\n\n{' '.join(listed)}\n\n"
        f"Question: What are the {len(common)} most common words in the list?\nAnswer: The most common words are",
        common,
        120,
    )


def _frequent_words(setting: Setting) -> Prompt:
    """Counts follow Zipf's law with exponent 2. The first rank is a gap, which is not to be reported."""
    first = (_FEWEST_CODED + setting.size // 5) * 6 / math.pi**2
    words = ["...", *itertools.islice(made_up_words(setting.lot), math.isqrt(int(first)) - 1)]
    listed = [word for rank, word in enumerate(words, 1) for _ in range(int(first / rank**2))]
    setting.lot.shuffle(listed)
    return Prompt(
        f"Count how often each word occurs in the coded text below.\n\n{' '.join(listed)}\n\n"
        f"Question: Ignoring the dots, what are the {_FREQUENT_WORDS} most frequent words in the coded text?\n"
        "Answer: The most frequent words are",
        tuple(words[1 : _FREQUENT_WORDS + 1]),
        50,
    )


def _invented_questions(lot: random.Random, multi_hop: bool) -> Iterator[Question]:
    names = map(str.title, made_up_words(lot))
    for firm, founder, town in zip(names, names, names, strict=True):
        trade = lot.choice(("clocks", "boats", "paper", "glass", "rope", "bicycles"))
        about_firm = f"The {firm} company makes {trade}. It was founded by {founder} in {lot.randrange(1800, 2000)}."
        about_founder = f"{founder} was born in {town} and left school at {lot.randrange(12, 19)}."
        if multi_hop:
            yield Question(f"Where was the founder of the {firm} company born?", (town,), (about_firm, about_founder))
        else:
            yield Question(f"Who founded the {firm} company?", (founder,), (about_firm,))


def _distractors(given: Sequence[Question], question: Question, lot: random.Random) -> list[str]:
    others = list({passage: None for each in given for passage in each.passages if passage not in question.passages})
    lot.shuffle(others)
    return others


def _answering(setting: Setting, multi_hop: bool) -> Prompt:
    lot, given = setting.lot, setting.material.multi_hop if multi_hop else setting.material.single_hop
    invented = _invented_questions(lot, multi_hop)
    question = lot.choice(given) if given else next(invented)
    depths = [lot.random() for _ in question.passages]
    needed = lot.sample(question.passages, len(depths))
    # Invented passages follow the user's, since repeating the distractors would single out the one that is not.
    pool = itertools.chain(_distractors(given, question, lot), (text for each in invented for text in each.passages))
    passages, ahead = itertools.tee(pool)
    others = take(passages, setting.size)
    if given and (left := setting.size - sum(len(each) + 1 for each in others)):
        others.append(next(itertools.islice(ahead, len(others), None))[:left])  # a whole one could be far too long
    lot.shuffle(others)
    text = "\n\n".join(f"Document: {each}" for each in planted(others, needed, depths))
    return Prompt(
        f"Answer the question from the documents below, in a few words.\n\n{text}\n\n"
        f"Question: {question.text}\nAnswer:",
        question.answers,
        32,
        any_one=True,
    )


class Task(NamedTuple):
    category: str
    build: Callable[[Setting], Prompt]


# Named as the paper's authors name them.
TASKS = {
    "niah_single_1": Task("retrieval", partial(_needles, filler="noise")),
    "niah_single_2": Task("retrieval", partial(_needles, filler="essay")),
    "niah_single_3": Task("retrieval", partial(_needles, filler="essay", new_values=_uuids)),
    "niah_multikey_1": Task("retrieval", partial(_needles, filler="essay", keys=4)),
    "niah_multikey_2": Task("retrieval", partial(_needles, filler="needles")),
    "niah_multikey_3": Task("retrieval", partial(_needles, filler="needles", new_keys=_uuids, new_values=_uuids)),
    "niah_multivalue": Task("retrieval", partial(_needles, filler="essay", values=4)),
    "niah_multiquery": Task("retrieval", partial(_needles, filler="essay", keys=4, asked=4)),
    "vt": Task("multi-hop tracing", _variables),
    "cwe": Task("aggregation", _common_words),
    "fwe": Task("aggregation", _frequent_words),
    "qa_1": Task("question answering", partial(_answering, multi_hop=False)),
    "qa_2": Task("question answering", partial(_answering, multi_hop=True)),
}
