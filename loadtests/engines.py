"""An engine as its clients see it."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trino.dbapi import Connection
from trino.exceptions import TrinoQueryError

from tests.stack import java

TRINO, FLOEGATE = "Trino", "Floegate"
CATALOG = "iceberg"
USER = "benchmark"
_JDBC_DRIVER = "io.trino:trino-jdbc:484"


@dataclass(frozen=True)
class Answer:
    names: list[str]
    types: list[str]
    rows: list[list[Any]]
    seconds: float


# Times a statement from its submission until the client has decoded the last row. Raises TrinoQueryError.
Run = Callable[[str], Answer]


@dataclass(frozen=True)
class Engine:
    name: str
    url: str
    token_for: Callable[[str], str] | None = None
    flight_url: str | None = None
    authority: Path | None = None  # The one that signed its certificate.

    def connection_options(self, schema: str, is_cached: bool, user: str = USER) -> dict[str, Any]:
        """The arguments of the Python client's `connect`."""
        return {
            "host": self.url,
            "user": user,
            "catalog": CATALOG,
            "schema": schema,
            "timezone": "UTC",
            "session_properties": {"result_cache_enabled": str(is_cached).lower()} if self.name == FLOEGATE else {},
            "http_headers": {"Authorization": f"Bearer {self.token_for(user)}"} if self.token_for else {},
            "request_timeout": 600,
            "verify": str(self.authority) if self.authority else True,
        }

    @contextmanager
    def python(self, schema: str, is_cached: bool = False, catalog: str = CATALOG) -> Iterator[Run]:
        def run(sql: str) -> Answer:
            cursor = connection.cursor()
            started = time.perf_counter()
            rows = cursor.execute(sql).fetchall()
            seconds = time.perf_counter() - started
            columns = cursor.description or ()
            return Answer([column.name for column in columns], [column.type_code for column in columns], rows, seconds)

        options = self.connection_options(schema, is_cached)
        options["catalog"] = catalog
        with closing(Connection(**options)) as connection:
            yield run

    @contextmanager
    def jdbc(self, schema: str, is_cached: bool = False) -> Iterator[Run]:
        """Its answers have one row: the number of rows read, and a checksum of their values."""

        def run(sql: str) -> Answer:
            assert reader.stdin and reader.stdout
            print(sql.replace("\n", " "), file=reader.stdin, flush=True)
            outcome, _, details = reader.stdout.readline().strip().partition(" ")
            if outcome != "read":
                raise TrinoQueryError({"errorName": "JDBC", "message": details or "the reader has ended"})
            rows, checksum, nanos = map(int, details.split())
            return Answer(["rows", "checksum"], ["bigint", "bigint"], [[rows, checksum]], nanos / 1e9)

        session = self.connection_options(schema, is_cached)["session_properties"]
        properties = [f"sessionProperties={name}:{value}" for name, value in session.items()]
        if self.token_for:
            properties += ["SSL=true", f"SSLTrustStorePath={self.authority}", f"accessToken={self.token_for(USER)}"]
        address = f"jdbc:trino://{self.url.partition('://')[2]}/{CATALOG}/{schema}"
        command = [java.jdk(17, 21, 25), "-Xmx1g", "-cp", java.artifact(_JDBC_DRIVER)]
        command += [Path(__file__).with_name("Reader.java"), address, f"user={USER}", *properties]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
            yield run
