"""A kernel is compiled once for a machine, wherever the package lies, and the user is told."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from decontam_spark.native import cache
from decontam_spark.native.news import COMPILING
from tests.samples import ROOT

TINY = """
from decontam_spark.native.compiler import inlined, kernel

@inlined
def twice(number):
    return 2 * number

@kernel
def odd(number):
    return twice(number) + 1
"""
# It says when it lacks the kernel, and goes on when it is told to. So all processes lack it at once.
WORKER = """
from decontam_spark.native import news, tiny
with news.on_first_compile(lambda: input("lacking\\n")):
    print(tiny.odd(20), "compiled" if tiny.twice._callee.overloads else "loaded")
"""
COMMAND = """
import json, sys
from decontam_spark.cli import compiling, json_output, main
from decontam_spark.native import tiny

@main.app.command()
def odd():
    with json_output.json_result(True) as give:
        give(json.dumps(tiny.odd(20)).encode())

compiling._cores = lambda: 1
sys.exit(main.main(["odd"]))
"""


@pytest.fixture
def site(tmp_path):
    """A copy of the package, in which one tiny kernel is listed."""
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "decontam_spark", tmp_path / "site/decontam_spark", ignore=ignored)
    (package / "native/tiny.py").write_text(TINY)
    listed = [["decontam_spark.native.tiny:odd", ["int64"]], ["decontam_spark.native.tiny:gone", []]]
    (package / "native/ahead.json").write_text(json.dumps(listed))
    (tmp_path / "tmp").mkdir()
    return package.parent


def start(site, code):
    """Start a process whose home cannot be written, even by root."""
    environment = {"PYTHONPATH": str(site), "HOME": os.devnull, "TMPDIR": str(site.parent / "tmp")}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-P", "-c", code], env=environment, text=True, **pipes)


@pytest.mark.parametrize("installation", ["read-only", "zip"])
def test_of_workers_that_lack_a_kernel_one_compiles_it(site, installation):
    if installation == "zip":
        site = site.parent / shutil.make_archive(str(site), "zip", site)
    else:
        (site / "decontam_spark/__pycache__").touch()  # a file, since permissions do not hold for root
    workers = [start(site, WORKER) for _ in range(2)]
    assert [worker.stdout.readline() for worker in workers] == ["lacking\n"] * 2
    for worker in workers:
        print(file=worker.stdin, flush=True)
    assert sorted(worker.communicate()[0] for worker in workers) == ["41 compiled\n", "41 loaded\n"]
    (private,) = (site.parent / "tmp").iterdir()
    assert private.stat().st_mode & 0o777 == 0o700 and len(list(private.rglob("*.nbc"))) == 1


def test_a_command_says_that_it_compiles_only_when_it_does_and_not_in_its_json(site):
    assert start(site, COMMAND).communicate() == ("41\n", f"{COMPILING}\n")
    assert start(site, COMMAND).communicate() == ("41\n", "")


def test_what_another_process_has_compiled_ahead_is_loaded(site):
    code = "import sys; from decontam_spark.cli import compiling; print(compiling._start_compiler().wait())"
    assert start(site, code).communicate() == ("0\n", "")
    assert start(site, WORKER).communicate() == ("41 loaded\n", "")


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Make the temporary folder the only one that can be written."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.devnull)
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(cache, "writable_folder", cache.writable_folder.__wrapped__)
    return tmp_path / f"decontam-spark-{os.geteuid()}"


@pytest.mark.parametrize("fault", ["open to all", "a link", "another's"])
def test_a_temporary_folder_that_is_not_private_is_not_read(folders, fault, monkeypatch):
    slot = cache.Slot("kernel", "", b"stamp")
    slot.write(b"code")
    assert slot.read() == b"code"
    if fault == "open to all":
        folders.chmod(0o777)
    elif fault == "a link":
        folders.symlink_to(folders.rename(folders.with_name("elsewhere")))
    else:
        other = os.geteuid() + 1
        folders.rename(folders.with_name(f"decontam-spark-{other}"))
        monkeypatch.setattr(os, "geteuid", lambda: other)
    assert slot.read() is None and cache.writable_folder() is None


def test_an_installation_that_was_filled_and_made_read_only_is_read(folders, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "installed"))
    cache.Slot("kernel", "", b"stamp").write(b"code")
    monkeypatch.setattr(cache, "writable_folder", lambda: None)
    assert cache.Slot("kernel", "", b"stamp").read() == b"code"
    assert cache.Slot("kernel", "", b"another stamp").read() is None


def test_a_damaged_file_is_not_read(folders):
    (slot := cache.Slot("kernel", "", b"stamp")).write(b"code")
    (file,) = folders.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:-1])
    assert slot.read() is None


def test_a_kernel_is_claimed_by_one_at_a_time(folders):
    slot = cache.Slot("kernel", "", b"stamp")
    with slot.claimed(wait=True), pytest.raises(BlockingIOError), slot.claimed(wait=False):
        pass
    with slot.claimed(wait=False):
        pass
