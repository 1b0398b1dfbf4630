"""Which of the files at `--input` are shards, and in which format."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from decontam_spark.benchmarks.hub import fetch, parse_address
from decontam_spark.corpus.inputs import file_title
from decontam_spark.corpus.ledgers import SAVED_WITH, left_out
from decontam_spark.errors import InputError
from decontam_spark.formats.lake.tables import read_table, require_no_table
from decontam_spark.formats.lake.views import Table
from decontam_spark.formats.part import View
from decontam_spark.formats.registry import (
    DEFAULT_OUTPUT,
    FORMATS,
    LAKE,
    MAIN_FORMATS,
    Rank,
    ending_of,
    format_named,
    is_ambiguous,
)
from decontam_spark.records import FileInfo, Snapshot, Warn
from decontam_spark.storage import Storage, canonical, is_inside, real, require_text
from decontam_spark.storage.compressed import without_compression
from decontam_spark.storage.local import BROKEN_LINK
from decontam_spark.storage.patterns import Listing, expand, is_companion, is_hidden, matches

_MOST_OPENED = 64
_SIDECARS = "dataset_info dataset_infos dataset_dict state manifest metadata stats index report"
_UNREADABLE_DATA = re.compile(
    r"\.(orc|avro|xlsx?|ods|tfrecords?|mds|lance|h5|hdf5|pkl|pickle|sqlite3?|db|duckdb|warc|wet|tar|tgz|zip|7z"
    r"|gz|bz2|xz|lz4|br|snappy)$"
)
_MOST_NOTE_BYTES = 1 << 20  # a larger file of text is data


def stem_of(name: str) -> str | None:
    """Give the name without its ending, or None if this is no shard."""
    ending = ending_of(name)
    return name[: -len(ending)] if ending else None


def is_sidecar(name: str) -> bool:
    """Tell whether a file is JSON that describes a data set. It could be a shard, so it is named in a warning."""
    return name.rpartition("/")[2].lower() in (f"{stem}.json" for stem in _SIDECARS.split())


def _is_shard(listing: Listing, file: FileInfo) -> bool:
    name = listing.name(file)
    is_cache = re.search(r"(^|/)cache-\w+\.arrow$", name)  # what `datasets` leaves beside the rows that it has mapped
    return stem_of(name) is not None and (listing.is_file or not (is_hidden(name) or is_sidecar(name) or is_cache))


def _may_keep_its_ending(file: FileInfo) -> bool:
    """Tell by its name whether a file may be in a format of small data sets, which is written as it came."""
    if not ending_of(file.uri):
        return False
    is_compressed = without_compression(file.uri) != file.uri
    return format_named(file.uri) not in MAIN_FORMATS or (is_ambiguous(file.uri) and not is_compressed)


def _require_apart(location: str, listing: Listing, output: str, ending: str) -> None:
    """Refuse an input and an output that overlap, since each run would read what the one before it wrote."""
    root, output = real(listing.root), real(output)
    if is_inside(root, output) or is_inside(real(canonical(location)), output):
        raise InputError(f"The input {location} is inside the output {output}. Choose another --output.")
    for file in listing.files:
        target = real(file.uri)
        is_read = _is_shard(listing, file) or file.version == BROKEN_LINK  # which may lead to the output once it exists
        if is_read and (is_inside(target, output) or is_inside(output, target)):
            raise InputError(
                f"The output {output} is inside the input {location}, as {file.uri}. Choose another --output."
            )
    if listing.is_file or not is_inside(output, root):
        return
    stems = [stem_of(listing.name(file)) for file in listing.files]
    written = [f"data/{listing.name(file)}" for file in listing.files if ending == "same" or _may_keep_its_ending(file)]
    written += [*(f"data/{stem}.{ending}" for stem in stems if stem), "evidence/items.parquet"]
    if any(matches(listing.pattern, f"{output[len(root) :]}/{name}".strip("/").split("/")) for name in written):
        raise InputError(f"The output {output} is inside the input {location}. Choose another --output.")


def _formats(storage: Storage, files: Sequence[FileInfo]) -> dict[FileInfo, str]:
    """Name each file's format, and open those whose ending leaves a doubt.

    Of very many, a few speak for all if they have the format that is usual for their ending.
    """
    named = {file: format_named(file.uri) for file in files}
    unsure = [file for file in files if is_ambiguous(file.uri)]

    def identified(some: Sequence[FileInfo]) -> dict[FileInfo, str]:
        with ThreadPoolExecutor(32) as pool:
            names = pool.map(lambda file: FORMATS[named[file]].format.identify(storage, file), some)
            return {file: name or named[file] for file, name in zip(some, names, strict=True)}

    found = identified(unsure[:: 1 + len(unsure) // _MOST_OPENED])
    if len(found) < len(unsure) and any(found[file] != named[file] for file in found):
        found = identified(unsure)
    return named | found


def _examples(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _looks_like_data(name: str, file: FileInfo) -> bool:
    is_long_text = name.lower().endswith((".txt", ".xml")) and file.size > _MOST_NOTE_BYTES
    return not is_hidden(name) and (is_long_text or bool(_UNREADABLE_DATA.search(name.lower())))


def _shards_in(storage: Storage, location: str, listing: Listing, warn: Warn) -> dict[FileInfo, str]:
    """Pick the shards of a listing, each with its format, refuse data that cannot be read, and warn of the rest."""
    if not listing.files:
        raise InputError(f"There are no files at {location}. Check the path given to --input.")
    shards = _formats(storage, [file for file in listing.files if _is_shard(listing, file)])
    has_saved = any(FORMATS[name].rank is Rank.SAVED for name in shards.values())
    others = {listing.name(file): file for file in listing.files if file not in shards}
    unread = []
    for name in others:
        is_record = has_saved and name.rpartition("/")[2] in SAVED_WITH
        is_marker = stem_of(name) is None and is_companion(name)
        if not (is_record or is_marker):
            unread.append(name)
    examples = _examples(unread)
    if not shards:
        found = f" (found {examples})" if unread else ""
        raise InputError(f"There are no shards at {location}{found}. Give --input Parquet, JSON, CSV or Arrow files.")
    if data := [name for name, file in others.items() if _looks_like_data(name, file)]:
        raise InputError(
            f"{location} has data in a format that cannot be read: {_examples(data)}. "
            "Convert it to Parquet, JSON, CSV or Arrow, or give --input a glob that leaves it out."
        )
    if unread:
        warn(f"Not read, and so not in the output, from {location}: {examples}.", "files_not_read")
    return shards


def _local(location: str, warn: Warn) -> list[str]:
    """Give an input's locations, after downloading a data set on the Hub.

    Its split is `train`, unless it names another.
    """
    if not location.startswith("hf://"):
        return [location]
    source = parse_address(location)
    if not (source.split or source.file):
        warn(
            f"Of {location}, the split train is cleaned. For another, write hf://{source.repo}/CONFIG/SPLIT.",
            "split_assumed",
        )
    return fetch(replace(source, split=source.split or "train"), warn).files


class Shard(NamedTuple):
    file: FileInfo
    name: str  # below its input
    format: str
    view: View | None = None
    given: tuple[str, ...] = ()  # the path of its --input


def _path_of(given: str, listing: Listing) -> tuple[str, ...]:
    """Give the steps to an --input's file or folder, from which its name is made."""
    if given.startswith("hf://"):
        owner, _, rest = given.removeprefix("hf://").removeprefix("datasets/").strip("/").partition("/")
        return (owner, rest.replace("/", "-")) if rest else (owner,)
    *folders, last = (listing.files[0].uri if listing.is_file else listing.root).split("://")[-1].strip("/").split("/")
    return (*folders, file_title(last) if listing.is_file else last)


def _of_table(storage: Storage, listing: Listing, table: Table, output: str) -> Iterator[Shard]:
    root, listed = table.snapshot.location, {file.uri: file for file in listing.files}
    if output and (is_inside(real(output), real(root)) or is_inside(real(root), real(output))):
        raise InputError(f"The output {output} and the table {root} overlap. Choose another --output.")
    if not table.files:
        raise InputError(f"The table at {root} has no rows. Check --input.")
    for uri, view in sorted(table.files.items()):
        if (file := listed.get(uri) or storage.stat(uri)) is None:
            raise InputError(f"{uri} belongs to the table at {root}, but is missing. Repair the table.")
        yield Shard(file, uri[len(root) + 1 :] if is_inside(uri, root) else uri.rpartition("/")[2], LAKE, view)


def _partitions_above(listing: Listing) -> str:
    """Give the Hive folders that a listing's root ends with, such as `lang=en/`."""
    folders = takewhile(lambda folder: "=" in folder[1:], reversed(listing.root.split("/")))
    return "".join(f"{folder}/" for folder in reversed(list(folders)))


def _as_recorded(storage: Storage, listings: dict[str, Listing], warn: Warn) -> dict[str, Listing]:
    """Take out the shards that their folders' records leave out, and any input that has no others."""
    records = left_out(storage, list(listings.values()))
    kept, names = {}, dict[str, str]()
    for location, listing in listings.items():
        stale = {file for file in listing.files if file in records and _is_shard(listing, file)}
        names |= {file.uri: records[file] for file in stale}
        files = [file for file in listing.files if file not in stale]
        if not stale or any(_is_shard(listing, file) for file in files):
            kept[location] = replace(listing, files=files)
    if names:
        warn(
            f"Not read, since their folder's own record ({names[min(names)]}) leaves them out: "
            f"{_examples(sorted(names))}.",
            "files_not_recorded",
        )
    return kept


def list_shards(
    storage: Storage, inputs: Sequence[str], output: str, ending: str | None, warn: Warn
) -> tuple[list[Shard], list[Snapshot]]:
    """List the inputs' shards and tables. A file that is given twice, or linked to, is listed once."""
    found: dict[str, Shard] = {}
    aliases, tables, listings = set(), [], {}
    paths: dict[str, tuple[str, ...]] = {}
    for given, location in ((one, each) for one in inputs for each in _local(one, warn)):
        listing = expand(storage, location)
        paths[location] = _path_of(given, listing)
        if table := read_table(storage, listing, warn):
            path = tuple(table.snapshot.location.split("://")[-1].strip("/").split("/"))
            for each in _of_table(storage, listing, table, output):
                found[real(each.file.uri)] = each._replace(given=path)
            tables.append(table.snapshot)
            continue
        if output:
            _require_apart(location, listing, output, ending or DEFAULT_OUTPUT)
        listings[location] = listing
    for location, listing in _as_recorded(storage, listings, warn).items():
        formats = _shards_in(storage, location, listing, warn)
        targets = {file: real(require_text(file.uri)) for file in formats}
        require_no_table(storage, listing, targets.values())
        root = real(listing.root)
        above = _partitions_above(listing) if len(inputs) > 1 else ""
        # Its own name comes before a link's, which may point elsewhere tomorrow.
        for file in sorted(targets, key=lambda file: targets[file] != f"{root}/{listing.name(file)}"):
            shard = Shard(file, above + listing.name(file), formats[file], given=paths[location])
            first = found.setdefault(targets[file], shard)
            if first.file.uri != file.uri:
                aliases.add(f"{file.uri} is {first.file.uri}")
            elif listing.is_file:  # named by itself, it is an input apart from its folder
                found[targets[file]] = first._replace(given=shard.given)
    if not found:
        raise InputError(
            f"Every shard at {inputs[0]} is left out by its folder's own record, as stale or never committed. "
            "Give --input the whole folder, or copy the files that you want to a new one."
        )
    if aliases:
        warn(
            f"Shards that links give a second time, which are read once: {len(aliases):,}. {min(aliases)}.",
            "shards_linked_twice",
        )
    return list(found.values()), tables
