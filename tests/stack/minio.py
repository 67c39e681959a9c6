"""MinIO with the bucket `lake`: its STS, and its own trace of requests."""

import json
import os
import re
import secrets
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import boto3
import httpx
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from tests.stack import java
from tests.stack.floegate import wait_until

BUCKET = "lake"
REGION = "us-east-1"


@dataclass(frozen=True)
class Traced:
    key: str | None  # The access key that signed the request.
    method: str
    path: str
    status: int


def signed_headers(credentials, method, url, headers=None):
    request = AWSRequest(method, url, headers)
    signer = S3SigV4Auth(credentials, "s3", REGION)
    signer._should_sha256_sign_payload = lambda request: False
    signer.add_auth(request)
    return dict(request.headers)


class Minio:
    def __init__(self, url, root):
        self.url = url
        self.root = root
        self.trace = []
        self.settings = {"s3.endpoint": url, "s3.path-style-access": "true", "client.region": REGION}
        session = boto3.Session(root.access_key, root.secret_key, region_name=REGION)
        self._sts, self._s3 = (
            session.client(name, endpoint_url=url, config=Config(proxies={})) for name in ("sts", "s3")
        )

    def vend(self, location, may_write, seconds):
        """Keys for one folder. STS gives none for less than 15 minutes, so the policy holds their end."""
        folder = location.removeprefix(f"s3://{BUCKET}/").rstrip("/")
        end = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)
        in_time = {"DateLessThan": {"aws:CurrentTime": f"{end:%Y-%m-%dT%H:%M:%SZ}"}}
        actions = ["s3:GetObject", *(["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"] * may_write)]
        rules = [
            (actions, f"{BUCKET}/{folder}/*", in_time),
            (["s3:ListBucket"], BUCKET, in_time | {"StringLike": {"s3:prefix": f"{folder}/*"}}),
        ]
        statements = [
            {"Effect": "Allow", "Action": action, "Resource": [f"arn:aws:s3:::{resource}"], "Condition": condition}
            for action, resource, condition in rules
        ]
        keys = self._sts.assume_role(
            RoleArn="arn:aws:iam::000000000000:role/lake",
            RoleSessionName="catalog",
            Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
        )["Credentials"]
        return {
            "s3.access-key-id": keys["AccessKeyId"],
            "s3.secret-access-key": keys["SecretAccessKey"],
            "s3.session-token": keys["SessionToken"],
            "s3.session-token-expires-at-ms": str(int(end.timestamp() * 1000)),
        }

    def put(self, key, content):
        self._s3.put_object(Bucket=BUCKET, Key=key, Body=content)

    def files(self, prefix):
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def settled_trace(self):
        """The trace, once all that has happened so far is in it."""
        marker = f"marker-{secrets.token_hex(8)}"

        def is_traced():
            httpx.get(f"{self.url}/{BUCKET}/{marker}", trust_env=False)
            return any(marker in request.path for request in self.trace[-50:])

        wait_until(is_traced)
        return [request for request in self.trace if "/marker-" not in request.path]

    def follow_trace(self):
        url = f"{self.url}/minio/admin/v3/trace?s3=true"
        request = AWSRequest("GET", url)
        S3SigV4Auth(self.root, "s3", REGION).add_auth(request)
        with (
            suppress(httpx.TransportError),
            httpx.stream("GET", url, headers=dict(request.headers), timeout=None, trust_env=False) as response,
        ):
            for line in filter(str.strip, response.raise_for_status().iter_lines()):
                call = json.loads(line)["http"]
                request, headers = call["request"], call["request"]["headers"]
                key = re.search("Credential=([^/]+)", str(headers.get("Authorization")))
                status = call["response"]["statuscode"]
                self.trace.append(Traced(key and key[1], request["method"], request["path"], status))


def _is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/minio/health/cluster", trust_env=False).is_success


@contextmanager
def running_minio(directory, port=None, is_traced=True):
    directory = Path(directory)
    (directory / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
    root = Credentials("lake-root", os.environ.get("MINIO_ROOT_PASSWORD") or secrets.token_hex(20))
    address = f"127.0.0.1:{port or java.free_port()}"
    environment = {"MINIO_ROOT_USER": root.access_key, "MINIO_ROOT_PASSWORD": root.secret_key}
    environment |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [java.conda_prefix("minio-server") / "bin/minio", "server", directory / "data", "--address", address]
    with java.running([*command, "--certs-dir", directory / "certs"], directory / "minio.log", environment) as printed:
        wait_until(lambda: printed("API: ") and _is_ready(f"http://{address}"), 120)
        minio = Minio(f"http://{address}", root)
        if is_traced:
            threading.Thread(target=minio.follow_trace, daemon=True).start()
            minio.settled_trace()
        yield minio
