"""From the settings to an index: built from benchmarks, or read from a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from decontam_spark.clean.protection import measured_index
from decontam_spark.detect.build import RULES, header_of, index_header
from decontam_spark.detect.index.stored import Header, Index, write_index
from decontam_spark.errors import InputError
from decontam_spark.indexes.cache import cached
from decontam_spark.indexes.collector import seldom_collecting
from decontam_spark.indexes.reading import summarised
from decontam_spark.notices import Code
from decontam_spark.output import legacy
from decontam_spark.output.index_files import load_index
from decontam_spark.records import Benchmark, Progress, Warn
from decontam_spark.settings.fields import Settings, flag
from decontam_spark.settings.resolve import BuiltWith, Resolved, resolve
from decontam_spark.settings.specs import CUT_BY_DEFAULT, Matching
from decontam_spark.storage import Storage, canonical
from decontam_spark.text.alphabet import NORMALISATION


@dataclass(frozen=True)
class LazyIndex:
    """An index's header, which is cheap, and the way to the index, which may not be needed."""

    header: Header
    make: Callable[[Progress], Index]


def built_with(header: Header, where: str) -> BuiltWith:
    return BuiltWith(where, header.preset, header.settings)


def _cached_or_built(header: Header, benchmarks: Callable[[], Sequence[Benchmark]]) -> LazyIndex:
    def make(progress: Progress) -> Index:
        with seldom_collecting():
            return cached(header, lambda: measured_index(benchmarks(), header, progress))

    return LazyIndex(header, make)


def _to_build(benchmarks: Sequence[Benchmark], matching: Matching, preset: str) -> LazyIndex:
    return _cached_or_built(index_header(benchmarks, matching, preset), lambda: benchmarks)


def require_searchable(index: Index, where: str, warn: Warn) -> None:
    header = index.header
    if header.normalisation != NORMALISATION:
        raise InputError(f"{where} was built with other rules for tokens than this version's. Build it again.")
    legacy.check_old_index(index, where, warn)


def current(index: Index, where: str, warn: Warn) -> LazyIndex:
    """A stored index, built again from its own items if the rules have changed since."""
    header = index.header
    if header.rules == RULES or not header.has_text:
        require_searchable(index, where, warn)
        return LazyIndex(header, lambda _: index)
    own = built_with(header, where)
    return _to_build(index.benchmarks(), resolve(own.settings, index=own).matching, header.preset)


def lazy_index(
    asked: Settings, warn: Warn, resolving: Callable[..., Resolved] = resolve, has_text: bool = True
) -> tuple[LazyIndex, Resolved]:
    """Find the benchmarks or the stored index, and settle the settings by `resolving`, which may know the corpus."""
    storage = Storage.from_environment(*asked.s3)
    if not asked.index:
        settings = resolving(asked)
        summary, benchmarks = summarised(storage, asked.benchmark, asked.fields, warn)
        header = header_of(summary.infos, summary.subjects, settings.matching, settings.preset, has_text)
        return _cached_or_built(header, benchmarks), settings
    if asked.benchmark:
        raise InputError("Both --index and --benchmark were given. Build one index that has all the benchmarks.")
    if asked.fields:
        raise InputError("--fields cannot change an index. Give it to `decontam index`.")
    index = load_index(storage, canonical(asked.index))
    if index.header.has_text and not has_text:
        raise InputError("--hashes-only cannot be made from an index. Give --benchmark instead.")
    lazy = current(index, asked.index, warn)
    return lazy, resolving(asked, index=built_with(lazy.header, asked.index))


def _gap_code(column: str, count: int, items: int) -> Code:
    if column == "partly_protected":
        return "items_partly_protected"
    return "benchmark_unprotected" if 2 * count > items else "items_unprotected"


def warn_of_gaps(index: Index, settings: Settings, warn: Warn) -> None:
    """What a user may believe is looked for, and is not."""
    matchers = ",".join(settings.matchers)
    if "ngram" not in settings.matchers:
        warn(
            f"Without ngram, short items and exact quotations go unseen. Use --matchers ngram,{matchers}.", "ngram_off"
        )
    for name in sorted(settings.idle & settings.model_dump(exclude_defaults=True).keys()):
        warn(f"{flag(name)} has no effect, since the matchers are only {matchers}.", "setting_unused")
    if not index.judges and (index.matching.judge or settings.cut != CUT_BY_DEFAULT):
        why = "The index has hashes only" if not index.header.has_text else "The judge is off"
        warn(
            f"{why}, so no match is judged: every one is cut unless it is boilerplate. --cut affects only canaries.",
            "not_judged",
        )
    for column, what in (("unprotected", "cannot be protected"), ("partly_protected", "are only partly protected")):
        gaps = index.gaps(column)
        for info in (info for info in index.header.benchmarks if gaps[info.name]):
            why = ", ".join(f"{count} {reason}" for reason, count in gaps[info.name].most_common())
            code = _gap_code(column, gaps[info.name].total(), info.items)
            warn(f"{info.name}: {gaps[info.name].total()} of {info.items} items {what} ({why}).", code)


def _made(lazy: LazyIndex, settings: Resolved, warn: Warn) -> Index:
    index = replace(lazy.make(Progress()), resources=settings.resources)
    warn_of_gaps(index, settings, warn)
    return index


def index_in_memory(asked: Settings, warn: Warn) -> tuple[Index, Resolved]:
    """Make the index for a caller that has no output to keep it in."""
    lazy, settings = lazy_index(asked, warn)
    return _made(lazy, settings, warn), settings


def index_of_items(benchmarks: Sequence[Benchmark], settings: Resolved, warn: Warn) -> Index:
    return _made(_to_build(benchmarks, settings.matching, settings.preset), settings, warn)


def save_index(settings: Settings, hashes_only: bool, progress: Progress) -> Index:
    warn = progress.warn
    if not settings.output:
        raise InputError("There is nowhere to write. Give --output a file name.")
    if hashes_only and "matchers" not in settings.given:
        settings = settings.model_copy(update={"matchers": ("ngram",)})
    if hashes_only and settings.matchers != ("ngram",):
        raise InputError("Only the ngram matcher works from hashes alone. Leave out --matchers, or --hashes-only.")
    storage, uri = Storage.from_environment(*settings.s3), canonical(settings.output)
    if storage.walk(uri):
        raise InputError(f"{uri} is a folder. Give --output a file name.")
    if storage.stat(uri):
        if not settings.overwrite:
            raise InputError(f"{uri} exists. Pass --overwrite to replace it, or choose another --output.")
        content = storage.read(uri) or b""  # not loaded, since a damaged one may be replaced
        if b"decontam.index" not in content or b"ARROW1" not in (content[:6], content[-6:]):
            raise InputError(f"{uri} is not an index, so --overwrite will not replace it. Choose another --output.")
    lazy, resolved = lazy_index(settings, warn, has_text=not hashes_only)
    warn_of_gaps(index := lazy.make(progress), resolved, warn)
    with storage.writing(uri) as path:
        write_index(index, path)
    return index
