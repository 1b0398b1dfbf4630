"""A part whose leaking pages are still at hand is written straight after its scan. That changes no result."""

from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decontam_spark
from decontam_spark.job import rewrite, scan
from decontam_spark.job import run as stages
from decontam_spark.sources import page_cache, pages
from tests.samples import FERRY, KILN, filler, outcome, page, write_benchmark


def write_pages(tmp_path, middles):
    """Forty rows, in pages of five."""
    texts = [page(middles.get(row, ""), name=f"r{row}") for row in range(40)]
    (tmp_path / "corpus").mkdir()
    options = {"use_dictionary": False, "data_page_size": 1, "write_batch_size": 5}
    pq.write_table(pa.table({"text": texts}), tmp_path / "corpus/a.parquet", **options)


def in_two_passes(run, tmp_path, **more):
    with patch.object(scan, "write_ahead"):
        run(output=tmp_path / "late", **more)
    return outcome(tmp_path / "late"), (tmp_path / "late/data/a.parquet").read_bytes()


@pytest.mark.parametrize(("most_bytes", "again"), [(1 << 20, 0), (120_000, 2), (0, 3)])
def test_pages_are_decompressed_once_as_far_as_they_fit(run, tmp_path, monkeypatch, most_bytes, again):
    write_pages(tmp_path, {0: FERRY, 17: KILN, 39: FERRY})
    monkeypatch.setattr(page_cache, "MOST_BYTES", most_bytes)
    with patch.object(pages, "_values", wraps=pages._values) as decompressed:
        assert run().report.work.parts_written == 1
    assert decompressed.call_count == 8 + again
    assert (outcome(tmp_path / "out"), (tmp_path / "out/data/a.parquet").read_bytes()) == in_two_passes(run, tmp_path)
    assert decontam_spark.verify(tmp_path / "out").ok and run().up_to_date


def test_pages_without_a_leak_make_room_for_those_of_later_batches(run, tmp_path, monkeypatch):
    write_pages(tmp_path, {0: FERRY, 39: KILN})
    monkeypatch.setattr(page_cache, "MOST_BYTES", 200_000)
    monkeypatch.setattr(pages, "BATCH_BYTES", 30_000)
    with patch.object(pages, "_values", wraps=pages._values) as decompressed:
        run()
    assert decompressed.call_count == 8


@pytest.mark.parametrize(("cut", "uncounted", "counted", "writes"), [("variant", 21, 1, 1), ("phrase", 1, 21, 2)])
def test_the_counts_still_decide_and_seldom_waste_a_write(run, tmp_path, cut, uncounted, counted, writes):
    opening = f"{FERRY.partition('. ')[0]}, and it carries 12 prams and 3 barrows with them."
    quiz = write_benchmark(
        tmp_path / "long.jsonl", f"{opening} The tide turns at 11. How many wheels reach the shore?", KILN
    )
    write_pages(tmp_path, {**dict.fromkeys(range(20), opening), 30: KILN})
    more = {"benchmark": quiz, "cut": f"copy,{cut}"}
    assert run(output=tmp_path / "uncounted", max_docs=100, **more).report.documents.cut == uncounted
    with patch.object(rewrite, "stage_cleaned", wraps=rewrite.stage_cleaned) as staged:
        report = run(**more).report
    assert (staged.call_count, report.documents.cut, report.work.parts_written) == (writes, counted, 1)
    written = (tmp_path / "out/data/a.parquet").read_bytes()
    assert (outcome(tmp_path / "out"), written) == in_two_passes(run, tmp_path, **more)
    assert not list(tmp_path.glob("out/_run/staging/*")) and len(list(tmp_path.glob("out/_run/receipts/*"))) == 1


def test_a_part_that_is_damaged_between_the_passes_is_written_again(run, tmp_path):
    def damaging(*arguments):
        staged = max(tmp_path.glob("out/_run/staging/*"), key=lambda path: path.stat().st_size)
        staged.write_bytes(staged.read_bytes().replace(b"PAR1", b"PAR2"))
        return rewrite_pass(*arguments)

    write_pages(tmp_path, {0: FERRY, 17: KILN})
    rewrite_pass = stages.rewrite_pass
    with patch.object(stages, "rewrite_pass", damaging):
        run()
    assert (tmp_path / "out/data/a.parquet").read_bytes() == in_two_passes(run, tmp_path)[1]


def test_an_update_writes_nothing_ahead(run, tmp_path):
    write_pages(tmp_path, {0: FERRY, 17: KILN})
    run()
    with patch.object(scan, "write_ahead", side_effect=AssertionError):
        other = write_benchmark(tmp_path / "sums.jsonl", FERRY, KILN, filler(30, "new"))
        work = run(benchmark=other).report.work
    assert (work.parts_scanned, work.parts_written) == (1, 0)
