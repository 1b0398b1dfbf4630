"""A matcher, a format and an audit each take one new file and one table, as docs/architecture.md says."""

import json
import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.audit_doubles import model_server
from tests.samples import FERRY, ROOT, evidence, write_corpus

pytestmark = pytest.mark.slow

MATCHER = '''"""Any row with as many tokens as an item's question."""
import numpy as np
from decontam_spark.matchers.match import Match

def build(material, grams, settings):
    return {"lengths": np.diff(material.entries.question)[:, 0]}

def find(chunk, index, settings):
    starts = chunk.tokens.starts.tolist()
    for first, end in zip(starts, starts[1:]):
        for entry in np.flatnonzero(index.arrays["lengths"] == end - 1 - first).tolist():
            yield index.as_items(Match(first, end - 1, entry, score=1.0, whole=True))
'''
FORMAT = '''"""Arrow IPC files."""
import numpy as np
import pyarrow as pa
from decontam_spark.corpus.texts import batch_of

def schema(storage, file):
    with storage.open(file) as source:
        return pa.ipc.open_file(source).schema

def split(storage, file, most_bytes):
    return []

def read(storage, part, settings, learnt=None):
    with storage.open(part.file) as source:
        done = 0
        for rows in pa.ipc.open_file(source).read_all().to_batches():
            yield batch_of(rows, np.arange(done, done + len(rows)), settings)
            done += len(rows)
'''
AUDIT = '''"""The tokens in each question."""
from decontam_spark.audits.contract import Options, Summary
from decontam_spark.audits.items import item_cases

def cases(options, warn):
    return item_cases(options.benchmark, options, warn)

def measure(cases, model, options):
    return [{"tokens": model.count(case.item.question)} for case in cases]

def summarise(records, model, options):
    return Summary(figures={"most": max(each["tokens"] for each in records)}, verdict="Counted.", limits="None.")
'''


@pytest.fixture
def extended(tmp_path):
    """Adds a file to a copy of the package and edits a table there. Gives that copy's command line."""

    def extended(name, source, table, old, new):
        package = shutil.copytree(ROOT / "decontam_spark", tmp_path / "decontam_spark")
        (package / name).write_text(source)
        (package / table).write_text((package / table).read_text().replace(old, new, 1))
        command, environment = [sys.executable, "-m", "decontam_spark.cli.main"], {"PYTHONPATH": str(tmp_path)}
        return lambda *arguments: subprocess.run(
            [*command, *arguments, "--output", "out"], cwd=tmp_path, env=os.environ | environment, check=True
        )

    return extended


def test_a_matcher(extended, benchmark, tmp_path):
    decontam = extended("matchers/length.py", MATCHER, "config.py", 'Literal["ngram", ', 'Literal["ngram", "length", ')
    write_corpus(tmp_path / "corpus", ["clean", "word " * len(FERRY.split())])
    decontam("scan", "--input", "corpus", "--benchmark", benchmark, "--matchers", "ngram,length")
    assert {(each["row"], each["matcher"]) for each in evidence(tmp_path / "out", "matches")} == {(1, "length")}


def test_a_format(extended, benchmark, tmp_path):
    table = "FORMATS: dict[str, Format] = {"
    listed = f'from decontam_spark.corpus import ipc\n{table}".arrow": ipc,'
    decontam = extended("corpus/ipc.py", FORMAT, "corpus/formats.py", table, listed)
    rows = pa.table({"text": [FERRY, "clean"]})
    with pa.ipc.new_file(str(tmp_path / "web.arrow"), rows.schema) as writer:
        writer.write_table(rows)
    decontam("run", "--input", "web.arrow", "--benchmark", benchmark, "--split-mb", "0.0001")
    assert pq.read_table(tmp_path / "out/data/web.parquet").to_pydict() == {"text": ["clean"]}


def test_an_audit(extended, benchmark, tmp_path):
    decontam = extended("audits/size.py", AUDIT, "audits/__init__.py", "AUDITS = {", 'AUDITS = {"size": ("size", "?"),')
    with model_server() as server:
        decontam("audit", "size", "--model", "tiny", "--server", server.url, "--benchmark", benchmark)
    assert json.loads((tmp_path / "out/report.json").read_text())["most"] == len(FERRY.split())
