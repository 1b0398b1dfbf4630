"""No setting is ignored: each has a test, here or elsewhere, in which two values give different results."""

import json
import re
import subprocess
import sys
import time

import pytest

from decontam_spark import Decontaminator, InputError
from decontam_spark.config import Settings
from decontam_spark.spark.cluster import Cluster
from tests.samples import FERRY, KILN, ROOT, page, write_corpus

IN_MEMORY = {
    "preset": "gpt3",
    "matchers": "ngram,fuzzy",
    "ngram": 5,
    "action": "drop",
    "max_docs": 1,
    "window": 10,
    "min_piece": 300,
    "unit": "characters",
    "max_pieces": 1,
}
HERE = {"partitions", "lease_seconds", "master", "s3_endpoint"}
ELSEWHERE = {
    "test_output": {"input", "output", "id_column", "split_mb"},
    "test_updates": {"benchmark", "allow_removals"},
    "test_benchmarks": {"index", "fields"},
    "test_columns": {"text_column"},
    "test_evidence": {"source_column", "measures"},
    "test_ngram": {"markup", "whole_items", "spare_generic"},
    "test_near_copies": {"minhash_shingle", "fuzzy_threshold", "minhash_threshold"},
    "test_json_lines": {"output_format", "max_bad_rows"},
    "test_mistakes": {"overwrite"},
    "test_semantic": {"semantic_model", "semantic_mode", "semantic_threshold", "semantic_judge", "semantic_vectors"},
}


def test_every_setting_is_listed():
    assert {*IN_MEMORY, *HERE}.union(*ELSEWHERE.values()) == set(Settings.model_fields)
    for module, names in ELSEWHERE.items():
        source = (ROOT / "tests" / f"{module}.py").read_text()
        assert all(re.search(name.replace("_", "[_-]"), source) for name in names), module


@pytest.mark.parametrize("name", IN_MEMORY)
def test_another_value_gives_another_result(cleaner, name):
    opening = " ".join(KILN.split()[:14])
    texts = [page(FERRY), FERRY.replace("48", "52").replace("7", "9"), opening, opening]
    assert cleaner(FERRY, KILN).clean(texts) != cleaner(FERRY, KILN, **{name: IN_MEMORY[name]}).clean(texts)


def test_partitions_and_the_lease(run, tmp_path, monkeypatch):
    def gather(cluster, function, tasks, *rest, **options):
        (held,) = (tmp_path / "out").glob("_run/locks/[0-9]*")
        seen.add((len(tasks), json.loads(held.read_text())["expires"] > time.time() + 500))
        return real(cluster, function, tasks, *rest, **options)

    write_corpus(tmp_path / "corpus", ["a"], ["b"], ["c"])
    real, seen = Cluster.gather, set()
    monkeypatch.setattr(Cluster, "gather", gather)
    for partitions, lock_seconds in ((1, 100), (3, 10_000)):
        run(partitions=partitions, lease_seconds=lock_seconds, overwrite=True)
    assert seen == {(1, False), (3, True)}


def test_the_master_is_the_one_asked_for(tmp_path, benchmark):
    places = [
        "--input",
        write_corpus(tmp_path / "corpus", ["a"]),
        "--benchmark",
        benchmark,
        "--output",
        tmp_path / "out",
    ]
    command = [sys.executable, "-m", "decontam_spark.cli.main", "run", *places, "--master", "nonsense"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "Master must" in done.stderr.splitlines()[-1]


def test_the_s3_endpoint_overrides_the_environment(bucket, s3_endpoint, benchmark, monkeypatch):
    bucket.client.upload_file(str(benchmark), bucket.name, "sums.jsonl")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "nonsense")
    with pytest.raises(InputError, match="S3 endpoint"):
        Decontaminator(f"{bucket.uri}/sums.jsonl")
    assert Decontaminator(f"{bucket.uri}/sums.jsonl", s3_endpoint=s3_endpoint).clean([FERRY])[0].leaks
