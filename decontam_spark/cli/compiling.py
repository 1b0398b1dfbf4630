"""While kernels compile: say so, and put the other cores to work."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from decontam_spark.cli.terminal import say
from decontam_spark.native.news import COMPILING, on_first_compile

_MOST_PROCESSES = 4  # with more, all would wait for the largest kernel


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_compiler() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "decontam_spark.native.ahead"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # so that it imports this very package
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)


@contextmanager
def compiling_on_all_cores() -> Iterator[None]:
    """Do nothing until a kernel is missing. The other processes end with the block."""
    with ExitStack() as stack:

        def begin() -> None:
            say(COMPILING, stderr=True)
            with suppress(OSError):  # this process can do it all
                for _ in range(min(_cores(), _MOST_PROCESSES) - 1):
                    stack.callback(stack.enter_context(_start_compiler()).kill)

        with on_first_compile(begin):
            yield
