"""A decision that names a match stays in force when a later release finds that match with other words."""

import shutil

import pytest

import decontam_spark
from decontam_spark.evidence.anchors import stored_anchors
from decontam_spark.evidence.finished import open_output
from tests.samples import FERRY, KILN, ROOT, as_if_made_in, evidence, page, texts_of, write_benchmark, write_shard

STORED = ROOT / "tests/stored/release-1.1.0-decided"
REWORDED = (
    "Here is a puzzle. On each of 7 morning crossings, a ferry takes 48 bicycles over the estuary. "
    "Before noon, how many bicycles get to the far shore? Work it out."
)
EDITED = FERRY.replace("morning", "early").replace("48", "52")
TEXTS = [page(REWORDED, 9, 9), page(REWORDED, 9, 9), page(EDITED, 9, 9), "clean"]


def write_inputs(folder, texts=TEXTS):
    """Write what release 1.1.0 was given. It was then told to keep the matches of rows 0 and 2."""
    write_shard(folder / "corpus/en/web.parquet", texts)
    benchmark = write_benchmark(folder / "quiz.jsonl", FERRY, KILN)
    return {"input": folder / "corpus", "benchmark": benchmark, "matchers": "ngram,fuzzy", "action": "drop"}


@pytest.fixture
def output(tmp_path):
    output = shutil.copytree(STORED / "output", tmp_path / "out")
    as_if_made_in(tmp_path, output)
    return output


@pytest.mark.parametrize("again", [{}, {"decisions": STORED / "decisions.csv"}])
def test_kept_matches_stay_through_the_upgrade_and_later_updates(output, tmp_path, again):
    named, settings = {rule.match for rule in open_output(str(output)).manifest.rules}, write_inputs(tmp_path) | again
    report = decontam_spark.run(output=output, **settings).report
    assert named - {each["match"][:17] for each in evidence(output, "matches")}, "no id has changed"
    assert texts_of(output) == [TEXTS[0], TEXTS[2], "clean"] and all(each.matches for each in report.decisions)

    write_shard(tmp_path / "corpus/de/web.parquet", ["new", "new", TEXTS[2]])
    decontam_spark.run(output=output, **settings)
    assert texts_of(output) == ["new", "new", TEXTS[0], TEXTS[2], "clean"] and decontam_spark.verify(output).ok
    assert decontam_spark.export(output, "spans", tmp_path / "spans.jsonl").documents == 2
    assert decontam_spark.run(output=output, **settings).up_to_date


def test_a_leak_elsewhere_in_the_row_or_of_another_item_is_not_kept(output, tmp_path):
    decontam_spark.run(output=output, **write_inputs(tmp_path, [page(REWORDED, 200, 9), "clean", page(KILN, 9, 9)]))
    assert texts_of(output) == ["clean"]


def test_a_decision_on_todays_match_wins(output, tmp_path):
    decontam_spark.run(output=output, **(settings := write_inputs(tmp_path)))
    (match,) = (each["match"] for each in evidence(output, "matches") if each["row"] == 0)
    (tmp_path / "marks.csv").write_text((STORED / "decisions.csv").read_text() + f"cut,{match}\n")
    decontam_spark.run(output=output, decisions=tmp_path / "marks.csv", **settings)
    assert texts_of(output) == [TEXTS[2], "clean"]


def test_the_anchors_that_1_2_0_stored_open(output):
    shutil.copy(ROOT / "tests/stored/release-1.2.0/anchors.json", output / "_run")
    anchors = stored_anchors(open_output(str(output)).output)
    assert {(each.shard, each.row, each.item) for each in anchors} == {("en/web.parquet", row, "0") for row in (0, 2)}


def test_a_setting_that_the_release_lacked_can_be_given_to_the_upgrade(output, tmp_path):
    settings = write_inputs(tmp_path)
    decontam_spark.run(output=output, null_in_pieces="none", drop_code=False, **settings)
    with pytest.raises(decontam_spark.InputError, match="--drop-code was false"):
        decontam_spark.run(output=output, null_in_pieces="none", **settings)
