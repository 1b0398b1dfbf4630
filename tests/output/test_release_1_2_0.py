"""What release 1.2.0 stored still opens, verifies and updates. Its format is 2, with further fields and arrays."""

import shutil
from collections import Counter

import pytest

import decontam_spark
from decontam_spark.evidence.finished import open_output
from tests.benchmarks.test_encrypted import ROW, SECRET
from tests.samples import (
    FERRY,
    KILN,
    ORCHARD,
    ROOT,
    as_if_made_in,
    evidence,
    marked_in,
    page,
    rows_by_file,
    write_benchmark,
    write_lines,
    write_shard,
)

STORED = ROOT / "tests/stored/release-1.2.0"
CHECKS = (
    "def test_dues_are_waived_for_lifeboats():\n"
    "    ledger = HarbourLedger(berths=14, tariff='winter')\n"
    "    ledger.moor('Kittiwake', draught=3.25, kind='lifeboat')\n"
    "    assert ledger.dues_owed('Kittiwake') == 0 and ledger.vacant_berths() == 13\n"
)
DECISIONS = "decision,reason,source,item,input\naccept,Our own page,docs.example,,\nkeep,Another problem,,2,chats\n"


def write_inputs(folder):
    """Write all that the release was given, and return the settings with which it made the output."""
    pages = {
        "quiz.example": page(FERRY, 9, 9),
        "docs.example": page(KILN, 9, 9),
        "keys.example": "A page from a blocked site",
        "code.example": CHECKS,
        "locks.example": SECRET,
        "news.example": "clean",
    }
    columns = {"id": list("abcdef"), "url": [f"https://{host}/" for host in pages], "token_count": [9] * len(pages)}
    write_shard(folder / "corpus/web/0.parquet", list(pages.values()), **columns)
    chats = ({"url": None, "messages": [{"role": "user", "content": text}]} for text in (KILN, ORCHARD, "clean"))
    write_lines(folder / "corpus/chats.jsonl", *chats)
    write_benchmark(folder / "benchmarks/quiz.jsonl", FERRY, KILN, ORCHARD)
    task = {"task_id": "dues", "prompt": "Write a ledger of harbour dues for the moored boats.", "test": CHECKS}
    write_benchmark(folder / "benchmarks/tasks.jsonl", task)
    write_benchmark(folder / "benchmarks/locks.jsonl", ROW)
    settings = {"input": folder / "corpus", "benchmark": folder / "benchmarks", "inputs": {"web": {"id_column": "id"}}}
    return settings | {"source_column": "url", "block_source": "keys.example", "window": 2, "min_piece": 3}


def test_its_output_opens_whole(cli):
    finished = open_output(str(output := STORED / "output"))
    report = finished.report()
    assert [(each.name, each.read, each.cut, each.dropped) for each in report.inputs] == [
        ("chats", 3, 0, 1),
        ("web", 6, 1, 3),
    ]
    assert {rule.decision for rule in finished.manifest.rules} == {"accept", "keep"}
    assert Counter(each["status"] for each in evidence(output, "items")) == {"leaked": 5}
    assert {"tests", "question"} <= {each["role"] for each in evidence(output, "matches")}
    assert decontam_spark.verify(output).ok
    shown = cli("review", output)[1]
    assert FERRY[:-1] in marked_in(shown) and "Quarrendon" not in shown


@pytest.mark.parametrize("name", ["output/_run/indexes/*.index", "hashes.index"])
def test_its_indexes_match(name):
    (index,) = STORED.glob(name)
    found = decontam_spark.Decontaminator(index=index).clean([FERRY, CHECKS, SECRET, "clean"])
    assert [{leak["benchmark"] for leak in each.leaks} for each in found] == [{"quiz"}, {"tasks"}, {"locks"}, set()]


def test_its_output_updates_to_the_rows_of_a_fresh_run_with_its_decisions(tmp_path):
    output, settings = shutil.copytree(STORED / "output", tmp_path / "out"), write_inputs(tmp_path)
    as_if_made_in(tmp_path, output)
    write_lines(tmp_path / "corpus/chats.jsonl", *({"url": None, "messages": [text]} for text in (FERRY, ORCHARD)))
    decontam_spark.run(output=output, **settings)
    fresh = decontam_spark.run(output=tmp_path / "fresh", decisions=STORED / "decisions.csv", **settings)
    assert rows_by_file(output) == rows_by_file(fresh.output) and decontam_spark.verify(output).ok
    assert rows_by_file(output)["chats.parquet"] == [{"url": None, "messages": [ORCHARD]}]
