"""Write the types of a kernel's arguments as JSON values, and read them back."""

import re
from pkgutil import resolve_name
from typing import Any

from numba.core import types
from numba.core.types.containers import BaseNamedTuple, BaseTuple

_FIELD = re.compile(r"(\w+)\[type=(\w+);offset=(\d+)\]")


def described(kind: Any) -> Any:
    """Give a list for a tuple, an object for a named one, and a string for anything else."""
    if isinstance(kind, BaseNamedTuple):
        record = f"{kind.instance_class.__module__}:{kind.instance_class.__qualname__}"
        return {record: dict(zip(kind.fields, map(described, kind), strict=True))}
    if isinstance(kind, (tuple, BaseTuple)):
        return list(map(described, kind))
    if isinstance(kind, types.Array) and kind.aligned:
        return f"{kind.dtype} {kind.ndim} {kind.layout} {'rw' if kind.mutable else 'r'}"
    return str(kind)


def restored(description: Any) -> Any:
    if isinstance(description, dict):
        ((record, fields),) = description.items()
        return BaseTuple.from_types(list(map(restored, fields.values())), resolve_name(record))
    if isinstance(description, list):
        return BaseTuple.from_types(list(map(restored, description)))
    if " " in description:
        element, dimensions, layout, access = description.split()
        return types.Array(restored(element), int(dimensions), layout, readonly=access == "r")
    if description.startswith("Record("):
        *_, size, aligned = description.rstrip(")").split(";")
        fields = [(name, {"type": restored(kind), "offset": int(at)}) for name, kind, at in _FIELD.findall(description)]
        return types.Record(fields, int(size), aligned == "True")
    return types.boolean if description == "bool" else getattr(types, description)
