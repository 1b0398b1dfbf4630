"""Divide a corpus's shards into parts, each with an output name of its own."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from decontam_spark.corpus.inputs import Comparer, Given, grouped, inputs_of
from decontam_spark.corpus.listing import Shard, list_shards, stem_of
from decontam_spark.errors import InputError
from decontam_spark.formats.part import Part
from decontam_spark.formats.registry import DEFAULT_OUTPUT, FORMATS, MAIN_FORMATS, ending_of, format_of
from decontam_spark.records import FileInfo, Snapshot, Warn, fingerprint
from decontam_spark.storage import Storage, folders_of
from decontam_spark.storage.patterns import is_hidden


def _distinct_names(shards: Sequence[Shard]) -> list[str]:
    """Name each shard below its input, with as many folders above as it takes to tell all apart."""
    paths = [each.file.uri.replace("://", "/").strip("/").split("/") for each in shards]
    depths = [each.name.count("/") + 1 for each in shards]
    for extra in range(max(map(len, paths))):
        names = ["/".join(path[-depth - extra :]) for path, depth in zip(paths, depths, strict=True)]
        if len(set(names)) == len(names):
            break
    return names


def _unhidden(name: str) -> str:
    """Rename what Spark and pyarrow would pass over without a word, such as `_staging/`. A partition keeps its key."""
    *folders, last = name.split("/")
    shown = [f"in{folder}" if is_hidden(folder) else folder for folder in folders]
    return "/".join([*shown, f"in{last}" if last.startswith(("_", ".")) else last])


def _output_ending(file: FileInfo, source: str, wanted: str) -> str:
    """Give the ending of a shard's output, without the first dot. Its own keeps its letter case."""
    if wanted != "same":
        return wanted
    return FORMATS[source].written_as or file.uri[1 - len(ending_of(file.uri) or "") :]


def _split(storage: Storage, part: Part, most_bytes: float) -> list[Part]:
    ranges = format_of(part).split(storage, part.file, most_bytes)
    if len(ranges) < 2:
        return [part]
    return [
        replace(part, name=f"{part.name}.part-{at:05}", size=size, span=span) for at, (span, size) in enumerate(ranges)
    ]


class Corpus(NamedTuple):
    parts: list[Part]
    tables: list[Snapshot]
    formats: dict[str, str]  # by input: the --output-format that it is written in
    are_alike: bool  # the inputs agree in format and text fields


def _flat(name: str) -> str:
    """Take a table's file out of its folders, whose names would clash with the columns of partition values."""
    folder, _, last = name.rpartition("/")
    return f"{last}-{fingerprint(folder)[:8]}" if folder else last


def _unnamed(shard: Shard) -> Part:
    return Part(shard.file, shard.name, "", shard.file.size, shard.format, view=shard.view)


def find_corpus(
    storage: Storage,
    inputs: Sequence[str],
    warn: Warn,
    output: str = "",
    ending: str | None = None,
    most_bytes: float = 256e6,
) -> Corpus:
    """List the parts of the inputs, and name the output of each.

    `output` and `ending` are where, and as what, they will be written. With no `ending` that is Parquet, except
    for an input in a format of small data sets, which keeps its own.
    """
    if not inputs or not all(inputs):
        raise InputError("There is no corpus to read. Give --input a file, a folder or a glob.")
    found, tables = list_shards(storage, inputs, output, ending, warn)
    given = [Given(path, list(map(_unnamed, some))) for path, some in grouped(found, lambda each: each.given).items()]
    by_input = inputs_of(comparer := Comparer(storage), given)
    are_alike = len(by_input) == 1 or comparer.are_alike([shard for some in by_input.values() for shard in some])
    owners = {shard.file.uri: name for name, some in by_input.items() for shard in some}
    formats = {
        name: ending or (DEFAULT_OUTPUT if some[0].format in MAIN_FORMATS else "same")
        for name, some in by_input.items()
    }
    shards = _distinct_names(found)
    endings = [_output_ending(each.file, each.format, formats[owners[each.file.uri]]) for each in found]
    names = Counter(f"{stem_of(shard) or ''}.{each}".lower() for shard, each in zip(shards, endings, strict=True))
    folders = {folder for shard in shards for folder in folders_of(_unhidden(shard).lower())}
    whole = []
    for (file, _, source, view, _), shard, each in zip(found, shards, endings, strict=True):
        stem = stem_of(shard) or ""
        is_taken = names[f"{stem}.{each}".lower()] > 1 or f"{_unhidden(stem)}.{each}".lower() in folders
        name = stem if stem and not is_taken else shard
        if view:
            name = _flat(name)
        whole.append(Part(file, shard, _unhidden(name), file.size, source, each, view=view, input=owners[file.uri]))
    parts = [part for part in whole if part.size <= most_bytes]
    large = [part for part in whole if part.size > most_bytes]
    with ThreadPoolExecutor(32) as pool:  # each large file costs a read of its footer
        for some in pool.map(lambda part: _split(storage, part, most_bytes), large):
            parts += some
    for name, uses in Counter(f"{part.name}.{part.ending}" for part in parts).items():
        if uses > 1 or name.lower() in folders:
            raise InputError(f"Two shards would both be written as {name}. Rename one.")
    return Corpus(sorted(parts, key=lambda part: (part.name, part.ending)), tables, formats, are_alike)
