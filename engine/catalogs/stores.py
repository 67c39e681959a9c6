"""The places where files can be: how each spells a location, and what Spark and Arrow are told to reach it.

Both take Iceberg's settings from here. A catalog may also send tokens, class names and addresses to call, none of which
are passed on. Every cloud's client falls back on the machine's credentials unless it is given some, so it always is.
"""

import os
import re
from abc import ABC, abstractmethod
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from pyarrow import fs
from pyiceberg.io.pyarrow import PyArrowFileIO

from engine.catalogs.keys import ACCESS_KEY, GCS_TOKEN, KEY_SETTINGS, SECRET_KEY, Config

AZURE_ACCOUNT = "adls.auth.shared-key.account.name"
AZURE_KEY = "adls.auth.shared-key.account.key"
AZURE_SAS_TOKEN = "adls.sas-token"
AZURE_ENDPOINT = "adls.connection-string"
GCS_ENDPOINT = "gcs.service.host"

_NO_KEY = "none"
_RETRY_TIME = timedelta(seconds=20)


class Store(ABC):
    """`pattern` has the groups `path`, and for a cloud `bucket`."""

    name: ClassVar[str]
    pattern: ClassVar[re.Pattern[str]]
    file_io: ClassVar[str]  # Iceberg's class for it in Java.

    def parts(self, location: str) -> re.Match[str]:
        if match := self.pattern.fullmatch(location):
            return match
        raise PermissionError(location)

    def canonical(self, location: str) -> str:
        return f"{self.root(location)}{re.sub('/+', '/', self.parts(location)['path'] or '').rstrip('/')}"

    def root(self, location: str) -> str:
        return f"{self.name}://{self.parts(location)['bucket']}"

    def arrow_path(self, location: str) -> str:
        parts = self.parts(location)
        return f"{parts['bucket']}{parts['path'] or ''}"

    @abstractmethod
    def settings(self, config: Config, root: str) -> dict[str, str]: ...

    @abstractmethod
    def file_system(self, config: Config, root: str) -> fs.FileSystem: ...


class _Local(Store):
    name = "file"
    pattern = re.compile(r"(?:file:(?://(?:localhost)?)?)?(?P<path>/.*)", re.DOTALL)

    def canonical(self, location: str) -> str:
        return f"file://{self.arrow_path(location)}"

    def root(self, location: str) -> str:
        return ""

    def arrow_path(self, location: str) -> str:
        # Iceberg's locations are not URLs: `?`, `#` and `%` stand for themselves.
        return os.path.normpath(self.parts(location)["path"])

    def settings(self, config: Config, root: str) -> dict[str, str]:
        return {}

    def file_system(self, config: Config, root: str) -> fs.FileSystem:
        return PyArrowFileIO().fs_by_scheme(self.name, None)


class _S3(Store):
    name = "s3"
    pattern = re.compile(r"s3[an]?://(?P<bucket>[^/]*)(?P<path>/.*)?", re.DOTALL)
    file_io = "org.apache.iceberg.aws.s3.S3FileIO"
    _known = frozenset(
        {
            *KEY_SETTINGS,
            *("client.region", "s3.endpoint", "s3.region", "s3.path-style-access", "s3.cross-region-access-enabled"),
            *("s3.acl", "s3.sse.type", "s3.sse.key", "s3.sse.md5"),
        }
    )

    def settings(self, config: Config, root: str) -> dict[str, str]:
        defaults = {ACCESS_KEY: _NO_KEY, SECRET_KEY: _NO_KEY, "client.region": config.get("s3.region", "us-east-1")}
        return defaults | {key: value for key, value in config.items() if key in self._known}

    def file_system(self, config: Config, root: str) -> fs.FileSystem:
        return PyArrowFileIO(self.settings(config, root)).fs_by_scheme(self.name, self.parts(root)["bucket"])


class _Gcs(Store):
    name = "gs"
    pattern = re.compile(r"gs://(?P<bucket>[^/]*)(?P<path>/.*)?", re.DOTALL)
    file_io = "org.apache.iceberg.gcp.gcs.GCSFileIO"
    # Without a project, Google's client asks the machine for one.
    _defaults: ClassVar[Config] = {GCS_TOKEN: _NO_KEY, "gcs.project-id": _NO_KEY}

    def settings(self, config: Config, root: str) -> dict[str, str]:
        return {**self._defaults, **{key: config[key] for key in (*self._defaults, GCS_ENDPOINT) if key in config}}

    def file_system(self, config: Config, root: str) -> fs.FileSystem:
        endpoint = urlsplit(config.get(GCS_ENDPOINT, ""))
        return fs.GcsFileSystem(
            access_token=self.settings(config, root)[GCS_TOKEN],
            # Arrow insists on one, but it is GCS that refuses an expired token.
            credential_token_expiration=datetime.now(UTC) + timedelta(days=365),
            scheme=endpoint.scheme or None,
            endpoint_override=endpoint.netloc or None,
            retry_time_limit=_RETRY_TIME,
        )


class _Azure(Store):
    name = "abfss"
    # The location names the server, so any other domain would let its author collect the account's token.
    pattern = re.compile(
        r"(?:abfs|wasb)s?://(?P<bucket>[\w-]+)@(?P<account>[a-z0-9]+)\.(?:dfs|blob)\."
        r"(?P<cloud>core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn))(?P<path>/.*)?",
        re.DOTALL,
    )
    file_io = "org.apache.iceberg.azure.adlsv2.ADLSFileIO"

    def root(self, location: str) -> str:
        return self.parts(location).expand(r"abfss://\g<bucket>@\g<account>.dfs.\g<cloud>")

    def settings(self, config: Config, root: str) -> dict[str, str]:
        account, cloud = self.parts(root).group("account", "cloud")
        key = config.get(AZURE_KEY, _NO_KEY) if config.get(AZURE_ACCOUNT) == account else _NO_KEY
        return {AZURE_ACCOUNT: account, AZURE_KEY: key} | {
            f"{setting}.{account}.{service}.{cloud}": value
            for setting in (AZURE_SAS_TOKEN, AZURE_ENDPOINT)
            for service in ("dfs", "blob")
            if (value := self._of_account(config, setting, account))
        }

    def file_system(self, config: Config, root: str) -> fs.FileSystem:
        account, cloud = self.parts(root).group("account", "cloud")
        token = self._of_account(config, AZURE_SAS_TOKEN, account)
        options = {"sas_token": f"?{token}"} if token else {"account_key": self.settings(config, root)[AZURE_KEY]}
        endpoint = urlsplit(self._of_account(config, AZURE_ENDPOINT, account))
        for service in ("dfs", "blob"):
            # Arrow puts the account before an authority that starts with a dot, and otherwise in the path.
            authority = endpoint.netloc.removeprefix(account) if not endpoint.path.strip("/") else endpoint.netloc
            authority = re.sub(r"\.(dfs|blob)\.", f".{service}.", authority or f".dfs.{cloud}", count=1)
            options |= {f"{service}_storage_authority": authority}
            options |= {f"{service}_storage_scheme": endpoint.scheme or "https"}
        return fs.AzureFileSystem(account, **options)

    @staticmethod
    def _of_account(config: Config, setting: str, account: str) -> str:
        """Catalogs end such a setting's name with the account, or with its host."""
        found = (value for key, value in config.items() if f"{key}.".startswith(f"{setting}.{account}."))
        return next(found, "").removeprefix("?")


LOCAL, S3, GCS, AZURE = _Local(), _S3(), _Gcs(), _Azure()


def store_of(location: str) -> Store | None:
    return next((store for store in (LOCAL, S3, GCS, AZURE) if store.pattern.fullmatch(location)), None)


def local_path(location: str) -> Path | None:
    return Path(LOCAL.arrow_path(location)) if LOCAL.pattern.fullmatch(location) else None
