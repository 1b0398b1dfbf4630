"""Tell how a .json file holds its rows: as lines, as an array, or within one object."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from threading import Lock
from typing import Any

from decontam_spark.errors import InputError
from decontam_spark.formats.part import MOST_HELD_BYTES
from decontam_spark.formats.whole import head_of, text_of
from decontam_spark.records import FileInfo
from decontam_spark.rows.columns import MISSING, value_at
from decontam_spark.rows.shapes import LONGEST_NAME
from decontam_spark.settings.specs import Columns
from decontam_spark.storage import Storage
from decontam_spark.storage.decoding import decoded_start

# The first three are pandas' orients. Its `table` is a wrapper.
LAYOUTS = COLUMNS, INDEX, SPLIT, WRAPPER = ("columns", "index", "split", "wrapper")
_ROW, _DOUBTFUL, _UNSUPPORTED = "row", "doubtful", "unsupported"
_WRAPPERS = "data rows records items examples instances samples entries documents results train test validation"
_CHATS = "messages conversation conversations dialog dialogue turns chat history contents chosen rejected"
_CONTENT = "question prompt instruction input problem query answer output response"  # a row has these; no wrapper does
_SPEAKERS = {"role", "from", "speaker"}
_SMALL_BYTES = 1 << 16
_OPENS_OBJECT, _OPENS_ARRAY = re.compile(r"\s*\{", re.ASCII), re.compile(r"\s*\[\s*[{\]]", re.ASCII)
_NEXT_LINE = re.compile(r"\}\s*\n\s*\{", re.ASCII)  # of JSON Lines: within one value, a comma would be due
_one_at_a_time = Lock()  # a large file is held several times over


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _size(value: Any) -> int:
    return sum(map(len, _strings(value)))


def _prose(value: Any) -> int:
    """Count the characters of its strings, but for ids, dates and addresses."""
    return sum(len(each) for each in _strings(value) if not re.fullmatch(r"[!-~]*", each))


def _are_labels(keys: Collection[str]) -> bool:
    """Tell rows' numbers, dates and ids from the names of columns."""
    return all(re.search(r"\d", key) for key in keys)


def _if_labelled(layout: str, labels: Iterable[Any]) -> str:
    return layout if all(_prose(label) <= LONGEST_NAME for label in labels) else _UNSUPPORTED


def _of_split(value: dict[str, Any]) -> str:
    names, rows = value.get("columns"), value["data"]
    labels = value.get("index", [0] * len(rows))
    if not (isinstance(names, list) and isinstance(labels, list) and len(labels) == len(rows)) or "name" in value:
        return _UNSUPPORTED
    is_flat = not any(isinstance(name, list | dict) for name in names)
    is_even = all(isinstance(row, list) and len(row) == len(names) for row in rows)
    return _if_labelled(SPLIT, labels) if is_flat and is_even else _UNSUPPORTED


def _of_grid(value: dict[str, dict[str, Any]]) -> str | None:
    """Tell which way round an object of objects is. None if it is no table."""
    first, inner = list(next(iter(value.values()))), {key for each in value.values() for key in each}
    is_even = all(list(each) == first for each in value.values())
    if _are_labels(value):
        return _UNSUPPORTED if _are_labels(inner) else _if_labelled(INDEX, value)
    if _are_labels(inner) or (is_even and "text" in value):
        return _if_labelled(COLUMNS, inner) if is_even else _UNSUPPORTED
    return _DOUBTFUL if is_even else None


def _is_chat(name: str, value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    return name.lower() in _CHATS.split() or all(isinstance(each, dict) and _SPEAKERS & set(each) for each in value)


def _may_hold_rows(value: Any) -> bool:
    """Tell whether most of its text is in a list of objects, under rows' numbers or in even columns, at any depth."""
    if isinstance(value, list):
        return len(value) > 1 and all(isinstance(each, dict | list) for each in value)
    if not isinstance(value, dict) or any(map(_is_chat, value, value.values())):
        return False
    if len(value) > 1 and all(key.isdigit() for key in value):
        return True
    lengths = {len(each) if isinstance(each, list) else 0 for each in value.values()}
    if len(lengths) == 1 and min(lengths) > 1:
        return True
    return 2 * sum(_size(each) for each in value.values() if _may_hold_rows(each)) > _size(value)


def _of_wrapper(value: dict[str, Any]) -> str:
    lists = {name: each for name, each in value.items() if isinstance(each, list)}
    tables = [name for name, each in lists.items() if any(isinstance(row, dict) for row in each)]
    usual = [name for name in lists if name.lower() in _WRAPPERS.split()]
    if isinstance(value.get("text"), str) or any(_is_chat(name, lists[name]) for name in lists if name not in usual):
        return _ROW
    if any(name.lower() in _CONTENT.split() and isinstance(each, str) for name, each in value.items()):
        return _DOUBTFUL if _may_hold_rows(value) else _ROW
    if any(_is_chat(name, lists[name]) for name in usual):
        return _DOUBTFUL
    if len(value) == 1 and tables:
        return WRAPPER
    outside = [each for name, each in value.items() if name not in usual and (name, usual) != ("schema", ["data"])]
    if usual and _prose(outside) <= LONGEST_NAME:
        filled = [name for name in usual if lists[name]]
        return WRAPPER if tables == filled and len(tables) < 2 else _UNSUPPORTED
    if usual and sum(_size(lists[name]) for name in usual) > 10 * _size(outside):
        return _UNSUPPORTED
    return _DOUBTFUL if _may_hold_rows(value) or set(usual) & set(tables) else _ROW


def _layout(value: dict[str, Any]) -> str:
    if not value:
        return _ROW
    is_split = isinstance(value.get("data"), list) and value.keys() <= {"columns", "index", "data", "name"}
    if is_split and value.keys() & {"columns", "index"}:
        return _of_split(value)
    if all(isinstance(each, dict) for each in value.values()) and (layout := _of_grid(value)):
        return layout
    if all(key.isdigit() for key in value):  # a pandas Series
        return _UNSUPPORTED
    return _of_wrapper(value)


def _only_object(storage: Storage, file: FileInfo) -> tuple[str, dict[str, Any]]:
    """Give the layout of a file that is one object, and that object. Any other file is rows as they come."""
    try:
        for most in (_SMALL_BYTES, _SMALL_BYTES << 6, MOST_HELD_BYTES >> 4):
            head = head_of(storage, file, most)
            start = decoded_start(head)
            if not _OPENS_OBJECT.match(start) or _NEXT_LINE.search(start):
                return _ROW, {}
            if len(head) <= most:
                break
        text = text_of(storage, file) if len(head) < _SMALL_BYTES else None
        with _one_at_a_time:
            value = json.loads(text or text_of(storage, file), strict=False)
            return _layout(value), value
    except (InputError, ValueError, RecursionError):  # reading it as lines will say what is wrong
        return _ROW, {}


def format_within(storage: Storage, file: FileInfo) -> str | None:
    """Name the format of a .json file, or give None for JSON Lines.

    One in doubt is left to `require_one_row`, so that it is never passed over.
    """
    try:
        if _OPENS_ARRAY.match(decoded_start(head_of(storage, file, 1024))):
            return "array"
    except InputError:
        return None
    layout, _ = _only_object(storage, file)
    return layout if layout in LAYOUTS else None


def require_one_row(storage: Storage, file: FileInfo, columns: Columns, is_named_lines: bool) -> None:
    """Refuse a file of one line that may be a whole table, which a single leak would empty.

    A name such as .jsonl settles a doubt, but pandas writes a table under any name.
    """
    layout, value = _only_object(storage, file)
    is_named = layout != COLUMNS and any(value_at(value, column) is not MISSING for column in columns.text)
    if layout == _ROW or (is_named_lines and (layout == _DOUBTFUL or is_named)):
        return
    if layout in LAYOUTS:
        raise InputError(
            f"{file.uri} is one JSON object that holds a table, not JSON Lines. Give it a name that ends in .json, "
            "and an --input of its own; or if it is one row, name its fields with --text-column."
        )
    raise InputError(
        f"{file.uri} is one JSON object, and it is not clear what its rows are. Save them as JSON Lines, in pandas "
        'with reset_index().to_json(PATH, orient="records", lines=True). If it is one row, end its name in .jsonl '
        "and name its fields with --text-column."
    )
