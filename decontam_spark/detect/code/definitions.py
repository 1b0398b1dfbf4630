"""Find where a text defines functions, in Python or in a language with braces."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decontam_spark.detect.code.structure import structure_of
from decontam_spark.detect.code.words import key_of
from decontam_spark.records import Array
from decontam_spark.text.tokens import Texts

LONGEST_BODY = 8000  # characters
_PARAMETERS = r"\((?P<parameters>(?:[^()]|\([^()]{0,200}\)){0,600})\)"
_TO_BRACE = r"[^\n;(){}\"']{0,80}\s{0,40}\{"
_IN_PYTHON = re.compile(rf"def (?P<name>\w{{1,100}}) ?{_PARAMETERS}(?: *->[^:\n]{{1,200}})? *:")
_WITH_BRACES = re.compile(
    rf"\b(?!(?:if|for|while|switch|catch|function|func|return)\b)(?P<name>\w{{1,100}})(?: ?= ?(?:function)?)? ?"
    rf"{_PARAMETERS}{_TO_BRACE}"
)
_OPENS_BLOCK = re.compile(rf"\){_TO_BRACE}")  # which is far quicker to look for
_CLASS = re.compile(r"(?:class|impl|object) (\w+)")
_BRACE = re.compile("[{}]")
_ENDS_NAME = np.array([chr(code).isalnum() and code < 128 for code in range(256)])


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: str
    is_python: bool
    start: int  # of its line
    indent: int
    body: str
    end: int

    @property
    def key(self) -> str:
        return key_of(self.name)

    @cached_property
    def structure(self) -> list[str]:
        return structure_of(self.body, self.is_python)

    @property
    def has_code(self) -> bool:
        """Tell whether it does something, as a prompt or a starter's stub does not."""
        return len(self.structure) > 1 or "return" in self.structure


def may_be_code(texts: Texts) -> Array:
    """Give the numbers of the documents that call or define something. Prose has a space before its brackets."""
    data = texts.data[texts.offsets[0] : texts.offsets[-1]]
    brackets = np.flatnonzero(data[1:-2] == ord("(")) + 1
    is_plural = (data[brackets + 1] == ord("s")) & (data[brackets + 2] == ord(")"))
    is_plural &= np.isin(data.take(brackets + 3, mode="clip"), list(b" ,."))
    calls = brackets[_ENDS_NAME[data[brackets - 1]] & ~is_plural] + texts.offsets[0]
    return np.unique(texts.offsets.searchsorted(calls, "right") - 1)


def may_define(texts: Texts, numbers: Array) -> Array:
    """Keep those of some documents in which `definitions_in` could find a function."""
    strings = (texts[number] for number in numbers.tolist())
    return numbers[[bool("def " in text or _OPENS_BLOCK.search(text)) for text in strings]]


def _indented_block(rest: str, indent: int) -> str:
    after = re.search(rf"\n[ \t]{{0,{indent}}}[^\s#]", rest)
    return rest[: after.start()] if after else rest


def _braced_block(rest: str) -> str:
    depth = 1
    for brace in _BRACE.finditer(rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()]
    return rest


def _definitions(text: str, is_python: bool, start: int, end: int) -> Iterator[Definition]:
    for head in (_IN_PYTHON if is_python else _WITH_BRACES).finditer(text, start, end):
        before = text[max(head.start() - 200, 0) : head.start()].rpartition("\n")[2]
        indent = len(before) - len(before.lstrip())
        rest = text[head.end() : head.end() + LONGEST_BODY]
        body = _indented_block(rest, indent) if is_python else _braced_block(rest)
        line = head.start() - len(before)
        yield Definition(head["name"], head["parameters"], is_python, line, indent, body, head.end() + len(body))


def definitions_in(text: str, start: int = 0, end: int = sys.maxsize) -> list[Definition]:
    """List the functions whose signatures lie in a text, or between two of its characters."""
    found = list(_definitions(text, True, start, end))
    if _OPENS_BLOCK.search(text, start, end):
        starts = {each.start for each in found}
        found += [each for each in _definitions(text, False, start, end) if each.start not in starts]
    return sorted(found, key=lambda each: each.start)


def class_of(definition: Definition, text: str) -> str:
    """Give the name of the class that a method stands in, or nothing."""
    classes = _CLASS.findall(text, max(definition.start - LONGEST_BODY, 0), definition.start + 100)
    return classes[-1] if classes and definition.indent else ""


def parameter_names(definition: Definition) -> list[str]:
    """Give the names of a Python function's parameters, without `self`."""
    names = re.findall(r"(?:^|,)\s*\**(\w+)", re.sub(r"\[.*?\]+|\(.*?\)", "", definition.parameters))
    return [name for name in names if name != "self"]


def parameter_count(definition: Definition) -> int:
    """Count a function's parameters in any language, without `self`."""
    parameters, depth, commas = definition.parameters.strip().removesuffix(","), 0, 0
    for character in parameters:
        depth += (character in "([<{") - (character in ")]>}")
        commas += character == "," and not depth
    return commas + bool(parameters) - bool(re.match(r"(?:&(?:mut )?)?self\b", parameters))
