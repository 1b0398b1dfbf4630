"""Open what an earlier run or scan left in an output."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.config import Settings, load_settings
from decontam_spark.errors import InputError
from decontam_spark.matchers.index import Index, load_index
from decontam_spark.report.model import Report
from decontam_spark.state.claim import SETTINGS, StoredSettings
from decontam_spark.state.layout import REPORT, Output
from decontam_spark.state.manifest import MANIFEST, Manifest
from decontam_spark.storage import Storage, canonical


@dataclass(frozen=True)
class Finished:
    output: Output
    manifest: Manifest

    def _missing(self, name: str) -> InputError:
        return InputError(f"{self.output.uri(name)} is missing. Repeat the command that made this output.")

    def report(self) -> Report:
        if (report := self.output.load(REPORT, Report)) is None:
            raise self._missing(REPORT)
        return report

    def index(self) -> Index:
        return load_index(self.output.storage, self.output.keyed("indexes", self.manifest.index))

    def table(self, name: str) -> pa.Table:
        """One of the single files under evidence/: items, subsets or boilerplate."""
        content = self.output.storage.read(self.output.uri(f"evidence/{name}.parquet"))
        if content is None:
            raise self._missing(f"evidence/{name}.parquet")
        return pq.read_table(pa.BufferReader(content))

    def settings(self, config: Any = None, **changes: Any) -> Settings:
        """The settings that it was made with, but for these changes."""
        if (stored := self.output.load(SETTINGS, StoredSettings)) is None:
            raise self._missing(SETTINGS)
        asked = load_settings(config, **changes)
        given = {name: getattr(asked, name) for name in asked.model_fields_set}
        return load_settings(**stored.settings | given | {"output": self.output.root})


def open_output(location: str, s3_endpoint: str | None = None) -> Finished:
    output = Output(Storage.from_environment(s3_endpoint), canonical(location))
    if (manifest := output.load(MANIFEST, Manifest)) is None:
        raise InputError(f"{location} holds no finished run or scan. Give the --output of one, or let it finish.")
    return Finished(output, manifest)
