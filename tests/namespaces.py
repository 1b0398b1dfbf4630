"""Several hosts on one machine. Each has its own address, name and /tmp, and can write nowhere else."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.servers import BRIEF_JVM, started

SWITCH = "192.0.2.1"  # this process's address, in the range that is set aside for examples

# Given the host's name, its folder, a folder of software to lend it, and the folders to hide from it.
_BOOT = """
hostname "$1"
mount --bind "$2/hosts" /etc/hosts
mount --bind -o ro "$3" "$2/lent"
mount --rbind "$2" /tmp
shift 3
for folder in /dev/shm "$@"; do
    [ ! -d "$folder" ] || mount -t tmpfs none "$folder"
done
mount -o remount,bind,ro /
echo up
exec sleep infinity
"""


@dataclass
class Host:
    name: str
    address: str
    folder: Path  # which is its /tmp
    pid: int  # of the process that holds its namespaces

    def _entered(self, command):
        inherited = ("PATH", "JAVA_HOME", "AWS_EC2_METADATA_DISABLED", "AWS_DEFAULT_REGION")
        inherited += ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")  # the tests' dummies
        environment = {name: os.environ[name] for name in inherited if name in os.environ}
        environment |= {"HOME": f"/tmp/{self.name}", "SPARK_HOME": "/tmp/lent", **BRIEF_JVM}
        enter = ["nsenter", "--target", self.pid, "--net", "--mount", "--uts"]
        return list(map(str, [*enter, "env", "--chdir", f"/tmp/{self.name}", *command])), environment

    @contextmanager
    def started(self, log, *command):
        command, environment = self._entered(command)
        with log.open("w") as file, started(command, env=environment, stdout=file, stderr=file) as process:
            yield process

    def run(self, *command):
        command, environment = self._entered(command)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def _ip(command):
    return subprocess.run(["ip", *command.split()], check=True, stdout=subprocess.PIPE).stdout


@contextmanager
def _host(name, address, folder, lent, hidden):
    command = ["unshare", "--net", "--mount", "--uts", "sh", "-ec", _BOOT, "sh", name, folder, lent, *hidden]
    with started(command, stdout=subprocess.PIPE, cwd="/") as holder, holder.stdout:
        assert holder.stdout.readline(), f"{name} did not start"
        host = Host(name, address, folder, holder.pid)
        _ip(f"link add name {name} up master switch type veth peer name eth0 netns {holder.pid}")
        for step in (f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            host.run("ip", *step.split())
        yield host


@contextmanager
def network(folder, names, lent, hidden):
    """Give a host for each name, with `lent` as its /tmp/lent, and without the `hidden` folders."""
    assert not _ip("-oneline address"), "This needs a network namespace of its own. Run scripts/hosts."
    for step in ("link set lo up", "link add name switch up type bridge", f"address add {SWITCH}/24 dev switch"):
        _ip(step)
    addresses = {name: f"192.0.2.{number}" for number, name in enumerate(names, 2)}
    table = "127.0.0.1 localhost\n" + "".join(f"{address} {name}\n" for name, address in addresses.items())
    with ExitStack() as stack:
        hosts = []
        for name, address in addresses.items():
            for each in ("lent", name):
                (folder / name / each).mkdir(parents=True)
            (folder / name / "hosts").write_text(table)
            hosts.append(stack.enter_context(_host(name, address, folder / name, lent, [folder, *hidden])))
        yield hosts
