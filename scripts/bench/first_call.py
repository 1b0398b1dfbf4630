"""How long the first `decontam check` takes, with no kernel compiled, against a later one.

python scripts/bench/first_call.py [TURNS]

Each turn has empty caches of its own. The CPU time includes the other processes that compile.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

QUESTION = "A tram stops at {} halts on each of its 14 evening rounds of the old town. How often does it stop in all?"
WARM_CALLS = 5


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def check(folder: Path) -> tuple[float, float]:
    """Give the wall time and the CPU time of one call."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels"), "XDG_CACHE_HOME": str(folder / "indexes")}
    command = [sys.executable, "-m", "decontam_spark.cli.main", "check", "--benchmark", str(folder / "quiz.json")]
    began, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run([*command, QUESTION.format(17)], env=environment, capture_output=True, text=True)
    if done.returncode != 3:
        sys.exit(f"error: the check did not find its leak. {done.stderr}")
    return time.perf_counter() - began, cpu_seconds() - cpu


def turn() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        items = [{"question": QUESTION.format(halts), "answer": str(14 * halts)} for halts in (17, 23, 31)]
        (folder / "quiz.json").write_text(json.dumps(items))
        first, first_cpu = check(folder)
        warm, warm_cpu = map(statistics.median, zip(*(check(folder) for _ in range(WARM_CALLS)), strict=True))
    print(f"first {first:.1f} s ({first_cpu:.1f} s of CPU), warm {warm:.2f} s ({warm_cpu:.2f} s of CPU)")
    return first / warm


if __name__ == "__main__":
    ratios = [turn() for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3)]
    print(f"The first call takes {statistics.median(ratios):.1f} times a warm one, on {os.cpu_count()} cores.")
