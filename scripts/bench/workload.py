"""What the benchmarks share: synthetic benchmarks, and fair timing."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def median_seconds(
    *jobs: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """The jobs take turns, so that a slow minute slows them all. The first round only warms up."""
    seconds: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, times in zip(jobs, seconds, strict=True):
            began = clock()
            job()
            times.append(clock() - began)
    return [statistics.median(times[1:]) for times in seconds]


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
