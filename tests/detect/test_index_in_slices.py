"""An index is built a slice at a time, to save memory. Where the slices end must not matter."""

import random

import numpy as np
import pytest

from decontam_spark.detect.build import build_index, index_header
from decontam_spark.records import Benchmark, Item
from decontam_spark.settings.fields import Settings
from decontam_spark.settings.resolve import resolve
from decontam_spark.text import slices, sorting, tokens


def benchmark(name):
    draw = random.Random(name)

    def words(most):
        return " ".join(
            draw.choice(["the", "of", "7", "河", f"w{draw.randrange(300)}"]) for _ in range(draw.randrange(most))
        )

    frame = "Read the report on the harbour wall with care, and then reply in one word only."
    items = [
        Item(name, str(row), row, f"{frame} How {words(90)}?", answer=words(9), passage=words(300)) for row in range(40)
    ]
    return Benchmark(name, name, tuple(items))


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_small_slices_give_the_same_index(preset, monkeypatch):
    benchmarks = [benchmark("one"), benchmark("other")]
    header = index_header(benchmarks, resolve(Settings(preset=preset)).matching, preset)
    whole = build_index(benchmarks, header).arrays
    for module, name in ((slices, "SLICE_SIZE"), (sorting, "SLICE_SIZE"), (tokens, "CHUNK_BYTES")):
        monkeypatch.setattr(module, name, 97)
    sliced = build_index(benchmarks, header).arrays
    assert list(sliced) == list(whole)
    assert [name for name in whole if not np.array_equal(whole[name], sliced[name])] == []
