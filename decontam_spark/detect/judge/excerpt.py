"""The problem that a document poses at some place: its sentences, its options, and what stands around it."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from decontam_spark.text.cues import asks, is_code, sets_task
from decontam_spark.text.options import inline_options
from decontam_spark.text.plain import END, START, Line, plain_lines, plain_text

BYTES_BEFORE, BYTES_AFTER = 600, 2400  # that are read around a place
_MOST_LINES, _MOST_SENTENCES = 14, 3  # that are looked through for the options, and for what a problem asks
# Each branch opens with a literal, so that `re` skips to the next of them: eight times as fast as looking behind first.
_SENTENCE_END = re.compile(
    rf"""\.(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.){END}?["')$]*\s+
    |\?["')$]*\s+|!["')$]*\s+|。|।|\?""",
    re.X,
)
_WORD = re.compile(r"[^\W_]")
_GOES_ON = re.compile(r"[a-z$\\(]|.*[=^]")
_RUN_ON_WORDS = 40  # without any punctuation, such as a menu that lost its markup
_RUN_ON = re.compile(rf"(?<!\S)(?:\w++ ++){{{_RUN_ON_WORDS},}}")
_OPTIONS_HEADING = re.compile(r"(?i)(answer )?(options|choices)\W*$")


class Edge(IntEnum):
    """How firmly a stretch of text begins or ends."""

    INSIDE = 0
    SENTENCE = 1
    LINE = 2
    DOCUMENT = 3


class Excerpt(NamedTuple):
    before: str  # the sentences before the problem in its line
    lead: str  # the problem's words before the place
    problem: str  # the sentences that the place touches, and those up to what they ask
    ask: str  # the last of them that asks, or else the last
    tail: str  # the words after the place in its sentence
    options: list[str]
    after: str  # everything that follows the problem, options included
    asks: bool
    opens: Edge  # of the place
    closes: Edge


class _Sentence(NamedTuple):
    text: str
    line: int


def _sentences(lines: Sequence[Line], first: int, end: int) -> Iterator[_Sentence]:
    for number in range(first, end):
        text, start = lines[number].text, 0
        for found in _SENTENCE_END.finditer(text):
            yield _Sentence(text[start : found.end()], number)
            start = found.end()
        if start < len(text):
            yield _Sentence(text[start:], number)


def _unmarked(text: str) -> str:
    return text.replace(START, "").replace(END, "").strip()


def _poses(sentence: _Sentence) -> bool:
    return asks(text := _unmarked(sentence.text)) or sets_task(text)


def _continues(before: _Sentence, after: _Sentence, lines: Sequence[Line]) -> bool:
    """Tell whether a sentence was only broken over two lines, as a formula or a wrapped paragraph is."""
    ending = _unmarked(before.text)[-1:]
    stands_apart = lines[after.line].is_listed or is_code(after.text)
    return ending not in ".?!" and not stands_apart and bool(_GOES_ON.match(after.text))


def _problem_end(sentences: Sequence[_Sentence], first: int, last: int, lines: Sequence[Line]) -> int:
    """Find the problem's last sentence, given those that the place touches."""
    if _poses(sentences[last]):
        return last
    touched = sum(len(each.text) for each in sentences[first : last + 1])
    _, ends_here, tail = sentences[last].text.partition(END)
    is_covered = ends_here and not _WORD.search(tail)
    for at in range(last - 1, first - 1, -1):  # the place may have run on into the options or a solution
        if is_covered and sentences[at].line == sentences[last].line:  # but a question may end with a remark
            continue
        if "?" in sentences[at].text and 3 * sum(len(each.text) for each in sentences[at + 1 : last + 1]) < touched:
            return at
    if any("?" in each.text for each in sentences[first:last]):
        return last
    for at in range(last + 1, min(last + 1 + _MOST_SENTENCES, len(sentences))):
        is_apart = lines[sentences[at].line].is_listed or is_code(sentences[at].text)
        if is_apart and sentences[at].line != sentences[last].line:
            break
        if "?" in sentences[at].text or (_poses(sentences[at]) and not any(map(_poses, sentences[first:at]))):
            return at
    return last


def _listed_options(lines: Sequence[Line]) -> list[str]:
    options: list[str] = []
    for line in lines[:_MOST_LINES]:
        if line.is_listed and "?" not in line.text:
            options.append(line.text)
        elif options or not _OPTIONS_HEADING.match(line.text):
            break
    return options if options[1:] else []


def _with_options_apart(lines: list[Line], first: int, last: int) -> list[Line]:
    """Give the options that follow the place within a line the lines of their own that others have."""
    for at in range(min(last + 1, len(lines) - 1), first - 1, -1):
        question, options = inline_options(lines[at].text)
        if options and START not in "".join(options):
            own = [lines[at]._replace(text=question)] if _WORD.search(question) else []
            lines[at : at + 1] = [*own, *(Line(option, True) for option in options)]
    return lines


def _without_run_ons(sentence: str) -> str:
    """Leave out what only seems to be of the place's sentence, because no punctuation parts it from the place."""
    if sentence.count(" ") < _RUN_ON_WORDS:
        return _unmarked(sentence)
    lead, start, rest = sentence.rpartition(START)
    place, end, tail = rest.partition(END)
    return _unmarked(_RUN_ON.split(lead)[-1] + start + place + end + _RUN_ON.split(tail)[0])


def _holding(mark: str, texts: Sequence[Line | _Sentence], otherwise: int) -> int:
    return next((at for at, each in enumerate(texts) if mark in each.text), otherwise)


def excerpt_of(before: str, place: str, after: str, opens_document: bool) -> Excerpt:
    """Read the problem at a place. `opens_document` says whether `before` is all that comes before it."""
    marked = "".join([_unmarked(f"-{before}-")[1:-1], START, _unmarked(place), END, _unmarked(f"-{after}")[1:]])
    lines = list(plain_lines(plain_text(marked))) or [Line("", False)]
    first_line = _holding(START, lines, 0)
    lines = _with_options_apart(lines, first_line, _holding(END, lines, first_line))
    last_line = _holding(END, lines, first_line)
    sentences = list(_sentences(lines, first_line, min(last_line + _MOST_LINES, len(lines)))) or [_Sentence("", 0)]
    first = _holding(START, sentences, 0)
    touched = max(first, _holding(END, sentences, first))
    last = touched
    while (
        last > first
        and sentences[last].line > first_line
        and (lines[sentences[last].line].is_listed or is_code(sentences[last].text))
    ):
        last -= 1  # an option, or the start of a solution
    last = _problem_end(sentences, first, last, lines)
    for _ in range(_MOST_SENTENCES):
        last += last + 1 < len(sentences) and _continues(sentences[last], sentences[last + 1], lines)

    label, colon, lead = sentences[first].text.partition(START)[0].rpartition(":")
    earlier = "".join(each.text for each in sentences[:first])
    own = [
        sentences[first]._replace(text=sentences[first].text[len(label + colon) :]),
        *sentences[first + 1 : last + 1],
    ]
    tail = sentences[touched].text.partition(END)[2] if touched <= last else ""
    rest = "".join(each.text for each in sentences[last + 1 :] if each.line == sentences[last].line)
    later = lines[sentences[last].line + 1 :]
    ask = next((each for each in reversed(own) if _poses(each)), None)

    if _WORD.search(lead):
        opens = Edge.INSIDE
    elif _WORD.search(earlier) and not colon:
        opens = Edge.SENTENCE
    else:
        opens = Edge.DOCUMENT if opens_document and not (first_line or earlier) else Edge.LINE
    return Excerpt(
        before=earlier + label,
        lead=lead,
        problem=" ".join(_without_run_ons(each.text) for each in own),
        ask=_without_run_ons((ask or own[-1]).text),
        tail=tail,
        options=list(map(_unmarked, _listed_options(later))),
        after=_unmarked("\n".join([rest, *(line.text for line in later)])),
        asks=ask is not None,
        opens=opens,
        closes=Edge.INSIDE if _WORD.search(tail) else Edge.SENTENCE if _WORD.search(rest) else Edge.LINE,
    )
