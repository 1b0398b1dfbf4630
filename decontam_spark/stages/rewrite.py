"""The second pass: decide a part's matches, and stage its evidence and its cleaned copy."""

from collections.abc import Mapping
from contextlib import closing

import pyarrow as pa
from pydantic import ValidationError

from decontam_spark.corpus import parquet
from decontam_spark.corpus.part import Part
from decontam_spark.errors import DecontamError
from decontam_spark.matchers.index import Index
from decontam_spark.records import fingerprint
from decontam_spark.stages import evidence
from decontam_spark.stages.count import Boilerplate
from decontam_spark.stages.decide import Leaks, decide_all
from decontam_spark.stages.edit import Ledger, edit_batch, output_schema
from decontam_spark.stages.job import Job
from decontam_spark.stages.scan import Scan, required_scan
from decontam_spark.stages.tally import Tally, tally_matches
from decontam_spark.state.layout import FORMAT, Stored
from decontam_spark.state.manifest import OutputFile

Published = Mapping[str, OutputFile]


class Receipt(Stored):
    """Written last: with it, a part's rewrite is done."""

    totals: dict[str, int]
    files: dict[str, OutputFile]


def _data_name(part: Part) -> str:
    return f"data/{part.name}.parquet"


def _evidence_name(table: str, part: Part) -> str:
    return f"evidence/{table}/{fingerprint(part.name)[:20]}.parquet"  # flat, whatever folders the input has


def file_names(part: Part) -> list[str]:
    return [_data_name(part), _evidence_name("matches", part), _evidence_name("cuts", part)]


def _data_digest(job: Job, index: Index, part: Part, leaks: Leaks) -> str:
    """Only what shapes the file goes in, so a new benchmark or shard rewrites only the parts it affects."""
    settings = job.settings
    shaping = {"action", "window", "min_piece", "unit", "max_pieces", "markup", "text_column", "id_column"}
    spans = [
        (row, leak.first, leak.end, *((index.name(leak.item), *leak[3:]) if settings.action == "tag" else ()))
        for row, some in leaks.by_row.items()
        for leak in some
    ]
    tokens = index.header.normalisation, index.header.unicode
    return fingerprint(
        FORMAT, part.identity, part.shard, part.name, settings.model_dump(include=shaping), tokens, spans
    )


def _stage_table(job: Job, digest: str, table: pa.Table) -> OutputFile:
    content = evidence.as_parquet(table)
    job.output.storage.write(job.output.keyed("staging", digest), content)
    return OutputFile(digest, len(content), len(table))


def _write_data(job: Job, index: Index, part: Part, scan: Scan, leaks: Leaks, digest: str) -> Receipt:
    settings, storage = job.settings, job.output.storage
    schema = output_schema(parquet.schema(storage, part.file), settings)
    ledger = Ledger()
    cuts, rows_in, rows_out = [evidence.CUTS.empty_table()], 0, 0
    with storage.writing(job.output.keyed("staging", digest)) as path:
        with closing(parquet.Writer(path, schema, [settings.text_column])) as writer:
            for batch in parquet.read(storage, part, None):
                for rows in edit_batch(batch, leaks, part.shard, index, settings, ledger):
                    writer.write(rows)
                    rows_out += len(rows)
                rows_in += len(batch.rows)
                if ledger.stretches:
                    cuts.append(pa.Table.from_pylist(ledger.stretches, evidence.CUTS))
                    ledger.stretches.clear()
        edited = sum(ledger.totals[fate] for fate in ("cut", "dropped", "tagged"))
        if rows_in != scan.receipt.rows or edited != len(leaks.rows):
            raise DecontamError(f"{part.file.uri} no longer has the rows that were scanned. Pass --overwrite.")
        files = {_data_name(part): OutputFile(digest, path.stat().st_size, rows_out)}
    if len(cuts) > 1:
        files[_evidence_name("cuts", part)] = _stage_table(job, fingerprint(digest, "cuts"), pa.concat_tables(cuts))
    unchanged = rows_in - ledger.totals["cut"] - ledger.totals["dropped"]
    receipt = Receipt(totals={**ledger.totals, "unchanged": unchanged, "rows_out": rows_out}, files=files)
    storage.write(job.output.keyed("receipts", digest), receipt.model_dump_json().encode())
    return receipt


def _finished(job: Job, digest: str, published: Published) -> Receipt | None:
    """The receipt of an earlier rewrite, if its files are still there."""
    try:
        receipt = Receipt.model_validate_json(job.output.storage.read(job.output.keyed("receipts", digest)) or b"")
    except ValidationError:
        return None
    for name, file in receipt.files.items():
        staged = job.output.storage.stat(job.output.keyed("staging", file.digest))
        if not staged and name in published and published[name].digest == file.digest:
            receipt.files[name] = published[name]
        elif not staged or staged.size != file.size:
            return None
    return receipt


def rewrite_part(job: Job, index: Index, boilerplate: Boilerplate, part: Part, published: Published) -> Tally:
    scan = required_scan(job, part)
    decisions, leaks = decide_all(scan.matches, index, boilerplate, job.settings)
    tally = tally_matches(scan.matches, decisions, index)
    tally.totals.update(rows=scan.receipt.rows, text_bytes=scan.receipt.text_bytes)

    if decisions:
        name, digest = (
            _evidence_name("matches", part),
            fingerprint(job.scan_key(part), part.shard, part.name, decisions),
        )
        if name in published and published[name].digest == digest:
            tally.files[name] = published[name]
        else:
            tally.files[name] = _stage_table(
                job, digest, evidence.match_table(part.shard, scan.matches, decisions, index)
            )

    digest = _data_digest(job, index, part, leaks)
    receipt = _finished(job, digest, published)
    tally.totals["parts_written"] += receipt is None
    receipt = receipt or _write_data(job, index, part, scan, leaks, digest)
    tally.totals.update(receipt.totals)
    tally.files.update(receipt.files)
    return tally
