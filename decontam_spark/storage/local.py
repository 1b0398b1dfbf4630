"""The local disk, or anything mounted like one."""

import atexit
import functools
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from decontam_spark.records import FileInfo

BROKEN_LINK = "broken link"  # as a version
_LARGE_BYTES = 1 << 20


def temporary_beside(uri: str) -> Path:
    """A hidden name in the same folder, from which a rename is atomic."""
    folder = Path(uri).parent
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".{uuid.uuid4().hex}.tmp"


def cache_folder() -> Path:
    """Private, since it holds benchmarks' text."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "decontam-spark")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@functools.cache
def writable(folder: str) -> str:
    """That folder, or else one that lasts as long as this process. A YARN container cannot write to its home."""
    with suppress(OSError):
        Path(folder).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return folder
    spare = tempfile.mkdtemp(prefix="decontam-")
    atexit.register(shutil.rmtree, spare, ignore_errors=True)
    return spare


def _info(uri: str, status: os.stat_result) -> FileInfo:
    # Copying tools restore the modification time; nothing can restore the change time.
    return FileInfo(uri, status.st_size, f"{status.st_mtime_ns}-{status.st_ctime_ns}")


def _sync(path: str | Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@functools.cache
def _background(process: int) -> ThreadPoolExecutor:
    """One that lasts, since a busy machine is slow to start a thread. A forked process needs its own."""
    return ThreadPoolExecutor(1)


def _hurry_to_disk(path: str) -> None:
    """So that `move` seldom waits. The file itself is not synced here, since a failure is reported only once."""
    with suppress(OSError):  # it may have been moved meanwhile
        with open(path, "rb") as written:
            os.posix_fadvise(written.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        _sync(Path(path).parent)  # which empties the disk's own cache


class LocalFiles:
    def stat(self, uri: str) -> FileInfo | None:
        try:
            status = os.stat(uri)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return _info(uri, status) if stat.S_ISREG(status.st_mode) else None

    def walk(self, folder: str, above: frozenset[str] = frozenset()) -> Iterator[FileInfo]:
        real = os.path.realpath(folder)
        if real in above or not os.path.isdir(real):  # a link back up would never end
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    yield from self.walk(entry.path, above | {real})
                elif file := self.stat(entry.path):
                    yield file
                elif entry.is_symlink():
                    yield FileInfo(entry.path, 0, BROKEN_LINK)  # reading it fails, instead of skipping it

    def open(self, file: FileInfo) -> pa.NativeFile:
        return pa.OSFile(file.uri)

    def read(self, uri: str) -> bytes | None:
        try:
            return Path(uri).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def put(self, local: Path, uri: str) -> None:
        is_large = local.stat().st_size > _LARGE_BYTES
        local.replace(uri)
        if is_large and hasattr(os, "posix_fadvise"):
            _background(os.getpid()).submit(_hurry_to_disk, uri)

    def create(self, uri: str, content: bytes) -> bool:
        Path(uri).parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(uri, "xb") as file:
                file.write(content)
        except FileExistsError:
            return False
        return True

    def move(self, source: str, target: str) -> None:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        _sync(source)  # or a power cut could leave the new name on an empty file
        for folder, _, _ in os.walk(target, topdown=False):  # left empty by an input folder that has become a file
            os.rmdir(folder)
        os.replace(source, target)

    def delete(self, uri: str) -> None:
        Path(uri).unlink(missing_ok=True)
        if "=" in Path(uri).parent.name:
            with suppress(OSError):  # an empty folder would still be listed as a Hive partition
                Path(uri).parent.rmdir()
