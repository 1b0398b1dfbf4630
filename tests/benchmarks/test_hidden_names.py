"""A path that has the name of a benchmark in the catalogue."""

import pytest

import decontam_spark
from tests.samples import FERRY, KILN, texts_of, write_benchmark, write_corpus


@pytest.mark.parametrize("corpus", ["code", "code/python"])
def test_the_corpus_is_never_taken_for_the_suite_of_its_name(tmp_path, monkeypatch, corpus):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / corpus, [FERRY, KILN])
    with pytest.raises(decontam_spark.InputError, match="--benchmark code is a name in the catalogue, but also a path"):
        decontam_spark.run(corpus, "code", "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("named", "is_warned_of"), [("math", True), ("./math", False)])
def test_any_other_such_path_wins_and_is_warned_of(tmp_path, monkeypatch, named, is_warned_of):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "mathematics", [FERRY, KILN])
    write_benchmark(tmp_path / "math/quiz.jsonl", FERRY)
    report = decontam_spark.run("mathematics", named, "out").report
    assert ("catalogue_name_hidden" in {each.code for each in report.warning_details}) == is_warned_of
    assert texts_of(tmp_path / "out") == [KILN]
