"""Text in a column that is not scanned is warned of, and never carries a leak into the output."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decontam_spark
from tests.samples import (
    FERRY,
    KILN,
    ORCHARD,
    SPEECH,
    evidence,
    page,
    rows_by_file,
    warnings_with,
    write_lines,
    write_shard,
)


@pytest.fixture(params=["parquet", "jsonl"])
def write(request, tmp_path):
    def write(*rows):
        path = write_lines(tmp_path / "corpus" / f"a.{request.param}", *rows)
        if request.param == "parquet":
            pq.write_table(pa.Table.from_struct_array(pa.array(rows)), path, row_group_size=2)

    return write


@pytest.mark.parametrize(
    ("fields", "column", "unscanned"),
    [
        ({"text": KILN, "chosen": {"from": "gpt", "value": ORCHARD}}, "text", "chosen.value"),
        ({"text": KILN, "prompt": {"parts": [ORCHARD]}}, "text", "prompt.parts"),
        ({"text": KILN, "x7": "渔夫每天早晨在河口捕到十二条鲈鱼，并把其中一半卖给码头旁边的小饭馆"}, "text", "x7"),
        (
            {"messages": [{"role": "user", "content": "Hi"}, {"from": "gpt", "value": ORCHARD}]},
            "messages.content",
            "messages.value",
        ),
    ],
)
def test_any_field_with_much_text_is_warned_of(run, write, fields, column, unscanned):
    labels = {"url": "https://example.org/" + "a-long-address/" * 9, "title": "A day at the old harbour", "answer": "7"}
    usual = {"text": page("")} if column == "text" else {"messages": [{"role": "user", "content": page("")}]}
    write(*[usual | labels] * 5, fields | labels)
    (warning,) = warnings_with(run(text_column=column), "not scanned")
    assert warning.startswith(f"Columns not scanned: {unscanned}. ")


def test_text_in_a_map_or_in_bytes_is_warned_of_and_a_picture_is_not(run, tmp_path):
    notes = pa.array([[("summary", ORCHARD)]], pa.map_(pa.string(), pa.string()))
    write_shard(tmp_path / "corpus/a.parquet", [KILN], notes=notes, warc=[SPEECH.encode()], png=[b"\x89 \xff " * 99])
    assert warnings_with(run(), "Columns not scanned: notes.value, warc. ")


def test_a_row_whose_leak_stands_in_another_field_is_dropped(run, write, tmp_path):
    html = f"<p>{FERRY.replace('bicycles', '<b>bicycles</b>')}</p>"
    write({"text": page(FERRY), "raw": {"html": html}}, {"text": page(KILN), "raw": {"html": ORCHARD}})
    result = run()
    assert [row["raw"]["html"] for row in rows_by_file(result.output)["a.parquet"]] == [ORCHARD] * 2
    assert (result.report.documents.dropped, result.report.documents.cut) == (1, 1)
    assert warnings_with(result, "also in raw.html: 1") and evidence(result.output, "cuts")[0]["also_in"] == "raw.html"


def test_text_that_may_lie_in_another_column_is_warned_of(run, tmp_path):
    write_lines(
        tmp_path / "corpus/a.jsonl", {"messages": [{"role": "user", "content": ORCHARD}], "text": None}, {"text": "a"}
    )
    write_lines(tmp_path / "corpus/b.jsonl", {"text": KILN, "messages": None, "url": "x"})
    columns, rows = run().report.warnings
    assert (
        "Columns not scanned: messages." in columns
        and "no text in text, whose other fields were scanned instead: 1." in rows
    )


def test_a_shard_of_chats_beside_one_of_text_is_scanned_by_its_own_fields(run, tmp_path):
    write_lines(tmp_path / "corpus/a.jsonl", {"messages": [{"role": "user", "content": FERRY}]})
    write_lines(tmp_path / "corpus/b.jsonl", {"text": KILN, "messages": None})
    assert [(each.name, each.dropped) for each in run().report.inputs] == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("split_mb", [256, 0.02])
def test_rows_with_no_text_deep_in_a_parquet_file_are_each_read_once(run, tmp_path, monkeypatch, split_mb):
    """Only there does the scan begin to read the other columns, in the middle of a row group."""
    monkeypatch.setattr("decontam_spark.formats.parquet.pages.BATCH_BYTES", 4000)
    texts, bodies = [page("", 40, 40, f"r{row}") for row in range(300)], [None] * 300
    texts[20], texts[145], texts[146], texts[290] = page(KILN, 0, 0), None, "", None
    bodies[145], bodies[146], bodies[290] = page(FERRY), "Nothing of note", FERRY
    write_shard(tmp_path / "corpus/a.parquet", texts, row_group_size=100, body=bodies, n=range(300))
    result = run(split_mb=split_mb)
    kept = [(row["n"], row["text"]) for rows in rows_by_file(result.output).values() for row in rows]
    assert kept == [(row, texts[row]) for row in range(300) if row not in (20, 145, 290)]
    assert result.report.documents.read == 300 and decontam_spark.verify(result.output).ok
    assert {cut["row"]: cut["reason"] for cut in evidence(result.output, "cuts") if cut["row"] > 20} == {
        145: "not to be cut",
        290: "not to be cut",
    }


def test_a_row_with_no_text_is_tagged_at_the_offsets_of_its_joined_fields(run, write):
    write({"about": None, "body": None, "text": "a"}, {"about": "Sums", "body": FERRY, "text": None})
    result = run(action="tag")
    (tag,) = rows_by_file(result.output)["a.parquet"][1]["contamination"]
    assert tag["start"] == len("Sums\n") and decontam_spark.verify(result.output).leaking_rows == 1


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_question_that_is_a_key_of_an_object_is_scanned_and_leaves_with_its_row(run, tmp_path, name):
    other = "Why is the lighthouse painted in stripes?"
    rows = [{"title": "faq", "qa": [{question: "336"}], "meta": {"page": 1}} for question in (FERRY, other)]
    (tmp_path / "corpus").mkdir(exist_ok=True)
    (tmp_path / "corpus" / name).write_text("\n".join(map(json.dumps, rows)) if name == "a.jsonl" else json.dumps(rows))
    result = run(output_format="parquet")
    (kept,) = pq.read_table(result.data).to_pylist()
    assert kept == rows[1] | {"qa": [json.dumps({other: "336"})]} and decontam_spark.verify(result.output).ok
    assert [each.pieces for each in decontam_spark.Decontaminator({"quiz": [FERRY]}).clean(rows)] == [(), (rows[1],)]
