"""Send the index and its models to each executor once. A broadcast would give every worker its own copy."""

import pickle
import re
import tarfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pyspark import SparkContext, SparkFiles

from decontam_spark.detect.index.stored import Index, write_index
from decontam_spark.executors.spark.context import scratch
from decontam_spark.native.ahead import compile_ahead
from decontam_spark.records import fingerprint
from decontam_spark.version import __version__

Shipment = tuple[str, dict[str, Any]]  # the index's file, and the fields of its `Resources`


class Courier(NamedTuple):
    """How files get to the executors of one kind of session."""

    folder: Path  # in which they may wait
    has: Callable[[str], bool]  # by name
    send: Callable[[Path], None]  # an archive is unpacked there
    shares_disk: bool = False


def courier_of_context(context: SparkContext) -> Courier:
    """Executors that join later fetch the files too, so those must last as long as the JVM, not as this process."""

    def has(name: str) -> bool:
        return any(file.endswith(f"/{name}") for file in (*context.listFiles, *context.listArchives))

    def send(path: Path) -> None:
        (context.addArchive if path.suffix == ".tar" else context.addFile)(str(path))

    is_local = bool(re.fullmatch(r"local(\[.*)?", context.master or ""))
    return Courier(Path(SparkFiles.getRootDirectory(), "decontam"), has, send, is_local)


def courier_of_connect(session: Any) -> Courier:
    sent = vars(session).setdefault("_decontam_artifacts", set())  # the server cannot be asked

    def send(path: Path) -> None:
        session.addArtifacts(str(path), archive=path.suffix == ".tar", file=path.suffix != ".tar")
        sent.add(path.name)
        path.unlink()

    return Courier(scratch(), sent.__contains__, send)


def _sent(courier: Courier, name: str, write: Callable[[Path], None]) -> str:
    if not courier.has(name):
        courier.folder.mkdir(exist_ok=True)
        write(unfinished := courier.folder / uuid.uuid4().hex)
        courier.send(unfinished.replace(courier.folder / name))
    return name


def _pack(folder: str, path: Path) -> None:
    with tarfile.open(path, "w", dereference=True) as archive:
        for each in Path(folder).iterdir():
            archive.add(each, each.name)


def _ship_model(courier: Courier, name: str) -> str:
    from decontam_spark.models import embedding as models

    models.require_libraries()
    model = models.Model(name)
    if courier.shares_disk:
        return model.folder
    return _sent(courier, f"decontam-{model.identity}.tar", partial(_pack, model.folder))


def ship(courier: Courier, index: Index) -> Shipment:
    if courier.shares_disk:
        compile_ahead()  # here the user can be told of it, whereas a worker has only Spark's log
    name = _sent(courier, f"decontam-{fingerprint(index.header.model_dump_json())}.index", partial(write_index, index))
    folders = {model: _ship_model(courier, model) for model in index.matching.models}
    return name, {"vectors": index.resources.vectors, "s3": index.resources.s3, "folders": folders}


def on_worker(function: Callable[..., Iterable[Any]], shipment: Shipment) -> Callable[..., Iterator[Any]]:
    """Wrap `function(index, ...)` so that it can be sent to a worker that may lack this package.

    The closure is pickled by value and refers to nothing of ours, so it can say what is missing. For
    the same reason, it asks for its other arguments only once the package has loaded.
    """
    payload, version = pickle.dumps(function), __version__

    def run(arguments: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        import socket
        import sys

        def carried(code: int, message: str) -> RuntimeError:
            return RuntimeError(f"{message} decontam-error:{code}:{message.encode(errors='replace').hex()};")

        try:
            from decontam_spark import version as installed
            from decontam_spark.errors import OUT_OF_MEMORY, DecontamError
            from decontam_spark.executors.spark.worker import received, settle

            if installed.__version__ != version:
                raise ImportError(f"it has version {installed.__version__}")
            work = pickle.loads(payload)
        except ImportError as error:
            raise carried(
                2,
                f"{sys.executable} on {socket.gethostname()} cannot load decontam-spark {version} ({error}). "
                "Install it on the workers, or send it with scripts/pack and --archives (docs/cluster.md).",
            ) from None
        try:
            yield from work(received(*shipment), *arguments())
            settle()
        except DecontamError as error:
            raise carried(error.exit_code, str(error)) from None
        except MemoryError:
            raise carried(DecontamError.exit_code, OUT_OF_MEMORY) from None

    return run
