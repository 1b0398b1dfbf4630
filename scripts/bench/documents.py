"""A worker's peak memory on very large documents and row groups, each with a leak. Needs Linux.

python scripts/bench/documents.py
"""

import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from workload import apart, random_texts, worker_peak, write_questions

MB = 1_000_000


def main(folder: Path) -> None:
    (leak,), words = random_texts(1, 40, seed=1), random_texts(1, 200_000, seed=2)[0][:MB]
    benchmark = write_questions(folder / "quiz.jsonl", [leak])

    def around(text: str, megabytes: int) -> str:
        return f"{text * (megabytes // 2)} {leak} {text * (megabytes // 2)}"

    cases = {
        "A small document": lambda: [leak],
        "100 MB": lambda: [around(words, 100)],
        "100 MB, in JSON Lines": lambda: [around(words, 100)],
        "100 MB without spaces, Latin": lambda: [around(words.replace(" ", "x"), 100)],
        "100 MB without spaces, Chinese": lambda: [around("山川河流" * (MB // 12), 100)],
        "300 MB": lambda: [around(words, 300)],
        "A row group of 2,300 documents of 1 MB": lambda: [leak, *(f"{number} {words}" for number in range(2300))],
    }
    for name, make in cases.items():
        shard = folder / ("shard.jsonl" if "JSON" in name else "shard.parquet")
        if "JSON" in name:
            shard.write_text(json.dumps({"text": make()[0]}))
        else:
            table = pa.table({"text": pa.array(make(), pa.large_string())})
            pq.write_table(table, shard, compression="zstd", write_batch_size=1, write_statistics=False)
            del table
        peak, leaks = apart(worker_peak, shard, benchmark)
        assert leaks == 1
        print(f"{name:40} {peak:6.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
