"""A match's id, by which a decisions file names it."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import mmh3
import pyarrow as pa

from decontam_spark.detect.index.stored import Index
from decontam_spark.records import Array
from decontam_spark.settings.specs import Anchor, Rule
from decontam_spark.text.tokens import Texts

ID_LENGTH = 17  # of an id without its folder's tag


def digest_of_match(text: bytes | memoryview, start: int) -> int:
    return mmh3.mmh3_x64_128_utupledigest(text, start & 0xFFFFFFFF)[0] >> 1


def digests_of(texts: Texts, places: Array, starts: Array, ends: Array) -> list[int]:
    """Give the digest of each of some ranges of bytes, in the documents at these places."""
    data, spans = texts.data.data, zip(texts.offsets[places].tolist(), starts.tolist(), ends.tolist(), strict=True)
    return [digest_of_match(data[origin + start : origin + end], start) for origin, start, end in spans]


def folder_tag(shard: str) -> str:
    """Give the digits that tell en/train.jsonl from de/train.jsonl."""
    return mmh3.hash_bytes(shard.rpartition("/")[0].encode())[:6].hex()


def without_folder(match_id: str) -> str:
    return match_id[:ID_LENGTH]


def tags_in_use(rules: Sequence[Rule], shards: Iterable[str]) -> tuple[str, ...]:
    """Give the tags in the rules' match ids that belong to one of these shards."""
    tags = {rule.match[ID_LENGTH:] for rule in rules} - {""}
    return tuple(sorted(tags.intersection(map(folder_tag, shards)))) if tags else ()


def _place(shard: str, row: int, label: str | None) -> str:
    return f"{shard.rpartition('/')[2]}:{row}" if label is None else label


def match_id(shard: str, row: int, label: str | None, item: tuple[str, str], matcher: str, digest: int) -> str:
    """Name a match alike in every run that finds these words of this item in this row.

    A row with an id of its own keeps its matches' ids wherever it moves. The letter keeps spreadsheets off them.
    """
    place = _place(shard, row, label)
    digits = mmh3.hash_bytes(f"{place}\0{item[0]}\0{item[1]}\0{matcher}\0{digest}".encode())[:8].hex()
    return f"m{digits}{folder_tag(shard) if label is None else ''}"


def with_ids(matches: pa.Table, shard: str, index: Index) -> pa.Table:
    name_of = functools.cache(index.name)
    rows = zip(*(matches[name].to_pylist() for name in ("row", "id", "item", "matcher", "digest")), strict=True)
    ids = [match_id(shard, row, label, name_of(item), matcher, digest) for row, label, item, matcher, digest in rows]
    return matches.append_column("match", pa.array(ids, pa.string()))


def _is_same_shard(one: str, other: str) -> bool:
    """A shard's name gains or loses folders as other inputs come and go."""
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


class FormerIds:
    """Looks up the ids that an earlier release had for a match, whose words or matcher may have been others."""

    def __init__(self, anchors: Iterable[Anchor]) -> None:
        self._anchors = defaultdict(list)
        for each in anchors:
            self._anchors[_place(each.shard, each.row, each.id), (each.benchmark, each.item)].append(each)

    def _of(self, match: dict[str, Any], shard: str, index: Index) -> list[str]:
        place = _place(shard, match["row"], match["id"])
        return [
            each.match
            for item in (match["item"], *match["others"])
            for each in self._anchors.get((place, index.name(item)), ())
            if each.start < match["end"] and match["start"] < each.end
            if each.id is not None or _is_same_shard(each.shard, shard)
        ]

    def added_to(self, matches: pa.Table, shard: str, index: Index) -> pa.Table:
        ids: list[list[str]] = [[]] * len(matches)
        if self._anchors:
            rows = matches.select(["row", "id", "item", "others", "start", "end"]).to_pylist()
            ids = [self._of(match, shard, index) for match in rows]
        return matches.append_column("former_ids", pa.array(ids, pa.list_(pa.string())))
