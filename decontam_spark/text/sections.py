"""The sections of a question: what frames it, what it draws on, what it sets up and what it asks."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from decontam_spark.text.cues import ASKING_WORDS, asks, has_question_mark
from decontam_spark.text.stock import stock_spans

# A frame is an instruction or the code of a drawing, which other problems may have as well.
PASSAGE, FRAME, SETUP, ASK = range(4)

_DRAWING = re.compile(r"(\[asy\].*?\[/asy\]|\\begin\{tikzpicture\}.*?\\end\{tikzpicture\})", re.S)
_THEN_CAPITAL = r"""["'”’)$]*\s+(?=[A-Z(\\$"“])"""
# Every branch opens with one plain character, which lets the search skip all others.
_SENTENCE_END = re.compile(rf"\n\s*|\.{_THEN_CAPITAL}|\?{_THEN_CAPITAL}|!{_THEN_CAPITAL}|\\\](?=[A-Z])|。|？|！")
_LEGAL_COMMENT = re.compile(r"(?i)\s*(#|//|/?\*|--).*\b(copyright|licen[cs]e|warrant(y|ies)|rights reserved)")
_BEFORE_QUESTION = re.compile(r"(?i)(?:[a-z]+,? ){3,30}?(?=(?:what|which|who|when|where|why|how) )")
_WORD = re.compile(r"[^\W_]+")
# An instruction speaks of the answer or of the reply, in words like these and hardly any others.
_CUES = """answer answers answering question questions response respond reply step steps reasoning format formatted
following option options letter letters commas lowercase input output instructions task notice copyright license"""
_INSTRUCTION = f"""{_CUES} a about above after all an and any are as at based be before begins begin below best between
box boxed briefly by can capital carefully case cases choice choices choose common complete contain contains correct
decide decimal do each end english ensure enter entire exact exactly explain explanation express final finish first
following follows for form fraction from give given here holding holds if in include inside integer into is it its
justify least length line lines list lowest make markdown may most multiple must nearest no not note number numbers of
on one only or order pair place please possible problem provide put puzzle radical read reason result round select
sentence sentences separated should show simplest simplified single small solution solve submit sure terms test text
that the then think this through time to use using whole will with within without word words work working write writing
written you your pick right available alternatives provided listed among appropriate accurate suitable these short"""
_CUE_WORDS, _INSTRUCTION_WORDS = frozenset(_CUES.split()), frozenset(_INSTRUCTION.split())
_COMMANDS = frozenset(("answer", "choose", "pick", "please", "read", "reply", "respond", "select", "solve", "think"))
_INSTRUCTION_SHARE, _LEAST_PASSAGE_WORDS = 0.8, 25
# Wording that more questions than this share is a template. Questions on one passage are far fewer.
TEMPLATE_QUESTIONS = 20
SHARING_TASKS = 2  # and so is wording that more tasks than this share. A task may have a harder sequel


class Section(NamedTuple):
    role: int
    text: str


def _instruction_end(sentence: str) -> int:
    """Find where an instruction runs into its question, with no punctuation between them. It is 0 if none does."""
    if (opening := _BEFORE_QUESTION.match(sentence)) and _is_instruction(opening[0], 1):
        return opening.end()
    # Words such as "is" and "name" begin a question only after a command that has nothing but an instruction's words.
    end = 0
    words: list[str] = []
    for found in _WORD.finditer(sentence):
        word = found[0].lower()
        if len(words) > 1 and words[0] in _COMMANDS and word in ASKING_WORDS and not _CUE_WORDS.isdisjoint(words):
            end = found.start()
        if word not in _INSTRUCTION_WORDS:
            return end
        words.append(word)
    return 0


def _sentences(text: str) -> list[str]:
    ends = [*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    ends.insert(0, _instruction_end(text[: ends[0]]))
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False) if end > start]


def last_asking_sentence(text: str) -> str:
    """Give the last sentence that asks, or else the last of all."""
    sentences = _sentences(text) or [""]
    return next((each for each in reversed(sentences) if asks(each)), sentences[-1])


def _is_instruction(sentence: str, uses: int) -> bool:
    if _LEGAL_COMMENT.match(sentence):
        return True
    words = _WORD.findall(sentence.lower())
    if _CUE_WORDS.isdisjoint(words):
        return uses > TEMPLATE_QUESTIONS and not asks(sentence)
    return not has_question_mark(sentence) and (
        uses > 1 or sum(word in _INSTRUCTION_WORDS for word in words) >= _INSTRUCTION_SHARE * len(words)
    )


def _is_prose(text: str) -> bool:
    """Long, and without the numbers or formulas that would make it a problem's own set-up."""
    words = len(text.split())
    return words >= _LEAST_PASSAGE_WORDS and 12 * len(re.findall(r"\d+|[$\\=]", text)) < words


def _ends_apart(piece: str) -> bool:
    """With a line break, or a closing quotation mark and a space."""
    words = piece.rstrip()
    return "\n" in piece[len(words) :] or (words != piece and words.endswith(('"', "”")))


def _frame_of_task(pieces: list[str], uses: Counter[str]) -> list[int]:
    """Find the pieces that are stock wording, or that other tasks have too. A task may have them anywhere."""
    stock, framing, start = stock_spans("".join(pieces)), [], 0
    for at, piece in enumerate(pieces):
        if uses[piece.strip()] > SHARING_TASKS or any(low <= start < high for low, high in stock):
            framing.append(at)
        start += len(piece)
    return framing


def _sections(pieces: list[str], uses: Counter[str], has_choices: bool, is_task: bool) -> list[Section]:
    roles = [FRAME if _DRAWING.match(piece) or not _WORD.search(piece) else SETUP for piece in pieces]
    if roles == [SETUP]:  # as most questions are, and it spares all that follows
        return [Section(ASK, pieces[0])]
    framing = set(_frame_of_task(pieces, uses) if is_task else ())
    if any(role == SETUP and at not in framing for at, role in enumerate(roles)):
        roles = [FRAME if at in framing else role for at, role in enumerate(roles)]
    for places in (range(len(pieces)), range(len(pieces) - 1, -1, -1)):  # instructions stand at either end
        for at in places:
            if roles[at] == SETUP and (
                roles.count(SETUP) == 1 or not _is_instruction(pieces[at], uses[pieces[at].strip()])
            ):
                break
            roles[at] = FRAME
    if own := [at for at, role in enumerate(roles) if role == SETUP]:
        ask = next((at for at in reversed(own) if asks(pieces[at]) and (not has_choices or at in own[-2:])), own[-1])
        roles[ask] = ASK
        # MMLU keeps a passage inside the question, on lines of its own or in quotation marks.
        apart = [at for at in range(ask) if _ends_apart(pieces[at])]
        if apart and (has_choices or has_question_mark(pieces[ask])) and _is_prose("".join(pieces[: apart[-1] + 1])):
            roles[: apart[-1] + 1] = [FRAME if role == FRAME else PASSAGE for role in roles[: apart[-1] + 1]]
    return list(map(Section, roles, pieces))


def sections_of(questions: Iterable[tuple[str, bool]], are_tasks: bool = False) -> list[list[Section]]:
    """For the questions of one benchmark, each with whether it has options. Their sections join up to the whole."""
    split = [
        (
            [
                each
                for at, text in enumerate(_DRAWING.split(question))
                for each in ([text] if at % 2 else _sentences(text))
            ],
            has,
        )
        for question, has in questions
    ]
    uses = Counter(piece for pieces in {tuple(pieces) for pieces, _ in split} for piece in set(map(str.strip, pieces)))
    return [_sections(pieces, uses, has_choices, are_tasks) for pieces, has_choices in split]
