"""The columns that the settings name."""

import pyarrow as pa

from decontam_spark.config import Settings
from decontam_spark.errors import InputError

TAG_COLUMN = "contamination"


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def check_columns(schema: pa.Schema, settings: Settings, where: str) -> None:
    for option, name in (("--text-column", settings.text_column), ("--id-column", settings.id_column)):
        if name is not None and name not in schema.names:
            raise InputError(f"{where} has no column {name!r}. Set {option} to one of: {', '.join(schema.names)}.")
    kind = schema.field(settings.text_column).type
    if not _is_text(kind):
        raise InputError(f"Column {settings.text_column!r} of {where} is {kind}, not text. Check --text-column.")
    if settings.action == "tag" and TAG_COLUMN in schema.names:
        raise InputError(f"{where} already has a column {TAG_COLUMN!r}. Rename it, or use another --action.")
