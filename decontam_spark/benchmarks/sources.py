"""What a `--benchmark` value means."""

import difflib
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from decontam_spark.benchmarks import task_folders
from decontam_spark.benchmarks.catalogue import catalogue
from decontam_spark.benchmarks.encrypted import decrypt_rows, refuse_ciphertext
from decontam_spark.benchmarks.fields import Given, is_canary, is_question
from decontam_spark.benchmarks.hub import fetch, parse_address
from decontam_spark.benchmarks.items import Draft, read_items
from decontam_spark.benchmarks.paths import plain
from decontam_spark.benchmarks.tables import Rows, read_columns, read_rows, stem_of
from decontam_spark.benchmarks.unindexed import find_unindexed
from decontam_spark.errors import InputError
from decontam_spark.records import Benchmark, Item, Warn
from decontam_spark.storage import Storage, canonical, require_text
from decontam_spark.storage.patterns import expand, is_companion, is_hidden

_SUBJECT_FIELDS, _MOST_SUBJECTS = ("subject", "category", "discipline", "subtask", "task", "domain", "type"), 300
_SPLIT_NAMES = ("test", "dev", "validation", "val", "train", "data", "dataset")


@dataclass(frozen=True)
class Located:
    """A benchmark that has been found, and not yet read."""

    name: str
    source: str
    files: tuple[str, ...]
    revision: str | None = None
    fields: Given = field(default_factory=dict)
    expected_rows: int = 0
    columns: Sequence[str] = ()
    listed: bool = False  # in the catalogue, which leaves fields out on purpose
    tasks: Mapping[str, Sequence[str]] = field(default_factory=dict)  # if it has a folder for each, their files


def _from_catalogue(names: Sequence[str], warn: Warn) -> Iterator[Located]:
    for name in names:
        listed = catalogue().benchmarks[name]
        files, revision = fetch(listed.source, warn)
        source = f"hf://{listed.source.repo}"
        yield Located(name, source, tuple(files), revision, listed.fields, listed.rows, listed.columns, listed=True)


def _not_found(location: str) -> InputError:
    known = catalogue()
    close = difflib.get_close_matches(location.lower(), [*known.benchmarks, *known.suites, *known.families], 1, 0.7)
    remedy = f"Did you mean {close[0]}?" if close else "Check the path; `decontam benchmarks` lists the known names."
    for family in known.families:
        if location.lower().replace("_", "-").startswith(f"{family}-"):  # a close name would be another language
            remedy = f"Write {family}-LANG with one of: {', '.join(known.languages(family))}."
    if "," in location:
        remedy = "For several, repeat --benchmark."
    return InputError(f"There is no benchmark at {location}. {remedy}")


def _from_task_folders(tasks: Mapping[str, Sequence[str]], name: str) -> list[Located]:
    """Make a benchmark of the tasks in each folder, or one of them all if it has been given a name."""
    groups: dict[str, dict[str, Sequence[str]]] = {}
    for folder, files in tasks.items():
        groups.setdefault(name or folder.rpartition("/")[0], {})[folder] = files
    found = []
    for some in groups.values():
        parent = min(some).rpartition("/")[0]
        *_, above, own = f"/{parent}".split("/")
        called = name or (above if own == "tasks" else own)
        found.append(Located(called, parent, task_folders.files_to_read(some), None, task_folders.FIELDS, tasks=some))
    return found


def _locate(storage: Storage, source: str, warn: Warn) -> list[Located]:
    name, location = "", source
    if "=" in source.partition("/")[0] and not expand(storage, source).files:
        name, _, location = source.partition("=")
    if location.startswith("hf://"):
        files, revision = fetch(parse_address(location), warn)
        return [Located(name or location[5:].removeprefix("datasets/"), location, tuple(files), revision)]
    if not location:
        raise InputError("--benchmark is empty. Give it a name, a file or a folder.")
    listing = expand(storage, location)
    visible = [file.uri for file in listing.files if not is_hidden(listing.name(file))]
    tasks = task_folders.find_tasks(visible, listing.root)
    in_tasks = {f"{folder}/{each}" for folder, files in tasks.items() for each in files}
    by_name = {listing.name(file): file.uri for file in listing.files if file.uri not in in_tasks}
    usable = [
        each
        for each in by_name
        if listing.is_file or (stem_of(each) and not is_hidden(each) and not is_companion(each))
    ]
    if tasks and name:  # which is theirs alone
        usable = []
    if not usable and not tasks and (names := catalogue().names_for(location)):
        found = list(_from_catalogue(names, warn))
        return [replace(found[0], name=name)] if name and len(found) == 1 else found
    if not usable and not tasks:
        raise _not_found(location)
    if catalogue().names_for(location):
        warn(
            f"{location} is read from the path of that name, and the catalogue's {location} is not looked for. "
            f"If you mean the path, write ./{location}; if not, rename it or run from another folder.",
            "catalogue_name_hidden",
        )
    usable = list(map(require_text, usable))
    if unread := [each for each in by_name if each not in usable and not is_companion(each)]:
        warn(f"Not read as benchmarks, from {location}: {', '.join(unread[:10])}.", "benchmark_files_not_read")
    if name and not tasks:
        return [Located(name, canonical(location), tuple(by_name[each] for each in usable))]
    stems = [stem_of(each) or each for each in usable]
    names = [stem if stems.count(stem) == 1 else each for stem, each in zip(stems, usable, strict=True)]
    folder = listing.root.rpartition("/")[2]
    return _from_task_folders(tasks, name) + [
        Located(f"{folder}/{name}" if name.lower() in _SPLIT_NAMES else name, by_name[each], (by_name[each],))
        for name, each in zip(names, usable, strict=True)
    ]


def refuse_corpus_as_benchmark(sources: Sequence[str], shards: Iterable[str]) -> None:
    """Refuse a catalogue's name that is also the corpus's path, which would then be cleaned of itself."""
    paths = {f"{canonical(each)}/": each for each in sources if catalogue().names_for(each)}
    for shard in shards if paths else ():
        for name in (name for path, name in paths.items() if f"{shard}/".startswith(path)):
            raise InputError(
                f"--benchmark {name} is a name in the catalogue, but also a path that holds the input. "
                f"For the catalogue's, rename the path or run from another folder. For the path, write ./{name}."
            )


def _load(storage: Storage, located: Located, warn: Warn) -> Benchmark:
    given = located.fields
    if located.tasks:
        rows = task_folders.read_tasks(storage, located.tasks, warn)
        benchmark = _benchmark(located, [(located.source, rows)], given, warn)
        return replace(benchmark, unindexed=(*benchmark.unindexed, *task_folders.unread_names(located.tasks)))
    if located.columns:
        columns = {*located.columns, *(name for names in given.values() for name in names)}
        return _benchmark(located, ((path, read_columns(path, columns)) for path in located.files), given, warn)
    asks = partial(is_question, given=given)
    tables = ((uri, read_rows(storage.read(uri) or b"", uri, asks, warn)) for uri in located.files)
    return _benchmark(located, tables, given, warn)


def _subjects(records: Rows, files: Sequence[str]) -> Sequence[str | None]:
    """From a field that sorts the items into a few groups; or else from their files, as MMLU's are one to a subject."""
    names = {plain(name): name for name in records[0]}
    columns = [[row.get(names[each]) for row in records] for each in _SUBJECT_FIELDS if each in names]
    # The Hub's export names a config by its folder, and has files that are only numbered.
    paths = {uri: [*uri.split("/")[:-1], stem_of(uri.rpartition("/")[2]) or ""] for uri in set(files)}
    own = {uri: path[-3] if path[-1].isdigit() and path[2:] else path[-1] for uri, path in paths.items()}
    columns.append([re.sub(r"[_-](test|dev|val|validation)$|-\d+-of-\d+$", "", own[uri]) for uri in files])
    for values in columns:
        if all(isinstance(each, str) and len(each) <= 80 for each in values) and 1 < len(set(values)) <= min(
            _MOST_SUBJECTS, len(values) // 2
        ):
            return values
    return [None] * len(records)


def _benchmark(located: Located, tables: Iterable[tuple[str, Rows]], given: Given, warn: Warn) -> Benchmark:
    records: Rows = []
    readable: Rows = []
    encrypted: list[bool] = []
    drafts: list[Draft] = []
    mapping: dict[str, str] = {}
    files: list[str] = []
    for uri, rows in tables:
        decrypted, flags = decrypt_rows(rows)
        some, fields = read_items(decrypted, given, uri, warn)
        refuse_ciphertext(some, rows, uri)
        readable += decrypted
        encrypted += flags
        files += [uri] * len(some)
        records, drafts, mapping = records + rows, drafts + some, mapping or fields
    if not any(draft.question.strip() or draft.texts for draft in drafts):
        raise InputError(f"The benchmark {located.name} has no items. Check the path given to --benchmark.")
    if located.expected_rows not in (0, len(drafts)):
        warn(
            f"{located.name} has {len(drafts)} items, where {located.expected_rows} were published.",
            "benchmark_size_unexpected",
        )
    own_ids = len({draft.id for draft in drafts} - {""}) == len(drafts)
    if not own_ids:
        mapping.pop("id", None)
    subjects = _subjects(records, files)
    items = tuple(
        Item(
            located.name,
            draft.id if own_ids else str(row),
            row,
            draft.question,
            draft.choices,
            draft.answer,
            draft.passage,
            subjects[row],
            draft.texts,
            draft.names,
            draft.repository,
            encrypted[row],
        )
        for row, draft in enumerate(drafts)
    )
    unindexed, lost = find_unindexed(readable, items, mapping, given.get("ignore", ()))
    if lost and not located.listed:
        warn(
            f"{located.name} has long text that is not indexed, in: {', '.join(lost)}. If it is part of the items, "
            f"pass --fields {located.name}.passage={lost[0]} (or question, answer, solution, tests). "
            f"If not, pass --fields {located.name}.ignore={','.join(lost)}.",
            "benchmark_text_not_indexed",
        )
    canaries = {
        text: None for row in records for name, text in row.items() if is_canary(name) and isinstance(text, str)
    }
    return Benchmark(
        located.name,
        located.source,
        items,
        located.revision,
        mapping,
        records,
        tuple(canaries),
        unindexed=tuple(unindexed),
    )


def benchmark_in_memory(name: str, items: Iterable[Any], warn: Warn, fields: Mapping[str, Given]) -> Benchmark:
    """Each item is a question, or a row such as a file would have."""
    rows = [{"question": item} if isinstance(item, str) else item for item in items]
    if isinstance(items, str) or not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"The benchmark {name} is not a list of strings or dictionaries. Convert it to one.")
    given = {**fields.get("*", {}), **fields.get(name, {})}
    return _benchmark(Located(name, "memory", ()), [(name, list(map(dict, rows)))], given, warn)


def locate_benchmarks(
    storage: Storage, sources: Sequence[str], warn: Warn, fields: Mapping[str, Given]
) -> list[Located]:
    """Find the files of the benchmarks that these sources name, in order of name, and settle their fields."""
    if not sources:
        raise InputError("There is nothing to look for. Give --benchmark a name, a file or a folder.")
    found: dict[str, Located] = {}
    for located in (each for source in sources for each in _locate(storage, source, warn)):
        if found.setdefault(located.name, located) != located:
            raise InputError(f"Two benchmarks are called {located.name}. Name one with --benchmark NAME=PATH.")
    if unknown := fields.keys() - {"*", *found}:
        raise InputError(f"--fields names {min(unknown)}, which is not among the benchmarks: {', '.join(found)}.")
    return [
        replace(found[name], fields={**found[name].fields, **fields.get("*", {}), **fields.get(name, {})})
        for name in sorted(found)
    ]


def contents_of(storage: Storage, located: Sequence[Located]) -> list[object]:
    """Give what changes when these benchmarks may have, at a small part of the cost of reading them."""

    def content(benchmark: Located, uri: str) -> object:
        if benchmark.revision:  # which pins the Hub's files, and some of those have gigabytes
            return storage.stat(uri)
        return hashlib.sha256(storage.read(uri) or b"").hexdigest()  # a file system's clock can miss a change

    return [(each, [content(each, uri) for uri in each.files]) for each in located]


def read_benchmarks(storage: Storage, located: Sequence[Located], warn: Warn) -> list[Benchmark]:
    return [_load(storage, each, warn) for each in located]


def load_benchmarks(
    storage: Storage, sources: Sequence[str], warn: Warn, fields: Mapping[str, Given] | None = None
) -> list[Benchmark]:
    """The benchmarks that these sources name, in order of name. `fields` are by benchmark, or "*" for all."""
    return read_benchmarks(storage, locate_benchmarks(storage, sources, warn, fields or {}), warn)
