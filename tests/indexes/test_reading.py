"""Benchmarks are read once, and again whenever the result could differ."""

import json
import os
from unittest.mock import patch

import pytest

from decontam_spark import Decontaminator, InputError
from decontam_spark.benchmarks.hub import Fetched
from decontam_spark.indexes import reading
from decontam_spark.indexes.making import lazy_index
from decontam_spark.records import FileInfo, Progress
from decontam_spark.settings.fields import load_settings
from tests.samples import FERRY, KILN, write_corpus


@pytest.fixture
def reads(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with patch.object(reading, "read_benchmarks", wraps=reading.read_benchmarks) as read:
        yield read


@pytest.fixture
def quiz(tmp_path):
    """A benchmark whose reading gives a warning."""
    path = tmp_path / "quiz.jsonl"
    path.write_text(json.dumps({"question": FERRY, "remark": KILN * 3}))
    return path


def found(benchmark, **settings):
    """Give the lazy index and the warnings."""
    said = []
    return lazy_index(load_settings(benchmark=benchmark, **settings), lambda *each: said.append(each))[0], said


def test_no_way_in_reads_them_again_and_the_report_has_the_same_warnings(reads, quiz, cli, tmp_path):
    write_corpus(tmp_path / "corpus", [FERRY, "clean"])
    reports = []
    for number, command in enumerate(["run", "run", "scan"]):
        places = "--input", tmp_path / "corpus", "--benchmark", quiz, "--output", tmp_path / str(number)
        reports.append(json.loads(cli(command, *places, "--json")[1]))
    assert "long text that is not indexed" in reports[0]["warnings"][0]
    assert reports[0]["warnings"] == reports[1]["warnings"] == reports[2]["warnings"]
    assert cli("apply", tmp_path / "2")[0] == 0
    status, _, said = cli("check", FERRY, "--benchmark", quiz)
    assert status == 3 and "benchmark_text_not_indexed" in said
    assert not Decontaminator(quiz).clean([FERRY])[0].pieces
    assert reads.call_count == 1


def test_a_change_is_seen_though_the_size_and_the_times_stay(reads, quiz):
    with patch("decontam_spark.storage.local._info", lambda uri, status: FileInfo(uri, status.st_size, "stopped")):
        before = found(quiz)[0].header
        quiz.write_text(quiz.read_text().replace("ferry", "barge"))
        assert found(quiz)[0].header.id != before.id


def test_other_fields_names_and_places_are_seen(reads, quiz):
    lazy, said = found(quiz)
    assert found(quiz, fields="passage=remark")[0].header.id != lazy.header.id
    assert said and found(quiz, fields="ignore=remark")[1] == []
    assert found(f"other={quiz}")[0].header.benchmarks[0].name == "other"
    os.renames(quiz, moved := quiz.parent / "moved" / quiz.name)
    assert found(moved)[0].header.benchmarks[0].source == str(moved)


def test_another_revision_is_seen(reads, quiz):
    for revision in ("one", "two", "one"):
        with patch("decontam_spark.benchmarks.sources.fetch", return_value=Fetched([str(quiz)], revision)):
            assert found("hf://some/quiz")[0].header.benchmarks[0].revision == revision
    assert reads.call_count == 2


def test_another_version_of_the_program_reads_them_again(reads, quiz, monkeypatch):
    found(quiz)
    monkeypatch.setattr(reading, "_program", reading._program.__wrapped__)
    monkeypatch.setattr(reading, "__version__", "99")
    found(quiz)
    assert reads.call_count == 2


def test_other_settings_need_the_items_but_no_second_warning(reads, quiz):
    said = found(quiz)[1]
    lazy, again = found(quiz, preset="classic")
    assert lazy.header.preset == "classic" and reads.call_count == 1
    assert lazy.make(Progress()).item(0).question == FERRY and again == said


def test_a_damaged_summary_is_made_again(reads, quiz, tmp_path):
    lazy, said = found(quiz)
    (path,) = tmp_path.glob("cache/decontam-spark/*.summary")
    path.write_bytes(path.read_bytes()[:-9])
    again, said_again = found(quiz)
    assert (again.header, said_again, reads.call_count) == (lazy.header, said, 2)


def test_a_file_that_changes_before_its_index_is_built_stops_the_command(reads, quiz):
    found(quiz)
    lazy = found(quiz)[0]
    quiz.write_text(json.dumps({"question": KILN}))
    with pytest.raises(InputError, match="has changed"):
        lazy.make(Progress())


def test_a_file_that_changes_as_it_is_read_is_not_remembered(reads, quiz):
    def change(*arguments):
        quiz.write_text(json.dumps({"question": KILN}))
        return reads(*arguments)

    original = quiz.read_text()
    with patch.object(reading, "read_benchmarks", change):
        changed = found(quiz)[0].header
    quiz.write_text(original)
    assert found(quiz)[0].header.id != changed.id


def test_a_warning_that_cannot_be_stored_is_given_each_time(reads, quiz):
    quiz.write_text(json.dumps({"question": FERRY, "half \ud83d": KILN * 3}))
    assert [code for _ in range(2) for _, code in found(quiz)[1]] == ["benchmark_text_not_indexed"] * 2
