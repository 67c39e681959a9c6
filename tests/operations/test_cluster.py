"""The gateway on a standalone cluster of two workers. The tests share it, and the last one kills a worker."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from engine.spark import jars
from loadtests.standards import tpch_queries
from loadtests.templates import fill
from tests.stack.floegate import START_SECONDS, UNCACHED, running_server, wait_until
from tests.stack.issuer import Issuer
from tests.stack.minio import running_minio
from tests.stack.polaris import READ, WAREHOUSE, WRITE, Management, running_front
from tests.stack.spark_cluster import running_cluster

pytestmark = pytest.mark.services

CONFIGURATION = """
[spark]
master = "{cluster.url}"

[spark.conf]
"spark.authenticate" = "true"
"spark.authenticate.secret" = "{cluster.secret}"
"spark.network.crypto.enabled" = "true"
"spark.executor.cores" = "1"
# Several tasks in each stage, so that even tiny tables are shuffled between executors.
"spark.sql.shuffle.partitions" = "2"
"spark.sql.autoBroadcastJoinThreshold" = "-1"

[catalogs.lake]
type = "rest"
uri = "{catalog}/api/catalog"
warehouse = "{warehouse}"
"""
TPCH = {"catalog": "tpch", "schema": "tiny", **UNCACHED}
STANDARD = {"catalog": "iceberg", "schema": "standard", **UNCACHED}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    with ExitStack() as services, ThreadPoolExecutor() as starters:
        starting = starters.submit(services.enter_context, running_cluster(directory / "spark"))
        issuer = services.enter_context(Issuer())
        minio = services.enter_context(running_minio(directory / "minio"))
        front = services.enter_context(running_front(directory / "catalog", issuer.url, minio))
        cluster = starting.result()
        configuration = CONFIGURATION.format(cluster=cluster, catalog=front.url, warehouse=WAREHOUSE)
        gateway = running_server(directory / "gateway", configuration + issuer.configuration, heap="700MiB")
        gateway = services.enter_context(gateway)
        management = Management(front.url, minio.root.secret_key)
        management.create_catalog(minio)
        management.create_namespace("sales")
        for user, privileges in (("alice", WRITE), ("bob", READ)):
            management.add_user(user)
            management.grant(user, "sales", privileges)
        tokens = {user: {"token": issuer.token(user, aud=["floegate", "catalog"])} for user in ("alice", "bob")}
        yield SimpleNamespace(cluster=cluster, gateway=gateway, minio=minio, front=front, **tokens)


def grow_to_two_executors(site):
    deadline = time.monotonic() + START_SECONDS
    sql = "SELECT count(*) FROM (SELECT DISTINCT orderkey FROM lineitem UNION ALL SELECT orderkey FROM orders)"
    while "floegate_spark_executors 2" not in site.gateway.http.get("/metrics").text:
        assert time.monotonic() < deadline
        with ThreadPoolExecutor() as clients:
            answers = clients.map(lambda _: site.gateway.rows(sql, **site.alice, **TPCH), range(3))
            assert list(answers) == [[[30_000]]] * 3


def test_executors_are_added_while_tasks_wait(site):
    assert len(wait_until(site.cluster.executors, START_SECONDS)) == 1
    grow_to_two_executors(site)
    assert len(site.cluster.executors()) == 2


def test_python_functions_and_errors_come_back_from_executors(site, server):
    sql = "SELECT name, to_hex(murmur3(to_utf8(name))) FROM region ORDER BY 1"
    assert "ArrowEvalPython" in str(site.gateway.rows(f"EXPLAIN {sql}", **site.alice, **TPCH))
    assert site.gateway.rows(sql, **site.alice, **TPCH) == server.rows(sql, **TPCH)
    error = site.gateway.error("SELECT 1 / regionkey FROM region", **site.alice, **TPCH)
    assert error["errorName"] == "DIVISION_BY_ZERO"


def test_executors_write_and_read_with_each_users_vended_keys(site):
    site.gateway.query("CREATE TABLE lake.sales.nations AS SELECT * FROM tpch.tiny.nation", **site.alice)
    before = len(site.minio.settled_trace())
    sql = "SELECT max(name) FROM lake.sales.nations WHERE regionkey = 3"
    assert site.gateway.rows(sql, **site.bob) == [["UNITED KINGDOM"]]
    reads = [request for request in site.minio.settled_trace()[before:] if request.path.endswith(".parquet")]
    assert {site.front.vended[request.key][0] for request in reads} == {"bob"}
    if jars.comet_has_library():
        assert "CometIcebergNativeScan" in str(site.gateway.rows(f"EXPLAIN {sql}", **site.bob))
    refusal = site.gateway.error("INSERT INTO lake.sales.nations SELECT * FROM tpch.tiny.nation", **site.bob)
    assert refusal["errorName"] == "PERMISSION_DENIED"


def make_standard_views(gateway, **user):
    """The specification's queries give each column a prefix."""
    gateway.query("CREATE SCHEMA iceberg.standard", **user)
    for (table,) in gateway.rows("SHOW TABLES FROM tpch.tiny", **user):
        prefix = "ps" if table == "partsupp" else table[0]
        columns = [f"{row[0]} AS {prefix}_{row[0]}" for row in gateway.rows(f"DESCRIBE tpch.tiny.{table}", **user)]
        definition = f"SELECT {', '.join(columns)} FROM tpch.tiny.{table}"
        gateway.query(f"CREATE VIEW iceberg.standard.{table} SECURITY INVOKER AS {definition}", **user)


def rows_despite_a_killed_worker(site, sql):
    """Its executor goes with it, as when a machine is lost. That is frozen first, so the query cannot end too soon."""
    grow_to_two_executors(site)
    executor = site.cluster.executors()[0]
    with ThreadPoolExecutor() as client:
        executor.suspend()
        try:
            rows = client.submit(site.gateway.rows, sql, **site.alice, **STANDARD)
            wait_until(lambda: "floegate_spark_running_tasks 1" in site.gateway.http.get("/metrics").text)
            with pytest.raises(TimeoutError):
                rows.result(2)
        finally:
            for process in (executor.parent(), executor):
                process.kill()
    return rows.result()


def nearly(value):
    """Doubles are added in another order."""
    return pytest.approx(value, rel=1e-9) if isinstance(value, float) else value


def test_tpch_gives_the_local_answers_though_a_worker_is_killed(site, server):
    make_standard_views(site.gateway, **site.alice)
    make_standard_views(server)
    for name, template in tpch_queries("tiny").items():
        sql = fill(template, "tiny", 0)
        if name == "q03":
            rows = rows_despite_a_killed_worker(site, sql)
        else:
            rows = site.gateway.rows(sql, **site.alice, **STANDARD)
        assert rows == [list(map(nearly, row)) for row in server.rows(sql, **STANDARD)], name
    assert len(site.cluster.executors()) == 1
    server.query("DROP SCHEMA iceberg.standard CASCADE")
