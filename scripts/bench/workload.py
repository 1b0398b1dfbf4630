"""What the benchmarks share: synthetic benchmarks, and fair timing."""

import json
import multiprocessing
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from decontam_spark.evidence.report.model import Report
from decontam_spark.executors.choice import InProcess
from decontam_spark.records import Progress
from decontam_spark.runs.run import Goal, clean
from decontam_spark.settings.fields import load_settings


def median_seconds(
    *jobs: Callable[[], object],
    rounds: int = 11,
    clock: Callable[[], float] = time.process_time,
    warm_up: bool = True,
    tidy: Callable[[], object] = lambda: None,
) -> list[float]:
    """The jobs take turns, so that a slow minute slows them all. `tidy` runs before each, off the clock."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + warm_up):
        for job, times in zip(jobs, seconds, strict=True):
            tidy()
            began = clock()
            job()
            times.append(clock() - began)
    return [statistics.median(times[warm_up:]) for times in seconds]


def random_texts(count: int, words: int, seed: int) -> list[str]:
    draws = np.random.default_rng(seed).integers(0, 50_000, (count, words))
    vocabulary = np.array([f"w{number:x}" for number in range(50_000)], object)
    return [" ".join(row) for row in vocabulary[draws]]


def write_questions(path: Path, questions: list[str]) -> Path:
    path.write_text("".join(json.dumps({"question": question}) + "\n" for question in questions))
    return path


def questions_with(ngrams: int) -> list[str]:
    """Questions that have this many distinct 13-grams between them."""
    return random_texts(ngrams // 100, 112, seed=1)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call in a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def status_mb(name: str, process: int | str = "self") -> float:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1000


def run_in_process(corpus: Path, benchmark: str | Path, **more: Any) -> Report:
    """Whatever its size."""
    with tempfile.TemporaryDirectory() as output:
        settings = load_settings(input=corpus, benchmark=benchmark, output=output, split_mb=1e9, **more)
        return clean(settings, Goal(), lambda _, advance: nullcontext(InProcess(advance)), Progress()).report


def worker_peak(shard: Path, benchmark: str | Path) -> tuple[float, int]:
    """The peak memory in MB, and the rows edited. Nothing is boilerplate, so that every match is cut."""
    documents = run_in_process(shard, benchmark, max_docs=10**9).documents
    return status_mb("VmHWM"), documents.cut + documents.dropped
