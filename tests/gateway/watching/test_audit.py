import json
import random
import resource
import signal
import subprocess
import sys
import threading

import pytest
from typer.testing import CliRunner

from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from engine.request import Result
from engine.settings import SetupError
from gateway.auth import api_keys
from gateway.cli import app
from gateway.watching.audit.chain import Chain, files_in
from gateway.watching.audit.verification import BrokenChainError, verify
from gateway.watching.shapes import shape_of
from tests.gateway.fakes import NUMBERS, batches, fake_gateway
from tests.gateway.provider import FakeProvider, login_of
from tests.stack.audit import entries
from tests.stack.floegate import wait_until

SMALL = 2**14


def command(*arguments):
    result = CliRunner().invoke(app, ["audit", *map(str, arguments)])
    return result.exit_code, result.output.strip()


def test_logins_queries_denials_and_grants_are_recorded_without_values(tmp_path):
    def script(request):
        footprint = request.control.footprint
        footprint.kind = request.sql.split()[0]
        footprint.read.add(TableName("lake", "hr", "people"))
        footprint.policies.add("own_rows")
        if "salary" in request.sql:
            raise TrinoError(ErrorCode.PERMISSION_DENIED, "Access Denied: hunter2")
        return Result(NUMBERS, batches([1, 2, 3]))

    key = api_keys.new_key()
    with FakeProvider() as provider:
        rules = [{"by": ["alice"], "users": ["bob"]}]
        auth = provider.auth(api_keys={"etl": {"sha256": api_keys.hash_of(key)}}, impersonation=rules)
        with fake_gateway(server={"data_dir": tmp_path}, auth=auth) as gateway:
            gateway.engine.script = script
            gateway.query("SELECT 1 WHERE ssn = 'hunter2' -- hunter2", login=login_of("alice"), source="tool")
            gateway.query("SELECT 1", login=login_of("alice"), user="bob")
            gateway.error("SELECT salary", token=key)
            gateway.query("GRANT SELECT /* hunter2 */ ON people TO bob", token=key, catalog="lake")
            gateway.error("SELECT 1", token=key, user="alice")
            assert gateway.post("SELECT 1", login=("hunter2", "hunter2")).status_code == 401
    logins = [(line["user"], line["method"], line["address"]) for line in entries(tmp_path, "login")]
    assert logins == [("alice", "password", "127.0.0.1"), ("etl", "api-key", "127.0.0.1")]
    own, borrowed = entries(tmp_path, "query")
    assert own | {"user": "alice", "issuer": provider.url, "address": "127.0.0.1", "source": "tool"} == own
    assert (own["tables_read"], own["policies"]) == (["lake.hr.people"], ["own_rows"])
    assert (own["outcome"], own["rows_returned"]) == ("FINISHED", 3)
    assert command("hash", "SELECT 7\nWHERE ssn = 'other'") == (0, own["query_hash"])
    assert (borrowed["user"], borrowed["actor"], borrowed["address"]) == ("bob", "alice", "127.0.0.1")
    denials = [(line.get("user"), line["outcome"]) for line in entries(tmp_path, "denial")]
    assert denials == [("etl", "PERMISSION_DENIED"), ("etl", "PERMISSION_DENIED"), (None, "LOGIN_REFUSED")]
    [grant] = entries(tmp_path, "grant")
    assert (grant["statement"], grant["catalog"]) == ("GRANT SELECT ON people TO bob", "lake")
    text = json.dumps(entries(tmp_path))
    assert not any(secret in text for secret in ("hunter2", key, "ecila"))


def test_the_chain_crosses_restarts_and_holds_queries_that_a_shutdown_ended(tmp_path):
    for _ in range(2):
        with fake_gateway(server={"data_dir": tmp_path}) as gateway:
            gateway.submit("block")
    assert [line["outcome"] for line in entries(tmp_path, "query")] == ["SERVER_SHUTTING_DOWN"] * 2
    last = entries(tmp_path)[-1]
    assert command("verify", "--data-dir", tmp_path) == (
        0,
        f"Entries 1 to 7 are intact. The last has the hash {last['hash']}",
    )
    [file] = files_in(tmp_path / "audit")
    file.write_bytes(b"".join(file.read_bytes().splitlines(True)[:-1]))
    status, message = command("verify", "--data-dir", tmp_path, "--expect", last["hash"])
    assert status == 1 and "cut short" in message


def test_a_write_that_is_cancelled_too_late_is_recorded_as_done(tmp_path):
    committing, cancelled = threading.Event(), threading.Event()

    def script(request):
        committing.set()
        cancelled.wait()
        return Result(NUMBERS, batches([5]), "INSERT", 5)

    with fake_gateway(server={"data_dir": tmp_path}) as gateway:
        gateway.engine.script = script
        uri = gateway.submit("insert")
        reader = threading.Thread(target=gateway.follow, args=(uri,))
        reader.start()
        committing.wait()
        gateway.http.delete(uri)
        cancelled.set()
        reader.join()
        [line] = wait_until(lambda: entries(tmp_path, "query"))
    assert (line["outcome"], line["completed"], line["rows_changed"]) == ("USER_CANCELED", True, 5)


@pytest.mark.parametrize(
    ("audit", "outcome"), [({}, "GENERIC_INSUFFICIENT_RESOURCES"), ({"required": False}, "FINISHED")]
)
def test_events_wait_while_the_log_cannot_be_written(tmp_path, audit, outcome):
    with fake_gateway(server={"data_dir": tmp_path}, audit=audit) as gateway:
        log = gateway.queries.events.subscriptions[0]
        (obstacle := tmp_path / "audit/audit-999999999999.jsonl").mkdir()
        gateway.query("one")
        wait_until(lambda: log.is_failing)
        gateway.run("one")
        obstacle.rmdir()
        wait_until(lambda: not log.is_failing)
        gateway.query("one")
    assert [line["outcome"] for line in entries(tmp_path, "query")] == ["FINISHED", outcome, "FINISHED"]
    verify(tmp_path / "audit", None)


def test_a_directory_that_cannot_be_made_stops_the_start(tmp_path):
    (tmp_path / "audit").touch()
    with pytest.raises(SetupError, match="Cannot write the audit log"), fake_gateway(server={"data_dir": tmp_path}):
        pass


def fill(directory, count, key=None, max_bytes=SMALL):
    chain = Chain(directory, max_bytes, key)
    for number in range(count):
        chain.append([{"event": "query", "number": number}])


def test_rotation_bounds_the_log_and_only_its_own_deletions_pass(tmp_path):
    fill(tmp_path, 150)
    files = files_in(tmp_path)
    assert SMALL * 0.8 < sum(file.stat().st_size for file in files) < SMALL * 1.02
    assert verify(tmp_path, None).first_sequence > 1
    files[0].unlink()
    with pytest.raises(BrokenChainError, match="Floegate did not delete them"):
        verify(tmp_path, None)


def test_any_change_to_any_line_is_found(tmp_path):
    fill(tmp_path, 20)
    chance = random.Random(1)
    for _ in range(200):
        file = chance.choice(files_in(tmp_path)[:-1])
        original = file.read_bytes()
        lines = original.splitlines(True)
        at, byte = chance.randrange(len(lines) - 1), chance.randrange(len(original))
        changes = [
            [original[:byte], bytes([original[byte] ^ 1]), original[byte + 1 :]],
            lines[:at] + lines[at + 1 :],
            lines[: at + 1] + lines[at:],
            [*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]],
            lines[:at],
        ]
        file.write_bytes(b"".join(chance.choice(changes)))
        with pytest.raises(BrokenChainError):
            verify(tmp_path, None)
        file.write_bytes(original)
    verify(tmp_path, None)


def test_a_log_rewritten_without_the_key_is_found(tmp_path):
    fill(tmp_path / "true", 3, b"key")
    fill(tmp_path / "forged", 3)
    assert verify(tmp_path / "true", b"key").head.sequence == 4
    with pytest.raises(BrokenChainError, match=r"Line 1 .* does not match its hash"):
        verify(tmp_path / "forged", b"key")


@pytest.mark.parametrize("count", [1, 6])
def test_a_line_torn_by_a_crash_is_removed_and_noted(tmp_path, count):
    fill(tmp_path / "audit", count)
    file = files_in(tmp_path / "audit")[-1]
    file.write_bytes(file.read_bytes()[:30])
    fill(tmp_path / "audit", 1)
    assert [line["bytes_removed"] for line in entries(tmp_path, "repair")] == [30]
    verify(tmp_path / "audit", None)


def test_a_damaged_last_line_stops_neither_the_log_nor_its_discovery(tmp_path):
    fill(tmp_path, 1)
    with files_in(tmp_path)[0].open("a") as stream:
        stream.write("nonsense\n")
    fill(tmp_path, 1)
    with pytest.raises(BrokenChainError, match="Line 3 "):
        verify(tmp_path, None)


def test_a_full_disk_leaves_no_part_of_a_batch(tmp_path):
    fill(tmp_path, 1)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            Chain(tmp_path, SMALL, None).append([{"event": "query"}] * 20)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert verify(tmp_path, None).head.sequence == 2


def test_processes_share_one_chain(tmp_path):
    code = f"for _ in range(60): Chain(Path({str(tmp_path / 'audit')!r}), 2**17, None).append([dict(event='query')])"
    imports = "from pathlib import Path; from gateway.watching.audit.chain import Chain"
    writers = [subprocess.Popen([sys.executable, "-c", f"{imports}\n{code}"]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(entries(tmp_path, "query")) == 180
    verify(tmp_path / "audit", None)


@pytest.mark.parametrize(
    ("sql", "shape"),
    [
        ("""SELECT "it's", c1, 'a''b', -1.5e-3, .5, 0xFF, X'0a'""", """SELECT "it's", c1, ?, -?, ?, ?, ?"""),
        ("SELECT /* ' */ '--' -- '\n, U&'x'", "SELECT ? , ?"),
        ("SELECT 'never closed", "SELECT ?"),
        ("SELECT 1 /* never closed", "SELECT ?"),
    ],
)
def test_a_shape_has_no_values(sql, shape):
    assert shape_of(sql) == shape


def test_the_engine_tells_which_tables_a_statement_reads_and_writes(server):
    def recorded(sql, **options):
        query_id = server.run(sql, catalog="iceberg", schema="default", **options).pages[-1]["id"]
        [line] = wait_until(lambda: [each for each in entries(server.data_dir) if each.get("query_id") == query_id])
        return line["kind"], line["tables_read"], line["tables_written"], line["rows_changed"]

    table, view, region = "iceberg.default.audited", "iceberg.default.audited_view", "tpch.tiny.region"
    assert recorded(f"CREATE VIEW {view} AS SELECT name FROM {region}") == ("CREATE VIEW", [region], [view], None)
    assert recorded("CREATE TABLE audited (name varchar)") == ("CREATE TABLE", [], [table], None)
    prepared = "p=INSERT+INTO+audited+TABLE+audited_view"
    assert recorded("EXECUTE p", prepared_statement=prepared) == ("INSERT", [view, region], [table], 5)
    assert recorded("EXPLAIN (TYPE VALIDATE) DELETE FROM audited") == ("EXPLAIN", [table], [], None)
    assert recorded("ALTER TABLE audited RENAME TO audited2") == ("RENAME", [], [table, table + "2"], None)
    assert recorded("SELECT * FROM audited") == ("QUERY", [table], [], None)
    path = server.files_dir / "audited.csv"
    assert recorded(f"COPY {region} TO '{path}'") == ("COPY", [region], [f"system.files.{path}"], 5)
    assert recorded(f"SELECT * FROM '{path}'") == ("QUERY", [f"system.files.{path}"], [], None)
    assert recorded("DROP TABLE audited2") == ("DROP", [], [table + "2"], None)
    assert recorded("DROP VIEW audited_view") == ("DROP", [], [view], None)
