"""The packed job on hosts that share no folder, while things go wrong. scripts/hosts packs it and runs this file.

Each run is verified, and compared with one that had no Spark. Spark's event log must show that the mishap hit.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3
import psutil
import pyspark
import pytest

from tests.conftest import Bucket
from tests.namespaces import SWITCH, Host, network
from tests.samples import FERRY, KILN, ROOT, outcome, page, write_benchmark, write_mixed_corpus, write_shard
from tests.servers import listening, s3_server, wait_until

PACKED = Path(os.environ["HOSTS_PACKED"])
MASTER, PYTHON = "spark://master:7077", "/tmp/environment/bin/python"
DECONTAM = PYTHON, "-m", "decontam_spark.cli.main"
SHARDS, TASKS = 48, 12
OUTAGE_SECONDS = 70  # in which a worker that did not wait for the store would use up a task's attempts
RETYPED = FERRY.replace("across", "over").replace("morning", "early").replace("far", "other")
# Spark's number for the stage of each pass, and the folder in which its tasks leave their work.
PASSES = {"scan": (0, "_run/scans"), "write": (2, "_run/receipts")}
CONF = {
    "spark.pyspark.driver.python": PYTHON,
    "spark.executor.memory": "1g",
    "spark.cores.max": 2,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.ui.enabled": "false",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}


@dataclass
class Site:
    driver: Host
    workers: list[Host]
    bucket: Bucket

    @property
    def store(self):
        return "--s3-endpoint", self.bucket.client.meta.endpoint_url

    def other_than(self, worker):
        return self.workers[1 - self.workers.index(worker)]

    def arguments(self, output):
        places = "--input", f"{self.bucket.uri}/raw", "--output", f"{self.bucket.uri}/{output}"
        return *places, "--benchmark", "sums.jsonl", "--partitions", TASKS, *self.store


def write_corpus(folder):
    """Shards with exact leaks and with boilerplate; with a near copy; and with nothing, which the store copies."""
    write_mixed_corpus(folder, SHARDS * 2 // 3)
    for number in range(SHARDS // 6):
        for name, middle in (("near", RETYPED), ("clean", "")):
            write_shard(folder / f"{name}-{number}.parquet", [page(middle, name=f"n{number}")], doc=[f"{name}{number}"])
    return folder


def install(host):
    """As a copy of its own, with the kernels that were compiled for the archive."""
    copy = ["cp", "--archive", PACKED / "environment", host.folder]
    if subprocess.run([*copy, "--link"], capture_output=True).returncode:  # on another disk
        subprocess.run(copy, check=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("hosts"), ["master", "driver", "worker-a", "worker-b"]
    with ExitStack() as stack:
        hosts = network(folder, names, Path(pyspark.__file__).parent, [ROOT, PACKED])
        master, driver, *workers = stack.enter_context(hosts)
        endpoint = stack.enter_context(s3_server(folder / "store", SWITCH))

        def daemon(host, role, *arguments):
            command = ["/tmp/lent/bin/spark-class", f"org.apache.spark.deploy.{role.lower()}.{role}", *arguments]
            stack.enter_context(host.started(host.folder / "spark.log", *command))

        daemon(master, "Master")
        wait_until(lambda: listening(7077, master.address))
        for worker in workers:
            install(worker)
            daemon(worker, "Worker", "--cores", 1, "--memory", "2g", "--work-dir", "/tmp/work", MASTER)
        install(driver)
        for path in (ROOT / "conf/standalone.conf", ROOT / "jobs/decontaminate.py", PACKED / "decontam.tar.gz"):
            shutil.copy(path, driver.folder / "driver")
        write_benchmark(driver.folder / "driver/sums.jsonl", FERRY, KILN)
        bucket = Bucket(boto3.client("s3", endpoint_url=endpoint), "corpora")
        bucket.client.create_bucket(Bucket=bucket.name)
        bucket.upload(write_corpus(folder / "corpus"), "raw")
        yield Site(driver, workers, bucket)


@pytest.fixture(scope="module")
def expected(site, tmp_path_factory):
    site.driver.run(*DECONTAM, "run", *site.arguments("expected"))
    rows, _, (matches, *_) = whole = outcome(site.bucket.download("expected", tmp_path_factory.mktemp("expected")))
    assert len(rows) == SHARDS and {match["matcher"] for match in matches} == {"ngram", "fuzzy"}
    return whole


class Job:
    def __init__(self, site, output, process):
        self.site, self.output, self.process = site, output, process
        self.folder = site.driver.folder / output

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def wait_until(self, condition):
        def met():
            assert self.process.poll() is None, f"The job ended first.\n{self.log}"
            return condition()

        return wait_until(met, 300)

    def started_on(self, worker, stage):
        """Give each task's number and attempt. The event log is written too late to act on, so ask the executors'."""
        applications = [path.stem for path in self.folder.glob("app-*")]
        logs = [log for name in applications for log in worker.folder.glob(f"work/{name}/*/stderr")]
        return re.findall(rf"Running task (\d+)\.(\d+) in stage {stage}\.0", "".join(map(Path.read_text, logs)))

    def busy_worker(self, step):
        """Wait for a worker that has finished one task of a pass, and is some way into another."""
        stage, folder = PASSES[step]
        worker, *_ = self.wait_until(lambda: [w for w in self.site.workers if len(self.started_on(w, stage)) > 1])
        before = self.stored(folder)
        self.wait_until(lambda: self.stored(folder) > before)
        assert before < SHARDS, "The pass is over."
        return worker

    def stored(self, folder):
        return len(self.site.bucket.keys(f"{self.output}/{folder}"))

    def tasks(self, step):
        """Give every attempt at a task of a pass, once the job is over: where it ran, and how it ended."""
        (log,) = self.folder.glob("app-*")
        events = map(json.loads, log.read_text().splitlines())
        ends = [each for each in events if each["Event"] == "SparkListenerTaskEnd"]
        return [each["Task Info"] | each["Task End Reason"] for each in ends if each["Stage ID"] == PASSES[step][0]]


@pytest.fixture
def submitted(site, expected, tmp_path):
    """Start the job. On leaving, it must end as if nothing had happened."""

    @contextmanager
    def submitted(*options, **conf):
        output, driver = tmp_path.name, site.driver
        (driver.folder / output).mkdir()
        conf = {"spark.pyspark.python": PYTHON, "spark.eventLog.dir": f"/tmp/{output}"} | CONF | conf
        launch = ["/tmp/lent/bin/spark-submit", "--master", MASTER, "--properties-file", "standalone.conf", *options]
        launch += [f"--conf={name}={value}" for name, value in conf.items()]
        with driver.started(
            driver.folder / output / "log", *launch, "decontaminate.py", *site.arguments(output)
        ) as run:
            yield (job := Job(site, output, run))
            assert run.wait(300) == 0, job.log
        assert outcome(site.bucket.download(output, tmp_path / "fetched")) == expected
        assert not job.stored("_run/staging") and not job.stored("_run/locks")
        assert not site.bucket.client.list_multipart_uploads(Bucket=site.bucket.name).get("Uploads")
        driver.run(*DECONTAM, "verify", f"{site.bucket.uri}/{output}", *site.store)

    return submitted


def executor_on(worker):
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if {"--executor-id", worker.address} <= set(process.cmdline()):
                return process
    pytest.fail(f"{worker.name} has no executor.")


def ended(job, step, reason, worker):
    return [task for task in job.tasks(step) if task["Reason"] == reason and task["Host"] == worker.address]


def test_the_hosts_share_no_folder(site):
    for host in (site.driver, *site.workers):
        others = {f"/tmp/{other.name}" for other in (site.driver, *site.workers) if other is not host}
        for absent in (*others, ROOT / "jobs", PACKED / "environment", site.driver.folder):
            host.run("test", "!", "-e", absent)
        for shared in ("/", "/var/tmp", "/tmp/lent"):
            host.run("test", "!", "-w", shared)


def test_undisturbed_from_the_archive(site, submitted):
    unpacked = {"spark.pyspark.python": "./environment/bin/python"}
    with submitted("--archives", "decontam.tar.gz#environment", **unpacked) as job:
        pass
    for step in PASSES:
        assert [task["Reason"] for task in job.tasks(step)] == ["Success"] * TASKS
        assert all(ended(job, step, "Success", worker) for worker in site.workers)


@pytest.mark.parametrize("step", PASSES)
def test_an_executor_is_killed(submitted, step):
    with submitted() as job:
        executor_on(worker := job.busy_worker(step)).kill()
    assert ended(job, step, "ExecutorLostFailure", worker), "No task was running."
    assert ended(job, step, "Resubmitted", worker), "No result was lost."


@contextmanager
def cut_off(worker):
    """From the store alone. An open connection breaks within seconds, where a read would wait for a minute."""
    worker.run("sh", "-c", "echo 3 >/proc/sys/net/ipv4/tcp_retries2")
    worker.run("ip", "route", "add", "unreachable", SWITCH)
    try:
        yield
    finally:
        worker.run("ip", "route", "delete", "unreachable", SWITCH)


@contextmanager
def stalled(worker):
    """Stop its Python, whose executor goes on saying that all is well."""
    processes = executor_on(worker).children(recursive=True)
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_a_worker_is_cut_off_from_the_store(site, submitted):
    # The other stays busy, as it would with real shards, so it cannot take over a task that fails.
    with submitted() as job, cut_off(worker := job.busy_worker("write")), stalled(site.other_than(worker)):
        began = time.time()
        time.sleep(OUTAGE_SECONDS)
    tasks = ended(job, "write", "Success", worker)
    spans = [(task["Launch Time"] / 1000, task["Finish Time"] / 1000) for task in tasks]
    assert any(launch < began + 1 and finish > began + OUTAGE_SECONDS for launch, finish in spans), "No task waited."


@pytest.mark.parametrize("step", PASSES)
def test_a_straggler_races_its_speculative_copy(site, submitted, step):
    speculation = {"spark.speculation": "true", "spark.speculation.efficiency.enabled": "false"}
    with submitted(**speculation) as job, stalled(slow := job.busy_worker(step)):
        other, stage = site.other_than(slow), PASSES[step][0]
        (number,) = job.wait_until(lambda: [task for task, attempt in job.started_on(other, stage) if attempt == "1"])
    attempts = {(task["Host"], task["Speculative"]) for task in job.tasks(step) if task["Index"] == int(number)}
    assert attempts == {(slow.address, False), (other.address, True)}
