"""Each user's own rights, from the login to the files."""

import psutil
import pytest
from jose import jwt

from tests.stack.keycloak import SERVICE
from tests.stack.lake import login
from tests.stack.polaris import READ

pytestmark = pytest.mark.services

ALICE, BOB, CAROL = map(login, ("alice", "bob", "carol"))


def test_one_writes_one_reads_and_one_sees_nothing(lake, schema):
    gateway, table = lake.gateway, f"lake.{schema}.nation"
    marks = [len(lake.minio.settled_trace())]
    gateway.query(f"CREATE TABLE {table} AS SELECT * FROM tpch.tiny.nation", **ALICE)
    gateway.query(f"DELETE FROM {table} WHERE nationkey = 3", **ALICE)
    read = f"SELECT count(DISTINCT name) FROM {table}"
    assert gateway.rows(read, **ALICE) == [[24]]
    marks.append(len(lake.minio.settled_trace()))
    assert gateway.rows(read, **BOB) == [[24]]
    assert "CometIcebergNativeScan" in str(gateway.rows(f"EXPLAIN {read}", **BOB))
    assert gateway.rows(f'SELECT sum(record_count) FROM lake.{schema}."nation$files" WHERE content = 0', **BOB) == [
        [25]
    ]
    gateway.query(f"SHOW CREATE TABLE {table}", **BOB)
    files = lake.minio.files(schema)
    for sql in (f"INSERT INTO {table} SELECT * FROM {table}", f"DELETE FROM {table}", f"DROP TABLE {table}"):
        assert gateway.error(sql, **BOB)["errorName"] == "PERMISSION_DENIED"
    assert lake.minio.files(schema) == files
    marks.append(len(lake.minio.settled_trace()))
    assert gateway.error(read, **CAROL)["errorName"] == "PERMISSION_DENIED"
    listing = f"SELECT table_name FROM lake.information_schema.tables WHERE table_schema = '{schema}'"
    assert (gateway.rows(listing, **CAROL), gateway.rows(listing, **BOB)) == ([], [["nation"]])

    trace, root = lake.minio.settled_trace(), lake.minio.root.access_key
    alices, bobs, carols = (
        # The catalog writes metadata with its own key.
        {
            request.key
            for request in part
            if not (request.key == root and request.path.endswith(("metadata.json", "/lake")))
        }
        for part in (trace[marks[0] : marks[1]], trace[marks[1] : marks[2]], trace[marks[2] :])
    )
    print(f"MinIO saw {len(alices)} keys for alice, {len(bobs)} for bob and {len(carols)} for carol")
    assert alices and bobs and alices.isdisjoint(bobs) and not carols and root not in alices | bobs
    if lake.front:
        assert [{lake.front.vended[key][0] for key in keys} for keys in (alices, bobs)] == [{"alice"}, {"bob"}]


def test_the_gateway_holds_no_secret_of_the_catalog_or_the_storage(lake):
    python = psutil.Process(lake.gateway.process.pid)
    held = [(lake.directory / "gateway/floegate.toml").read_text()]
    held += [str((process.environ(), process.cmdline())) for process in (python, *python.children(recursive=True))]
    assert not any(lake.minio.root.secret_key in text for text in held)
    assert not any("ambient" in str(process.environ()) for process in python.children(recursive=True))


def test_spark_listens_only_on_loopback(lake):
    listeners = [each.laddr.ip for each in lake.gateway.java.net_connections() if each.status == psutil.CONN_LISTEN]
    assert listeners and {address.removeprefix("::ffff:") for address in listeners} == {"127.0.0.1"}


def test_a_revoked_grant_stops_the_next_query(lake, schema):
    gateway, table = lake.gateway, f"lake.{schema}.t"
    gateway.query(f"CREATE TABLE {table} AS SELECT 1 n", **ALICE)
    gateway.query(f"CREATE TABLE {table}_cold (n integer)", **ALICE)
    # Each load vends new keys, which the result cache must see through.
    answers = [gateway.query(f"SELECT n FROM {table}", **BOB) for _ in range(3)]
    assert [(answer.rows, answer.is_cache_hit) for answer in answers] == [([[1]], False), ([[1]], True), ([[1]], True)]
    lake.management.revoke("bob", schema, READ)
    for sql in (f"SELECT n FROM {table}", f"SELECT count(*) FROM {table}", f"SELECT n FROM {table}_cold"):
        assert gateway.error(sql, **BOB)["errorName"] == "PERMISSION_DENIED"
    assert gateway.rows(f"SELECT n FROM {table}", **ALICE) == [[1]]


def test_a_service_and_an_impersonated_user_have_their_own_rights(lake, schema):
    gateway, table = lake.gateway, f"lake.{schema}.t"
    gateway.query(f"CREATE TABLE {table} AS SELECT 1 n", **ALICE)
    read = f"SELECT current_user, n FROM {table}"
    assert gateway.error(read, login=SERVICE)["errorName"] == "PERMISSION_DENIED"
    lake.management.grant("service-account-etl", schema, READ)
    assert gateway.rows(read, login=SERVICE) == [["service-account-etl", 1]]
    assert gateway.rows(read, user="bob", **login("superset")) == [["bob", 1]]
    assert gateway.error(read, user="carol", **login("superset"))["errorName"] == "PERMISSION_DENIED"
    assert gateway.error(read, user="bob", **CAROL)["message"].endswith("carol cannot impersonate user bob")
    switched = gateway.query("SET SESSION AUTHORIZATION bob", **login("superset"))
    assert switched.headers["X-Trino-Set-Authorization-User"] == "bob"
    assert gateway.error("SET SESSION AUTHORIZATION bob", **CAROL)["errorName"] == "PERMISSION_DENIED"


def test_a_catalog_with_an_audience_gets_an_exchanged_token(lake, schema, front):
    front.requests.clear()
    assert lake.gateway.rows(f"SHOW TABLES FROM exchanged.{schema}", token=lake.keycloak.token("bob")) == []
    claims = [jwt.get_unverified_claims(request.token) for request in front.requests]
    assert {(each["aud"], each["preferred_username"]) for each in claims} == {("catalog", "bob")}


def test_users_see_their_own_queries_and_administrators_all(lake):
    listing = 'SELECT DISTINCT "user" FROM system.runtime.queries'
    assert lake.gateway.rows(listing, **CAROL) == [["carol"]]
    assert ["carol"] in lake.gateway.rows(listing, **login("root"))
