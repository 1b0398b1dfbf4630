"""A corpus in the shape of a web crawl: short pages, FineWeb's columns, Snappy, and a rare leak."""

import itertools
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

SHARDS, PAGES_TO_A_LEAK = 2, 2500
COLUMNS = {"id_column": "id", "source_column": "url"}
_HOSTS = 50_000


class Layout(NamedTuple):
    name: str
    ending: str
    group_rows: int = 0
    group_bytes: int = 0  # of text, where the rows are not given


SMALL_GROUPS = Layout("Parquet", "parquet", group_rows=1000)
LARGE_GROUPS = Layout("Parquet in row groups of 128 MB", "parquet", group_bytes=128 << 20)
JSON_LINES = Layout("jsonl.zst", "jsonl.zst")


def _copies(pages: Sequence[str], leaks: Iterator[str], shard: int) -> Iterator[pa.Table]:
    """Give all the pages again and again, each time in another order."""
    lots, numbers = random.Random(shard), itertools.count(shard << 32)
    while True:
        rows = []
        for text, number in zip(lots.sample(pages, len(pages)), numbers, strict=False):
            if lots.randrange(PAGES_TO_A_LEAK) == 0:
                middle = text.find("\n", len(text) // 2) % len(text)
                text = f"{text[:middle]}\n{next(leaks)}\n{text[middle:]}"
            rows.append(
                {
                    "text": text,
                    "id": f"<urn:uuid:{lots.getrandbits(128):032x}>",
                    "dump": "CC-MAIN-2024-10",
                    "url": f"https://site{lots.randrange(_HOSTS)}.example/pages/{number}",
                    "language_score": lots.random(),
                    "token_count": len(text) // 4,
                }
            )
        yield pa.Table.from_pylist(rows)


def _write_lines(path: Path, tables: Iterator[pa.Table]) -> None:
    with pa.CompressedOutputStream(path, "zstd") as stream:
        for table in tables:
            stream.write("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_pylist()).encode())


def _write_parquet(path: Path, tables: Iterator[pa.Table], layout: Layout) -> None:
    held = next(tables)
    step = layout.group_rows or layout.group_bytes * len(held) // held["text"].nbytes
    with pq.ParquetWriter(path, held.schema, compression="snappy") as writer:
        for table in tables:
            held = pa.concat_tables([held, table])
            if whole := len(held) - len(held) % step:
                writer.write_table(held[:whole], row_group_size=step)
                held = held[whole:]
        if len(held):
            writer.write_table(held, row_group_size=step)


def write_crawl(folder: Path, pages: Sequence[str], questions: Sequence[str], copies: int, layout: Layout) -> Path:
    """Write shards that each have so many copies of the pages. Every leak is another of the questions."""
    folder.mkdir(parents=True)
    leaks = itertools.cycle(random.Random(0).sample(questions, len(questions)))
    for shard in range(SHARDS):
        path, tables = folder / f"{shard}.{layout.ending}", itertools.islice(_copies(pages, leaks, shard), copies)
        if layout.ending == "parquet":
            _write_parquet(path, tables, layout)
        else:
            _write_lines(path, tables)
    return folder
