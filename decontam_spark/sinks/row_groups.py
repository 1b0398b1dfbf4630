"""Write a Parquet file by copying the bytes of the row groups that have no edit, and encoding only the others again."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from decontam_spark.records import Array
from decontam_spark.sources import parquet
from decontam_spark.sources.footer import CHUNK_METADATA, CHUNKS, ROW_GROUPS, ending_with, items_of, read_footer
from decontam_spark.sources.other_text import is_scanned
from decontam_spark.sources.part import Part
from decontam_spark.sources.thrift import I16, I64, LIST, STRUCT, Struct, number_of
from decontam_spark.specs import Columns
from decontam_spark.storage import Storage, blocks_of

# Numbers from parquet.thrift, by the struct that has them.
_ROWS, _ENCRYPTION = 3, 8
_GROUP_ROWS, _GROUP_START, _ORDINAL = 3, 5, 7
_OTHER_FILE, _CHUNK_START, _PAGE_INDEXES = 1, 2, (4, 5, 6, 7)
_PATH, _STORED_BYTES, _DATA_PAGE, _DICTIONARY_PAGE, _INDEX_AND_BLOOM = 3, 7, 9, 11, (10, 14, 15)
_MOST_ORDINAL = 1 << 15
_MISCOUNTS = re.compile(r"parquet-mr(?! version (1\.([89]|\d\d)|[2-9]))")  # before 1.8, sizes and statistics had faults


def _start(metadata: Struct) -> int:
    return min(number_of(metadata, field) or 1 << 62 for field in (_DATA_PAGE, _DICTIONARY_PAGE))


def _layout(file: pq.ParquetFile) -> list[object]:
    """How each column's values are stored, whatever its parts are called."""

    def meaning(leaf: pq.ColumnSchema) -> dict[str, Any]:
        logical = {name: value for name, value in json.loads(leaf.logical_type.to_json()).items() if "_" not in name}
        return {"Type": "None"} if logical.get("isSigned") and logical["bitWidth"] >= 32 else logical

    return [
        (leaf.physical_type, max(leaf.length, 0), leaf.max_definition_level, leaf.max_repetition_level, meaning(leaf))
        for leaf in file.schema
    ]


def _shares_dictionaries(file: pq.ParquetFile, columns: Columns) -> bool:
    """Some writers give each row group the whole file's dictionary, and with it the text of the rows that are cut."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    for number in (at for at, leaf in enumerate(file.schema) if is_scanned(leaf.path, columns.text)):
        chunks = [chunk for group in groups if (chunk := group.column(number)).has_dictionary_page]
        sizes = [chunk.data_page_offset - chunk.dictionary_page_offset for chunk in chunks]
        if len(sizes) > 1 and len(set(sizes)) == 1:
            return True
    return False


def _is_safe(file: pq.ParquetFile, footer: Struct, columns: Columns) -> bool:
    chunks = [chunk for group in items_of(footer, ROW_GROUPS) for chunk in items_of(group, CHUNKS)]
    return not (
        _ENCRYPTION in footer
        or any(_OTHER_FILE in chunk or CHUNK_METADATA not in chunk for chunk in chunks)
        or _MISCOUNTS.match(file.metadata.created_by or "")
        or _shares_dictionaries(file, columns)
    )


def _copy(source: pa.NativeFile, groups: list[Struct], model: Struct, target: BinaryIO) -> Iterator[Struct]:
    """Only the pages go. Page indexes and Bloom filters lie elsewhere in the file, and readers do without them."""
    for group in (group for group in groups if number_of(group, _GROUP_ROWS)):
        group[_GROUP_START] = I64, 2 * target.tell()
        for chunk, named in zip(items_of(group, CHUNKS), items_of(model, CHUNKS), strict=True):
            metadata = chunk[CHUNK_METADATA][1]
            start, shift = _start(metadata), target.tell() - _start(metadata)
            target.writelines(blocks_of(source, (start, start + number_of(metadata, _STORED_BYTES))))
            for field in (_DATA_PAGE, _DICTIONARY_PAGE):
                if number_of(metadata, field):
                    metadata[field] = I64, 2 * (number_of(metadata, field) + shift)
            metadata[_PATH], chunk[_CHUNK_START] = named[CHUNK_METADATA][1][_PATH], (I64, 2 * (start + shift))
            for struct, fields in ((chunk, _PAGE_INDEXES), (metadata, _INDEX_AND_BLOOM)):
                for field in fields:
                    struct.pop(field, None)
        yield group


def splice(
    storage: Storage, part: Part, columns: Columns, edited: Array, rewrite: Callable[[Part, Path], None], path: Path
) -> int | None:
    """`edited` has row numbers, and `rewrite` writes a span of the part. Gives the rows copied.

    None means that splicing is unsafe, which may turn out only after a span has been rewritten.
    """
    with parquet.opened(storage, part.file) as (file, source), tempfile.TemporaryDirectory() as folder:
        sizes = [file.metadata.row_group(number).num_rows for number in range(file.num_row_groups)]
        numbers, touched = range(*part.span or (0, len(sizes))), set(np.cumsum(sizes).searchsorted(edited, "right"))
        if touched.issuperset(numbers) or not _is_safe(file, footer := read_footer(source), columns):
            return None
        groups, layout, scratch = items_of(footer, ROW_GROUPS), _layout(file), Path(folder, "groups.parquet")
        written: list[Struct] = []
        copied = 0
        with path.open("wb") as target:
            target.write(b"PAR1")
            for is_touched, run in groupby(numbers, touched.__contains__):
                some = list(run)
                if is_touched:
                    rewrite(replace(part, span=(some[0], some[-1] + 1)), scratch)
                    with pa.OSFile(str(scratch)) as new:
                        if _layout(pq.ParquetFile(new)) != layout:
                            return None
                        written += _copy(new, items_of(read_footer(new), ROW_GROUPS), groups[some[0]], target)
                    scratch.unlink()  # ext4 hurries a file that is written over to the disk
                else:
                    written += _copy(source, groups[some[0] : some[-1] + 1], groups[some[0]], target)
                    copied += sum(sizes[some[0] : some[-1] + 1])
            for ordinal, group in enumerate(written):
                group.pop(_ORDINAL, None)
                group.update({_ORDINAL: (I16, 2 * ordinal)} if len(written) <= _MOST_ORDINAL else {})
            footer[ROW_GROUPS] = LIST, (STRUCT, written)
            footer[_ROWS] = I64, 2 * sum(number_of(group, _GROUP_ROWS) for group in written)
            target.write(ending_with(footer))
    return copied
