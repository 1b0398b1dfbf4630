"""The id of a row, and its source, by which leaks are counted. A URL counts as its host."""

import json
import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from decontam_spark.rows.batch import Batch
from decontam_spark.rows.columns import (
    MISSING,
    as_labels,
    is_text,
    is_valid,
    kind_of,
    label_at,
    null_unless,
    value_at,
    values_of,
)
from decontam_spark.settings.specs import REPOSITORY_COLUMNS, Columns

_HOST = r"(?i)^https?://(?:[^/@]*@)?(?:www\.)?(?P<host>[^/:?#]+)"
# Both Python and Arrow read this. It takes owner/name alone, or any address of something in a repository on GitHub.
_REPOSITORY = (
    r"(?i)^(?:(?:(?:[a-z+]+:)?//)?(?:[^/@]*@)?"
    r"(?:api\.github\.com(?::\d+)?/repos|(?:www\.|codeload\.|raw\.)?github\.com(?::\d+)?|raw\.githubusercontent\.com)[/:])?"
    r"(?P<repository>[a-z0-9_-]+/[a-z0-9_.-]+?)(?:\.git)?(?:$|[/?#])"
)


def host_of(source: str) -> str:
    return found[1].lower() if (found := re.match(_HOST, source)) else source


def repository_of(source: str) -> str | None:
    """Give the repository that a source is or lies in, as owner/name in lower case."""
    return found[1].lower() if (found := re.match(_REPOSITORY, source)) else None


def _labels(batch: Batch, column: str) -> pa.Array:
    values = values_of(batch.rows, column)
    labels = as_labels(values) if not values.type.num_fields else pa.nulls(len(values), pa.string())
    if is_valid(labels):
        return labels
    return pa.array(
        [each and each.decode(errors="replace") for each in labels.cast(pa.binary()).to_pylist()], pa.string()
    )


def _text_columns(batch: Batch, names: Sequence[str]) -> list[str]:
    kinds = {name: kind_of(batch.rows.schema, name) for name in names if name in batch.rows.schema.names}
    return [name for name, kind in kinds.items() if kind is not None and is_text(kind)]


def first_labels(batch: Batch, names: Sequence[str], places: Sequence[int]) -> list[str | None]:
    """Give, for some rows, the first of these fields that each has. Only fields of text count."""
    columns = [label_at(batch.rows, name, places) for name in _text_columns(batch, names)]
    return [next((column[at] for column in columns if column[at]), None) for at in range(len(places))]


def sources_in(batch: Batch, columns: Columns, places: Sequence[int], fallback: str | None) -> list[str | None]:
    """Give the sources of some rows. With no source column, a row's source is its repository."""
    own = (
        labels_in(batch, columns.source, places) if columns.source else first_labels(batch, REPOSITORY_COLUMNS, places)
    )
    return [each or fallback for each in own]


def all_sources(batch: Batch, columns: Columns, fallback: str | None = None) -> pa.Array:
    """Give the source of every row, much faster than `sources_in`. One without a source has the `fallback`."""
    names = [columns.source] if columns.source else _text_columns(batch, REPOSITORY_COLUMNS)
    labels = [_labels(batch, name) for name in names]
    filled = [null_unless(pc.not_equal(each, ""), each) for each in labels]
    return pc.coalesce(*filled, pa.repeat(pa.scalar(fallback or None, pa.string()), len(batch.numbers)))


def _counted(labels: pa.Array) -> Counter[str]:
    names, documents = pc.value_counts(labels.drop_null()).flatten()
    return Counter(dict(zip(names.to_pylist(), documents.to_pylist(), strict=True)))


def _extracted(sources: pa.Array, pattern: str) -> pa.Array:
    return pc.utf8_lower(pc.struct_field(pc.extract_regex(sources, pattern), 0))


def count_sources(sources: pa.Array) -> Counter[str]:
    """Count the documents of each source."""
    sources = sources.drop_null()
    return _counted(pc.coalesce(_extracted(sources, _HOST), sources)) if len(sources) else Counter()


def count_repositories(sources: pa.Array) -> Counter[str]:
    """Count the documents of each repository."""
    sources = sources.drop_null()
    if len(sources):  # matching is much quicker than extracting, and a crawl has few
        sources = sources.filter(pc.match_substring_regex(sources, _REPOSITORY))
    return _counted(_extracted(sources, _REPOSITORY)) if len(sources) else Counter()


def labels_in(batch: Batch, column: str | None, places: Sequence[int]) -> list[str | None]:
    """Give the ids or sources of some rows.

    A JSON row's is read from its line, since its column's type depends on the other rows.
    """
    if batch.lines is None or column is None:
        return label_at(batch.rows, column, places)
    values = [value_at(json.loads(batch.lines[place].as_py(), strict=False), column) for place in places]
    return list(map(_json_label, values))


def _json_label(value: object) -> str | None:
    if value is MISSING or value is None:
        return None
    return value if isinstance(value, str) else json.dumps(value)
