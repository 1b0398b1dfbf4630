"""Small corpora and benchmarks, written for these tests."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.storage.checksums import sealed

ROOT = Path(__file__).parents[1]

FERRY = (
    "A ferry carries 48 bicycles across the estuary on each of its 7 morning crossings. "
    "How many bicycles reach the far shore before noon?"
)
KILN = (
    "The potter fires her kiln twice a week and loses one glazed bowl in every nine. "
    "How many bowls survive out of 135 fired?"
)
KILN_SETUP = KILN.partition(" How")[0]  # which is a leak unless it is on many pages
KILN_VARIANT = KILN.replace("nine", "seven").replace("135", "154")
ORCHARD = (
    "An orchard keeper grafts twelve quince trees every spring and sells a third of them at the autumn fair. "
    "How many remain after five years?"
)
HINDI = "विद्यार्थी ने पुस्तकालय से बारह पुस्तकें लीं और सप्ताह के अन्त में पाँच लौटा दीं तो कितनी बचीं"
TIDES = {
    "question": "Which body chiefly causes ocean tides?",
    "choices": ["Jupiter's gravity", "The Moon", "Solar wind", "Distant comets"],
    "answer": "The Moon",
}
SPEECH = (
    "We who mend the nets have never asked the sea for mercy, only for a fair wind and an honest scale. "
    "Let the merchants keep their ledgers and their warm rooms above the quay, but let them not tell our children "
    "that hunger is the will of heaven, when the salt barrels stand full behind their locked doors all winter."
)
SPEECH_ITEM = {
    "question": f"{SPEECH}\nThe speaker most likely supported",
    "choices": ["price controls on grain", "a fishermen's cooperative", "higher harbour dues", "naval expansion"],
    "answer": "a fishermen's cooperative",
}


def filler(count, name="w"):
    """So many words that no benchmark has."""
    return " ".join(f"{name}{number}" for number in range(count))


def page(middle, before=450, after=450, name="w"):
    return f"{filler(before, name + 'a')} {middle} {filler(after, name + 'b')}".strip()


def write_benchmark(path, *items):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{"question": item} if isinstance(item, str) else item for item in items]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_shard(path, texts, row_group_size=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({**columns, "text": pa.array(texts, pa.string())}), path, row_group_size=row_group_size)
    return path


def write_lines(path, *rows):
    """Rows are objects, or the bytes of a line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join((row if isinstance(row, bytes) else json.dumps(row).encode()) + b"\n" for row in rows))
    return path


def write_corpus(folder, *shards):
    for number, texts in enumerate(shards):
        write_shard(folder / f"part-{number}.parquet", texts, doc=[f"{number}-{row}" for row in range(len(texts))])
    return folder


def write_mixed_corpus(folder, shards=6):
    """Leaks, clean rows, and an opening that is boilerplate only when all shards are counted together."""
    return write_corpus(
        folder, *([page(FERRY, name=f"s{n}"), f"clean {n}", KILN_SETUP, KILN_SETUP] for n in range(shards))
    )


def outcome(output):
    """Everything about an output that must not depend on how the run went."""
    listed = json.loads((Path(output) / "_SUCCESS").read_text())["files"]
    rows = rows_by_file(output)
    assert {file["path"]: file["rows"] for file in listed} == {f"data/{name}": len(rows[name]) for name in rows}
    assert all((Path(output) / file["path"]).stat().st_size == file["size"] for file in listed)
    tables = [sorted(evidence(output, table), key=str) for table in ("matches", "cuts", "boilerplate", "items")]
    if len({row["input"] for table in tables[:2] for row in table}) == 1:  # one input is named after where it lies
        tables[:2] = [[row | {"input": ""} for row in table] for table in tables[:2]]
    return rows, findings(output), tables


def rows_by_file(output):
    data = Path(output) / "data"
    return {
        str(path.relative_to(data)): pq.ParquetFile(path).read().to_pylist() for path in sorted(data.rglob("*.parquet"))
    }


def texts_of(output):
    return [row["text"] for rows in rows_by_file(output).values() for row in rows]


def evidence(output, table):
    path = Path(output) / "evidence" / table
    return pq.read_table(path if path.is_dir() else path.with_suffix(".parquet")).to_pylist()


def findings(output):
    """The parts of report.json that do not depend on how the run went."""
    report = json.loads((Path(output) / "report.json").read_text())
    return {name: report[name] for name in ("documents", "text", "benchmarks", "boilerplate_ngrams")}


def into(messages):
    """A `warn` that adds to this list."""
    return lambda message, _: messages.append(message)


def warnings_with(result, words):
    return [warning for warning in result.report.warnings if words in warning]


def marked_in(review):
    """The matches that `decontam review` marks in its left column, however it wrapped them."""
    cells = [line.split("│")[1] for line in review.splitlines() if line.startswith("│")]
    return re.findall("⟦(.*?)⟧", " ".join(" ".join(cells).split()))


def snapshot(folder):
    return {str(path): (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def as_if_made_in(folder, output):
    """Point a copy of a stored output at inputs in `folder`, in place of those that its release was given."""
    for path in output.glob("_run/*.json"):
        path.write_bytes(sealed(path.read_bytes().replace(b"/tmp/example", bytes(folder))))
