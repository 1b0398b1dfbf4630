"""The text that a field's value holds, however it is wrapped."""

import ast
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

_TEXT_KEYS = ("text", "value", "spans", "stem", "content", "number", "input_text")


def text_of(value: Any, first_only: bool = False) -> str:
    if type(value) is str and value.isascii():  # nearly always
        return value
    if isinstance(value, dict):
        inner = [value[key] for key in _TEXT_KEYS if value.get(key) not in (None, "", [])]
        return text_of(inner[0] if inner else [] if first_only else list(value.values()), first_only)
    if isinstance(value, list | tuple):
        return "\n".join(text_of(each, first_only) for each in (value[:1] if first_only else value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = "" if value is None or value != value else str(value)
    return text.encode(errors="replace").decode()  # JSON can spell half a surrogate pair


def unpacked(value: Any) -> Any:
    """Give the list or object that a string spells, as a CSV cell holds one; or else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(parsed := parse(value), list | dict):
                    return parsed
    return value


def strings_in(value: Any) -> Iterator[str]:
    """Give every string that is not blank, at any depth."""
    if isinstance(value, str) and value.strip():
        yield text_of(value)
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(each)


def is_text(value: Any) -> bool:
    """Say whether this is a string of words. ASCII without a space is a link, a label or something encoded."""
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())
