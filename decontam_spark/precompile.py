"""Fill Numba's cache, so that an environment packed afterwards need not compile on every executor.

python -m decontam_spark.precompile
"""

import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.api import run

_LONG = " ".join(f"word{number}" for number in range(30))
_SHORT = {"question": "Who rang the harbour bell?", "answer": "The pilot"}


def precompile() -> None:
    texts = [
        f"{_LONG} and some words that stay",
        _LONG.replace("word9", "other").replace("word19", "other"),
        " ".join(_SHORT.values()),
        "other words " * 500,
    ]
    with tempfile.TemporaryDirectory() as scratch:
        corpus, benchmark = Path(scratch, "corpus.jsonl"), Path(scratch, "benchmark.json")
        corpus.write_text("\n".join(json.dumps({"text": text, "title": "Some words that stay"}) for text in texts))
        # The answer is new each time, since a cached index would leave out the kernels that build one.
        benchmark.write_text(json.dumps([{"question": _LONG, "answer": scratch}, _SHORT]))
        pq.write_table(pa.table({"text": texts}), shard := Path(scratch, "corpus.parquet"))
        for source in (corpus, shard):
            output = Path(scratch, f"from{source.suffix}")
            run(source, benchmark, output, matchers="ngram,fuzzy,minhash", window=1, min_piece=1)


if __name__ == "__main__":
    precompile()
