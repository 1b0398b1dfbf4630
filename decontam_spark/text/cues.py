"""The cues that some text asks a question or sets a task: its marks, and its words."""

import re

from decontam_spark.native.compiler import inlined, kernel
from decontam_spark.records import Array
from decontam_spark.text.byte_words import byte_words, word_at

_QUESTION_MARKS = ("?", "？", "؟")
_ASKING_WORDS = """what which who whom whose when where why how is are was were do does did can could will would should
has have find compute calculate determine evaluate simplify solve write name list give explain describe define prove
show convert factor expand identify state tell create suggest implement generate design develop construct
express"""
ASKING_WORDS = _ASKING_WORDS.split()
_ASKING = re.compile(rf"(?i)\W*(?:{'|'.join(ASKING_WORDS)})\b")
_TASK = re.compile(  # of lower case. Looking ahead at the first letter makes it three times as fast
    r"(?=[cdefhiprsw_\\求多计])(?:\b(?:find|compute|calculate|determine|evaluate|simplify|solve|prove|write|implement"
    r"|returns?|what|which|how m)(?:\b|any|uch)|_{3}|\\q?quad|\\_|求|多少|计算)"
)
# Words that only say that there is a task. One may stand for another, so they tell no task from the next.
TASK_WORDS = """find compute calculate determine evaluate solve write create implement generate design develop construct
return print get obtain check given following python function program code script method algorithm value please"""
_CODE = re.compile(r"\s*(?:(?:def|class|import|from|function|return|public|const|var|let) \w|#include|[a-z_]\w+ ?[=(])")
_QUESTION_WORD = re.compile(r"\b(?:who|when(?=[^,]*$)|where(?=[^,]*$)|why|how (?:many|much|long|far|old|often))\b")
_LOWER_WORD = re.compile("[a-z]+")
_NEGATIONS = frozenset(("except", "never", "incorrect", "false", "cannot", "not"))
_OPPOSITE_WORDS = """most greatest largest maximum max highest longest biggest/least smallest minimum min lowest
even/odd
first/last
positive/negative
ascending/descending
increase increases increasing/decrease decreases decreasing
sum add/product multiply
upper uppercase/lower lowercase
left/right
before/after
more greater larger/less fewer smaller
area/perimeter volume circumference"""
_OPPOSITES = [[frozenset(side.split()) for side in line.split("/")] for line in _OPPOSITE_WORDS.splitlines()]
_WITH_OPPOSITES = frozenset(re.findall(r"\w+", _OPPOSITE_WORDS))
# Thai has no question mark, and Japanese and Chinese often do without. These stand for one.
_MARKS = byte_words("？", "؟", r"\uff1f", r"\u061f", "か。", "なさい", "多少", "กี่", "เท่าใด", "เท่าไร", "เท่าไหร่", "ข้อใด")
ANSWER_LABELS = byte_words("Answer", "Ans.", "Ans:", "Solution", "A: ")
# The stems of "calculate" and "find", by which a problem asks without a question mark.
_CALCULATE = "alcul alcol erechne ычисл ассчита айдите 计算 計算 계산 คำนวณ احسب esabu"
_COMMANDS = byte_words(*f"{_CALCULATE} गणना ज्ञात হিসাব নির্ণয় கணக்கிடு காண்க లెక్కించ కనుగొన".split())


def asks(sentence: str) -> bool:
    """Tell whether a sentence has a question mark of any script, or opens with a word that asks."""
    return has_question_mark(sentence) or bool(_ASKING.match(sentence))


def ends_as_question(text: str) -> bool:
    return text.rstrip().endswith(_QUESTION_MARKS)


def has_question_mark(text: str) -> bool:
    return any(map(text.__contains__, _QUESTION_MARKS))


def sets_task(sentence: str) -> bool:
    """Tell whether a sentence gives a command or leaves a blank to fill, wherever in it."""
    return bool(_TASK.search(sentence.lower()))


def is_code(line: str) -> bool:
    """Tell whether a line opens as a statement of a program does."""
    return bool(_CODE.match(line))


def question_word(sentence: str) -> str:
    """Give the words that say what kind of thing is asked for, such as "who" or "how many". Empty if none do."""
    found = _QUESTION_WORD.search(sentence.lower())
    return found[0] if found else ""


def opposed(first: str, second: str) -> int:
    """Count the signs that two sentences ask opposite things: a negation in only one, or "least" against "most"."""
    ours, theirs = (set(_LOWER_WORD.findall(each.lower().replace("n't", " not"))) for each in (first, second))
    count = int(ours.isdisjoint(_NEGATIONS) != theirs.isdisjoint(_NEGATIONS))
    if ours.isdisjoint(_WITH_OPPOSITES):
        return count
    for one, other in _OPPOSITES:
        sides = [(not words.isdisjoint(one), not words.isdisjoint(other)) for words in (ours, theirs)]
        count += sorted(sides) == [(False, True), (True, False)]
    return count


@inlined
def question_mark_at(text: Array, at: int, high: int) -> int:
    if text[at] == 63:  # but not inside an address
        return 0 if at + 1 < high and (65 <= text[at + 1] <= 122 or 48 <= text[at + 1] <= 57) else 1
    return word_at(text, at, high, _MARKS) if text[at] >= 0xD8 or text[at] == 92 else 0


@kernel
def has_command(text: Array, start: int, end: int) -> bool:
    found = 0
    for at in range(start, end):
        found += word_at(text, at, end, _COMMANDS)
    return found > 0
