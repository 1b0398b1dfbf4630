"""The scan against a plain Parquet copy, per core, in one run.

python scripts/bench/kernel.py CORPUS BENCHMARKS
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from workload import median_seconds

from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.config import Settings, load_settings
from decontam_spark.matchers.build import build_index
from decontam_spark.matchers.index import Index
from decontam_spark.stages.search import search
from decontam_spark.storage import Storage
from decontam_spark.text.tokens import as_texts


def copy_shard(shard: Path, folder: Path) -> None:
    source = pq.ParquetFile(shard)
    with pq.ParquetWriter(folder / shard.name, source.schema_arrow, compression="zstd", compression_level=1) as writer:
        for batch in source.iter_batches(batch_size=1000, use_threads=False):
            writer.write_batch(batch)


def text_of(shards: Sequence[Path]) -> list[pa.Array]:
    return [batch["text"] for shard in shards for batch in pq.ParquetFile(shard).iter_batches(1000, columns=["text"])]


def scanner(texts: Sequence[pa.Array], index: Index, settings: Settings) -> Callable[[], object]:
    """From decoded Arrow text to confirmed matches, each credited to its item."""
    return lambda: [list(search(as_texts(some), index, settings)) for some in texts]


def main(corpus: str, source: str) -> None:
    pa.set_cpu_count(1)
    shards = sorted(Path(corpus).rglob("*.parquet"))
    texts, benchmarks = text_of(shards), load_benchmarks(Storage(), [source], print)
    presets = [load_settings(preset=name) for name in ("classic", "default")]
    with tempfile.TemporaryDirectory() as folder:
        seconds = median_seconds(
            lambda: [copy_shard(shard, Path(folder)) for shard in shards],
            *(scanner(texts, build_index(benchmarks, settings), settings) for settings in presets),
        )
    megabytes = sum(some.nbytes for some in texts) / 1e6
    for name, taken in zip(("Parquet copy", "scan, classic", "scan, default"), seconds, strict=True):
        print(f"{name:14} {megabytes / taken:6.0f} MB/s per core  {seconds[0] / taken:4.1f}x")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
