"""Where everything lives in an output.

Tasks write only under `_run/`, to names that are fingerprints of the content. So a retried task, a
speculative one, or one that outlived its driver can only write what is already right for that name.
"""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from decontam_spark.errors import InputError
from decontam_spark.storage import Storage

FORMAT = 1
SUCCESS, REPORT, RUN = "_SUCCESS", "report.json", "_run"
# Their extensions are ones that no glob for training data picks up.
KINDS = {"indexes": "index", "scans": "scan", "receipts": "receipt", "staging": "staged"}


class Stored(BaseModel):
    """A JSON file of ours."""

    format: int = FORMAT


Record = TypeVar("Record", bound=Stored)


@dataclass(frozen=True)
class Output:
    storage: Storage
    root: str

    def uri(self, name: str) -> str:
        return f"{self.root}/{name}"

    def keyed(self, kind: str, key: str) -> str:
        return self.uri(f"{RUN}/{kind}/{key}.{KINDS[kind]}")

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The files below `folder`, by their names below the root."""
        files = self.storage.walk(self.uri(folder) if folder else self.root)
        return {file.uri[len(self.root) + 1 :]: file.size for file in files}

    def keys(self, kind: str) -> dict[str, int]:
        """The key and size of each stored file of a kind."""
        folder, ending = f"{RUN}/{kind}", f".{KINDS[kind]}"
        sizes = self.sizes(folder).items()
        return {name[len(folder) + 1 : -len(ending)]: size for name, size in sizes if name.endswith(ending)}

    def load(self, name: str, kind: type[Record]) -> Record | None:
        content = self.storage.read(self.uri(name))
        if content is None:
            return None
        try:
            if Stored.model_validate_json(content).format > FORMAT:
                raise InputError(f"{self.uri(name)} was written by a newer decontam-spark. Upgrade this one.")
            return kind.model_validate_json(content)
        except ValidationError:
            raise InputError(f"{self.uri(name)} is damaged. Restore it, or run into a new --output.") from None

    def save(self, name: str, record: Stored, indent: int | None = None) -> None:
        # By way of staging, so that a crash leaves no temporary file where readers look.
        staged = self.keyed("staging", name.replace("/", "-"))
        self.storage.write(staged, record.model_dump_json(indent=indent).encode())
        self.storage.move(staged, self.uri(name))
