"""Parquet as a format: its reader, its writer, and the two ways to splice a file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa

from decontam_spark.formats.contract import Format, Reuse, Rewrite
from decontam_spark.formats.parquet import reader
from decontam_spark.formats.parquet.row_groups import encode_rows, splice
from decontam_spark.formats.parquet.spare_values import may_have_spare_values
from decontam_spark.formats.parquet.text_pages import encode_pages
from decontam_spark.formats.parquet.writer import write_rows
from decontam_spark.formats.part import Part, Profile
from decontam_spark.records import FileInfo, Span
from decontam_spark.rows.batch import Batch
from decontam_spark.rows.edited import edited_schema
from decontam_spark.settings.specs import Columns
from decontam_spark.storage import Storage


class Parquet(Format):
    """A Parquet file, which is split between row groups."""

    def schema(self, storage: Storage, part: Part) -> pa.Schema:
        return reader.schema(storage, part)

    def read(self, storage: Storage, part: Part, columns: Columns, profile: Profile | None = None) -> Iterator[Batch]:
        start = 0
        if profile is None:  # a scan needs few columns, until it meets a row with no text
            for batch in self._read(storage, part, columns, None, 0, whole=False):
                if len(batch.textless):
                    start = min([int(batch.numbers[0]), *(each.row for each in batch.unreadable)])
                    break
                yield batch
            else:
                return
        yield from self._read(storage, part, columns, profile, start, whole=True)

    def _read(
        self, storage: Storage, part: Part, columns: Columns, profile: Profile | None, start: int, whole: bool
    ) -> Iterator[Batch]:
        return reader.read(storage, part, columns, profile, start, whole)

    def write(self, rewrite: Rewrite, path: Path) -> None:
        write_rows(rewrite, rewrite.part, path)

    def split(self, storage: Storage, file: FileInfo, most_bytes: float) -> list[tuple[Span, int]]:
        return reader.split(storage, file, most_bytes)

    def reuse(self, rewrite: Rewrite) -> Reuse:
        part = rewrite.part
        schema = reader.schema(rewrite.storage, part)
        is_retyped = edited_schema(schema, rewrite.columns, rewrite.action) != schema
        if is_retyped or may_have_spare_values(rewrite.storage, part):
            return Reuse()
        by_pages, by_row_groups = partial(splice, encode_pages), partial(splice, encode_rows)
        # Only a reader of whole rows sets any aside.
        splices = [by_row_groups] if rewrite.profile.unreadable else [by_pages, by_row_groups]
        return Reuse(None if part.span else (0, part.file.size), splices)

    def sample_unread(self, storage: Storage, part: Part, columns: Columns) -> Iterator[pa.RecordBatch]:
        return reader.sample_unread(storage, part, columns)
