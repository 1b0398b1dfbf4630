"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import sys
import time
from datetime import timedelta
from typing import Self

from rich.filesize import decimal
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from decontam_spark.cli.terminal import console, say, warn

_SECONDS_BETWEEN_LINES = 10


class TerminalProgress:
    def __init__(self) -> None:
        columns = (
            SpinnerColumn(),
            "{task.description}",
            BarColumn(20),
            TextColumn("{task.fields[pace]}"),
            TimeElapsedColumn(),
        )
        self._live = sys.stderr.isatty()
        self._bar = Progress(*columns, console=console(stderr=True), transient=True, disable=not self._live)
        self._task = self._bar.add_task("", pace="")
        self._name, self._total = "", 0
        self._began = self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def stage(self, name: str, total_bytes: int | None = None) -> None:
        self._name, self._total = name, total_bytes or 0
        self._began = self._last_line = time.monotonic()
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(name, total=total_bytes or None, pace="")
        if not self._live:
            say(f"{name} {decimal(total_bytes)}" if total_bytes else name, stderr=True)

    def advance(self, done_bytes: int) -> None:
        now, done = time.monotonic(), min(done_bytes, self._total)
        if not done:
            return
        rate = done / (now - self._began)
        left = timedelta(seconds=round((self._total - done) / rate))
        pace = f"{done / self._total:.0%} of {decimal(self._total)}, {decimal(int(rate))}/s, {left} left"
        self._bar.update(self._task, completed=done, pace=pace)
        if not self._live and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            say(f"{self._name}: {pace}", stderr=True)

    def warn(self, message: str) -> None:
        warn(message)
