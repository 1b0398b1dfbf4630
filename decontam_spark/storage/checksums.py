"""SHA-256 of stored bytes: of a whole file, or written inside the file that it covers."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from decontam_spark.records import FileInfo, Span
from decontam_spark.storage import Storage, blocks_of

_MARK = b"sha256:"
BLANK_SEAL = "sha256:" + "0" * 64


def checksum(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Hashing:
    """Writes a file, and takes its checksum while the bytes are in the processor's cache."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.digest, self.size = file, hashlib.sha256(), 0

    def write(self, *blocks: Any) -> None:
        for block in blocks:
            self.digest.update(block)
            self.size += self._file.write(block)


def stored_checksum(storage: Storage, file: FileInfo, span: Span | None = None) -> str:
    digest = hashlib.sha256()
    with storage.open(file) as source:
        for block in blocks_of(source, span or (0, file.size)):
            digest.update(block)
    return digest.hexdigest()


def sealed(content: bytes) -> bytes:
    """With the 64 digits after its last `sha256:` set to the checksum of all the rest."""
    before, mark, after = content.rpartition(_MARK)
    return before + mark + checksum(before + after[64:]).encode() + after[64:]


def sealed_blocks(before: Iterable[bytes], after: bytes) -> Iterator[bytes]:
    """As `sealed`, with the seal between the two."""
    digest = hashlib.sha256()
    for block in before:
        digest.update(block)
        yield block
    digest.update(after)
    yield _MARK + digest.hexdigest().encode() + after


def is_sealed(content: bytes) -> bool:
    return sealed(content) == content
