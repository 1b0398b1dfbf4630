"""What a scan or a run removes from each row, read from its evidence one part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from decontam_spark.corpus.reading import conformed, read_again
from decontam_spark.errors import InputError
from decontam_spark.evidence.anchors import stored_anchors
from decontam_spark.evidence.finished import Finished
from decontam_spark.formats.part import Part
from decontam_spark.output.success import marker_name
from decontam_spark.records import Progress, Span, merged
from decontam_spark.rows.batch import Batch
from decontam_spark.runs.data import evidence_name
from decontam_spark.runs.plan import Plan, make_plan
from decontam_spark.runs.scans import stored_scan
from decontam_spark.settings.fields import Settings
from decontam_spark.settings.specs import Columns


@dataclass(frozen=True)
class Removal:
    """A row that does not come out as it went in."""

    shard: str
    row: int
    id: str | None
    fate: Literal["cut", "dropped", "set aside"]
    reason: str
    spans: list[Span] = field(default_factory=list)  # the characters that go, in order, none touching another


def _removal(stretches: list[dict[str, Any]]) -> Removal:
    """Sum up one document's rows of evidence/cuts."""
    first = stretches[0]
    spans = merged((each["start"], each["end"]) for each in stretches if each["fate"] != "piece")
    if any(each["fate"] == "piece" for each in stretches):
        return Removal(first["shard"], first["row"], first["id"], "cut", "leak", spans)
    return Removal(first["shard"], first["row"], first["id"], "dropped", first["reason"] or "too little left", spans)


@dataclass(frozen=True)
class Removals:
    """A finished output, with the input that it was made from."""

    finished: Finished
    plan: Plan
    progress: Progress

    def columns(self, part: Part) -> Columns:
        return self.plan.job.by_input[part.input].columns

    def evidence(self, table: str, part: Part) -> list[dict[str, Any]]:
        """Give a part's rows of a table under evidence/."""
        name = evidence_name(table, part)
        return self.finished.table_at(name).to_pylist() if name in self.finished.manifest.files else []

    def of_part(self, part: Part) -> dict[int, Removal]:
        """Give a part's removals by row, ascending."""
        by_row = groupby(self.evidence("cuts", part), lambda stretch: stretch["row"])
        found = {row: _removal(list(stretches)) for row, stretches in by_row}
        for each in self.evidence("unreadable", part):
            found[each["row"]] = Removal(part.shard, each["row"], None, "set aside", f"it {each['reason']}")
        return dict(sorted(found.items()))

    def __iter__(self) -> Iterator[Removal]:
        for part in self.plan.parts:
            yield from self.of_part(part).values()
            self.progress.advance(part.size)

    def shards(self) -> Iterator[list[Part]]:
        """Give the parts of each shard, in order."""
        parts = sorted(self.plan.parts, key=lambda part: (part.shard, part.span or (0, 0)))
        return (list(some) for _, some in groupby(parts, lambda part: part.shard))

    def readers(self, parts: list[Part]) -> Iterator[tuple[Part, Iterator[Batch]]]:
        """Give each of a shard's parts with its batches, whose rows are numbered as in the evidence."""
        job, lines = self.plan.job, 0
        for part in parts:
            if (scan := stored_scan(job.output, job.scan_key(part))) is None:
                raise InputError(
                    f"The scan of {part.shard} is missing from {job.output.root}, or damaged. "
                    "Repeat the command that made this output, with --overwrite."
                )
            numbered, profile = replace(part, first_row=lines), conformed(scan.profile, None)
            yield part, read_again(job.output.storage, numbered, self.columns(part), profile)[1]
            lines += profile.lines
            self.progress.advance(part.size)


def removals_of(finished: Finished, settings: Settings, progress: Progress) -> Removals:
    """List the input again, and refuse an output that no longer says what `apply` would remove."""
    output, manifest, has_data = finished.output, finished.manifest, finished.report().has_data
    again = f"Repeat `decontam {'run' if has_data else 'scan'}`, then export."
    if output.storage.stat(output.uri(marker_name(has_data))) is None:
        raise InputError(f"{output.root} has no {marker_name(has_data)}, so its evidence may be incomplete. {again}")
    plan = make_plan(settings, lambda *_: None, finished, has_data)  # whose warnings are in the report already
    if any(job.cutting.action == "tag" for job in plan.job.by_input.values()):
        raise InputError(
            f"{output.root} was made with --action tag, which removes nothing. Scan with --action excise or drop."
        )
    plan = replace(plan, job=replace(plan.job, generation=manifest.generation))
    plan = plan.ruled_by(manifest.rules, stored_anchors(plan.job.output))
    if plan.identity != manifest.run:
        raise InputError(f"The input has changed since {output.root} was made, or another release made it. {again}")
    return Removals(finished, plan, progress)
