"""What is made from report.json: the page, the dataset card and `decontam review`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from decontam_spark.report.card import render_card
from decontam_spark.report.excerpts import marked_parts
from decontam_spark.report.html import share
from decontam_spark.report.model import QuotedItem, Report
from decontam_spark.report.page import render_page
from tests.samples import FERRY, KILN, ORCHARD, filler, page, write_benchmark, write_corpus, write_shard

HOSTILE = "<script>document.title='x'</script><img src=x> [bold]\x1b[2J\u202e"
EDITED = ORCHARD.replace("twelve quince", "twelve young quince").replace("autumn", "county")


def report_of(output):
    return Report.model_validate_json((Path(output) / "report.json").read_text())


@pytest.fixture
def output(run, tmp_path, benchmark):
    opening = " ".join(KILN.split()[:15])
    texts = [page(f"{HOSTILE} {FERRY}"), page(EDITED, name="e"), "clean", *[opening] * 12]
    write_shard(tmp_path / "corpus/a.parquet", texts, url=[f"https://site{n}.example/x" for n in range(len(texts))])
    trees = write_benchmark(tmp_path / "trees.jsonl", ORCHARD)
    return Path(run(benchmark=[benchmark, trees], matchers="ngram,fuzzy", source_column="url").output)


def test_shared_words_are_marked_and_long_stretches_elided():
    item = QuotedItem(benchmark="b", id="0", question=f"{filler(200)} the Red fox, ran by the sea", answer="Fox")
    (_, question), answer = marked_parts(item, "the red fox ran home")
    assert [text for text, shared in question if shared] == ["the Red fox, ran"]
    assert "[…]" in question[0][0] and len(question[0][0]) < 250
    assert answer == ("answer", [("Fox", True)])


def test_shares_never_round_to_none_or_all():
    assert [share(part, 10**6) for part in (0, 1, 999_999, 10**6)] == ["0.00%", "<0.01%", ">99.99%", "100.00%"]


def test_page_and_card_show_text_as_text(output):
    html = (output / "report.html").read_text()
    assert html.count("<script>") == 1 and "<img" not in html and "&lt;img src=x&gt;" in html
    assert "\u202e" not in html and "\x1b" not in html and "site0.example" in html
    report = report_of(output)
    report.benchmarks[0].name = "a|b\n<i>"
    card = render_card(report)
    assert r"| a\|b \<i\> |" in card and "ferry" not in card


def test_page_without_leaks(run, tmp_path):
    write_corpus(tmp_path / "corpus", ["clean"])
    html = (Path(run().output) / "report.html").read_text()
    assert "No leak was found. Finding no overlap does not prove a benchmark clean" in html


def test_page_of_a_scan_with_hashes_only(output):
    fields = report_of(output).model_dump()
    for sample in fields["samples"]:
        sample.update(before="", text="", after="", item={"benchmark": "sums", "id": "0"})
    choice = {"changes": {"min_piece": 50}, "cut": 1, "dropped": 2, "bytes_removed": 1234}
    html = render_page(Report.model_validate(fields | {"has_data": False, "preview": [choice]}))
    assert all(words in html for words in ("hashes only", "is an estimate", "--min-piece 50", "1.2 kB"))


def test_review_filters_and_shows_the_weakest_first(output, cli):
    def shown(*flags):
        status, out, _ = cli("review", output, *flags)
        assert status == 0 and "evidence/matches" in out
        return [line.split()[0] for line in out.splitlines() if line.startswith(("sums ", "trees "))]

    assert shown("--decision", "leak", "--limit", 1) == ["trees"]
    assert set(shown("--benchmark", "sums")) == set(shown("--decision", "boilerplate")) == {"sums"}
    assert shown("--min-score", 1) == ["sums"]
    assert shown("--matcher", "fuzzy", "--benchmark", "trees", "--max-score", 0.99) == ["trees"]
    assert shown("--max-score", 0.1) == []
    out = cli("review", output)[1]
    assert "⟦" in out and "[bold]" in out and "\x1b" not in out and "\u202e" not in out
    for flag, valid in (("--benchmark", "sums, trees"), ("--matcher", "ngram, fuzzy"), ("--decision", "leak, ")):
        status, _, error = cli("review", output, flag, "other")
        assert status == 2 and valid in error


def drive_filters(path):
    """Every filter must leave the matches that report.json says it should."""
    from playwright.sync_api import sync_playwright

    samples = report_of(path.parent).samples
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium")
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser, args=flags).new_page(offline=True)
        faults, requests = [], []
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())

        def scores():
            return tab.eval_on_selector_all(
                ".match", "cards => cards.filter(card => card.checkVisibility()).map(card => +card.dataset.score)"
            )

        def expect(fits):
            wanted = sorted(sample.score for sample in samples if fits(sample))
            assert scores() == wanted
            assert tab.text_content("#count") == f"{len(wanted)} of {len(samples)} shown"
            tab.click("#filters button")

        weakest = min(samples, key=lambda sample: sample.score)
        tab.select_option("#benchmark", weakest.item.benchmark)
        expect(lambda sample: sample.item.benchmark == weakest.item.benchmark)
        tab.select_option("#matcher", weakest.matcher)
        tab.select_option("#decision", weakest.decision)
        expect(lambda sample: (sample.matcher, sample.decision) == (weakest.matcher, weakest.decision))
        tab.fill("#lowest", "0.95")
        expect(lambda sample: sample.score >= 0.95)
        tab.fill("#highest", "0.95")
        expect(lambda sample: sample.score <= 0.95)
        tab.fill("#search", "no such words anywhere")
        expect(lambda sample: False)
        tab.fill("#search", weakest.text[:40].upper())
        assert weakest.score in scores() and len(scores()) < len(samples)
        tab.click("#filters button")
        tab.select_option("#order", "strongest")
        assert scores() == sorted((sample.score for sample in samples), reverse=True)
        tab.click("#filters button")
        expect(lambda sample: True)
        assert (tab.title(), faults, requests) == ("Decontamination report", [], [path.as_uri()])
    return len(samples)


@pytest.mark.slow
def test_filters_in_a_browser(output):
    assert drive_filters(output / "report.html") > 2


@pytest.mark.slow
@pytest.mark.skipif("REPORT_UNDER_TEST" not in os.environ, reason="set REPORT_UNDER_TEST to an output's report.html")
def test_filters_of_a_given_report():
    assert drive_filters(Path(os.environ["REPORT_UNDER_TEST"]).resolve()) > 0


@pytest.mark.slow
@pytest.mark.parametrize("output_format", ["parquet", "jsonl", "jsonl.gz", "jsonl.zst"])
def test_other_tools_read_the_data_and_nothing_else(run, spark, tmp_path, output_format):
    from pyspark.sql import SparkSession

    if output_format == "jsonl.zst":
        pytest.importorskip("zstandard", reason="`datasets` needs it for this format")
    shards = {"lang=de/a": [FERRY], "lang=en/test": ["one", KILN], "lang=fr/eval": ["two"]}  # the first is emptied
    for name, texts in shards.items():
        write_shard(tmp_path / f"corpus/{name}.parquet", texts)
    output = Path(run(output_format=output_format).output)
    if output_format == "parquet":
        assert sorted(pq.read_table(output / "data")["text"].to_pylist()) == ["one", "two"]
        assert sorted(row.text for row in SparkSession(spark).read.parquet(str(output / "data")).collect()) == [
            "one",
            "two",
        ]
    # In a process of its own, since `datasets` reads these variables on import.
    script = (
        "import datasets, json, sys\n"
        "print(json.dumps({name: sorted(rows['text']) for name, rows in datasets.load_dataset(sys.argv[1]).items()}))"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "-c", script, output], env=offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"train": ["one", "two"]}
