"""Rows with several fields come out the same, whichever way they go in."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decontam_spark
from decontam_spark import Decontaminator, InputError, decontaminate
from tests.samples import FERRY, KILN, filler, page, rows_by_file, write_benchmark, write_lines

BELL = {"question": "is the harbour bell rung at noon", "answer": False}
REWORDED = (
    "On each of 7 morning crossings, a ferry takes 48 bicycles over the estuary. "
    "Before noon, how many bicycles get to the far shore?"
)


def by_file(write):
    def clean(rows, request, folder, **settings):
        write(folder / "corpus", rows)
        result = decontam_spark.run(folder / "corpus", output=folder / "out", **settings)
        assert decontam_spark.verify(result.output).ok
        return [row for some in rows_by_file(result.output).values() for row in some]

    return clean


def parquet(folder, rows):
    folder.mkdir()
    pq.write_table(pa.Table.from_pylist(rows), folder / "a.parquet")


def by_table(convert, back):
    return lambda rows, request, folder, **settings: back(decontaminate(convert(rows), **settings))


def from_pandas(frame):
    return pa.Table.from_pandas(frame, preserve_index=False).to_pylist()


def by_spark(rows, request, folder, **settings):
    from pyspark.sql import SparkSession

    parquet(folder / "corpus", rows)
    frame = SparkSession(request.getfixturevalue("spark")).read.parquet(str(folder / "corpus"))
    return [row.asDict(True) for row in decontaminate(frame, **settings).collect()]


def by_polars(rows, request, folder, **settings):
    import polars

    return decontaminate(polars.DataFrame(rows), **settings).to_dicts()


def by_dataset(rows, request, folder, **settings):
    import datasets

    return decontaminate(datasets.Dataset.from_list(rows), **settings).to_list()


def by_clean(rows, request, folder, **settings):
    return [piece for each in Decontaminator(**settings).clean(rows) for piece in each.pieces]


WAYS = [
    pytest.param(by_file(parquet), id="Parquet"),
    pytest.param(by_file(lambda folder, rows: write_lines(folder / "a.jsonl", *rows)), id="JSON Lines"),
    pytest.param(by_table(pa.Table.from_pylist, pa.Table.to_pylist), id="Arrow table"),
    pytest.param(by_table(pd.DataFrame, from_pandas), id="pandas"),
    pytest.param(by_spark, id="Spark frame"),
    pytest.param(by_clean, id="clean()"),
    pytest.param(by_polars, id="Polars", marks=pytest.mark.slow),
    pytest.param(by_dataset, id="datasets", marks=pytest.mark.slow),
]


@pytest.fixture(params=WAYS)
def clean(request, tmp_path):
    benchmark = write_benchmark(tmp_path / "sums.jsonl", FERRY, KILN, BELL)
    return lambda rows, **settings: request.param(rows, request, tmp_path, benchmark=benchmark, **settings)


def test_pages_with_other_fields_and_a_config_file_s_decisions(clean, tmp_path):
    (tmp_path / "marks.csv").write_text("decision,reason,source\nkeep,Ours,docs.example.org\n")
    settings = {"decisions": str(tmp_path / "marks.csv"), "id_column": "id", "source_column": "url"}
    (tmp_path / "run.toml").write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
    leak = page(FERRY)
    rows = [
        {"id": "twice", "text": leak, "html": f"<p>{leak}</p>", "url": "http://a.example.org/1"},
        {"id": "once", "text": leak, "html": "<p>Other words</p>", "url": "http://a.example.org/2"},
        {"id": "null", "text": None, "html": "<p>Nothing here</p>", "url": "http://a.example.org/3"},
        {"id": "kept", "text": page(KILN), "html": None, "url": "http://docs.example.org/4"},
    ]
    before, after = filler(250, "wa") + " ", leak[leak.index(" wb200") :]
    pieces = [
        rows[1] | {"text": before, "id": f"once#0-{len(before)}"},
        rows[1] | {"text": after, "id": f"once#{len(leak) - len(after)}-{len(leak)}"},
    ]
    assert clean(rows, config=tmp_path / "run.toml") == [*pieces, *rows[2:]]


def test_a_row_with_no_text_is_scanned_by_its_other_fields_and_dropped_whole(clean):
    rows = [
        {"text": "A clean page", "turns": None, "n": 0},
        {"text": None, "turns": [{"role": "user", "content": page(FERRY)}], "n": 1},
        {"text": "", "turns": [{"role": "user", "content": REWORDED}], "n": 2},
        {"text": " \n", "turns": [{"role": "user", "content": KILN}], "n": 2},
        {"text": "", "turns": [{"role": "user", "content": "A clean chat"}], "n": 3},
        {"text": page(KILN, after=0), "turns": None, "n": 4},
    ]
    assert clean(rows) == [rows[0], rows[4], rows[5] | {"text": filler(250, "wa") + " "}]


@pytest.mark.parametrize("named", [None, "*", "text", "question,answer"])
def test_questions_with_boolean_answers_however_their_columns_are_named(clean, named):
    rows = [
        {"question": f"{BELL['question']} or so they say", "answer": False},
        {"question": "is the tide out at noon", "answer": True},
        {"question": REWORDED, "answer": None},
    ]
    assert clean(rows, text_column=named) == [rows[1]]


def test_the_text_of_a_json_row_does_not_depend_on_its_neighbours(run, tmp_path):
    def tags(name, *others):
        row = {"note": "2020-01-01", "empty": [], "weight": 2.0, "sure": True, "question": FERRY}
        write_lines(tmp_path / name / "a.jsonl", *others, row)
        output = run(input=tmp_path / name, output=tmp_path / f"{name}-out", action="tag").output
        (tag,) = rows_by_file(output)["a.parquet"][-1]["contamination"]
        return tag["start"]

    start = len("2020-01-01\n2\ntrue\n")
    assert tags("alone") == tags("mixed", {"sure": "maybe"}) == tags("ordered", {"question": "Hello"}) == start


def test_turns_in_a_numpy_array_are_read_in_full(cleaner):
    turns = [{"role": "user", "content": FERRY if number == 1000 else "Hello"} for number in range(2000)]
    (cleaned,) = cleaner(FERRY).clean([{"messages": np.array(turns, object)}])
    assert cleaned.pieces == ()


def test_a_text_that_is_a_number_is_refused_as_in_a_file(cleaner):
    with pytest.raises(InputError, match="'text' that is not text, but int"):
        cleaner(FERRY).clean([{"text": 5}])


def test_a_pandas_column_of_mixed_types_changes_only_where_it_is_cut(benchmark):
    values = ["clean", None, 5, 2.5, ["a", "list"]]
    assert decontaminate(pd.DataFrame({"text": values}), benchmark)["text"].tolist() == values
    cleaned = decontaminate(pd.DataFrame({"text": [*values, page(FERRY, after=0)]}), benchmark)
    assert cleaned["text"].tolist() == [*values, filler(250, "wa") + " "]


def test_the_categories_of_a_pandas_frame_keep_no_removed_text(benchmark):
    kinds = pd.CategoricalDtype(["z unused", FERRY, "a clean question"], ordered=True)
    frame = pd.DataFrame({"question": pd.Series([FERRY, "a clean question"], dtype=kinds)})
    expected = pd.CategoricalDtype(["z unused", "a clean question"], ordered=True)
    assert decontaminate(frame, benchmark)["question"].dtype == expected
