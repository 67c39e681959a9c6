"""Where the tables are, and how each engine is started on them with equal memory."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtests.engines import CATALOG, FLOEGATE, TRINO, USER, Engine
from tests.stack.certificates import Authority
from tests.stack.floegate import running_server
from tests.stack.issuer import AUDIENCE, Issuer
from tests.stack.minio import REGION, running_minio
from tests.stack.polaris import WAREHOUSE, running_front
from tests.stack.trino_server import local_iceberg, running_trino

GENERATORS = {
    "tpch": {"connector.name": "tpch", "tpch.column-naming": "STANDARD", "tpch.double-type-mapping": "DECIMAL"},
    "tpcds": {"connector.name": "tpcds"},
}
_TOKEN_EXPIRY = 2**32


class Storage(StrEnum):
    LOCAL = "local"
    LAKE = "lake"


@dataclass(frozen=True)
class Site:
    """The engines keep their catalogs from one start to the next."""

    storage: Storage
    directory: Path
    memory_mib: int
    trino_catalog: dict[str, str]
    floegate_configuration: str = ""
    token_for: Callable[[str], str] | None = None
    authority: Path | None = None

    @contextmanager
    def trino(self, is_awaited: bool = True) -> Iterator[Engine]:
        """Trino has all of its memory as heap."""
        catalogs, heap = GENERATORS | {CATALOG: self.trino_catalog}, f"{self.memory_mib}m"
        with running_trino(self.directory / "trino", catalogs, heap=heap, wait_for_worker=is_awaited) as server:
            yield Engine(TRINO, server.url)

    @contextmanager
    def floegate(self, is_awaited: bool = True) -> Iterator[Engine]:
        """Floegate has half as heap and half for Comet."""
        half = f"{self.memory_mib // 2}MiB"
        configuration = f'[spark]\nnative_memory = "{half}"\n{self.floegate_configuration}'
        with running_server(self.directory / "floegate", configuration, heap=half, wait_for_spark=is_awaited) as server:
            flight_url = server.flight_url if is_awaited else None
            yield Engine(FLOEGATE, server.url, self.token_for, flight_url, self.authority)


@contextmanager
def open_site(storage: Storage, memory_mib: int) -> Iterator[Site]:
    with TemporaryDirectory() as scratch:
        if storage is Storage.LOCAL:
            yield Site(storage, Path(scratch), memory_mib, local_iceberg(Path(scratch, "warehouse")))
        else:
            with _lake(Path(scratch), memory_mib) as site:
                yield site


@contextmanager
def _lake(directory: Path, memory_mib: int) -> Iterator[Site]:
    """MinIO behind a REST catalog that checks a token, and vends keys, at each load of a table."""
    with (
        Issuer() as issuer,
        running_minio(directory / "minio", is_traced=False) as minio,
        running_front(directory / "catalog", issuer.url, minio) as front,
    ):

        def token_for(user: str) -> str:
            return str(issuer.token(user, aud=[AUDIENCE, "catalog"], exp=_TOKEN_EXPIRY))

        front.may, front.page_entries = lambda *_: True, 10_000
        uri = f"{front.url}/api/catalog"
        rest = {
            "uri": uri,
            "warehouse": WAREHOUSE,
            "security": "OAUTH2",
            "oauth2.token": token_for(USER),
            "oauth2.token-refresh-enabled": "false",
            "vended-credentials-enabled": "true",
        }
        trino_catalog = {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "rest",
            **{f"iceberg.rest-catalog.{name}": value for name, value in rest.items()},
            "fs.native-s3.enabled": "true",
            "s3.endpoint": minio.url,
            "s3.region": REGION,
            "s3.path-style-access": "true",
            # Only vended keys open the bucket.
            "s3.aws-access-key": "none",
            "s3.aws-secret-key": "none",
        }
        catalog = f'[catalogs.{CATALOG}]\ntype = "rest"\nuri = "{uri}"\nwarehouse = "{WAREHOUSE}"\n'
        # The JDBC driver sends a token only over TLS.
        authority = Authority(directory / "tls")
        # In the Python client, these would override the authority that it is told to trust.
        for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            os.environ.pop(variable, None)
        configuration = f'{issuer.configuration}{catalog}[server.tls]\ncertificate = "{authority.server}"\n'
        yield Site(Storage.LAKE, directory, memory_mib, trino_catalog, configuration, token_for, authority.file)
