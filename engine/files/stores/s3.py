"""Objects in S3, or in a store that speaks its protocol."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from compat.errors import ErrorCode, TrinoError
from engine.catalogs.credentials import Secret
from engine.files import failures
from engine.files.credentials import Credentials, revealed
from engine.files.permissions import Permissions
from engine.files.stores.base import CHUNK_BYTES, Entry

_DEFAULT_REGION = "us-east-1"
_MOST_PUT_BYTES = 5 * 2**30
_MOST_LISTED = 1_000_000


class S3Store:
    def __init__(
        self, permissions: Permissions, credentials: Credentials, work: Callable[[], Path], lifetime: ExitStack
    ) -> None:
        self._permissions = permissions
        self._credentials = credentials
        self._work = work
        self._lifetime = lifetime
        self._clients: dict[Secret | None, Any] = {}

    def find(self, address: str) -> Entry | None:
        self._permissions.check("read", address)
        bucket, key = _split(address)
        if not key or key.endswith("/"):
            return Entry(address, is_folder=True)
        try:
            with self._client(address) as client:
                return Entry(address, stamp=client.head_object(Bucket=bucket, Key=key).get("ETag"))
        except TrinoError as error:
            if error.code is ErrorCode.NOT_FOUND:
                return None
            raise

    def children(self, folder: str) -> list[Entry]:
        self._permissions.check("read", folder)
        bucket, key = _split(folder.removesuffix("/") + "/")
        entries: list[Entry] = []
        with self._client(folder) as client:
            for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key, Delimiter="/"):
                files = (item for item in page.get("Contents", ()) if item["Key"] != key)
                entries += (Entry(f"s3://{bucket}/{item['Key']}", stamp=item.get("ETag")) for item in files)
                folders = (item["Prefix"].removesuffix("/") for item in page.get("CommonPrefixes", ()))
                entries += (Entry(f"s3://{bucket}/{name}", is_folder=True) for name in folders if name != key)
                if len(entries) > _MOST_LISTED:
                    raise failures.too_large(f"'{folder}' holds too many files to list")
        return entries

    def download(self, entry: Entry) -> Iterator[bytes]:
        self._permissions.check("read", entry.address)
        bucket, key = _split(entry.address)
        unchanged = {"IfMatch": entry.stamp} if entry.stamp else {}
        with (
            self._client(entry.address) as client,
            closing(client.get_object(Bucket=bucket, Key=key, **unchanged)["Body"]) as body,
        ):
            yield from body.iter_chunks(CHUNK_BYTES)

    @contextmanager
    def create(self, address: str) -> Iterator[IO[bytes]]:
        self._permissions.check("write", address)
        bucket, key = _split(address)
        with TemporaryFile(dir=self._work()) as file:
            yield file
            if file.tell() > _MOST_PUT_BYTES:
                raise failures.too_large("COPY writes at most 5 GiB to one file in S3")
            file.seek(0)
            with self._client(address) as client:
                client.put_object(Bucket=bucket, Key=key, Body=file)

    @contextmanager
    def _client(self, address: str) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError, ClientError

        secret = self._credentials.find(address, "aws")
        try:
            if secret not in self._clients:
                self._clients[secret] = self._lifetime.enter_context(closing(self._connect(secret)))
            yield self._clients[secret]
        except ClientError as error:
            raise _failure(address, error.response["ResponseMetadata"]["HTTPStatusCode"]) from None
        except BotoCoreError:
            raise failures.unavailable(address, "the storage cannot be reached") from None

    def _connect(self, secret: Secret | None) -> Any:
        """Without a secret a server asks as nobody, and only a user's own process uses the machine's credentials."""
        from botocore import UNSIGNED
        from botocore.config import Config
        from botocore.session import Session

        session = Session()
        is_own = secret is None and self._permissions.is_free
        is_signed = secret is not None or (is_own and session.get_credentials() is not None)
        config = Config(
            signature_version="s3v4" if is_signed else UNSIGNED,
            connect_timeout=10,
            retries={"total_max_attempts": 3},
            # Other stores do not all take the checksums that AWS's clients add by default.
            request_checksum_calculation="when_required",
            # The mode `auto` would ask the instance's metadata service.
            defaults_mode="legacy",
        )
        if secret is None:
            return session.create_client("s3", None if is_own else _DEFAULT_REGION, config=config)
        return session.create_client(
            "s3",
            secret.region or _DEFAULT_REGION,
            endpoint_url=secret.endpoint,
            aws_access_key_id=secret.key_id or "none",
            aws_secret_access_key=revealed(secret.secret) or "none",
            aws_session_token=revealed(secret.session_token),
            config=config,
        )


def _split(address: str) -> tuple[str, str]:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    return bucket, key


def _failure(address: str, status: int) -> TrinoError:
    if status in (401, 403):
        return failures.refused(address, "the storage refused; it may need an aws secret whose SCOPE covers it")
    if status == 404:
        return failures.missing(address)
    return (
        failures.changed(address) if status == 412 else failures.unavailable(address, f"the storage answered {status}")
    )
