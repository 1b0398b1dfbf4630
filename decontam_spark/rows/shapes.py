"""One schema for JSON rows whose fields come and go, or change type, that loses none of their values.

A shape is a type's name, a list of one shape, or a dictionary of shapes. A field with no common type has
the shape "json", and is stored as text: see `as_json_text`.
"""

import json
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.errors import InputError
from decontam_spark.text.cues import ends_as_question

Shape: TypeAlias = Any
DEEPEST = 16  # below this, and in objects with more keys than that, readers of Parquet do better with text
MOST_KEYS, _MOST_COLUMNS = 1000, 5000
LONGEST_NAME = 40  # characters of prose that may stand where nothing scans them, as a key or a label
_EXACT = 1 << 53  # a larger integer, a "long", does not survive as a float
_TYPES = {"bool": pa.bool_(), "int": pa.int64(), "long": pa.int64(), "float": pa.float64(), "mixed": pa.float64()}
_WIDER = {("int", "long"): "long", ("float", "int"): "mixed", ("int", "mixed"): "mixed", ("float", "mixed"): "mixed"}


def is_prose(key: str) -> bool:
    """Tell a key that is text, as in an object of questions and their answers, from the name of a field."""
    return ends_as_question(key) or (len(key) > LONGEST_NAME and (" " in key or not key.isascii()))


def merge(left: Shape, right: Shape, depth: int = 0) -> Shape:
    """Give the narrowest shape that holds the values of both."""
    if left == "null" or left == right:
        return right
    if right == "null":
        return left
    if isinstance(left, dict) and isinstance(right, dict):
        both = left | {name: merge(left.get(name, "null"), shape, depth + 1) for name, shape in right.items()}
        if len(both) > _MOST_COLUMNS:
            raise InputError(
                f"The rows have over {_MOST_COLUMNS:,} different fields between them, which is the limit. "
                "Move those that differ from row to row into one nested object."
            )
        return "json" if depth and len(both) > MOST_KEYS else both
    if isinstance(left, list) and isinstance(right, list):
        return [merge(left[0], right[0], depth + 1)]
    low, high = sorted((str(left), str(right)))
    return _WIDER.get((low, high), "json")


def shape_of(value: Any, depth: int = 0) -> Shape:
    if isinstance(value, str):
        return "string"
    if isinstance(value, dict | list) and depth >= DEEPEST:
        return "json"
    if isinstance(value, dict) and depth and (len(value) > MOST_KEYS or any(map(is_prose, value))):
        return "json"  # prose would stay in the schema when its row is dropped
    if isinstance(value, dict):
        return {name: shape_of(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list):
        shape: Shape = "null"
        for each in value:
            shape = merge(shape, shape_of(each, depth + 1), depth + 1)
        return [shape]
    if value is None or isinstance(value, bool | float):
        return "null" if value is None else type(value).__name__
    if abs(value) < _EXACT:
        return "int"
    return "long" if -(1 << 63) <= value < 1 << 63 else "json"


def shape_of_parsed(values: pa.Array, depth: int = 0) -> Shape:
    """Give the shape of what pyarrow's JSON reader made. Raise OverflowError if only Python's can tell it."""
    kind = values.type
    if pa.types.is_struct(kind):
        if kind.num_fields > MOST_KEYS or (depth and any(is_prose(field.name) for field in kind)):
            raise OverflowError
        return {field.name: shape_of_parsed(values.field(at), depth + 1) for at, field in enumerate(kind)}
    if pa.types.is_list(kind):
        return [shape_of_parsed(values.values, depth + 1)]
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        large = any(not abs(end or 0) < _EXACT for end in pc.min_max(values).as_py().values())
        if pa.types.is_integer(kind):
            return "long" if large else "int"
        if large:  # it may have rounded an integer
            raise OverflowError
        return "float"
    return str(kind) if str(kind) in ("null", "bool") else "string"  # it takes date-like strings for timestamps


def shape_at(shape: Shape, path: str) -> Shape:
    """Give a field's shape, through any lists on the way; or None if there is no such field."""
    for name in path.split("."):
        shape = shape.get(name) if isinstance(shape, dict) else None
        while isinstance(shape, list):
            shape = shape[0]
    return shape


def _is_text(shape: Shape) -> bool:
    return shape in ("json", {})  # Parquet cannot store an object without fields


def paths_to(shape: Shape, wanted: tuple[Shape, ...], above: str = "") -> list[str]:
    if isinstance(shape, list):
        return paths_to(shape[0], wanted, above)
    if shape in wanted:
        return [above.removesuffix(".")]
    inner = shape.items() if isinstance(shape, dict) else ()
    return [path for name, each in inner for path in paths_to(each, wanted, f"{above}{name}.")]


def has_floats(shape: Shape) -> bool:
    return bool(paths_to(shape, ("float",)))


def retyped_fields(shape: Shape) -> list[str]:
    """Name the fields in which one schema changes the type of some value."""
    return paths_to(shape, ("json", "mixed", {})) if shape else []


def _inner(shape: Shape) -> list[Shape]:
    """List the shapes directly inside an object or a list."""
    if isinstance(shape, dict):
        return list(shape.values())
    return shape if isinstance(shape, list) else []


def count_fields(shape: Shape) -> int:
    return 1 + sum(map(count_fields, _inner(shape)))


def has_json_text(shape: Shape) -> bool:
    return _is_text(shape) or any(map(has_json_text, _inner(shape)))


def _arrow_type(shape: Shape) -> pa.DataType:
    if isinstance(shape, list):
        return pa.list_(_arrow_type(shape[0]))
    if isinstance(shape, dict):
        return pa.struct(arrow_schema(shape)) if shape else pa.string()
    return _TYPES.get(shape, pa.string())


def arrow_schema(shape: dict[str, Shape]) -> pa.Schema:
    return pa.schema([(name, _arrow_type(each)) for name, each in shape.items()])


def as_json_text(value: Any) -> str:
    """Write a value as text.

    A string stays as it is unless it would read as JSON, so to read one back: parse the text, and if that fails it is
    the value.
    """
    if isinstance(value, str):
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return value
    return json.dumps(value, ensure_ascii=False)


def _conformed(value: Any, shape: Shape) -> Any:
    if value is None:
        return None
    if _is_text(shape):
        return as_json_text(value)
    if isinstance(shape, dict):
        return {name: _conformed(each, shape[name]) for name, each in value.items()}
    return [_conformed(each, shape[0]) for each in value] if isinstance(shape, list) else value


def as_rows(values: list[dict[str, Any]], shape: dict[str, Shape]) -> pa.RecordBatch:
    if has_json_text(shape) and shape:
        values = [_conformed(value, shape) for value in values]
    return pa.RecordBatch.from_struct_array(pa.array(values, pa.struct(arrow_schema(shape))))
