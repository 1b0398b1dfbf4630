import json
from dataclasses import astuple

import pytest

import decontam_spark
from decontam_spark.intervals import mean_interval
from decontam_spark.pipeline.results import Join, join, read_results, score_of
from decontam_spark.storage import Storage
from tests.samples import FERRY, KILN, ORCHARD, SPEECH, TIDES, page, write_benchmark, write_corpus, write_lines

QUESTIONS = [FERRY, KILN, ORCHARD, SPEECH]


@pytest.fixture(scope="module")
def output(spark, tmp_path_factory):
    """FERRY leaks whole. Of KILN's 24 words 10 do: too few for a 13-gram, and a Llama 3 share of 0.42."""
    folder = tmp_path_factory.mktemp("rescore")
    corpus = write_corpus(folder / "corpus", [page(FERRY), page(" ".join(KILN.split()[:10]))])
    benchmarks = [write_benchmark(folder / "sums.jsonl", *QUESTIONS), write_benchmark(folder / "sea.jsonl", TIDES)]
    decontam_spark.run(input=corpus, benchmark=benchmarks, output=folder / "out")
    return folder / "out"


@pytest.fixture
def scored(cli, output):
    def scored(*arguments):
        status, out, err = cli("rescore", output, *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return scored


def sample(doc_id, doc, filter="none", **metrics):
    doc = {"question": doc} if isinstance(doc, str) else doc
    return {"doc_id": doc_id, "doc": doc, "target": "1", "filter": filter, "metrics": list(metrics), **metrics}


def table(folder, text):
    (folder / "scores.csv").write_text(text)
    return folder / "scores.csv"


def test_wilson_interval():
    assert astuple(mean_interval([1] * 8 + [0] * 2)) == pytest.approx((0.8, 0.4902, 0.9433, 10), abs=1e-4)
    assert astuple(mean_interval([0] * 10)) == pytest.approx((0, 0, 0.2775, 10), abs=1e-4)
    assert mean_interval([]) is None


def test_bootstrap_is_near_the_normal_interval_in_any_order():
    scores = [0.25, 0.75] * 200  # the standard error is 0.25 / 20
    assert astuple(mean_interval(scores)) == pytest.approx((0.5, 0.4755, 0.5245, 400), abs=0.003)
    assert mean_interval(scores) == mean_interval(sorted(scores))


def test_scores_as_people_write_them():
    assert [score_of(each) for each in ("0,5", "50 %", "TRUE", False, "1e-1", "0,125")] == [0.5, 0.5, 1, 0, 0.1, 0.125]
    assert {score_of(each) for each in ("", None, "nan", float("inf"), "1,234", "1_0", [1, 2])} == {None}


def test_a_harness_folder_joins_by_text(scored, tmp_path):
    write_lines(tmp_path / "samples_a.jsonl", sample(0, SPEECH, acc=0, f1=1), sample(1, FERRY, acc=1, f1=1))
    write_lines(tmp_path / "samples_b.jsonl", sample(0, ORCHARD, acc=0, f1=0), sample(1, KILN, acc=1, f1=1))
    write_lines(tmp_path / "results_2025-01-01T00-00-00.json", {"results": {}})
    found = scored(tmp_path)
    assert (found["benchmark"], found["metric"], found["joined_by"]) == ("sums", "acc", {"text": 4})
    assert found["full"] == pytest.approx({"value": 0.5, "low": 0.15, "high": 0.85, "count": 4}, abs=1e-3)
    assert list(found["measures"]) == ["found", "gpt3", "palm", "llama3"]
    for each in found["measures"].values():
        assert (each["clean"]["count"], each["dirty"]["value"]) == (3, 1)
        assert each["clean_minus_full"] == pytest.approx(1 / 3 - 1 / 2)
    assert found["warnings"] == ["Using the metric acc. --metric chooses another: f1."]
    assert scored(tmp_path, "--metric", "f1")["full"]["value"] == 0.75
    assert scored(tmp_path, "--llama3-threshold", 0.3)["measures"]["llama3"]["clean_minus_full"] == -0.5


def test_filters_are_not_mixed_and_empty_subsets_are_shown(cli, output, scored, tmp_path):
    path = write_lines(tmp_path / "s.jsonl", sample(0, FERRY, "strict", em=0), sample(0, FERRY, "flexible", em=1))
    assert [scored(path, *more)["full"]["value"] for more in ([], ["--filter", "flexible"])] == [0, 1]
    status, out, err = cli("rescore", output, path)
    assert status == 0 and all(text in out for text in ("1 of 4 items", "empty", "word-based", "filter strict"))
    assert "there is no clean score" in err


def test_what_cannot_be_scored_is_listed(scored, tmp_path):
    found = scored(table(tmp_path, "ID;Score\n0.0;0,5\n1;1\n1;0\n2;error\n9;1\n"), "--benchmark", "sums")
    assert (found["full"]["value"], found["full"]["count"]) == (0.5, 1)
    lists = [found[name] for name in ("unmatched", "repeated", "non_numeric", "without_result")]
    assert lists == [["9"], ["1"], ["2"], ["3"]]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,score\n0,1\n", [], "Choose one with --benchmark"),
        ("id,score\nx,1\n", [], "No result (x) matches"),
        ("id,score\n2,1\n", ["--benchmark", "other"], "one of: sea, sums"),
        ("id,score\n2,1\n", ["--metric", "f1"], "one of: score"),
        ("id,score\n2,1\n", ["--llama3-threshold", "50"], "at most 1"),
        ("id,score\n2,1\n2,1\n", [], "several results"),
        ("id,score\n2,good\n", [], "No score is a number"),
        ("id,tokens,reward\n2,70,1\n", [], "Name one with --metric"),
    ],
)
def test_refusals(cli, output, tmp_path, text, flags, message):
    status, _, err = cli("rescore", output, table(tmp_path, text), *flags)
    assert (status, err.count("\n")) == (2, 1) and message in err


def test_joining_prefers_text_then_id_then_row(tmp_path):
    def joined(has_text, *files):
        paths = [str(write_lines(tmp_path / f"{at}.jsonl", *rows)) for at, rows in enumerate(files)]
        return join(read_results(Storage.from_environment(), paths, None, pytest.fail), items, has_text)

    items = [{"id": name, "question": "Which?", "choices": [name, "z"], "passage": ""} for name in "ab"]
    docs = [{"question": "Which?", "choices": ["z", "b"]}, {"question": "Reworded", "id": "a"}, "Which?", "Other"]
    rows = [sample(0, doc, acc=1) for doc in docs]
    assert joined(True, rows) == [Join("text", [1]), Join("id", [0]), None, None]
    assert joined(False, rows[:1]) == joined(True, [sample(0, None, acc=1)]) == [Join("row", [0])]
    assert joined(False, rows[:1], rows[:1]) == [None, None]
