"""Find the options of a question in a string. JEEBench and BBH keep them inside the question."""

import re

from decontam_spark.records import Item

_LABEL = re.compile(r"\n[ \t]*(?:\(([A-Ja-j])\)|\[([A-J])\]|([A-Ja-j])[.)])[ \t]")
_OWN_LABEL = re.compile(r"^\s*\(?[A-J][).]\s*")
_ANY_LABEL = re.compile(r"(?:^|(?<=\n))\W*\w[.):．、）]|(?<=\s)\(?[A-J][.)](?=\s)")  # in any script
_INLINE_LABEL = re.compile(r"(?<!\S)\(?([A-Ja-j])\s?[.):]\s|(?i:(?:option|answer|ending|solution) ?([1-9]):)")
_THIRD_LABEL = re.compile(r"[.):](?:(?<=[Cc].)|(?<=[Cc]\s.)|(?<=3:))")  # which is far quicker to look for
_QUOTED_LIST = re.compile(r"""(?i)(?:choices|options): ?\[['"](.*)['"]\]""")
_PLACES = {label: at for labels in ("abcdefghij", "123456789") for at, label in enumerate(labels)}


def split_options(question: str, least: int = 3) -> tuple[str, tuple[str, ...]]:
    """Split a question from its options. There are none unless at least `least` end it."""
    if question.count("\n") < least - 1:
        return question, ()
    lines = f"\n{question}"  # a pattern that opens with a line break is sought several times faster than one with ^
    labels = list(_LABEL.finditer(lines))
    letters = "".join((label[1] or label[2] or label[3]).lower() for label in labels)
    first = letters.rfind("a")
    if first < 0 or len(letters) - first < least or not "abcdefghij".startswith(letters[first:]):
        return question, ()
    labels = labels[first:]
    ends = [label.start() for label in labels[1:]] + [len(lines)]
    options = tuple(lines[label.end() : end] for label, end in zip(labels, ends, strict=True))
    return lines[1 : labels[0].start()], options


def question_and_choices(item: Item) -> tuple[str, tuple[str, ...]]:
    """Give an item's question without any options, and its options, wherever its file had them."""
    return (item.question, item.choices) if item.choices else split_options(item.question)


def without_label(option: str) -> str:
    return _OWN_LABEL.sub("", option)


def options_in(text: str) -> list[str]:
    """Split a stretch of a page that is known to be a list of options, and leave out the labels."""
    options = (" ".join(each.split()) for each in _ANY_LABEL.split(text))
    return [each for each in options if each]


def inline_options(line: str) -> tuple[str, list[str]]:
    """Split a line into what comes before a run of labelled options, such as "A) oak B) elm", and those options."""
    if "[" in line and (listed := _QUOTED_LIST.search(line)):
        return line[: listed.start()], re.split(r"""['"], ['"]""", listed[1])
    if not _THIRD_LABEL.search(line):
        return line, []
    labels: list[re.Match[str]] = []
    for label in _INLINE_LABEL.finditer(line):
        if _PLACES[(label[1] or label[2]).lower()] == len(labels):
            labels.append(label)
    if len(labels) < 3:
        return line, []
    ends = [*(label.start() for label in labels[1:]), len(line)]
    return line[: labels[0].start()], [line[label.end() : end].strip() for label, end in zip(labels, ends, strict=True)]
