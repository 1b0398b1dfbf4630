"""Read a part in its format: once to learn what it holds, and again to write it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from decontam_spark.formats.contract import TITLE_MARK
from decontam_spark.formats.part import Part, Profile
from decontam_spark.formats.registry import format_of
from decontam_spark.rows import shapes
from decontam_spark.rows.batch import Batch
from decontam_spark.rows.columns import type_name
from decontam_spark.rows.other_text import Weights, weigh_fields, wordy_fields
from decontam_spark.settings.specs import Columns
from decontam_spark.storage import Storage


def types_of(schema: pa.Schema) -> dict[str, str]:
    return {field.name: type_name(field.type) for field in schema}


def read_first(storage: Storage, part: Part, columns: Columns, profile: Profile) -> Iterator[Batch]:
    """Read the part's text, and fill in its `profile` on the way."""
    reader = format_of(part)
    weights: Weights = Counter()
    if reader.declares_schema:
        schema = reader.schema(storage, part)
        profile.types = types_of(schema)
        profile.has_title = bool((schema.metadata or {}).get(TITLE_MARK))
    else:
        profile.shape = {}
    for batch in reader.read(storage, part, columns):
        if not profile.rows:
            reader.check_opening(storage, part, columns, batch)
        profile.unreadable += batch.unreadable
        profile.rows += len(batch.numbers) + len(batch.unreadable)
        profile.lines += batch.line_count
        profile.empty += len(batch.textless)
        profile.text_bytes += int(batch.texts.offsets[-1] - batch.texts.offsets[0])
        profile.shape = shapes.merge(profile.shape, batch.shape)
        weights.update(weigh_fields(batch.rows, columns.text))
        yield batch
    for rows in reader.sample_unread(storage, part, columns):
        weights.update(weigh_fields(rows, columns.text))
    profile.unscanned = wordy_fields(weights, profile.text_bytes / max(1, profile.rows))


def conformed(profile: Profile, shape: Any) -> Profile:
    """Have a part with no schema of its own read in the corpus's `shape`, or as it comes if that is None."""
    return profile if profile.types is not None else replace(profile, shape=shape)


def read_again(storage: Storage, part: Part, columns: Columns, profile: Profile) -> tuple[pa.Schema, Iterator[Batch]]:
    """Read the part with all its fields, and give their schema first."""
    reader = format_of(part)
    schema = reader.schema(storage, part) if reader.declares_schema else shapes.arrow_schema(profile.shape or {})
    return schema, reader.read(storage, part, columns, profile)
