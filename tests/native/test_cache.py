"""A compiled kernel is never stale."""

import shutil
import subprocess
import sys

from tests.samples import ROOT


def test_a_cached_kernel_is_compiled_again_when_a_constant_in_another_file_changes(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "decontam_spark", tmp_path / "decontam_spark", ignore=ignored)
    hashes = package / "text/hashes.py"
    code = (
        "import numpy as np; from decontam_spark.text import grams, tokens;"
        "some = tokens.Tokens(np.arange(5, dtype=np.uint64), np.full(4, 97, np.uint8));"
        "print(grams.run_keys(some, np.array([1]), np.array([2])))"
    )

    def key():
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)

    before = key()
    assert list(package.glob("__pycache__/text.grams._keys*.nbc"))
    hashes.write_text(hashes.read_text().replace("BASE = np.uint64(", "BASE = np.uint64(2 + ", 1))
    upgraded = key()
    shutil.rmtree(package / "__pycache__")
    assert before != upgraded == key()
