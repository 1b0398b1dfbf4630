"""The packed job on a real standalone cluster. scripts/standalone packs it and runs this file."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pyspark
import pytest

from decontam_spark.executors.spark.java import java_environment
from tests.samples import ROOT, outcome, write_mixed_corpus
from tests.servers import BRIEF_JVM, free_port, listening, started, wait_until

SPARK = Path(os.environ.get("STANDALONE_SPARK") or Path(pyspark.__file__).parent)
PACKED = Path(os.environ["STANDALONE_PACKED"])
SHARDS = 16


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "AWS_ENDP"))}
    environment |= java_environment(folder) | {
        "SPARK_HOME": str(SPARK),
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        **BRIEF_JVM,
    }
    with ExitStack() as stack:

        def daemon(role, *arguments):
            name = f"org.apache.spark.deploy.{role.lower()}.{role}"
            command = [SPARK / "bin/spark-class", name, "--host", "127.0.0.1", "--webui-port", free_port(), *arguments]
            return stack.enter_context(started(command, env=environment, cwd=folder, stderr=subprocess.DEVNULL))

        daemon("Master", "--port", port)
        wait_until(lambda: listening(port))
        master = f"spark://127.0.0.1:{port}"
        workers = [daemon("Worker", "--cores", 1, "--memory", "2g", "--work-dir", folder / n, master) for n in "ab"]
        yield master, environment, workers


@pytest.fixture
def submit(cluster, bucket, s3_endpoint, benchmark, tmp_path):
    master, environment, _ = cluster
    bucket.upload(write_mixed_corpus(tmp_path / "corpus", SHARDS), "raw")

    def submit(*options):
        launch = [SPARK / "bin/spark-submit", "--master", master, "--properties-file", ROOT / "conf/standalone.conf"]
        launch += ["--conf", f"spark.pyspark.driver.python={PACKED}/environment/bin/python", *options]
        launch += ["--conf", "spark.ui.enabled=false", "--executor-cores", 1, "--executor-memory", "1g"]
        job = ["--input", f"{bucket.uri}/raw", "--output", f"{bucket.uri}/out", "--benchmark", benchmark]
        job += ["--s3-endpoint", s3_endpoint, "--partitions", SHARDS]
        command = [*launch, ROOT / "jobs/decontaminate.py", *job]
        return started(
            command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    return submit


def executors(worker):
    return subprocess.run(["pgrep", "-P", str(worker.pid), "java"], capture_output=True, text=True).stdout.split()


def test_the_packed_job_outlives_an_executor_and_compiles_nothing(submit, cluster, bucket, undisturbed, tmp_path):
    compiled = set(PACKED.rglob("*.nbc"))
    with submit("--archives", f"{PACKED}/decontam.tar.gz#environment") as job:
        # In the second pass, when it holds finished tasks' results.
        wait_until(lambda: len(bucket.keys("out/_run/receipts")) > 3 or job.poll() is not None, 200)
        os.kill(int(executors(cluster[2][0])[0]), signal.SIGKILL)
        log = job.communicate(timeout=300)[0]
    assert job.returncode == 0 and "Lost executor" in log, log
    assert set(PACKED.rglob("*.nbc")) == compiled
    assert outcome(bucket.download("out", tmp_path / "fetched")) == undisturbed()


def test_a_worker_without_the_package_says_so(submit, bucket, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    with submit("--conf", f"spark.pyspark.python={tmp_path}/bare/bin/python") as job:
        log = job.communicate(timeout=300)[0]
    (error,) = [line for line in log.splitlines() if line.startswith("error: ")]
    assert job.returncode == 2 and "cannot load decontam-spark" in error and "scripts/pack" in error
    assert not bucket.keys("out/data")
