"""An output outlasts changes to the judge and to the default matchers."""

import shutil

import pytest

import decontam_spark
from decontam_spark.evidence.finished import open_output
from tests.samples import FERRY, ROOT, evidence, page, texts_of, write_corpus, write_lines, write_shard

STORED = ["format-1", "format-2", "format-2-paged"]


@pytest.mark.parametrize("name", STORED)
def test_an_old_output_verifies_with_a_warning(cli, name):
    status, _, warned = cli("verify", ROOT / "tests/stored" / name)
    assert status == 0 and "older rules" in warned


@pytest.mark.parametrize("name", STORED)
def test_a_whole_item_in_an_old_output_is_still_a_leak(tmp_path, name):
    output = shutil.copytree(ROOT / "tests/stored" / name, tmp_path / "out")
    question = open_output(str(output)).index().item(0).question
    write_shard(output / "data/added.parquet", [page(question)] * 3, url=["https://a.example/"] * 3)
    found = decontam_spark.verify(output)
    assert found.leaking_rows and {each.file for each in found.examples} == {"data/added.parquet"}


def test_what_an_old_judge_might_have_spared_is_no_leak(tmp_path):
    output = shutil.copytree(ROOT / "tests/stored/format-2", tmp_path / "out")
    write_shard(output / "data/added.parquet", [page(FERRY.replace("48", "52"))] * 3)
    assert decontam_spark.verify(output).leaking_rows == 0


def test_an_output_keeps_its_matchers_under_another_default(run, tmp_path):
    write_corpus(tmp_path / "corpus", [page(FERRY)])
    run(matchers=["ngram"])
    assert run().up_to_date
    write_shard(tmp_path / "corpus/more.parquet", ["clean"])
    assert run().report.settings["matchers"] == ["ngram"]
    assert run(output=tmp_path / "new").report.settings["matchers"] == ["ngram", "fuzzy"]


def test_a_near_miss_is_cut_by_a_decision_without_a_new_scan(run, cli, tmp_path):
    reworded = FERRY.replace("carries", "takes").replace("each of its", "all").replace("reach", "get to")
    write_corpus(tmp_path / "corpus", [text := page(f".\n{reworded}\n")])
    output = run(fuzzy_threshold=1).output
    (match,) = evidence(output, "matches")
    assert match["decision"] == "below_threshold" and texts_of(output) == [text]
    decisions = write_lines(tmp_path / "decisions.jsonl", {"decision": "cut", "match": match["match"]})
    assert cli("apply", output, "--decisions", decisions)[0] == 0
    assert [each["decision"] for each in evidence(output, "matches")] == ["leak"]
    assert len(texts_of(output)) == 2 and "bicycles" not in "".join(texts_of(output))
    assert open_output(output).report().work.parts_scanned == 0
