"""What is found in a document depends neither on its neighbours nor on how the documents are batched."""

from dataclasses import replace

import pyarrow.parquet as pq

from decontam_spark.detect.find import find
from decontam_spark.formats.parquet import pages
from decontam_spark.indexes.making import index_in_memory
from decontam_spark.output.index_files import open_index
from decontam_spark.settings.fields import load_settings
from decontam_spark.text.tokens import as_texts
from tests.samples import FERRY, HINDI, ROOT, TIDES, filler, findings, page, write_benchmark, write_shard

MARKER = "7e0c1a52-3b9d-4c47-a8f1-5d26e90b7c34"
CHINESE = "一艘渡船每天早上运送四十八辆自行车过河一共往返七次中午之前有多少辆自行车到达对岸"
TINY = {
    "question": "Quokka?",
    "choices": ["a small island marsupial", "a brass wind instrument", "a salted river fish"],
}


def rows_found(documents, index):
    return sorted(set(find(as_texts(documents), index)["row"].to_pylist()))


def test_a_tiny_question_is_not_joined_to_an_option_in_the_next_document(tmp_path):
    settings = load_settings(benchmark=write_benchmark(tmp_path / "quiz.jsonl", TINY, TIDES), matchers="ngram")
    index, _ = index_in_memory(settings, lambda *_: None)
    documents = [f"{TINY['choices'][0]} {filler(9)} Quokka?", TINY["choices"][1]]
    assert rows_found(documents, index) == [] and rows_found([" ".join(documents)], index) == [0]


def test_a_stored_index_with_tables_that_are_no_longer_used_finds_its_items():
    index = open_index(str(ROOT / "tests/stored/indexes-2/sieve.index"))
    # As `verify` searches an output of older rules: without the judge, whose tables have changed since.
    index = replace(index, arrays={name: array for name, array in index.arrays.items() if "rubric" not in name})
    middles = [FERRY, "", " ".join([TIDES["question"], *TIDES["choices"]]), CHINESE, MARKER, HINDI]
    assert rows_found(list(map(page, middles)), index) == [0, 2, 3, 4, 5]


def test_matches_in_many_batches_keep_their_order_and_labels(run, tmp_path, monkeypatch):
    leaking = [3, 4, 5, 40, 90, 91, 150, 199]
    documents = [page(FERRY if row in leaking else "", name=f"w{row}") for row in range(200)]
    ids, hosts = list(range(1000, 1200)), [f"https://site{row}.example/page" for row in range(200)]
    write_shard(tmp_path / "corpus/a.parquet", documents, id=ids, url=hosts)
    run(id_column="id", source_column="url", output=tmp_path / "whole")
    monkeypatch.setattr(pages, "BATCH_BYTES", 100_000)
    run(id_column="id", source_column="url")
    found = pq.read_table(tmp_path / "out/evidence/matches").select(["row", "id", "source"]).to_pylist()
    assert found == [{"row": row, "id": str(1000 + row), "source": f"site{row}.example"} for row in leaking]
    assert findings(tmp_path / "out") == findings(tmp_path / "whole")


def test_thousands_of_rewordings_at_once_are_judged_as_each_is_alone(tmp_path):
    items = (
        {"question": "Which mineral gives the harbour cliffs their ochre colour?", "answer": "Limonite"},
        FERRY,
        TIDES,
    )
    index, _ = index_in_memory(load_settings(benchmark=write_benchmark(tmp_path / "quiz.jsonl", *items)), print)
    rows = ["What mineral gives harbour cliffs an ochre colour?\nLimonite", FERRY.replace("48", "52"), "Who is there?"]
    alone = [find(as_texts([row]), index).drop_columns("row").to_pylist() for row in rows]
    assert list(map(len, alone)) == [1, 1, 0]
    assert find(as_texts(rows * 1100), index).drop_columns("row").to_pylist() == (alone[0] + alone[1]) * 1100
