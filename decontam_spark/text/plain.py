"""Take the presentation off some text: escapes, tags, emphasis, chat markers, table cells, labels and bullets.

What is left is the same however a page has dressed it up, so the judge reads only that.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from decontam_spark.text.markup import INLINE_TAGS
from decontam_spark.text.notation import COMMAND_NAMES

# A caller may put these two around a stretch that it wants to find again.
START, END = "\x02", "\x03"

_LATEX = "|".join(sorted((name for name in COMMAND_NAMES if name[0] in "nrt"), key=len, reverse=True))
_ESCAPE = re.compile(rf"\\+(?:u(d[89ab]\w\w\\+ud[c-f]\w\w|[0-9a-f]{{4}})|(?!(?:{_LATEX})(?![a-z]))([nrt])|([\"'/])|)")
_TAG = re.compile(r"""</?([A-Za-z][A-Za-z0-9]*)(?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s<>]+))*\s*/?>""")
_CHAT_MARKER = re.compile(r"<\|[^\s<>]{1,38}\|>|<\w+_of_turn>|\[/?INST\]|<</?SYS>>")
# These two look behind only after their first character, so that `re` can skip to it: several times as fast.
_JSON_JOINT = re.compile(
    r"""["\[{](?:(?<=")(?:\s*[:,]\s*[\[{]*"|[\]}]+,?(?=\s|$))|(?<!")[\[{]*\s*"(?=\w+"\s*:)|(?<=": [\[{])[\[{]*")"""
)
_EMPHASIS = re.compile(r"[*_`](?:(?<![\w)}*].)[*_`]{0,2}(?=[^\s*_`])|(?<=[^\s*_`].)[*_`]{0,2}(?![\w({\\*]))")
_DRAWING = re.compile(r"\[asy\].*?\[/asy\]|\\begin\{tikzpicture\}.*?\\end\{tikzpicture\}", re.S)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_RAISED = re.compile("[⁰¹²³⁴-⁹ⁿ]+")
_CELL = re.compile(r"(?:^|\s)\|(?:\s|$)")
_SPEAKER = "q|question|problem|exercise|user|human|instruction|input|prompt|task|query|role|content|text|from|value"
_NUMBER = r"""\(?\d{1,3}[.)](?=\s|[A-Z][a-z])|\[\d{1,3}\](?=\s)|\d{1,3}:(?=\s+[^\s\d])
    |\d{1,2}(?:\.\d{1,2}){1,2}\.?(?=\s+(?:[A-Z][a-z]{2}|[AI][fns]?\s|wh|how\s))"""  # 2.1 Why, but not 2.1 Kg
_LETTER = r"\(?(?:[A-Ja-j]|[ivx]{1,4})[.)](?=\s)|\([A-Ja-j]\)"
_LABEL = re.compile(
    rf"""\s*(?:
        (?P<listed>[-*•‣◦▪·–—+](?=\s)|{_NUMBER}|{_LETTER}|(?i:option)\s?\w:)
        |\[[ x]\](?=\s)|[#>]+(?=\s)|//|["“](?=.*["”]\s*$)
        |(?i:(?:{_SPEAKER})(?:\s?\#?\d{{1,4}}\s?[:.)]?|\s?[:：])|(?:{_SPEAKER})\s*$|q\.(?=\s))
    )\s*""",
    re.X,
)
_MOST_LABELS = 4
_PUNCTUATION = tuple(zip("؟−’‘“”", "?-''\"\"", strict=True))


class Line(NamedTuple):
    text: str  # without its labels
    is_listed: bool  # it had a bullet, a number or a letter, as an option has


def _unescaped(found: re.Match[str]) -> str:
    if found[1]:
        return bytes.fromhex(re.sub(r"\\+u", "", found[1])).decode("utf-16-be", "replace")
    return {"n": "\n", "r": "\n", "t": " "}.get(found[2]) or found[3] or "\\"


def _without_tag(found: re.Match[str]) -> str:
    name = found[1].lower()
    return "^" if name == "sup" and "/" not in found[0] else "" if name in INLINE_TAGS else "\n"


def plain_text(text: str) -> str:
    """Read through escapes and markup of any depth. Whatever parts one stretch from the next becomes a new line."""
    if '"' in text:
        text = _JSON_JOINT.sub("\n", text)
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text)
    while "&" in text and (unescaped := html.unescape(text)) != text:
        text = unescaped
    if "<" in text or "[" in text:
        text = _TAG.sub(_without_tag, _DRAWING.sub(" ", _CHAT_MARKER.sub("\n", text)))
    if not text.isascii():
        text = _RAISED.sub(r"^\g<0>", _INVISIBLE.sub("", text))
        text = unicodedata.normalize("NFKC", text)
        for mark, plain in _PUNCTUATION:  # many times as fast as `translate`
            text = text.replace(mark, plain)
    return _EMPHASIS.sub("", text)


def _without_labels(line: str) -> Line:
    before, mark, after = line.partition(START)
    bare, removed, is_listed = before + after, 0, False
    for _ in range(_MOST_LABELS):
        if not (label := _LABEL.match(bare, removed)):
            break
        removed, is_listed = label.end(), is_listed or bool(label["listed"])
    at = max(removed, len(before))
    return Line(f"{bare[removed:at]}{mark}{bare[at:]}".strip(), is_listed)


def plain_lines(text: str) -> Iterator[Line]:
    """Split plain text into its lines and table cells, and leave out the empty ones."""
    for row in text.splitlines():
        is_table = row.lstrip().startswith("| ") or row.rstrip().endswith(" |")
        for cell in _CELL.split(row) if is_table else (row,):
            if (line := _without_labels(cell)).text:
                yield line
