"""A store that is out of reach for longer than botocore's own attempts last."""

import socket
from types import SimpleNamespace

import pytest

from decontam_spark import DecontamError
from decontam_spark.storage import Storage, s3_outages
from decontam_spark.storage.s3 import ATTEMPTS
from tests.servers import refusing_proxy


@pytest.fixture(params=["hangs up", "bad gateway"])
def link(request, s3_endpoint, bucket, monkeypatch):
    """It fails the next `failures` requests. Its clock moves only while a client waits."""
    link = SimpleNamespace(failures=0, now=0.0, uri=f"{bucket.uri}/file")

    def sleep(seconds):
        link.now += seconds

    def rule(handler):
        if not link.failures:
            return None
        link.failures -= 1
        if request.param == "hangs up":
            handler.connection.shutdown(socket.SHUT_RDWR)
        return 502, "BadGateway"

    monkeypatch.setattr("botocore.endpoint.time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(s3_outages, "time", SimpleNamespace(monotonic=lambda: link.now))
    with refusing_proxy(s3_endpoint, rule) as endpoint:
        link.storage = Storage(endpoint)
        yield link


def test_a_store_that_has_answered_is_waited_for(link):
    assert link.storage.read(link.uri) is None
    link.failures = 2 * ATTEMPTS
    link.storage.write(link.uri, b"content")
    assert link.failures == 0
    link.failures = 2 * ATTEMPTS
    assert link.storage.read(link.uri) == b"content"


def test_a_store_that_has_never_answered_is_not(link):
    link.failures = ATTEMPTS
    with pytest.raises(DecontamError, match="Cannot read"):
        link.storage.read(link.uri)


def test_a_store_that_stays_away_is_waited_for_only_once(link):
    assert link.storage.read(link.uri) is None
    link.failures = 1000
    with pytest.raises(DecontamError, match="Cannot read"):
        link.storage.read(link.uri)
    assert s3_outages.OUTAGE_SECONDS <= link.now <= s3_outages.OUTAGE_SECONDS + 20
    link.failures = ATTEMPTS
    with pytest.raises(DecontamError, match="Cannot read"):
        link.storage.read(link.uri)
