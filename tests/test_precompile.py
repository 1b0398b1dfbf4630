"""`precompile` leaves an executor no kernel to compile."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from tests.samples import FERRY, KILN, ROOT, SPEECH, SPEECH_ITEM, TIDES, page, write_benchmark, write_corpus

NEW_KERNELS = """
import gc, sys, decontam_spark
from decontam_spark.native.dispatch import Kernel
from decontam_spark.precompile import precompile

def in_use():
    kernels = [each for each in gc.get_objects() if isinstance(each, Kernel)]
    return {f"{each.__module__}.{each.__name__}{types}" for each in kernels for types in each.signatures}

precompile()
before = in_use()
benchmark, *corpora = sys.argv[1:]
for corpus in corpora:
    print(decontam_spark.run(corpus, benchmark, f"{corpus}.out").report.benchmarks[0].leaked_documents)
print(*sorted(in_use() - before), sep="\\n", end="")
"""


def test_a_default_run_needs_no_other_kernel(tmp_path):
    edited = FERRY.replace("the ", "that ").replace(" its ", " the ")
    texts = [page(KILN), edited, f"<h3>{TIDES['question']}</h3>", SPEECH, "渡船每次载 48 辆自行车吗？", "clean"]
    corpus = write_corpus(tmp_path / "corpus", texts)
    benchmark = write_benchmark(tmp_path / "quiz.jsonl", FERRY, KILN, TIDES, SPEECH_ITEM)
    shards = [tmp_path / "plain.parquet", tmp_path / "dictionary.parquet"]
    for shard in shards:
        table = pa.table({"text": texts, "id": range(len(texts)), "url": ["https://example.org/"] * len(texts)})
        pq.write_table(table, shard, use_dictionary=shard.stem == "dictionary")
    (lines := tmp_path / "lines.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in table.to_pylist()))
    command = [sys.executable, "-c", NEW_KERNELS, benchmark, corpus, lines, *shards]
    assert subprocess.check_output(command, cwd=ROOT, text=True).splitlines() == ["3"] * 4
