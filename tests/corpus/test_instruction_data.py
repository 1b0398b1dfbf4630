"""Fine-tuning data in the layouts and formats that people have, with no flags."""

import csv
import gzip
import io
import json
import sys
from unittest.mock import patch

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decontam_spark import Decontaminator, InputError, decontaminate
from decontam_spark.formats import whole
from decontam_spark.indexes import reading
from decontam_spark.rows.joining import joined_text, joined_texts
from decontam_spark.settings.specs import Columns
from tests.samples import FERRY, KILN, SPEECH, SPEECH_ITEM, evidence, page, write_benchmark, write_lines, write_shard

REWORDED = (
    "Each morning a ferry makes 7 crossings of the estuary, carrying 48 bicycles every time. By noon, how many "
    "bicycles has it taken to the far shore?"
)


def turns(speaker, said, *texts):
    return [{speaker: ("user", "assistant")[at % 2], said: text} for at, text in enumerate(texts)]


def with_tools(asked, reasoning, arguments, result):
    call = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": json.dumps({"q": arguments})}}
    return {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": asked}]},
            {"role": "assistant", "content": None, "reasoning_content": reasoning, "tool_calls": [call]},
            {"role": "tool", "content": result},
        ]
    }


LAYOUTS = {
    "alpaca": lambda a, b, c, d: {"system": a, "instruction": b, "input": c, "output": d},
    "sharegpt": lambda a, b, c, d: {"id": 7, "system": a, "conversations": turns("from", "value", b, c, d)},
    "openai": with_tools,
    "preference": lambda a, b, c, d: {
        "prompt": a,
        "chosen": turns("role", "content", b, c),
        "rejected": {"from": "gpt", "value": d},
    },
    "maths": lambda a, b, c, d: {"problem": a, "solution": b, "meta": {"hints": [c, d], "level": 2.5}},
}


def rows_of(layout):
    """Three clean rows; and those with a leak in each field between them, and a rewording."""
    clean = [LAYOUTS[layout](*(f'Plain "text", {row}\nof café {at}' for at in range(4))) for row in range(3)]
    leaking = [LAYOUTS[layout](*(FERRY if at == place else "Fine." for at in range(4))) for place in range(4)]
    return clean, [clean[0], *leaking[:2], clean[1], *leaking[2:], clean[2], LAYOUTS[layout]("Hi.", REWORDED, "", "")]


def as_csv(rows, **options):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def clean(cli, tmp_path, benchmark):
    """Run with no flag but these, check the output, and give its data folder and the warnings."""

    def clean(*flags):
        status, _, warned = cli(
            "run", "--input", tmp_path / "corpus", "--benchmark", benchmark, "--output", tmp_path / "out", *flags
        )
        assert status == 0, warned
        assert cli("verify", tmp_path / "out")[0] == (3 if "tag" in flags else 0)
        return tmp_path / "out/data", "\n".join(json.loads((tmp_path / "out/report.json").read_text())["warnings"])

    return clean


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["train.json", "train.jsonl"])
def test_each_layout_loses_exactly_its_leaking_rows(clean, tmp_path, layout, name):
    kept, rows = rows_of(layout)
    if name.endswith("l"):
        write_lines(tmp_path / "corpus" / name, *rows)
        data, warned = clean("--output-format", "same")
        assert list(map(json.loads, (data / name).read_text().splitlines())) == kept
    else:
        save(tmp_path / "corpus" / name, json.dumps(rows, indent=2))
        data, warned = clean()
        assert (data / name).read_text() == json.dumps(kept, indent=2).replace("}\n]", "}]\n")
    assert f"all of each row is scanned ({', '.join(name for name in rows[0] if name != 'id')})" in warned


@pytest.mark.parametrize("layout", ["alpaca", "sharegpt", "preference", "maths"])
@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.feather"])
def test_typed_formats_keep_their_layout_and_hold_no_leak(clean, tmp_path, layout, name):
    kept, rows = rows_of(layout)
    table, path = pa.Table.from_pylist(rows), tmp_path / "corpus" / name
    save(path, b"")
    if name == "a.parquet":
        pq.write_table(table, path)
    else:
        with (pa.ipc.new_stream if name == "a.arrow" else pa.ipc.new_file)(str(path), table.schema) as writer:
            writer.write_table(table, 3)
    read = {"a.parquet": pq.read_table, "a.arrow": lambda path: pa.ipc.open_stream(path).read_all()}
    path = clean()[0] / name
    assert read.get(name, lambda path: pa.ipc.open_file(path).read_all())(path).to_pylist() == kept
    assert b"bicycles" not in path.read_bytes()


SAVED_AS = {
    "plain": ("a.csv", lambda rows: as_csv(rows, lineterminator="\n")),
    "Excel": ("a.CSV", lambda rows: as_csv(rows).encode("utf-8-sig")),
    "semicolons": ("a.csv", lambda rows: as_csv(rows, delimiter=";").encode("cp1252")),
    "declared": ("a.csv", lambda rows: "sep=|\r\n" + as_csv(rows, delimiter="|")),
    "Unicode text": ("a.tsv", lambda rows: as_csv(rows, delimiter="\t").encode("utf-16")),
    "titled": ("a.csv", lambda rows: "Training rows\r\n,,,\r\n" + as_csv(rows) + ",,,\r\n\r\n"),
    "packed": ("a.csv.gz", lambda rows: gzip.compress(as_csv(rows, quoting=csv.QUOTE_ALL).encode())),
    "PowerShell": ("a.json", lambda rows: json.dumps(rows, indent=4).replace("\n", "\r\n").encode("utf-16")),
    "Notepad": ("a.json", lambda rows: json.dumps(rows, ensure_ascii=False).encode("utf-8-sig")),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_files_as_spreadsheets_and_windows_save_them(clean, tmp_path, how):
    (name, content), (kept, rows) = SAVED_AS[how], rows_of("alpaca")
    save(tmp_path / "corpus" / name, content(rows))
    data, warned = clean()
    text = pa.input_stream(data / name).read().decode()
    delimiter = text[len("system")] if how != "packed" else ","
    found = json.loads(text) if "json" in name else list(csv.DictReader(io.StringIO(text, ""), delimiter=delimiter))
    assert found == kept and ("title above" in warned) == (how == "titled")
    assert sorted({match["row"] for match in evidence(tmp_path / "out", "matches")}) == [1, 2, 4, 5, 7]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.feather"])
@pytest.mark.parametrize("action", ["excise", "tag"])
def test_a_text_column_is_cut_or_tagged_in_its_own_format(clean, tmp_path, name, action):
    rows, path = [{"id": "a", "Text": page(FERRY)}, {"id": "b", "Text": "clean"}], tmp_path / "corpus" / name
    save(path, as_csv(rows) if name == "a.csv" else json.dumps(rows))
    if name == "a.feather":
        pa.feather.write_feather(
            pa.Table.from_pylist(rows).cast(pa.schema({"id": "string", "Text": pa.dictionary("int8", "string")})), path
        )
    path = clean("--id-column", "id", "--action", action)[0] / name
    read = {"a.csv": lambda: csv.DictReader(path.open()), "a.json": lambda: json.loads(path.read_text())}
    found = list(read.get(name, lambda: pa.ipc.open_file(path).read_all().to_pylist())())
    if action == "tag":
        assert ["copy" in str(row["contamination"]) for row in found] == [True, False]
    else:
        assert [row["id"][:2] for row in found] == ["a#", "a#", "b"] and b"bicycles" not in path.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", 'q,a\none,two\n"three,four\n', "a.csv, line 3 has broken quoting"),
        ("a.csv", "q,a\none,two\nthree,four,five\nsix,seven\n", "a.csv, line 3 has more cells"),
        ("a.csv", f"{FERRY},336\n{KILN},120\n", "looks like data, not a header"),
        ("a.json", '[{"q": "one"}, {"q": "two"}, {"q": "thr', "a.json is not one whole JSON array: it breaks at row 2"),
        ("a.json", '[{"q": "one"}, 2]', "a.json, row 1 is not a JSON object"),
        ("a.json", '[{"q": "one"}] [{"q": "two"}]', "not one whole JSON array"),
        ("a.arrow", "not Arrow at all", "a.arrow is truncated, corrupt or not Arrow"),
    ],
)
def test_bad_input_names_the_file_and_the_row(run, tmp_path, name, content, said):
    save(tmp_path / "corpus" / name, content)
    with pytest.raises(InputError, match=said):
        run()


def test_a_file_that_must_be_held_whole_has_a_limit(run, tmp_path):
    save(tmp_path / "corpus/a.csv.gz", gzip.compress(b"q,a\n" * 1000))
    with patch.object(whole, "MOST_HELD_BYTES", 2000), pytest.raises(InputError, match="limit for its format"):
        run()


def test_small_formats_beside_large_ones_are_cleaned_too(clean, tmp_path):
    write_shard(tmp_path / "corpus/a.parquet", ["clean"])
    save(tmp_path / "corpus/labels.json", '[{"text": "x"}]')
    save(tmp_path / "corpus/counts.csv", "text\nx\n")
    data, warned = clean()
    assert sorted(path.name for path in data.iterdir()) == ["a.parquet", "counts.csv", "labels.json"]
    assert "3 inputs" in warned


@pytest.mark.parametrize(
    ("values", "warns"), [(["a", ["b"]], True), ([1, 2.5], True), ([1.0, 2.5], False), ([1, None], False)]
)
def test_a_change_of_type_is_warned_of(clean, tmp_path, values, warns):
    write_lines(tmp_path / "corpus/a.jsonl", *({"text": "clean", "extra": value} for value in values))
    assert ("values of extra become" in (warned := clean()[1])) == ("--output-format same" in warned) == warns


def test_an_output_that_took_only_its_chat_column_is_updated_so(run, tmp_path):
    write_lines(tmp_path / "corpus/a.jsonl", {"messages": turns("role", "content", FERRY)}, {"messages": []})
    run(text_column="messages")
    assert run().up_to_date


SCALARS = st.none() | st.text("ab \n", max_size=4)


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "a": SCALARS,
                "b": st.none()
                | st.lists(
                    st.none()
                    | st.fixed_dictionaries(
                        {
                            "role": st.sampled_from(["user", "x" * 21]),
                            "c": st.lists(SCALARS, max_size=2),
                            "n": st.none() | st.integers(0, 9),
                        }
                    ),
                    max_size=3,
                ),
            }
        ),
        min_size=2,
        max_size=5,
    )
)
def test_joining_all_rows_at_once_gives_the_words_of_joining_each(rows):
    batch = pa.RecordBatch.from_pylist(rows)[1:]
    for names in (("*",), ("b.c[]",), ("b", "a")):
        found = [sorted((text or "").split()) for text in joined_texts(batch, Columns(names)).to_pylist()]
        assert found == [sorted(joined_text(row, Columns(names)).split()) for row in rows[1:]]


def test_check_gives_the_verdict_the_item_the_words_and_the_reason(cli, tmp_path, monkeypatch):
    benchmark = write_benchmark(tmp_path / "quiz.jsonl", FERRY, SPEECH_ITEM)
    status, out, _ = cli("check", "--benchmark", benchmark, f"[bold]\x1b[2J\n{REWORDED}")
    assert status == 3 and all(each in out for each in ("Leak: quiz, item 0", FERRY, REWORDED[:-1], "The same problem"))
    assert "\x1b" not in out
    with patch.object(reading, "read_benchmarks", side_effect=AssertionError):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SPEECH.encode("utf-16"))))
        status, out, _ = cli("check", "--benchmark", benchmark, "--json", "-")
        assert (status, json.loads(out)["leak"], json.loads(out)["nearest"]["kind"]) == (0, False, "source")
        status, out, _ = cli("check", "--benchmark", benchmark, "The ferry over the estuary is late.")
        assert status == 0 and "Nearest: quiz, item 0" in out and "Too little of the question" in out
        assert cli("check", "--benchmark", benchmark, "xyzzy")[:2] == (0, "No leak.\n")
    write_benchmark(benchmark, KILN)
    assert [cli("check", "--benchmark", benchmark, text)[0] for text in (FERRY, KILN, " ")] == [0, 3, 2]


@pytest.mark.parametrize("items", [[{"question": FERRY}], {"benchmark": [FERRY]}])
def test_rows_messages_and_items_from_memory(items):
    cleaner, row = Decontaminator(items), {"text": page(FERRY), "url": "u"}
    values = [{"prompt": "Hello", "chosen": "Hi"}, turns("role", "content", "Hi", REWORDED), row, FERRY, None]
    found = cleaner.clean(values)
    assert [len(each.pieces) for each in found] == [1, 0, 2, 0, 1] and found[0].pieces == (values[0],)
    assert found[1].leaks[0]["item_text"] == FERRY and found[2].pieces[0]["url"] == "u"
    assert cleaner.check(values[1]).leaks[0]["matched"] == REWORDED[:-1]
    assert cleaner.check("A ferry carries bicycles.").nearest["item_text"] == FERRY


def test_an_arrow_table_is_cleaned_without_spark(benchmark):
    kept, rows = rows_of("preference")
    assert decontaminate(pa.Table.from_pylist(rows), benchmark).to_pylist() == kept
    assert decontaminate(pa.table({"text": [page(FERRY), "clean"], "n": [1, 2]}), benchmark)["n"].to_pylist() == [
        1,
        1,
        2,
    ]


@pytest.mark.slow
def test_frames_and_data_sets_come_back_as_they_were_given(benchmark):
    import datasets
    import pandas
    import polars

    kept, rows = rows_of("openai")
    frame = decontaminate(pandas.DataFrame(rows, index=list("abcdefgh")), benchmark)
    assert (list(frame.index), frame.to_dict("records")) == (list("adg"), kept)
    kept, rows = rows_of("sharegpt")
    assert decontaminate(polars.DataFrame(rows), benchmark).to_dicts() == kept
    assert decontaminate(datasets.Dataset.from_list(rows), benchmark).to_list() == kept
    pages = {"text": [page(FERRY), "clean"], "label": [1, 0]}
    labelled = datasets.Dataset.from_dict(pages).cast_column("label", datasets.ClassLabel(names=["no", "yes"]))
    for given_table in (labelled, pandas.DataFrame(pages), polars.DataFrame(pages)):
        cut, tagged = (decontaminate(given_table, benchmark, action=action) for action in ("excise", "tag"))
        assert type(cut) is type(tagged) is type(given_table) and list(cut["label"]) == [1, 1, 0]
        assert "bicycles" not in "".join(cut["text"]) and list(map(len, tagged["contamination"])) == [1, 0]
    assert decontaminate(labelled, benchmark).features == labelled.features


@pytest.mark.slow
@pytest.mark.parametrize("splits", [False, True])
def test_a_saved_data_set_opens_from_disk_again(clean, tmp_path, splits):
    import datasets

    kept, rows = rows_of("sharegpt")
    saved = datasets.Dataset.from_list(rows)
    (datasets.DatasetDict(train=saved, test=saved.select([0, 1])) if splits else saved).save_to_disk(
        tmp_path / "corpus", **({} if splits else {"num_shards": 2})
    )
    before = datasets.load_from_disk(tmp_path / "corpus")
    before.map(lambda row: {"copied": row["system"]})  # which leaves a cache file beside the shards
    after = datasets.load_from_disk(clean()[0])
    assert not splits or after["test"].to_list() == kept[:1]
    before, after = (each["train"] if splits else each for each in (before, after))
    assert after.to_list() == kept and after._fingerprint != before._fingerprint


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.tsv", "a.jsonl", "a.arrow"])
def test_the_output_loads_in_datasets(clean, tmp_path, name):
    import datasets

    (kept, rows), path = rows_of("alpaca"), tmp_path / "corpus" / name
    lines = "\n".join(map(json.dumps, rows))
    save(
        path, {"a.json": json.dumps(rows), "a.jsonl": lines}.get(name) or as_csv(rows, delimiter=",\t"[name == "a.tsv"])
    )
    if name == "a.arrow":
        pa.feather.write_feather(pa.Table.from_pylist(rows), path)
    clean()
    assert datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))["train"].to_list() == kept
