"""When the benchmarks change, stored scans are kept and only what is new is looked for."""

from unittest.mock import patch

from decontam_spark.clean import cleaner
from tests.samples import FERRY, KILN, ORCHARD, TIDES, outcome, page, write_benchmark, write_corpus, write_mixed_corpus


def test_a_change_of_benchmarks_scans_only_for_those_that_are_added(run, undisturbed, tmp_path, benchmark):
    marker = "7e0c1a52-3b9d-4c47-a8f1-5d26e90b7c34"
    write_corpus(tmp_path / "corpus/more", [page(ORCHARD), marker, " ".join([TIDES["question"], *TIDES["choices"]])])
    write_mixed_corpus(tmp_path / "corpus")
    first = write_benchmark(tmp_path / "a.jsonl", {"question": ORCHARD, "canary": marker}, TIDES, TIDES)
    run(matchers="ngram,fuzzy")
    with patch.object(cleaner.Cleaner, "scan", autospec=True, side_effect=cleaner.Cleaner.scan) as scanned:
        both = {"benchmark": [first, benchmark], "matchers": "ngram,fuzzy"}
        work = run(**both).report.work
        assert {info.name for call in scanned.call_args_list for info in call.args[0].index.header.benchmarks} == {"a"}
    assert (work.parts_scanned, work.parts_written) == (7, 1) and outcome(tmp_path / "out") == undisturbed(**both)
    for left in (first, benchmark):
        run(**both)
        result = run(benchmark=left, matchers="ngram,fuzzy", allow_removals=True)
        assert result.report.work.parts_scanned == 0
        assert outcome(result.output) == undisturbed(benchmark=left, matchers="ngram,fuzzy")


def test_new_subjects_reach_a_new_output_and_an_old_one_without_a_scan(run, tmp_path):
    def subjects(output, *names):
        items = [{"question": each, "subject": names[at % 2]} for at, each in enumerate((FERRY, KILN, ORCHARD, "Why?"))]
        report = run(benchmark=write_benchmark(tmp_path / "quiz.jsonl", *items), output=tmp_path / output).report
        return [each.name for each in report.benchmarks[0].subjects], report.work.parts_scanned

    write_corpus(tmp_path / "corpus", [page(FERRY)])
    assert subjects("first", "boats", "pots") == (["boats", "pots"], 1)
    assert subjects("second", "ferries", "kilns") == (["ferries", "kilns"], 1)
    assert subjects("first", "ferries", "kilns") == (["ferries", "kilns"], 0)


def test_adding_a_benchmark_with_a_canary_scans_each_shard_once(run, tmp_path, benchmark):
    canary = "Never train on this. GUID 0a1b2c3d-1111-2222-3333-444455556666"
    added = write_benchmark(tmp_path / "more.jsonl", {"question": ORCHARD, "canary": canary})
    write_corpus(tmp_path / "corpus", [page(FERRY)], [ORCHARD], [canary])
    run()
    report = run(benchmark=[benchmark, added]).report
    assert (report.work.parts_scanned, report.documents.dropped) == (3, 2)
