"""What a matched and cut document costs, beyond a clean one, beside another checkout in the same run.

python scripts/bench/per_leak.py [OTHER_CHECKOUT]

It uses only the public interface, so the other may be any release. The time is the wall time on one Spark core.
"""

import json
import logging
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

DOCUMENTS = 20_000


def milliseconds() -> float:
    from pyspark.sql import SparkSession

    import decontam_spark

    def words(count: int) -> str:
        return " ".join(f"w{draw.randrange(50_000):x}" for _ in range(count))

    def seconds(name: str) -> float:
        began = time.perf_counter()
        report = decontam_spark.run(folder / name, folder / "b.jsonl", tempfile.mkdtemp(dir=folder), spark=spark).report
        assert report.documents.cut == (DOCUMENTS if name == "leaking.parquet" else 1)
        return time.perf_counter() - began

    draw = random.Random(1)
    items, filler = [words(20) for _ in range(5000)], "word " * 450
    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "b.jsonl").write_text("".join(json.dumps({"question": item}) + "\n" for item in items))
        # The clean file has one leak, so that neither is simply copied.
        endings = {
            "leaking": items * (DOCUMENTS // len(items)),
            "clean": [items[0], *map(words, [20] * (DOCUMENTS - 1))],
        }
        for name, some in endings.items():
            pq.write_table(pa.table({"text": [f"{filler} {each}" for each in some]}), folder / f"{name}.parquet")
        extra = [seconds("leaking.parquet") - seconds("clean.parquet") for _ in range(4)]
    return 1000 * statistics.median(extra[1:]) / DOCUMENTS


if __name__ == "__main__":
    logging.disable()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    if not sys.argv[1:]:
        print(milliseconds())
        sys.exit()
    here = Path(__file__).resolve()
    ours, theirs = (
        float(subprocess.check_output([sys.executable, here], cwd=root, env=os.environ | {"PYTHONPATH": str(root)}))
        for root in (here.parents[2], Path(sys.argv[1]).resolve())
    )
    print(f"{ours:.3f} ms against {theirs:.3f} ms: {ours / theirs:.2f}")
