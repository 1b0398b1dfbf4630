"""Outputs and indexes that earlier releases stored still open, verify and update."""

import shutil
from collections import Counter
from contextlib import suppress

import pytest

import decontam_spark
from decontam_spark.evidence.finished import open_output
from tests.samples import (
    FERRY,
    HINDI,
    KILN,
    ORCHARD,
    ROOT,
    as_if_made_in,
    evidence,
    marked_in,
    outcome,
    page,
    texts_of,
    write_benchmark,
    write_lines,
    write_shard,
)

STORED = ROOT / "tests" / "stored" / "format-1"


def test_an_output_of_format_1_opens_whole(spark, cli, tmp_path):
    output = shutil.copytree(STORED, tmp_path / "out")
    finished = open_output(str(output))
    documents = finished.report().documents
    assert (documents.read, documents.cut, documents.dropped, documents.set_aside) == (16, 1, 2, 1)
    assert finished.settings().matchers == ("ngram", "fuzzy")
    sizes = [
        len(evidence(output, name)) for name in ("matches", "cuts", "unreadable", "boilerplate", "items", "subsets")
    ]
    assert sizes == [3 + 2 * 11, 5, 1, 2 * 3, 3, 4]  # both matchers see the opening on its 11 pages
    status, _, warned = cli("verify", output)
    assert status == 0 and "older rules" in warned
    assert FERRY[:-1] in marked_in(cli("review", output)[1])
    (index,) = output.glob("_run/indexes/*")
    edited = FERRY.replace("the ", "that ").replace(" its ", " the ")
    assert decontam_spark.Decontaminator(index=index).clean([edited])[0].leaks[0]["matcher"] == "fuzzy"


def test_an_output_of_format_2_opens_whole(cli, tmp_path):
    output = shutil.copytree(STORED.with_name("format-2"), tmp_path / "out")
    finished = open_output(str(output))
    documents = finished.report().documents
    assert (documents.read, documents.cut, documents.dropped, documents.set_aside) == (16, 2, 0, 1)
    assert [rule.reason for rule in finished.manifest.rules] == ["Our own page"]
    decisions = Counter(each["decision"] for each in evidence(output, "matches"))
    assert decisions == {"leak": 2, "kept": 1, "boilerplate": 11}
    assert [each["subject"] for each in evidence(output, "items")] == ["boats", "pots", "pots", "boats"]
    assert cli("verify", output)[0] == 0
    assert FERRY[:-1] in marked_in(cli("review", output)[1])
    assert "fate changed: 0" in cli("diff", output, STORED.with_name("format-2"))[1]


@pytest.mark.parametrize("name", ["text.index", "hashes.index"])
def test_an_index_of_format_2_matches(name):
    found = decontam_spark.Decontaminator(index=STORED.with_name("indexes-2") / name).clean([FERRY, HINDI, "clean"])
    assert [[leak["item"] for leak in each.leaks] for each in found] == [["0"], ["2"], []]


@pytest.fixture
def old_index(tmp_path):
    """A copy of an index that release 1.0.0 made, optionally as if under another version of Unicode."""

    def old_index(name, unicode="14.0.0"):
        content = (ROOT / "tests/stored/indexes-1" / name).read_bytes()
        (tmp_path / name).write_bytes(content.replace(b'"14.0.0"', f'"{unicode}"'.encode()))
        return tmp_path / name

    return old_index


@pytest.mark.parametrize(
    ("name", "unicode"), [("text.index", "14.0.0"), ("text.index", "13.0.0"), ("hashes.index", "14.0.0")]
)
def test_an_index_of_format_1_matches(old_index, name, unicode):
    found = decontam_spark.Decontaminator(index=old_index(name, unicode)).clean([FERRY, HINDI, "clean"])
    assert [[leak["item"] for leak in each.leaks] for each in found] == [["0"], ["1"], []]


def test_hashes_of_format_1_that_cannot_be_trusted_are_refused(old_index):
    with pytest.raises(decontam_spark.InputError, match=r"depend on Unicode 13\.0\.0"):
        decontam_spark.Decontaminator(index=old_index("hashes.index", "13.0.0"))
    whole = (path := old_index("hashes.index")).read_bytes()
    for at in range(0, len(whole), 4096):
        path.write_bytes(whole[:at] + bytes(len(whole[at : at + 4096])) + whole[at + 4096 :])
        with suppress(decontam_spark.InputError):
            assert all(each.leaks for each in decontam_spark.Decontaminator(index=path).clean([FERRY, HINDI])), at


def test_an_output_of_format_1_is_applied_and_updated(spark, cli, tmp_path):
    output, corpus = shutil.copytree(STORED, tmp_path / "out"), tmp_path / "corpus"
    write_lines(corpus / "web.jsonl", *[{"id": "a", "text": "clean"}] * 15, {"id": "b", "text": FERRY})
    for path in output.glob("_run/*.json"):
        path.write_text(path.read_text().replace("/srv/example/corpus", str(corpus)))
    assert cli("apply", output)[0] == 0 and texts_of(output) == ["clean"] * 15
    assert decontam_spark.verify(output).ok and not (output / "README.decontam.md").exists()


def write_inputs_of_1_1_0(folder):
    """The corpus and benchmark from which release 1.1.0 made tests/stored/release-1.1.0."""
    texts = [page(FERRY, 9, 9), f"Our own page. {FERRY}", "clean", page(KILN, 9, 9), page(ORCHARD, 9, 9)]
    write_shard(folder / "corpus/en/web.parquet", texts)
    write_lines(folder / "corpus/notes.jsonl", {"text": page(KILN, 9, 9, "n")}, {"text": "also clean"})
    return folder / "corpus", write_benchmark(folder / "quiz.jsonl", FERRY, KILN, ORCHARD)


def test_an_output_of_1_1_0_updates_to_the_rows_of_a_fresh_run_and_keeps_its_decisions(run, undisturbed, tmp_path):
    output = shutil.copytree(STORED.with_name("release-1.1.0"), tmp_path / "out")
    assert decontam_spark.verify(output).ok
    corpus, benchmark = write_inputs_of_1_1_0(tmp_path)
    as_if_made_in(tmp_path, output)
    write_shard(corpus / "new.parquet", [FERRY, ORCHARD])
    settings = {"benchmark": benchmark, "window": 2, "min_piece": 3}
    report = run(**settings).report

    assert {each.rule.reason: each.matches for each in report.decisions} == {"Our own page": 1, "Licensed": 2}
    whole = [text for text in texts_of(output) if any(item in text for item in (FERRY, KILN, ORCHARD))]
    assert whole == [f"Our own page. {FERRY}", page(ORCHARD, 9, 9), ORCHARD]
    as_given = "decision,match,item,reason\nkeep,mf2c25a6858c5e536,,Our own page\nkeep,,2,Licensed\n"
    (tmp_path / "decisions.csv").write_text(as_given)
    assert outcome(output) == undisturbed(**settings, decisions=tmp_path / "decisions.csv", matchers="ngram")
    assert decontam_spark.verify(output).ok and run(**settings).up_to_date
