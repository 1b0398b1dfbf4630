"""The benchmarks that are known by name. The list itself is catalogue.toml."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from decontam_spark.benchmarks.fields import Given
from decontam_spark.benchmarks.hub import HubSource


@dataclass(frozen=True)
class Listed:
    rows: int
    gated: bool
    fields: Given
    source: HubSource


@dataclass(frozen=True)
class Catalogue:
    benchmarks: Mapping[str, Listed]
    suites: Mapping[str, list[str]]

    def names_for(self, name: str) -> list[str]:
        name = name.lower().replace("_", "-")
        return self.suites.get(name) or ([name] if name in self.benchmarks else [])


@functools.cache
def catalogue() -> Catalogue:
    data = tomllib.loads((files("decontam_spark.benchmarks") / "catalogue.toml").read_text("utf-8"))
    benchmarks = {
        name: Listed(entry.pop("rows"), entry.pop("gated", False), entry.pop("fields", {}), HubSource(**entry))
        for name, entry in data["benchmarks"].items()
    }
    return Catalogue(benchmarks, data["suites"])
