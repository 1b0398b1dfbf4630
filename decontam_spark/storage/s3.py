"""S3 and its likes, through boto3 alone: one credential chain, one retry policy, and no jars."""

import base64
import functools
import hashlib
import io
import itertools
import math
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import boto3
import pyarrow as pa
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore import UNSIGNED
from botocore import exceptions as boto
from botocore.config import Config
from s3transfer.utils import ReadFileChunk  # type: ignore[import-untyped]

from decontam_spark.errors import one_line
from decontam_spark.records import FileInfo, Span, Upload
from decontam_spark.storage.s3_encryption import BEGINNINGS, Encryption
from decontam_spark.storage.s3_outages import Outages

ATTEMPTS = 8
_REFUSALS = {"403", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "NoSuchBucket"}
# botocore retries a request, but not a body that breaks off while it is being read.
_BROKEN_BODY = (boto.ResponseStreamingError, boto.IncompleteReadError, boto.ReadTimeoutError)
_PART_BYTES, _MOST_PARTS = 64 << 20, 10_000
_TRANSFER = TransferConfig(
    multipart_threshold=_PART_BYTES,
    multipart_chunksize=_PART_BYTES,
    max_concurrency=4,
    preferred_transfer_client="classic",  # the other would not send the headers that are added to this client
)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Only the code of an S3 error is passed on: its message can quote the access key."""
    try:
        yield
    except (boto.ClientError, Boto3Error) as error:
        cause = error if isinstance(error, boto.ClientError) else error.__context__
        code = getattr(cause, "response", {}).get("Error", {}).get("Code", type(error).__name__)
        if code in ("404", "NoSuchKey", "NoSuchUpload"):
            raise FileNotFoundError(f"S3 answered {code}") from None
        if code in ("PreconditionFailed", "ConditionalRequestConflict"):
            raise FileExistsError(f"S3 answered {code}") from None
        if code == "AccessDenied" and getattr(cause, "operation_name", "") in BEGINNINGS:
            raise PermissionError(
                f"S3 answered {code} (if a policy demands encryption, pass --s3-encryption)"
            ) from None
        raise (PermissionError if code in _REFUSALS else ConnectionError)(f"S3 answered {code}") from None
    except (boto.NoCredentialsError, boto.PartialCredentialsError, boto.ProfileNotFound):
        raise PermissionError(
            "this machine has no AWS credentials (for a public bucket, pass --s3-unsigned BUCKET)"
        ) from None
    except boto.ParamValidationError:
        raise PermissionError("that is not a valid bucket and key") from None
    except boto.BotoCoreError as error:
        raise ConnectionError(one_line(error)) from None


def _address(uri: str) -> dict[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def _upload_address(upload: Upload) -> dict[str, str]:
    return {**_address(upload.uri), "UploadId": upload.id}


def _download(client: Any, uri: str, **conditions: str) -> bytes:
    for attempt in range(ATTEMPTS - 1):
        with suppress(*_BROKEN_BODY):
            return bytes(client.get_object(**_address(uri), **conditions)["Body"].read())
        time.sleep(random.uniform(0, 0.1 * 2**attempt))
    return bytes(client.get_object(**_address(uri), **conditions)["Body"].read())


class _Object(io.RawIOBase):
    """Ranged reads, each pinned to the version that was listed."""

    def __init__(self, client: Any, file: FileInfo) -> None:
        self._client, self._file, self._at = client, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        end = self._file.size if size < 0 else min(self._at + size, self._file.size)
        if end <= self._at:
            return b""
        with _as_os_errors():
            wanted = f"bytes={self._at}-{end - 1}"
            content = _download(self._client, self._file.uri, Range=wanted, IfMatch=self._file.version)
        self._at = end
        return content


class S3Files:
    def __init__(self, client: Any, delta_options: Callable[[], dict[str, str]]) -> None:
        self._client, self.delta_options = client, delta_options

    def _is_no_object(self, uri: str) -> bool:
        """To a role limited to some prefixes, S3 answers 403 for a folder's bare name or a missing key."""
        bucket, key = _address(uri).values()
        for prefix in (key, f"{key}/"):
            with suppress(PermissionError), _as_os_errors():
                listed = self._client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1).get("Contents", ())
                return all(found["Key"] != key for found in listed)
        return False

    @contextmanager
    def _unless_missing(self, uri: str) -> Iterator[None]:
        try:
            with suppress(FileNotFoundError), _as_os_errors():
                yield
        except PermissionError:
            if not self._is_no_object(uri):
                raise

    def stat(self, uri: str) -> FileInfo | None:
        if _address(uri)["Key"]:
            with self._unless_missing(uri):
                head = self._client.head_object(**_address(uri))
                return FileInfo(uri, head["ContentLength"], head["ETag"])
        return None

    def walk(self, folder: str) -> Iterator[FileInfo]:
        bucket, key = _address(folder).values()
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key and key + "/")
        with _as_os_errors():
            for page in pages:
                for found in page.get("Contents", ()):
                    if not found["Key"].endswith("/"):  # a console's stand-in for a folder
                        yield FileInfo(f"s3://{bucket}/{found['Key']}", found["Size"], found["ETag"])

    def open(self, file: FileInfo) -> pa.NativeFile:
        return pa.PythonFile(_Object(self._client, file), mode="r")

    def read(self, uri: str) -> bytes | None:
        with self._unless_missing(uri):
            return _download(self._client, uri)
        return None

    def put(self, local: Path, uri: str) -> None:
        with _as_os_errors():
            self._client.upload_file(str(local), **_address(uri), Config=_TRANSFER)

    def create(self, uri: str, content: bytes) -> bool:
        with suppress(FileExistsError), _as_os_errors():
            try:
                self._client.put_object(**_address(uri), Body=io.BytesIO(content), IfNoneMatch="*")
            except boto.ClientError as error:
                # Stores word this refusal in many ways. If it had another cause, a plain write meets that too.
                if error.response["ResponseMetadata"]["HTTPStatusCode"] in (400, 501):
                    raise NotImplementedError("The store has no conditional writes.") from None
                raise
            return True
        return self.read(uri) == content  # a retry loses to its own first attempt

    def move(self, source: str, target: str) -> None:
        with _as_os_errors():
            self._client.copy(_address(source), **_address(target), Config=_TRANSFER)
        self.delete(source)

    def delete(self, uri: str) -> None:
        with _as_os_errors():
            self._client.delete_object(**_address(uri))

    def _begin(self, uri: str, span: Span, send: Callable[[int, int, dict[str, Any]], str]) -> Upload:
        step = max(_PART_BYTES, math.ceil((span[1] - span[0]) / _MOST_PARTS))
        starts = range(span[0], max(span[1], span[0] + 1), step)
        with _as_os_errors():
            upload = Upload(uri, self._client.create_multipart_upload(**_address(uri))["UploadId"], [])

        def send_part(number: int, start: int) -> str:
            return send(start, min(start + step, span[1]), {**_upload_address(upload), "PartNumber": number})

        try:
            with _as_os_errors(), ThreadPoolExecutor(_TRANSFER.max_concurrency) as pool:
                return upload._replace(parts=list(pool.map(send_part, itertools.count(1), starts)))
        except BaseException:
            self.abort(upload)
            raise

    def upload(self, local: Path, uri: str) -> Upload:
        """Nothing appears at `uri` until the upload is completed."""

        def send(start: int, end: int, part: dict[str, Any]) -> str:
            with ReadFileChunk.from_filename(str(local), start, end - start) as body:
                return str(self._client.upload_part(**part, Body=body)["ETag"])

        return self._begin(uri, (0, local.stat().st_size), send)

    def upload_copy(self, file: FileInfo, span: Span, uri: str) -> Upload:
        """The same, of bytes that are in the store already and never leave it."""

        def send(start: int, end: int, part: dict[str, Any]) -> str:
            source = {"CopySource": _address(file.uri), "CopySourceIfMatch": file.version}
            source |= {"CopySourceRange": f"bytes={start}-{end - 1}"} if end - start < file.size else {}
            return str(self._client.upload_part_copy(**part, **source)["CopyPartResult"]["ETag"])

        return self._begin(uri, span, send)

    def is_pending(self, upload: Upload) -> bool:
        pages = self._client.get_paginator("list_parts").paginate(**_upload_address(upload))
        with suppress(FileNotFoundError, PermissionError), _as_os_errors():
            return [part["ETag"] for page in pages for part in page.get("Parts", ())] == upload.parts
        return False

    def complete(self, upload: Upload) -> None:
        parts = [{"PartNumber": number, "ETag": tag} for number, tag in enumerate(upload.parts, 1)]
        before = self.stat(upload.uri)
        try:
            with _as_os_errors():
                self._client.complete_multipart_upload(**_upload_address(upload), MultipartUpload={"Parts": parts})
        except FileNotFoundError:  # a retry finds the upload gone, if only the answer to its first attempt was lost
            if self.stat(upload.uri) in (None, before):
                raise

    def abort(self, upload: Upload) -> None:
        with suppress(OSError), _as_os_errors():
            self._client.abort_multipart_upload(**_upload_address(upload))

    def pending(self, folder: str) -> Iterator[Upload]:
        """None at all if they may not be listed."""
        bucket, key = _address(folder).values()
        # MinIO takes a prefix for a whole key, so other servers than Amazon's are asked for all.
        prefix = key and key + "/" if "amazonaws.com" in self._client.meta.endpoint_url else ""
        with suppress(OSError), _as_os_errors():
            for page in self._client.get_paginator("list_multipart_uploads").paginate(Bucket=bucket, Prefix=prefix):
                for each in page.get("Uploads", ()):
                    if (uri := f"s3://{bucket}/{each['Key']}").startswith(f"{folder}/"):
                        yield Upload(uri, each["UploadId"], [])


def _delta_options(session: Any, endpoint: str | None, signed: bool, pays: bool) -> dict[str, str]:
    """The `deltalake` package reads a table's log by a client of its own, which is given the same access."""
    options = {"aws_region": session.region_name or "us-east-1", "aws_request_payer": str(pays).lower()}
    options |= {"aws_endpoint": endpoint, "aws_allow_http": "true"} if endpoint else {}
    if not signed:
        return options | {"aws_skip_signature": "true"}
    keys = session.get_credentials().get_frozen_credentials()
    options |= {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
    return options | ({"aws_session_token": keys.token} if keys.token else {})


def _agree_to_pay(request: Any, **_: Any) -> None:
    request.headers["x-amz-request-payer"] = "requester"


def _add_md5(params: dict[str, Any], **_: Any) -> None:
    """Give an upload the checksum that Object Lock demands, in the form that S3's likes know too."""
    if params["Bucket"].endswith("--x-s3"):  # Amazon's directory buckets have neither MD5 nor Object Lock
        return
    body, digest = params["Body"], hashlib.md5(usedforsecurity=False)
    start = body.tell()
    while block := body.read(1 << 20):
        digest.update(block)
    body.seek(start)
    params["ContentMD5"] = base64.b64encode(digest.digest()).decode()


@functools.cache
def s3_files(
    endpoint: str | None, region: str | None, signed: bool, pays: bool, encryption: str | None, process: int
) -> S3Files:
    """One client for each `process`, since connections do not survive a fork."""
    config = Config(
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        connect_timeout=10,
        max_pool_connections=128,
        # Many S3-compatible servers reject the checksums that AWS's clients add by default.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        signature_version=None if signed else UNSIGNED,
    )
    with _as_os_errors():
        session = boto3.Session(region_name=region)
        client = session.client("s3", endpoint_url=endpoint, config=config)
    for operation in ("PutObject", "UploadPart"):
        client.meta.events.register(f"before-parameter-build.s3.{operation}", _add_md5)
    Encryption(client, encryption).register()
    Outages(client).register()
    if pays:
        client.meta.events.register("before-sign.s3", _agree_to_pay)
    return S3Files(client, functools.partial(_delta_options, session, endpoint, signed, pays))
