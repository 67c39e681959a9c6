"""Tokens and keys that end during a statement, and catalogs that give access in other ways than Polaris."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.stack.floegate import wait_until
from tests.stack.lake import login

pytestmark = pytest.mark.services

ALICE, BOB = map(login, ("alice", "bob"))
TOKEN_SECONDS = 5


def outlast_the_token(lake, schema, front, credentials):
    """Runs a CTAS, with Spark held still for three lives of the token and of the keys, once the table is staged."""
    gateway, java = lake.gateway, lake.gateway.java
    front.key_seconds = TOKEN_SECONDS
    with ThreadPoolExecutor() as threads:
        java.suspend()
        try:
            sql = f"CREATE TABLE lake.{schema}.copy AS SELECT * FROM lake.{schema}.source"
            answer = threads.submit(gateway.run, sql, **credentials)
            wait_until(lambda: any(request.path.endswith(f"{schema}/tables") for request in front.requests[-3:]))
            time.sleep(3 * TOKEN_SECONDS)
        finally:
            java.resume()
        return answer.result()


@pytest.fixture
def writer(lake, schema):
    """A user who has not logged in yet, and may write the schema, which has the table `source`."""
    lake.keycloak.add_users([schema])
    lake.management.add_user(schema)
    lake.add_schema(schema, writers=[schema])
    lake.gateway.query(f"CREATE TABLE lake.{schema}.source AS SELECT * FROM tpch.tiny.nation", **ALICE)
    lake.gateway.query(f"SELECT max(name) FROM lake.{schema}.source", **ALICE)
    return schema


def test_a_write_outlasts_the_token_of_its_password_login_and_its_keys(lake, schema, front, writer):
    with lake.keycloak.tokens_lasting(TOKEN_SECONDS):
        answer = outlast_the_token(lake, schema, front, login(writer))
    assert (answer.error, answer.update_count) == (None, 25)
    assert answer.pages[-1]["stats"]["elapsedTimeMillis"] > 3000 * TOKEN_SECONDS
    front.key_seconds = 3600
    assert lake.gateway.rows(f"SELECT count(DISTINCT name) FROM lake.{schema}.copy", **BOB) == [[25]]


def test_a_scan_goes_on_when_its_keys_expire_between_two_pages(lake, schema, front):
    gateway, table = lake.gateway, f"lake.{schema}.t"
    gateway.query(f"CREATE TABLE {table} AS SELECT * FROM tpch.tiny.lineitem", **ALICE)
    front.key_seconds, copies = TOKEN_SECONDS, psutil.cpu_count() + 1
    # Spark reads a partition for each core, and the last only once the client has taken their rows.
    page = {"nextUri": gateway.submit(" UNION ALL ".join([f"SELECT * FROM {table}"] * copies), **BOB)}
    while "data" not in page:
        page = gateway.http.get(page["nextUri"]).json()
    time.sleep(TOKEN_SECONDS + 1)
    start = len(lake.minio.settled_trace())
    assert len(page["data"]) + len(gateway.follow(page["nextUri"]).rows) == 60_175 * copies
    assert any(request.path.endswith(".parquet") for request in lake.minio.settled_trace()[start:])


def test_a_write_that_outlasts_a_bearer_token_fails_clearly_and_commits_nothing(lake, schema, front, writer):
    with lake.keycloak.tokens_lasting(TOKEN_SECONDS):
        answer = outlast_the_token(lake, schema, front, {"token": lake.keycloak.token(writer)})
    assert "Your token expired during the statement" in answer.error["message"]
    assert lake.gateway.rows(f"SHOW TABLES FROM lake.{schema}", **BOB) == [["source"]]


def reads_natively(lake, table):
    return "CometIcebergNativeScan" in str(lake.gateway.rows(f"EXPLAIN SELECT max(n) FROM {table}", **BOB))


@pytest.mark.parametrize(
    ("delivery", "key_seconds", "is_native"),
    [("storage-credentials", 3600, True), ("both", 120, False), ("signing", 3600, False)],
)
def test_every_way_of_giving_access_serves_reads_and_writes(lake, schema, front, delivery, key_seconds, is_native):
    front.delivery, front.key_seconds = delivery, key_seconds
    gateway, table = lake.gateway, f"lake.{schema}.t"
    gateway.query(f"CREATE TABLE {table} (n integer)", **ALICE)
    gateway.query(f"INSERT INTO {table} VALUES 1, 2, 3", **ALICE)
    gateway.query(f"UPDATE {table} SET n = 30 WHERE n = 3", **ALICE)
    assert gateway.rows(f"SELECT sum(n) FROM {table}", **BOB) == [[33]]
    assert gateway.query(f"SELECT sum(n) FROM {table}", **BOB).is_cache_hit == (delivery != "signing")
    assert gateway.rows(f'SELECT sum(record_count) FROM lake.{schema}."t$files"', **BOB) == [[5]]
    assert reads_natively(lake, table) == is_native
    assert gateway.error(f"INSERT INTO {table} VALUES 4", **BOB)["errorName"] == "PERMISSION_DENIED"
    failing = f"CREATE TABLE {table}_failed AS SELECT 1 / (n - 30) AS n FROM {table}"
    assert gateway.error(failing, **ALICE)["errorName"] == "DIVISION_BY_ZERO"
    assert lake.minio.files(f"{schema}/t_failed") == []


def test_without_vended_keys_nothing_else_is_tried(lake, schema, front):
    table = f"lake.{schema}.t"
    lake.gateway.query(f"CREATE TABLE {table} AS SELECT 1 n", **ALICE)
    lake.gateway.query(f"SELECT n FROM {table}", **ALICE)
    front.delivery, start = "nowhere", len(lake.minio.settled_trace())
    for sql in (f"SELECT n FROM {table}", f"INSERT INTO {table} VALUES 2", f'SELECT * FROM lake.{schema}."t$files"'):
        assert lake.gateway.error(sql, **ALICE)["errorName"] in ("PERMISSION_DENIED", "ICEBERG_FILESYSTEM_ERROR")
    keys = {request.key for request in lake.minio.settled_trace()[start:]}
    assert keys - {lake.minio.root.access_key} == {"none"}
