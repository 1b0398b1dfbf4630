"""Stage a part's cleaned copy, in the cheapest way that is safe."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from decontam_spark.errors import DecontamError
from decontam_spark.index.stored import Index
from decontam_spark.job import evidence
from decontam_spark.job.batches import edit_batch
from decontam_spark.job.tasks import Job
from decontam_spark.records import Array
from decontam_spark.sinks.edited import Edits
from decontam_spark.sinks.row_groups import scratch_file, splice
from decontam_spark.sinks.text_pages import rewrite_by_pages
from decontam_spark.sinks.writers import ParquetWriter, Writer, sink_of
from decontam_spark.sources.formats import read_again
from decontam_spark.sources.page_cache import PageCache
from decontam_spark.sources.pages import Unusual
from decontam_spark.sources.part import Batch, Part, Profile, Unreadable
from decontam_spark.specs import Action, Columns
from decontam_spark.state.staging import OutputFile, stage, stage_copy, stage_stream
from decontam_spark.storage.checksums import Hashing


@dataclass
class Attempt:
    """One try at writing the part, and what its edits came to."""

    job: Job
    index: Index
    part: Part
    profile: Profile
    leaks: pa.Table
    cache: PageCache | None
    totals: Counter[str] = field(default_factory=Counter)
    cuts: list[pa.Table] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)

    @cached_property
    def edited(self) -> Array:
        """The rows that leak or cannot be read, ascending."""
        return np.union1d(self.leaks["row"], np.array([each.row for each in self.profile.unreadable], np.int64))

    def _edit(self, batch: Batch) -> Edits:
        edited = edit_batch(batch, self.leaks, self.part.shard, self.index, self.job.columns, self.job.cutting)
        self.totals.update(edited.totals, unchanged=len(batch.numbers), edited=len(edited.edits))
        self.unreadable += batch.unreadable
        if edited.stretches:
            self.cuts.append(pa.table(list(zip(*edited.stretches, strict=True)), schema=evidence.CUTS))
        return edited.edits

    def _rewrite(self, some: Part, open_writer: Callable[[pa.Schema, Columns, Action], Writer]) -> None:
        schema, batches = read_again(self.job.output.storage, some, self.job.columns, self.profile)
        with closing(open_writer(schema, self.job.columns, self.job.cutting.action)) as writer:
            for batch in batches:
                writer.write(batch, self._edit(batch))

    def _rewrite_groups(self, some: Part) -> Iterator[tuple[IO[bytes], None]]:
        with scratch_file() as scratch:
            self._rewrite(some, partial(ParquetWriter, scratch))
            yield scratch, None

    def rows_out(self, copied: int) -> int:
        """Once every row is accounted for."""
        totals, unreadable = self.totals, self.unreadable
        found = totals["unchanged"] + copied + len(unreadable), unreadable, totals.pop("edited", 0)
        if found != (self.profile.rows, self.profile.unreadable, len(self.edited) - len(unreadable)):
            raise DecontamError(f"{self.part.file.uri} no longer has the rows that were scanned. Pass --overwrite.")
        totals["unchanged"] += copied - totals["cut"] - totals["dropped"]
        return totals["unchanged"] + totals["pieces"]

    def whole(self, path: Path) -> int:
        self._rewrite(self.part, partial(sink_of(self.part).open, path))
        return self.rows_out(0)

    def spliced(self, by_pages: bool, target: Hashing) -> int:
        storage, editing = self.job.output.storage, (self.job.columns, self.job.cutting.action)
        rewrite = (
            partial(rewrite_by_pages, storage, *editing, self.edited, self._edit, self.cache)
            if by_pages
            else self._rewrite_groups
        )
        return self.rows_out(splice(storage, self.part, self.job.columns, self.edited, rewrite, target))


def stage_cleaned(
    job: Job,
    index: Index,
    part: Part,
    profile: Profile,
    leaks: pa.Table,
    name: str,
    digest: str,
    cache: PageCache | None,
) -> tuple[OutputFile, Attempt]:
    begin = partial(Attempt, job, index, part, profile, leaks, cache)
    reuse = sink_of(part).reuse(job.output.storage, part, profile, job.columns, job.cutting.action)
    if reuse.span and not len((attempt := begin()).edited):
        return stage_copy(job.output, name, digest, part.file, reuse.span, attempt.rows_out(profile.rows)), attempt
    ways = [False] if profile.unreadable else [True, False]  # only a reader of whole rows sets any aside
    for by_pages in ways if reuse.row_groups else ():
        with suppress(Unusual):
            return stage_stream(job.output, name, digest, partial((attempt := begin()).spliced, by_pages)), attempt
    return stage(job.output, name, digest, (attempt := begin()).whole), attempt
