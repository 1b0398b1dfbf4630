"""The kernels that are compiled ahead are those that will be called."""

import json
import subprocess
import sys

from decontam_spark.native.signatures import described, restored
from tests.samples import ROOT

LISTED = json.loads((ROOT / "decontam_spark/native/ahead.json").read_text())


def test_the_list_is_current(tmp_path):
    subprocess.run([sys.executable, "-m", "scripts.list_kernels", tmp_path / "called.json"], cwd=ROOT, check=True)
    assert json.loads((tmp_path / "called.json").read_text()) == LISTED, "Run scripts/list_kernels.py."


def test_every_listed_type_can_be_read_back():
    for _, signature in LISTED:
        assert described(tuple(map(restored, signature))) == signature
