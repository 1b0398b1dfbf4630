"""The text that long prompts are filled with: the user's essays and passages, or generated ones."""

import itertools
import json
import random
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from decontam_spark.audits.contract import Options
from decontam_spark.audits.items import unpacked
from decontam_spark.benchmarks.paths import plain
from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.benchmarks.tables import read_rows, stem_of
from decontam_spark.errors import InputError
from decontam_spark.records import Item, Warn, fingerprint
from decontam_spark.storage import Storage
from decontam_spark.storage.patterns import expand, is_companion

_LONGEST_SENTENCE, _CHARACTERS_A_TOKEN = 300, 4
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_NOISE = ("The tide comes in.", "The tide goes out.", "The wind is mild.", "The day is long.", "So it goes on.")
_PHRASES = (
    "In the spring,|After some thought,|Most years,|Against all advice,|By evening,|"
    "Little by little,|Even so,|At last,",
    "a careful farmer|the town council|an old teacher|the young engineer|a tired traveller|the baker|our neighbour",
    "wrote about|argued over|repaired|gave up on|returned to|asked about|made plans for|learned much from|painted",
    "the river road|a broken mill|the winter market|an empty school|the harbour wall|a small garden|the old library",
    "before the rain came.|as others had done.|with little success.|and told nobody.|for want of other work.|again.",
)


class Question(NamedTuple):
    text: str
    answers: tuple[str, ...]
    passages: tuple[str, ...]


class Material(NamedTuple):
    """What the user supplied. Any part may be empty."""

    sentences: Sequence[str] = ()
    single_hop: Sequence[Question] = ()
    multi_hop: Sequence[Question] = ()


# A case carries only the fingerprint, since its data is serialised to make its key.
_kept: dict[str, Material] = {}


def keep(material: Material) -> str:
    _kept[name := fingerprint(json.dumps(material))] = material
    return name


def kept(name: str) -> Material:
    return _kept[name]


def _text_of(content: bytes, uri: str, warn: Warn) -> str:
    rows = read_rows(content, uri if stem_of(uri) else f"{uri}.txt", lambda name: plain(name) == "text", warn)
    named = ({plain(name): value for name, value in row.items()} for row in rows)
    texts = (row.get("text") or row.get("question") for row in named)  # a text file's lines come as questions
    return " ".join(text for text in texts if isinstance(text, str)).encode(errors="replace").decode()


def read_sentences(sources: Sequence[str], longest: int, options: Options, warn: Warn) -> list[str]:
    storage = Storage.from_environment(*options.s3)
    sentences: list[str] = []
    for source in sources:
        listing = expand(storage, source)
        uris = [file.uri for file in listing.files if listing.is_file or not is_companion(listing.name(file))]
        text = " ".join(word for uri in uris for word in _text_of(storage.read(uri) or b"", uri, warn).split())
        if not text:
            raise InputError(f"There is no text at {source}. Give --haystack text files, or rows with a field `text`.")
        for sentence in filter(None, re.split(r"(?<=[.!?]) |(?<=[。！？])", text)):
            sentences += textwrap.wrap(sentence, _LONGEST_SENTENCE) if sentence[_LONGEST_SENTENCE:] else [sentence]
    if sentences and sum(map(len, sentences)) < _CHARACTERS_A_TOKEN * longest:
        warn(
            "The haystack is shorter than the longest prompt, so it will repeat. A needle stands out more in that.",
            "audit_caveat",
        )
    return sentences


def _question(item: Item, row: dict[str, Any]) -> Question:
    """SQuAD has several right answers and HotpotQA several passages, each in its authors' layout or the Hub's."""
    fields = {plain(name): value for name, value in row.items()}
    given, context = (unpacked(fields.get(name), f"{item.benchmark}:{item.id}") for name in ("answers", "context"))
    others = given.get("text") if isinstance(given, dict) else given
    texts = [each.get("text") if isinstance(each, dict) else each for each in others] if type(others) is list else []
    answers = dict.fromkeys(text.strip() for text in (item.answer, *texts) if isinstance(text, str) and text.strip())
    if isinstance(context, dict):
        context = [list(pair) for pair in zip(context.get("title", ()), context.get("sentences", ()), strict=False)]
    titled = isinstance(context, list) and context and all(type(each) is list and len(each) == 2 for each in context)
    passages = [f"{title}: {' '.join(lines)}" for title, lines in context or ()] if titled else [item.passage]
    return Question(item.question, tuple(answers), tuple(" ".join(each.split()) for each in passages if each.strip()))


def read_questions(options: Options, warn: Warn) -> tuple[list[Question], list[Question]]:
    """Those with one passage, and those with several."""
    usable, storage = [], Storage.from_environment(*options.s3)
    for benchmark in load_benchmarks(storage, options.benchmark, warn, options.fields) if options.benchmark else ():
        if any(item.encrypted for item in benchmark.items):
            raise InputError(f"{benchmark.name} is encrypted, and this audit would quote it. Give another --benchmark.")
        questions = map(_question, benchmark.items, map(dict, benchmark.records))
        if not (some := [each for each in questions if each.answers and each.passages]):
            raise InputError(
                f"{benchmark.name} has no question with a passage and an answer. "
                "Give --benchmark SQuAD or HotpotQA, or name the parts with --fields."
            )
        usable += some
    return [each for each in usable if not each.passages[1:]], [each for each in usable if each.passages[1:]]


def made_up_words(lot: random.Random) -> Iterator[str]:
    """Endless, and all different."""
    seen: set[str] = set()
    while True:
        if (word := "".join(lot.choices(_SYLLABLES, k=3 if len(seen) < 100_000 else 5))) not in seen:
            seen.add(word)
            yield word


def noise() -> Iterator[str]:
    return itertools.cycle(_NOISE)


def essay(sentences: Sequence[str], lot: random.Random) -> Iterator[str]:
    """The user's text from a place chosen by lot, or else generated prose."""
    if sentences:
        return (sentences[at % len(sentences)] for at in itertools.count(lot.randrange(len(sentences))))
    parts = [part.split("|") for part in _PHRASES]
    return (" ".join(map(lot.choice, parts)) for _ in itertools.count())


def take(pieces: Iterable[str], characters: int) -> list[str]:
    taken = []
    for piece in pieces:
        if (characters := characters - len(piece) - 1) < 0:
            break
        taken.append(piece)
    return taken


def planted(filler: Sequence[str], needles: Sequence[str], depths: Sequence[float]) -> list[str]:
    """The needles keep their order. Depths are from 0 to 1."""
    pieces = list(filler)
    for needle, depth in reversed(list(zip(needles, sorted(depths), strict=True))):
        pieces.insert(round(depth * len(filler)), needle)
    return pieces
