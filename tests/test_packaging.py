"""The package installs, starts quickly, and does what its README says."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.samples import FERRY, ROOT, write_corpus


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from decontam_spark.cli.main import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in loaded and not {"numpy", "numba", "pyarrow", "pyspark", "torch", "boto3"} & set(loaded)


@pytest.mark.slow
def test_the_readmes_commands(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    lines = [line for block in blocks for line in block.splitlines() if not line.startswith("scripts/test")]
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    script = "\n".join(lines).replace("scripts/demo", f"{ROOT}/scripts/demo")
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(
        words in done.stdout for words in ("A cut in", "Spared as boilerplate", "Verified: no leak", "openai/gsm8k")
    )


@pytest.mark.slow
def test_a_built_wheel_has_all_that_a_run_needs(tmp_path, benchmark):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site", ROOT], check=True
    )
    for compiled in (ROOT / "decontam_spark").rglob("*.nbc"):  # which saves a minute of compiling
        copy = tmp_path / "site" / compiled.relative_to(ROOT)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(compiled, copy)
    write_corpus(tmp_path / "corpus", [FERRY, "clean"])
    code = (
        "import sys, decontam_spark; from decontam_spark.cli.main import main;"
        "assert '/site/' in decontam_spark.__file__;"
        "sys.exit(main(['benchmarks']) or main('run --input corpus --benchmark sums.jsonl --output out'.split()))"
    )
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True
    )
    assert json.loads((tmp_path / "out/report.json").read_text())["documents"]["dropped"] == 1
