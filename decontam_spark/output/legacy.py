"""Everything that is known of older stored formats. The rest of the code sees only today's.

Format 1 is release 1.0.0's. Later releases write format 2, each with further optional fields.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from decontam_spark.detect.index.stored import ITEMS, Index, items_as_array
from decontam_spark.errors import InputError
from decontam_spark.records import Warn
from decontam_spark.settings.specs import CUT_BY_DEFAULT
from decontam_spark.storage.compressed import without_compression
from decontam_spark.text.alphabet import UNICODE
from decontam_spark.text.grams import GramTable, is_consistent


def needs_no_checksum(format_number: int, content: bytes) -> bool:
    """Tell a JSON file of format 1, which has no checksum, from a damaged one whose number only looks like 1."""
    return format_number == 1 and b'"sha256:' not in content[-80:]


def rows_by_shard(unknown_fields: Mapping[str, Any]) -> dict[str, int]:
    """Give the shards of a manifest of format 1, which listed them without their rows."""
    return dict.fromkeys(unknown_fields.get("shards", ()), 0)


def sizes_of_input(
    format_number: int, written: Iterable[tuple[str, int]], read_report: Callable[[], bytes | None]
) -> tuple[Counter[str], dict[str, int]]:
    """Give the least rows of each shard and the items of each benchmark, if the manifest is too old to have them.

    `written` has the URI of each part's shard, with the rows of its output. A part that gave rows had at least one.
    """
    if format_number > 1:
        return Counter(), {}
    try:
        items = {each["name"]: each["items"] for each in json.loads(read_report() or b"")["benchmarks"]}
    except (ValueError, LookupError, TypeError):
        items = {}
    return Counter(uri for uri, rows in written if rows), items


def require_finished(run: str, location: str) -> None:
    """Refuse an output of format 1 whose manifest was emptied by an --overwrite that then died."""
    if not run:
        raise InputError(f"An --overwrite of {location} did not finish, so its files are stale. Repeat that command.")


def is_unsealed_card(digest: str, recorded: str | None) -> bool:
    """Tell whether a card without a checksum is ours, as format 1 wrote it."""
    return digest == recorded


def format_by_name(name: str, named: str) -> str:
    """Give the format of a data file for which none was recorded. Only arrays kept the name .json then."""
    return "array" if without_compression(name).lower().endswith(".json") else named


def _check_unsealed(index: Index) -> None:
    """Check an index of format 1, whose items have fingerprints and whose arrays must agree with each other."""
    index.items.validate(full=True)
    found = [replace(each, known_fingerprint="").info for each in index.benchmarks()]
    if index.header.has_text and found != index.header.benchmarks:
        raise ValueError("its items are not those that it was built from")
    tables = [name.removesuffix(".bloom") for name in index.arrays if name.endswith(".bloom")]
    table, grams = index.table, index.grams
    if not (
        all(is_consistent(index.group(name, GramTable)) for name in tables)
        and np.array_equal(grams.id[table.positions], table.positions[table.keys.searchsorted(table.keys)])
        and np.count_nonzero(grams.id >= 0) == np.count_nonzero(grams.size) == len(table.keys)
        and (np.diff(index.entries.start) > 0).all()
    ):
        raise ValueError("its tables do not agree")


def upgraded_index(index: Index, is_sealed: bool) -> Index:
    """Add what an older index lacks. Raises ValueError if it is damaged."""
    if index.header.format > 1 and not is_sealed:
        raise ValueError("it has no checksum")
    arrays = dict(index.arrays)
    if "segments.item" not in arrays:  # format 1 counted across its benchmarks, so they are one segment
        added = {"segments.item": [0, len(index.items)], "segments.token": [0, index.entries.start[-1]]}
        arrays |= {name: np.array(values) for name, values in added.items()}
    if index.sought.schema != ITEMS:
        arrays["items"] = items_as_array(
            pa.concat_tables([ITEMS.empty_table(), index.sought], promote_options="default")
        )
    for array in arrays.values():
        array.flags.writeable = False
    upgraded = replace(index, arrays=arrays)
    if not is_sealed:
        _check_unsealed(upgraded)
    return upgraded


def check_old_index(index: Index, where: str, warn: Warn) -> None:
    """Refuse an index of format 1 that this Python would hash differently, and warn of any other."""
    header = index.header
    if header.unicode not in (UNICODE, unicodedata.unidata_version):
        raise InputError(
            f"The hashes in {where} depend on Unicode {header.unicode}, and this Python has "
            f"{unicodedata.unidata_version}. Use the Python that made it, or make it again with this release."
        )
    if header.format == 1:
        warn(
            f"{where} is of format 1, which has no checksums, so slight damage would go unseen. Make it again.",
            "old_format",
        )


def with_exact_matching_only(index: Index) -> Index:
    """Make an index of older rules searchable as it is stored: by `ngram`, with no judge.

    Today's judge and other matchers need tables that it lacks, and would find leaks that its run never sought.
    """
    settings = index.header.settings | {"matchers": ["ngram"], "judge": False}
    arrays = {name: array for name, array in index.arrays.items() if not name.startswith("rubric.")}
    return Index(index.header.model_copy(update={"settings": settings}), arrays)


def may_hide_a_leak(item: Mapping[str, Any], settings: Mapping[str, Any]) -> bool:
    """Tell whether an item from before there were statuses may have a leak that was spared, and so never counted."""
    spares_leaks = set(CUT_BY_DEFAULT) - set(settings.get("cut", CUT_BY_DEFAULT)) or not settings.get(
        "whole_items", True
    )
    return bool(item.get("kept_matches") or (item["spared_documents"] and spares_leaks))
