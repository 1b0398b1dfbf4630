"""Real servers on loopback, started and stopped by the tests."""

import base64
import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A JVM that lives for seconds spends more on optimising than it gains.
BRIEF_JVM = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
KMS_KEY = "dummy-key"  # the name of the one that MinIO is given


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def listening(port, address="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


@contextmanager
def started(command, **options):
    """Its children end with it."""
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(command, port, address="127.0.0.1", **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(command, **quiet | options) as server:
        wait_until(lambda: server.poll() is not None or listening(port, address), 180)
        assert server.poll() is None, f"{command[0]} did not start"
        yield


@contextmanager
def s3_server(folder, address="127.0.0.1"):
    """MinIO if it is on the PATH, or else moto."""
    port = free_port()
    if minio := shutil.which("minio"):
        command = [minio, "server", "--address", f"{address}:{port}", "--quiet", str(folder)]
    else:
        command = [sys.executable, "-m", "moto.server", "-H", address, "-p", str(port)]
    environment = os.environ | {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{base64.b64encode(b'dummy-32' * 4).decode()}",
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
    }
    with serving(command, port, address, env=environment):
        yield f"http://{address}:{port}"


class _Refusing(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def _response(self, body):
        if refusal := self.server.rule(self):
            return refusal[0], {}, f"<Error><Code>{refusal[1]}</Code></Error>".encode()
        with closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            response = upstream.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            headers.pop("transfer-encoding", None)
            return response.status, headers, response.read()

    def _relay(self):
        status, headers, content = self._response(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response_only(status)
        for name, value in ({"content-length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay


@contextmanager
def refusing_proxy(endpoint, rule):
    """In front of an S3 server. `rule` gives the status and code with which to refuse a request, or None."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Refusing) as server:
        server.upstream, server.rule = endpoint.removeprefix("http://"), rule
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
