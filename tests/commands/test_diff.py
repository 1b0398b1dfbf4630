"""`decontam diff`."""

import json
from pathlib import Path

import pytest

from tests.samples import FERRY, KILN, KILN_VARIANT, ORCHARD, SPEECH, SPEECH_ITEM, page, write_benchmark, write_shard

TEXTS = [page(FERRY), f"{FERRY} Again.", KILN_VARIANT, SPEECH, "clean"]
URLS = ["https://www.Quiz.example/1", "https://blog.example/2", "http://quiz.example/3", "https://books.example", None]


@pytest.fixture
def out(run, tmp_path, benchmark):
    write_benchmark(benchmark, FERRY, KILN, SPEECH_ITEM)
    write_shard(tmp_path / "corpus/a.parquet", TEXTS, url=URLS)
    return Path(run(source_column="url").output)


def test_diff_names_settings_items_and_fates(cli, run, out, tmp_path):
    trees = write_benchmark(tmp_path / "trees.jsonl", ORCHARD)
    other = run(
        benchmark=[tmp_path / "sums.jsonl", trees],
        output=tmp_path / "other",
        source_column="url",
        cut="copy,source",
        action="drop",
    )
    found = json.loads(cli("diff", out, other.output, "--json")[1])
    assert found["settings"]["action"] == ["excise", "drop"] and found["benchmarks"]["added"] == ["trees"]
    assert (found["newly_leaked"], found["cleared"]) == ({"sums": ["2"]}, {})  # the variant that stays still leaks
    (tmp_path / "d.csv").write_text("decision,item\nkeep,1\n")
    kept = run(output=tmp_path / "kept", source_column="url", decisions=tmp_path / "d.csv")
    assert json.loads(cli("diff", out, kept.output, "--json")[1])["cleared"] == {"sums": ["1"]}
    assert {each["row"]: each["fate"] for each in found["documents"]} == {
        0: ["cut", "dropped"],
        2: ["dropped", "unchanged"],
        3: ["unchanged", "dropped"],
    }
    assert "cut to dropped: 1" in cli("diff", out, other.output)[1]
    assert "fate changed: 0" in cli("diff", out, out)[1]


def test_diff_does_not_call_a_document_unchanged_that_was_never_read(cli, run, out, tmp_path, monkeypatch):
    write_shard(tmp_path / "corpus/new/b.parquet", [FERRY], url=URLS[:1])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("decision,kind\nkeep,phrase\n")
    other = run(input="corpus", output=tmp_path / "other", source_column="url", decisions="d.csv")
    found = json.loads(cli("diff", out, other.output, "--json")[1])
    assert [(each["shard"], each["fate"]) for each in found["documents"]] == [("new/b.parquet", ["absent", "dropped"])]
    assert found["settings"] == {"decisions": [[], ["keep kind phrase"]]}


def test_diff_follows_each_input_s_own_action_and_ids(cli, run, tmp_path):
    sources = [write_shard(tmp_path / f"{name}.parquet", [page(FERRY)], id=["1"]) for name in ("web", "books")]
    first = run(input=sources, id_column="id")
    second = run(input=sources, id_column="id", inputs={"web": {"action": "tag"}}, output=tmp_path / "other")
    found = json.loads(cli("diff", first.output, second.output, "--json")[1])
    assert [(each["shard"], each["fate"]) for each in found["documents"]] == [("web.parquet", ["cut", "tagged"])]
    assert "inputs" in found["settings"]
