"""--block-source drops documents by their source, with evidence like any other cut."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

import decontam_spark
from decontam_spark import Decontaminator, InputError
from decontam_spark.evidence.blocked_sources import patterns_of
from decontam_spark.indexes import reading
from decontam_spark.rows.blocklist import Blocklist
from decontam_spark.settings.fields import load_settings
from tests.samples import FERRY, ORCHARD, evidence, page, texts_of, write_benchmark, write_lines, write_shard

URLS = ["https://www.cribs.example/1", "https://fine.example/", "https://github.com/Quay/Tolls/issues/4", None]
URLS += ["http://old.cribs.example", "https://cribs.example/2"]
TEXTS = ["één", "two", "three", "four", "", page(FERRY)]
BLOCK = {"source_column": "url", "block_source": ["cribs.example", "quay/tolls"]}


@pytest.fixture
def corpus(tmp_path):
    return write_shard(tmp_path / "corpus" / "a.parquet", TEXTS, url=URLS)


@pytest.mark.parametrize(
    ("pattern", "blocked", "spared"),
    [
        ("cribs.example", "https://u@A.Cribs.example.:81/x cribs.example", "notcribs.example http://a.b/cribs.example"),
        ("www.cribs.example", "http://cribs.example/x", "http://other.cribs.example"),
        ("https://a.example/key/", "http://www.a.example/key?n=1 a.example/key/2", "http://a.example/keys a.example"),
        ("quay/tolls", "Quay/Tolls git@github.com:quay/tolls.git", "quay/tolls2 https://a.example/quay/tolls"),
        ("quay/tolls", "https://raw.githubusercontent.com/quay/tolls/main/a.py", "https://github.com/quay"),
        ("https://github.com/quay/tolls.git", "quay/tolls https://github.com/quay/tolls/pull/1", "quay/ferry"),
        ("github.com/quay/tolls/issues", "https://github.com/quay/tolls/issues/1", "quay/tolls"),
        ("github.com/quay", "quay/tolls", "quays/tolls"),
        ("quay/*", "quay/tolls https://github.com/quay/ferry/pull/1", "quays/tolls https://a.quay/x"),
        ("*.example/*/answers", "https://a.example/b/answers/1", "https://a.example/answers"),
        ("*.io", "https://a.io/x", "https://a.iota"),
        ("bücher.example", "https://xn--bcher-kva.example/", "https://bucher.example"),
        ("forum", "Forum", "forums https://a.forum"),
    ],
)
def test_what_a_pattern_fits(pattern, blocked, spared):
    blocklist = Blocklist([pattern])
    assert {blocklist.pattern_for(source) for source in blocked.split()} == {pattern}
    assert {blocklist.pattern_for(source) for source in spared.split()} == {None}


def test_a_run_with_its_evidence(run, cli, corpus, tmp_path):
    result = run(**BLOCK)
    assert texts_of(result.output) == ["two", "four"]
    matches = [each for each in evidence(result.output, "matches") if each["matcher"] == "block"]
    documents = [text or f"\n{url}" for text, url in zip(TEXTS, URLS, strict=True)]  # as they are scanned
    assert [(each["row"], each["end"]) for each in matches] == [(row, len(documents[row])) for row in (0, 2, 4, 5)]
    assert (matches[1]["benchmark"], matches[1]["reason"]) == ("--block-source", "Its source is blocked by quay/tolls")
    assert [(each["fate"], each["reason"]) for each in evidence(result.output, "cuts")] == [
        ("dropped", "blocked source")
    ] * 4
    assert (result.report.blocked.documents, result.report.benchmarks[0].leaked_documents) == (4, 1)
    assert "blocked by quay/tolls" in Path(result.output, "report.html").read_text()
    assert "Showed 4 of 4" in cli("review", result.output, "--matcher", "block")[1]
    assert "blocked by" in cli("review", result.output)[1]
    assert decontam_spark.verify(result.output).ok and run(**BLOCK).up_to_date

    more = [tmp_path / "sums.jsonl", write_benchmark(tmp_path / "more.jsonl", ORCHARD)]
    assert texts_of(run(benchmark=more, **BLOCK).output) == ["two", "four"]


def test_verify_finds_blocked_rows_that_were_only_tagged(run, corpus):
    assert decontam_spark.verify(run(**BLOCK, action="tag").output).leaking_rows == 4


def test_a_reviewer_can_keep_a_blocked_row(run, cli, corpus, tmp_path):
    output = run(**BLOCK).output
    (match,) = (each["match"] for each in evidence(output, "matches") if (each["row"], each["matcher"]) == (5, "block"))
    (tmp_path / "keep.csv").write_text(f"decision,match\nkeep,{match}\n")
    assert cli("apply", output, "--decisions", tmp_path / "keep.csv")[0] == 0
    assert len(texts_of(output)) == 4 and decontam_spark.verify(output).ok


def test_a_file_of_patterns_is_read_by_each_run_and_not_by_apply(run, cli, corpus, tmp_path, benchmark):
    listed, out = tmp_path / "blocked.txt", tmp_path / "out"
    listed.write_text("# sites\r\n\r\n .cribs.example  # answers\r\n", encoding="utf-8-sig")
    places = ["--input", corpus, "--benchmark", benchmark, "--output", out]
    assert cli("scan", *places, "--source-column", "url", "--block-source", listed)[0] == 0
    assert json.loads((out / "report.json").read_text())["dropped_for"] == {"blocked source": 3}
    listed.write_text("fine.example")
    assert cli("apply", out)[0] == 0 and texts_of(out) == ["two", "three", "four"]
    assert "two" not in texts_of(run(input=corpus, source_column="url", block_source=listed).output)


@pytest.mark.parametrize("below", ["", "site=web"])
def test_a_folder_can_be_the_source(run, tmp_path, below):
    for site in ("web", "cribs"):
        write_shard(tmp_path / "corpus" / f"site={site}" / "a.parquet", [site])
    output = run(input=tmp_path / "corpus" / below, source_column="site", block_source="cribs").output
    assert texts_of(output) == ["web"] and decontam_spark.verify(output).ok


def test_data_in_memory(benchmark, tmp_path):
    table = pa.table({"text": TEXTS, "url": URLS})
    cleaned = decontam_spark.decontaminate(table, benchmark, output=tmp_path / "out", **BLOCK)
    assert cleaned["text"].to_pylist() == ["two", "four"] and len(evidence(tmp_path / "out", "cuts")) == 4
    cleaner, rows = Decontaminator(benchmark, **BLOCK), [*table.to_pylist(), {"text": "x", "url": float("nan")}]
    assert [len(each.pieces) for each in cleaner.clean(rows)] == [0, 1, 0, 1, 0, 0, 1]
    assert [cleaner.check(row).leak for row in rows[:2]] == [True, False]


def test_sources_of_mixed_types_in_json(run, tmp_path):
    shard = write_lines(tmp_path / "a.jsonl", {"text": "a", "url": URLS[0]}, {"text": "b", "url": 7}, {"text": "c"})
    assert texts_of(run(input=shard, **BLOCK).output) == ["b", "c"]


def test_no_source_column_is_refused(run, corpus, benchmark):
    for attempt in (
        lambda: run(block_source="a.example"),
        lambda: decontam_spark.decontaminate(pa.table({"text": ["a"]}), benchmark, block_source="a.example"),
        lambda: Decontaminator(benchmark, block_source="a.example").clean(["a"]),
    ):
        with pytest.raises(InputError, match="no source column"):
            attempt()


@pytest.mark.parametrize("given", ["", "*", "a.example,b.example", "0.0.0.0 a.example", "missing.txt", "./missing"])
def test_what_is_no_pattern_is_refused(given):
    with pytest.raises(InputError, match="--block-source"):
        patterns_of(load_settings(block_source=given), print)


def test_the_benchmarks_own_repositories_are_counted(cli, corpus, benchmark, tmp_path, monkeypatch):
    def load(*arguments, **options):
        (found,) = real(*arguments, **options)
        return [replace(found, items=tuple(replace(item, repository="Quay/tolls") for item in found.items))]

    real = reading.read_benchmarks
    monkeypatch.setattr(reading, "read_benchmarks", load)
    command = [
        "run",
        "--input",
        corpus,
        "--benchmark",
        benchmark,
        "--output",
        tmp_path / "out",
        "--source-column",
        "url",
    ]
    flags = cli(*command)[1].partition("run again with: ")[2].splitlines()[0].split()
    assert flags == ["--overwrite", "--block-source", "quay/tolls"]
    assert "--block-source quay/tolls" in (tmp_path / "out" / "report.html").read_text()
    assert "run again with" not in cli(*command, *flags)[1]
    assert json.loads((tmp_path / "out" / "report.json").read_text())["repositories"] == [
        {"name": "quay/tolls", "benchmarks": ["sums"], "documents": 1, "blocked": True}
    ]
