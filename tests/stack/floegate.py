"""`floegate serve` as a subprocess, and a small client for it."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil

COMMAND = [str(Path(sys.executable).with_name("floegate")), "serve"]
# The first start also downloads Spark's extra jars.
START_SECONDS = 600
# Options for a query that Spark must run, though it may have run before.
UNCACHED = {"session": "result_cache_enabled=false"}


@dataclass
class Answer:
    """Values are as they travel in JSON, and `headers` are those of the last page."""

    pages: list = field(repr=False)
    headers: httpx.Headers = field(repr=False)
    error: dict | None
    names: list
    types: list
    rows: list
    update_type: str | None
    update_count: int | None

    @property
    def is_cache_hit(self):
        return self.pages[-1]["stats"]["resultCacheHit"]


class Client:
    """Keyword arguments become X-Trino headers: `time_zone="UTC"` is sent as `X-Trino-Time-Zone`."""

    def __init__(self, url, verify=True):
        self.url = url
        self.port = httpx.URL(url).port
        self.http = httpx.Client(base_url=url, trust_env=False, timeout=60, verify=verify)

    def post(self, sql, *, token=None, login=None, headers=None, **state):
        """`login` is a name and a password."""
        credentials = {"Authorization": f"Bearer {token}"} if token else {} if login else {"X-Trino-User": "tester"}
        state = {"client_capabilities": "PARAMETRIC_DATETIME,PATH,SESSION_AUTHORIZATION", **state}
        lines = httpx.Headers(credentials)
        lines.update({"X-Trino-" + name.replace("_", "-"): value for name, value in state.items()})
        lines.update(headers or {})
        return self.http.post("/v1/statement", content=sql, headers=lines, auth=login)

    def follow(self, uri):
        pages = []
        while uri:
            response = self.http.get(uri).raise_for_status()
            pages.append(response.json())
            uri = pages[-1].get("nextUri")
        last = pages[-1]
        return Answer(
            pages=pages,
            headers=response.headers,
            error=last.get("error"),
            names=[column["name"] for column in last.get("columns", [])],
            types=[column["type"] for column in last.get("columns", [])],
            rows=[row for page in pages for row in page.get("data", [])],
            update_type=last.get("updateType"),
            update_count=last.get("updateCount"),
        )

    def submit(self, sql, **options):
        """The address of the first page."""
        return self.post(sql, **options).raise_for_status().json()["nextUri"]

    def run(self, sql, **options):
        return self.follow(self.submit(sql, **options))

    def query(self, sql, **options):
        """The answer to a statement that must succeed."""
        answer = self.run(sql, **options)
        assert answer.error is None, f"{answer.error['errorName']}: {answer.error['message']}"
        return answer

    def rows(self, sql, **options):
        return self.query(sql, **options).rows

    def error(self, sql, **options):
        """The protocol's `error` of a statement that must fail: `errorName`, `message`, `errorLocation`."""
        answer = self.run(sql, **options)
        assert answer.error, f"no error, but {answer.rows[:5]}"
        return answer.error


class Server(Client):
    def __init__(self, url, process, data_dir, log_file, verify):
        super().__init__(url, verify)
        self.process = process
        self.data_dir = data_dir
        self._log_file = log_file

    @property
    def java(self):
        """Spark's process."""
        return next(child for child in psutil.Process(self.process.pid).children() if is_spark(child))

    @property
    def flight_url(self):
        return wait_until(lambda: re.search(r"Flight SQL is on (\S+)\.\n", self.log))[1]

    @property
    def log(self):
        """All that the server has printed."""
        return self._log_file.read_text()


def is_spark(process):
    """The Java that archives classes runs at a lower priority."""
    return process.name() == "java" and process.nice() <= os.nice(0)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return outcome


@contextmanager
def running_server(
    directory, configuration="", *, heap="1200MiB", environment=None, wait_for_spark=True, verify=True, port=0
):
    """Serves on a free port by default, with its data under `directory`. `configuration` is TOML."""
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    config_file, log_file, data_dir = directory / "floegate.toml", directory / "floegate.log", directory / "data"
    config_file.write_text(configuration)
    with log_file.open("w") as log:
        process = subprocess.Popen(
            [*COMMAND, "--port", str(port), "--config", config_file, "--data-dir", data_dir],
            env={
                **os.environ,
                "AWS_EC2_METADATA_DISABLED": "true",
                "FLOEGATE_FLIGHT__PORT": "0",
                "FLOEGATE_SERVER__DRAIN_SECONDS": "0",
                "FLOEGATE_SPARK__MEMORY": heap,
                **(environment or {}),
            },
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )

    def printed(pattern):
        assert process.poll() is None, log_file.read_text()
        return re.search(pattern, log_file.read_text())

    try:
        address = wait_until(lambda: printed(r"listening on (\S+)\. "))[1]
        if wait_for_spark:
            wait_until(lambda: printed("Ready: "), START_SECONDS)
        server = Server(address, process, data_dir, log_file, verify)
        with server.http:
            yield server
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(60)
        finally:
            process.kill()
