"""The labelled folders and training sets that the judge is fitted on, and the pairs that the matchers find in them.

The data folder holds exams. Each has corpus/ and key.jsonl, and some have rest/, with a Parquet file of `doc` and
`text` for each training set. The benchmarks are the field exam's.
"""

import csv
import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from decontam_spark.detect.find import as_proposals, propose
from decontam_spark.detect.index.stored import Index
from decontam_spark.detect.judge.compare import Overlap
from decontam_spark.detect.judge.pairs import Pair, Proposal, measured_pairs
from decontam_spark.detect.judge.verdicts import overlaps_of
from decontam_spark.indexes.making import index_in_memory
from decontam_spark.records import Array
from decontam_spark.settings.fields import load_settings
from decontam_spark.text.tokens import Tokenised, as_texts, locate, tokenise

HERE = Path(__file__).parent
LABELS = HERE / "labels.csv"
EXAMS = "field-exam", "fresh-exam"


class Label(NamedTuple):
    source: str  # the training set, or how a planted case was made
    file: str  # in the data folder
    doc: int
    benchmark: str
    item: str
    start: int  # in characters
    end: int
    label: str  # same, variant or different
    provenance: str


class Found(NamedTuple):
    """The candidates in a chunk of documents. Each field but the first has a value for each."""

    tokens: Tokenised
    proposals: list[Proposal]
    overlap: Overlap
    rows: Array
    characters: Array

    def pairs(self, chosen: Sequence[int], index: Index) -> list[Pair]:
        overlap = Overlap._make(column[list(chosen)] for column in self.overlap)
        return measured_pairs(self.tokens, [self.proposals[at] for at in chosen], overlap, index) if chosen else []


def chance(*key: object) -> float:
    """Give a number from 0 to 1 that depends on the key alone."""
    return zlib.crc32(json.dumps(key).encode()) / 2**32


def is_prose(source: str) -> bool:
    return source.startswith("part-")


def is_web(source: str) -> bool:
    return source.startswith(("web_", "common_crawl")) or is_prose(source)


def is_presumed(source: str, doc: int) -> bool:
    """Tell the rows whose tentative candidates count as other problems unless they are labelled, as nearly all are."""
    return is_web(source) or chance(source, doc) < 0.012


def index_of(benchmarks: Path, matchers: Sequence[str] = ("ngram", "fuzzy")) -> Index:
    return index_in_memory(load_settings(benchmark=benchmarks, matchers=matchers), lambda *_: None)[0]


def names_of(index: Index) -> list[tuple[str, str]]:
    return list(zip(index.items["benchmark"].to_pylist(), index.items["id"].to_pylist(), strict=True))


def texts_of(path: Path) -> dict[int, str]:
    table = pq.read_table(path)
    docs = table["doc"].to_pylist() if "doc" in table.column_names else range(len(table))
    return dict(zip(docs, table["text"].to_pylist(), strict=True))


def training_sets(data: Path) -> list[Path]:
    return sorted(path for exam in EXAMS for path in (data / exam / "rest").glob("*.parquet"))


def prose(data: Path) -> list[Path]:
    """Give half of a corpus of encyclopedia, books and manuals. The other half measures wrong cuts."""
    return sorted((data / "data" / "corpus").glob("part-*.parquet"))[::2]


def key_of(exam: Path) -> list[dict]:
    return [json.loads(line) for line in (exam / "key.jsonl").read_text("utf-8").splitlines()]


def own_labels() -> list[Label]:
    with LABELS.open(newline="") as file:
        rows = [Label(**row) for row in csv.DictReader(file)]
    return [each._replace(doc=int(each.doc), start=int(each.start), end=int(each.end)) for each in rows]


def candidates_in(texts: Sequence[str], index: Index) -> Iterator[Found]:
    for first, some in as_texts(texts).chunks():
        tokens = tokenise(some, index.folding)
        if proposals := as_proposals([each for _, each in propose(tokens, index)], index):
            overlap = overlaps_of(tokens, proposals, index)
            characters = locate(tokens, np.column_stack([overlap.first, overlap.end])).characters
            yield Found(tokens, proposals, overlap, first + tokens.document_at(overlap.first), characters)
