"""Keep compiled kernels in files, for all the processes of a machine."""

import fcntl
import functools
import hashlib
import os
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from decontam_spark.storage.local import cache_folder
from decontam_spark.version import __version__

_INSTALLED = Path(__file__).parents[1] / "__pycache__"


def _chosen() -> Path:
    """Give the folder that the user names, or else the installation's, which may be filled and read-only."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or _INSTALLED)


def _at_home() -> Path:
    return cache_folder() / f"{__version__}-kernels"


def _temporary() -> Path:
    """Give a folder that is the user's alone. Whoever could write in it could run code as the user."""
    folder = Path(tempfile.gettempdir(), f"decontam-spark-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder / f"{__version__}-kernels"


@functools.cache
def writable_folder() -> Path | None:
    """Choose where new kernels go. With nowhere, each process compiles its own."""
    for place in (_chosen, _at_home, _temporary):
        with suppress(OSError, RuntimeError):  # the latter if the user has no home
            (folder := place()).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


class Slot:
    """The place of one compiled version of a kernel. What has another stamp is stale, and is written over."""

    def __init__(self, kernel: str, version: str, stamp: bytes) -> None:
        self._name = f"{kernel}-{hashlib.sha256(version.encode()).hexdigest()[:24]}.nbc"
        self._stamp = stamp

    def read(self) -> bytes | None:
        for place in (_chosen, writable_folder):
            with suppress(OSError):
                if folder := place():
                    stored = (folder / self._name).read_bytes()
                    if stored[:32] == self._seal(code := stored[32:]):
                        return code
        return None

    def write(self, code: bytes) -> None:
        if folder := writable_folder():
            unfinished = folder / f"{uuid.uuid4().hex}.tmp"
            with suppress(OSError):  # a full disk costs time, and nothing else
                try:
                    unfinished.write_bytes(self._seal(code) + code)
                    unfinished.replace(folder / self._name)
                finally:
                    unfinished.unlink(missing_ok=True)

    @contextmanager
    def claimed(self, wait: bool) -> Iterator[None]:
        """Be the one process that compiles this. If another is, wait for it, or raise `BlockingIOError`."""
        with ExitStack() as stack:
            if folder := writable_folder():
                try:
                    lock = os.open(folder / f"{self._name}.lock", os.O_RDWR | os.O_CREAT, 0o666)
                    stack.callback(os.close, lock)
                    fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise
                except OSError:  # some file systems have no locks, so that work may be done twice
                    pass
            yield

    def _seal(self, code: bytes) -> bytes:
        """Cover the code too, since a file that a crash left damaged must not be run."""
        return hashlib.sha256(self._stamp + code).digest()
