"""The files that an output shows, and how a new set of them replaces the old."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from decontam_spark.errors import DecontamError
from decontam_spark.records import fingerprint
from decontam_spark.state.layout import KINDS, RUN, SUCCESS, Output, Stored
from decontam_spark.state.lock import Lease

MANIFEST = f"{RUN}/manifest.json"
_THREADS = 32


@dataclass(frozen=True, slots=True)
class OutputFile:
    digest: str  # a fingerprint of the input and the decisions that made it, and its name while staged
    size: int
    rows: int = 0


class Manifest(Stored):
    run: str = ""  # a fingerprint of everything that decides the output
    index: str = ""
    files: dict[str, OutputFile] = {}  # noqa: RUF012
    shards: list[str] = []  # noqa: RUF012
    benchmarks: dict[str, str] = {}  # noqa: RUF012

    @property
    def digests(self) -> set[str]:
        return {file.digest for file in self.files.values()}

    def intact(self, sizes: Mapping[str, int]) -> dict[str, OutputFile]:
        return {name: file for name, file in self.files.items() if sizes.get(name) == file.size}

    def distrusted(self) -> "Manifest":
        """Still the record of which files are ours, but no reason to keep any."""
        files = {name: replace(file, digest="") for name, file in self.files.items()}
        return self.model_copy(update={"run": "", "files": files})


@dataclass(frozen=True)
class DataFile:
    path: str
    size: int
    rows: int


class Success(Stored):
    run: str
    files: list[DataFile]


def stage(output: Output, name: str, content: bytes) -> OutputFile:
    """Stage a small file that the driver made."""
    digest = fingerprint(name, content.hex())
    output.storage.write(output.keyed("staging", digest), content)
    return OutputFile(digest, len(content))


def _each(lease: Lease, action: Callable[[str], None], names: Iterable[str]) -> None:
    def guarded(name: str) -> None:
        lease.require()
        action(name)

    pool = ThreadPoolExecutor(_THREADS)
    try:
        list(pool.map(guarded, names))
    finally:
        pool.shutdown(cancel_futures=True)


def publish(output: Output, lease: Lease, old: Manifest, new: Manifest, has_data: bool) -> None:
    """Only the driver does this, so an executor that outlives its driver cannot touch what readers see.

    A crash at any step leaves no `_SUCCESS`, and a manifest from which the next run can go on: a file is
    as the manifest says unless its digest is still in staging.
    """
    staged = output.keys("staging")
    moving = [name for name, file in new.files.items() if file.digest in staged]
    for name in moving:  # a second attempt at a task may have staged its own copy
        new.files[name] = replace(new.files[name], size=staged[new.files[name].digest])
    for name in new.files.keys() - set(moving):
        if name not in old.files or old.files[name].digest != new.files[name].digest:
            raise DecontamError(
                f"The staged copy of {name} is missing from {output.root}. "
                "On a cluster, use storage that every executor shares; then repeat the command."
            )

    storage = output.storage
    lease.renew()
    storage.delete(output.uri(SUCCESS))
    _each(lease, lambda name: storage.delete(output.uri(name)), old.files.keys() - new.files.keys())
    output.save(MANIFEST, new)
    _each(lease, lambda name: storage.move(output.keyed("staging", new.files[name].digest), output.uri(name)), moving)
    lease.renew()
    if has_data:
        data = [DataFile(name, file.size, file.rows) for name, file in new.files.items() if name.startswith("data/")]
        output.save(SUCCESS, Success(run=new.run, files=sorted(data, key=lambda file: file.path)), indent=1)


def sweep(output: Output, lease: Lease, keep: Iterable[str] = ()) -> None:
    """Delete the working files whose keys are not in `keep`."""
    wanted = set(keep)
    for kind in KINDS:
        names = output.sizes(f"{RUN}/{kind}")
        unwanted = [name for name in names if kind == "staging" or name.split("/")[-1].split(".")[0] not in wanted]
        _each(lease, lambda name: output.storage.delete(output.uri(name)), unwanted)
