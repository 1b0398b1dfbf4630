"""Every speed figure, as a ratio of medians measured in this run. Needs Linux, two idle cores and 20 GB of disk.

python scripts/bench/speed.py PAGES BENCHMARKS [crawl|memory|peers|kernels|small|demo|shapes ...]

PAGES is a quoted pattern for Parquet files with a `text` column, such as 'pages/*.parquet'. `peers` runs each line of
the variable PEERS as a command, with a corpus, the benchmarks and an output folder as its last arguments. The command
must end by printing its rate, as in "4.5 MB/s".
"""

import functools
import glob
import itertools
import logging
import multiprocessing
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from crawl import COLUMNS, JSON_LINES, LARGE_GROUPS, SMALL_GROUPS, Layout, write_crawl
from workload import median_seconds, questions_with, random_texts, status_mb, worker_peak, write_questions

import decontam_spark
from decontam_spark.benchmarks.sources import load_benchmarks
from decontam_spark.detect.build import build_index, index_header
from decontam_spark.detect.find import find
from decontam_spark.executors.spark.context import spark_context
from decontam_spark.settings.fields import load_settings
from decontam_spark.settings.resolve import resolve
from decontam_spark.storage import Storage
from decontam_spark.text.tokens import as_texts

_FEW, _MANY, _TURNS = 2, 30, 5  # copies of the pages in each shard of a crawl, and turns that are timed
Row = tuple[str, str, float, str]  # measure, target, ratio, and the figures behind it
_EMPTY_JOB = """
import os, sys
from pyspark import SparkConf, SparkContext
os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
with SparkContext("local[*]", conf=SparkConf().set("spark.ui.enabled", "false")) as context:
    context.parallelize([1, 2], 2).map(lambda value: value).collect()
"""


@dataclass(frozen=True)
class Bench:
    shards: list[Path]
    benchmarks: str
    folder: Path

    @functools.cached_property
    def leaks(self) -> list[str]:
        loaded = load_benchmarks(Storage(), [self.benchmarks], print)
        return [item.question for each in loaded for item in each.items if len(item.question.split()) > 30]

    @functools.cached_property
    def pages(self) -> list[str]:
        return [text for shard in self.shards for text in pq.read_table(shard)["text"].to_pylist()]

    def crawl(self, copies: int, layout: Layout) -> Path:
        return write_crawl(self.folder / "in" / str(copies), self.pages, self.leaks, copies, layout)

    def clean(self, corpus: Path, output: Path, matchers: str | None = None) -> None:
        report = decontam_spark.run(corpus, self.benchmarks, output, matchers=matchers, **COLUMNS).report
        assert report.documents.cut + report.documents.dropped > 0


def re_encode(shard: Path, folder: Path) -> None:
    """Decode a shard and write it as zstd Parquet, on one core."""
    pa.set_cpu_count(1)
    if shard.suffix == ".parquet":
        source = pq.ParquetFile(shard)
        schema, batches = source.schema_arrow, source.iter_batches(batch_size=1000, use_threads=False)
    else:
        batches = pyarrow.json.open_json(shard, pyarrow.json.ReadOptions(use_threads=False, block_size=8 << 20))
        schema = batches.schema
    with pq.ParquetWriter(folder / shard.name, schema, compression="zstd", compression_level=1) as writer:
        for batch in batches:
            writer.write_batch(batch)


def crawl(bench: Bench) -> Iterator[Row]:
    """A job's time is that for many copies of the pages less that for few, so that starting it is left out."""
    output = bench.folder / "out"

    def tidy() -> None:
        """Or the kernel would write one job's files to disk during the next."""
        shutil.rmtree(output, ignore_errors=True)
        os.sync()

    def baseline(corpus: Path) -> None:
        output.mkdir()
        list(pool.map(re_encode, sorted(corpus.iterdir()), itertools.repeat(output)))

    cases = {SMALL_GROUPS: {None: 1.8, "ngram": 1.3}, LARGE_GROUPS: {None: 1.8}, JSON_LINES: {None: 2.2}}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool, spark_context("local[2]"):
        for layout, targets in cases.items():
            corpora = [bench.crawl(copies, layout) for copies in (_FEW, _MANY)]
            works = [baseline, *(functools.partial(bench.clean, output=output, matchers=each) for each in targets)]
            for work in works:  # which warms it up
                tidy()
                work(corpora[0])
            runs = [functools.partial(work, corpus) for work in works for corpus in corpora]
            seconds = median_seconds(*runs, rounds=_TURNS, clock=time.perf_counter, warm_up=False, tidy=tidy)
            plain, *ours = (many - few for few, many in zip(seconds[::2], seconds[1::2], strict=True))
            for (matchers, target), taken in zip(targets.items(), ours, strict=True):
                name = f"A crawl in {layout.name}, {matchers or 'default'}, against re-encoding it"
                yield name, f"at most {target}", taken / plain, f"{taken:.1f} s, {plain:.1f} s"
            shutil.rmtree(bench.folder / "in")


def _workers_peaks(job: Callable[[], None]) -> tuple[float, float]:
    """Give the most memory in MB that any of Spark's Python workers has: its own, and with the mapped files."""
    own = whole = 0.0
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job)
        while not wait([running], timeout=0.05).done:  # Linux records only the peak of the two together
            for each in psutil.Process().children(recursive=True):
                with suppress(psutil.Error, OSError, IndexError):  # it has ended
                    if "pyspark.daemon" in each.cmdline():
                        own, whole = max(own, status_mb("RssAnon", each.pid)), max(whole, status_mb("VmHWM", each.pid))
        running.result()
    return own, whole


def memory(bench: Bench) -> Iterator[Row]:
    """The index and the libraries are mapped files, which a machine holds once for all its workers."""
    peaks = []
    with spark_context("local[2]"):
        for copies in (_MANY, 10 * _MANY):
            corpus = bench.crawl(copies, SMALL_GROUPS)
            peaks.append(_workers_peaks(functools.partial(bench.clean, corpus, bench.folder / "out")))
            for name in ("in", "out"):
                shutil.rmtree(bench.folder / name)
    names = {"A worker's own peak memory on ten times the crawl": "under 400 MB", "The same with mapped files": ""}
    for (name, target), small, large in zip(names.items(), *peaks, strict=True):
        yield name, target, large / small, f"{large:.0f} MB, {small:.0f} MB"


def peers(bench: Bench) -> Iterator[Row]:
    """All get the same few pages, since some are slow. Rates are of text in memory, on one core."""
    rows = pq.read_table(bench.crawl(1, SMALL_GROUPS) / "0.parquet")[:2500].combine_chunks()
    (corpus := bench.folder / "pages").mkdir()
    pq.write_table(rows, corpus / "0.parquet")
    (seconds,) = median_seconds(functools.partial(_scanner([bench.benchmarks], "default"), rows["text"].chunks))
    ours = rows["text"].nbytes / 1e6 / seconds
    for number, command in enumerate(filter(None, os.environ.get("PEERS", "").splitlines())):
        arguments = [*shlex.split(command), str(corpus), bench.benchmarks, str(bench.folder / f"peer-{number}")]
        printed = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout
        rate = float(re.findall(r"([\d.]+) MB/s", printed)[-1])
        yield f"The default's rate against {arguments[-4]}'s", "", ours / rate, f"{ours:.1f} MB/s, {rate:.1f} MB/s"


def _scanner(
    sources: Sequence[str], preset: str, matchers: str | None = None
) -> Callable[[Sequence[pa.Array]], object]:
    """From decoded Arrow text to confirmed matches, each credited to its item."""
    loaded = load_benchmarks(Storage(), sources, print)
    matching = resolve(load_settings(preset=preset, matchers=matchers)).matching
    index = build_index(loaded, index_header(loaded, matching, preset))
    return lambda texts: [find(some, index, []) for some in map(as_texts, texts)]


def _in_script(texts: Sequence[pa.Array], letters: str, share: float) -> list[pa.Array]:
    pattern = re.compile(f"[{letters}]")
    found = [
        text
        for some in texts
        for text in some.to_pylist()
        if len(pattern.findall(text[:2000])) > share * len(text[:2000])
    ]
    return [pa.array(found)] * (1 + 30_000_000 // max(1, pa.array(found).nbytes)) if found else []


def kernels(bench: Bench) -> Iterator[Row]:
    pa.set_cpu_count(1)
    texts = [
        rows["text"] for shard in bench.shards for rows in pq.ParquetFile(shard).iter_batches(1000, columns=["text"])
    ]

    def rates(*runs: tuple[Callable[[Sequence[pa.Array]], object], Sequence[pa.Array]]) -> list[float]:
        seconds = median_seconds(*(functools.partial(*run) for run in runs))
        return [sum(some.nbytes for some in run[1]) / 1e6 / taken for run, taken in zip(runs, seconds, strict=True)]

    def row(name: str, target: str, ours: float, other: float) -> Row:
        return name, target, ours / other, f"{ours:.0f} MB/s, {other:.0f} MB/s"

    scans = {preset: _scanner([bench.benchmarks], preset, "ngram") for preset in ("classic", "default")}
    copied, classic, judged, default = rates(
        (lambda _: [re_encode(shard, bench.folder) for shard in bench.shards], texts),
        *((scan, texts) for scan in scans.values()),
        (_scanner([bench.benchmarks], "default"), texts),
    )
    yield row("Scan kernel, `classic`, against re-encoding", "at least 3", classic, copied)
    yield row("The same, default preset with `ngram` alone", "", judged, copied)
    yield row("The same, default preset and matchers", "", default, copied)

    english = _in_script(texts, "a-zA-Z", 0.7)
    scripts = {"Chinese": "\u4e00-\u9fff", "Russian": "а-я", "Hindi": "\u0900-\u097f"}
    others = {name: found for name, letters in scripts.items() if (found := _in_script(texts, letters, 0.4))}
    usual, *theirs = rates(*((scans["classic"], some) for some in (english, *others.values())))
    for name, rate in zip(others, theirs, strict=True):
        yield row(f"Scan kernel on {name}, against English", "at least 0.4", rate, usual)

    large = [bench.benchmarks, str(write_questions(bench.folder / "large.jsonl", questions_with(20_000_000)))]
    for preset, scan in scans.items():
        both = rates((_scanner(large, preset, "ngram"), texts), (scan, texts))
        yield row(f"Scan with 20 million more n-grams, `{preset}` with `ngram`", "at least 0.7", *both)


def small(bench: Bench) -> Iterator[Row]:
    rows = pq.read_table(bench.shards[0])
    sizes = itertools.accumulate(len(text.encode()) for text in rows["text"].to_pylist())
    pq.write_table(rows[: 1 + sum(size < 1e6 for size in sizes)], bench.folder / "small.parquet")
    benchmark = write_questions(bench.folder / "quiz.jsonl", bench.leaks[:1000])
    command = [sys.executable, "-m", "decontam_spark.cli.main", "run", "--input", bench.folder / "small.parquet"]
    command += ["--benchmark", benchmark, "--output", bench.folder / "out"]
    runs = [
        functools.partial(subprocess.run, [*command, *more], check=True, capture_output=True)
        for more in ([], ["--master", "local[2]"])
    ]
    tidy = functools.partial(shutil.rmtree, bench.folder / "out", ignore_errors=True)
    ours, spark = median_seconds(*runs, rounds=3, clock=time.perf_counter, tidy=tidy)
    yield (
        "A 1 MB job in process, against the same on Spark",
        "at most 0.3",
        ours / spark,
        f"{ours:.1f} s, {spark:.1f} s",
    )


def demo(bench: Bench) -> Iterator[Row]:
    commands = [Path(__file__).parents[1] / "demo.py", bench.folder / "demo"], ["-c", _EMPTY_JOB]
    runs = [
        functools.partial(subprocess.run, [sys.executable, *each], check=True, capture_output=True) for each in commands
    ]
    ours, empty = median_seconds(*runs, rounds=3, clock=time.perf_counter)
    yield (
        "The demo, against starting Spark and an empty job",
        "at most 1.5",
        ours / empty,
        f"{ours:.1f} s, {empty:.1f} s",
    )


def shapes(bench: Bench) -> Iterator[Row]:
    """Each at a tenth of its size and at full size. Linear is a ratio of 10 or less."""
    template, *items = random_texts(5001, 20, seed=3)
    templated = [f"{template} {item}" for item in items]
    opening = " ".join(items[0].split()[:15])
    cases: dict[str, Callable[[int], tuple[list[str], list[str]]]] = {
        "One phrase in a million documents": lambda tenths: (
            items,
            [f"{n} {opening}" for n in range(100_000 * tenths)],
        ),
        "An item 100,000 times in one document": lambda tenths: (items, [f"{items[0]}\n" * 10_000 * tenths]),
        "5,000 items on one template, all leaked": lambda tenths: (
            templated[: 500 * tenths],
            templated[: 500 * tenths] * 4,
        ),
        "50,000 documents that all leak": lambda tenths: (items, [f"{'word ' * 450}{item}" for item in items] * tenths),
    }
    for name, make in cases.items():
        seconds = []
        for tenths in (1, 1, 10):  # the first warms up
            questions, texts = make(tenths)
            pq.write_table(pa.table({"text": texts}), bench.folder / "shard.parquet")
            benchmark, began = write_questions(bench.folder / "quiz.jsonl", questions), time.process_time()
            worker_peak(bench.folder / "shard.parquet", benchmark)
            seconds.append(time.process_time() - began)
        yield f"{name}, against a tenth", "about 10", seconds[2] / seconds[1], f"{seconds[2]:.1f} s, {seconds[1]:.1f} s"


PARTS = {part.__name__: part for part in (crawl, memory, peers, kernels, small, demo, shapes)}

if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= PARTS.keys():
        sys.exit(__doc__)
    logging.disable()
    print("| Measure | Target | Ratio | From |\n|---|---|--:|---|")
    for part in sys.argv[3:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            for name, target, ratio, figures in PARTS[part](
                Bench(sorted(map(Path, glob.glob(sys.argv[1]))), sys.argv[2], Path(scratch))
            ):
                print(f"| {name} | {target} | {ratio:.2f} | {figures} |", flush=True)
