"""Run the kernels with every array against a page that may not be touched. One stray byte kills the process.

python -m tests.native.guarded begins|ends FOLDER
"""

import ctypes
import json
import math
import mmap
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import decontam_spark
from decontam_spark.detect.find import find
from decontam_spark.formats.json.blocks import blocks
from decontam_spark.native import compiler
from decontam_spark.native.operations import BLOCK
from decontam_spark.output.index_files import open_index
from decontam_spark.text.asking_lines import asking_lines
from decontam_spark.text.grams import build_table, find_grams
from decontam_spark.text.hashes import PIECE
from decontam_spark.text.stems import stems_of
from decontam_spark.text.tokens import Folding, Texts, as_texts, locate, tokenise
from tests.samples import FERRY, KILN, TIDES, filler, page, texts_of, write_benchmark

SIZES = [*range(2 * BLOCK + 4), *(edge + step for edge in (16 * BLOCK, PIECE) for step in range(-3, 4))]
# Each is repeated and cut off at every size, so that a character, a tag or a command breaks off at every place.
PATTERNS = [
    "a ",  # the most tokens for its size
    "x",  # a single token
    "twenty five Carried 1,250 labo-\nratories ",
    "é слово 中文 ไม่ 𝐀 e\u0301 ",
    "ﷺ",  # which swells when it is folded
    '<b>n</b>&eacute;&#x6E;<a href="x"> \\u00e9\\xc3\\xa9 \\frac{1}{2} <|im_end|>',
]
_NO_ACCESS = 0
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


class Unguarded:
    def copy(self, array):
        return array


class Guard:
    """Makes arrays that begin just after a forbidden page, or end just before one."""

    def __init__(self, side):
        self.side = side

    def zeros(self, shape, dtype=float):
        size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
        room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, room + 2 * mmap.PAGESIZE, mmap.MAP_PRIVATE), np.uint8)
        for forbidden in (0, mmap.PAGESIZE + room):
            assert _mprotect(memory.ctypes.data + forbidden, mmap.PAGESIZE, _NO_ACCESS) == 0
        start = mmap.PAGESIZE if self.side == "begins" else mmap.PAGESIZE + room - size
        return np.ndarray(shape, dtype, memory, start)

    def empty(self, shape, dtype=float):
        """With junk in it, since a kernel that counted on zeros would stop in time by luck."""
        array = self.zeros(shape, dtype)
        array.reshape(-1).view(np.uint8)[: 1 << 16] = ord("z")
        return array

    def copy(self, array):
        guarded = self.zeros(array.shape, array.dtype)
        guarded[...] = array
        guarded.flags.writeable = array.flags.writeable
        return guarded

    @contextmanager
    def over_scratch(self):
        """Guard all that the package gets from `pooled`, `np.empty` and `np.zeros`."""

        def for_the_package(usual, guarded):
            def allocate(*arguments, **options):
                is_ours = sys._getframe(1).f_globals["__name__"].startswith("decontam_spark.")
                return (guarded if is_ours else usual)(*arguments, **options)

            return allocate

        with (
            patch.object(compiler, "_SMALL_BYTES", math.inf),  # so that `pooled` asks NumPy
            patch.object(np, "empty", for_the_package(np.empty, self.empty)),
            patch.object(np, "zeros", for_the_package(np.zeros, self.zeros)),
        ):
            yield


def guarded_texts(guard, *documents):
    data = np.frombuffer(b"".join(documents), np.uint8)
    return Texts(guard.copy(data), guard.copy(np.cumsum([0, *map(len, documents)])))


def cut_off(pattern, size):
    return (pattern.encode() * size)[:size]


def tokens_and_stems(guard, _):
    for folding in (Folding(), Folding(markup=True, notation=True)):
        for pattern in PATTERNS:
            for size in SIZES:
                texts = guarded_texts(guard, cut_off(pattern, size))
                tokens = tokenise(texts, folding)
                yield tokens.hashes().tolist(), tokens.starts.tolist(), stems_of(tokens).stem[:-1].tolist()
                if len(tokens) > 1:
                    yield locate(tokens, np.array([[0, 1], [len(tokens) - 2, len(tokens) - 1]])).bytes.tolist()


def lines_that_ask(guard, _):
    for pattern in (*PATTERNS, 'User: what is it?\n<p>為什麼？</p> | {"a": "b", "c"}\\n\\neq؟'):
        for size in SIZES:
            yield asking_lines(guarded_texts(guard, cut_off(pattern, size))).tolist()


def ngrams(guard, _):
    for n in (3, 8, 13):
        table = build_table(tokenise(as_texts([filler(n)]), Folding()), n)
        table = table._make(map(guard.copy, table))
        for size in SIZES:
            for text in ("x " * size + filler(n), filler(n) + " x" * size):
                hits = find_grams(tokenise(guarded_texts(guard, text.encode()), Folding()), table)
                assert len(hits) == 1
                yield hits.tolist()


def searches(guard, folder):
    benchmark = write_benchmark(folder / "quiz.jsonl", FERRY, TIDES)
    corpus = write_benchmark(folder / "corpus.jsonl", {"text": "clean"})
    for matchers in ("ngram", "ngram,fuzzy"):
        decontam_spark.run(corpus, benchmark, folder / matchers, matchers=matchers)
        (path,) = (folder / matchers).glob("_run/indexes/*")
        index = open_index(str(path))
        index = replace(index, arrays={name: guard.copy(array) for name, array in index.arrays.items()})
        for size in SIZES[::3]:
            for item in (FERRY, " ".join([TIDES["question"], *TIDES["choices"]])):
                texts = guarded_texts(guard, f"{item}{' x' * size}".encode(), b"", f"{'x ' * size}{item}".encode())
                rows = {match["row"] for match in find(texts, index, []).to_pylist()}
                assert rows == {0, 2}
                yield rows


def json_lines(guard, _):
    line = json.dumps({"text": 'a "quoted" \\ word', "more": [{"key": 1}]}) + "\n"
    for pattern in (line, '"', "\\", "\n", " ", '{"a"'):
        for size in SIZES[1:]:  # which fills the buffer
            stream = pa.BufferReader(cut_off(pattern, size))
            yield [(lines.bounds.tolist(), lines.depths.tolist()) for lines in blocks(stream, step=size)]


def parquet_pages(guard, folder):
    """Pages that are not compressed, since the kernels then read and write the guarded arrays themselves."""
    (folder / "corpus").mkdir()
    for size in (0, 1, 3, BLOCK - 1, BLOCK, BLOCK + 1):
        for dictionary in (False, True):
            table = pa.table({"text": ["x" * size, page(KILN, size, size), None, *["y" * size] * size]})
            path = folder / f"corpus/{size}-{dictionary}.parquet"
            pq.write_table(table, path, compression="none", use_dictionary=dictionary)
    benchmark = write_benchmark(folder / "quiz.jsonl", KILN)
    result = decontam_spark.run(folder / "corpus", benchmark, folder / "out", window=0, min_piece=1)
    assert result.report.benchmarks[0].leaked_documents == 12
    yield texts_of(result.output)


def main(side, folder):
    guard = Guard(side)
    for subject in (tokens_and_stems, lines_that_ask, ngrams, searches, json_lines, parquet_pages):
        usual, guarded = Path(folder, subject.__name__, "usual"), Path(folder, subject.__name__, "guarded")
        usual.mkdir(parents=True)
        guarded.mkdir()
        expected = list(subject(Unguarded(), usual))  # first, so that Numba compiles with NumPy as it is
        with guard.over_scratch():
            assert list(subject(guard, guarded)) == expected, subject.__name__


if __name__ == "__main__":
    main(*sys.argv[1:])
