"""The real server, with Spark."""

import signal
import time

import psutil
import pytest

from tests.gateway.fakes import query_id
from tests.stack.floegate import UNCACHED, is_spark, running_server, wait_until
from tests.stack.issuer import Issuer

ENDLESS = "SELECT a.comment, b.tax, c.tax FROM tpch.tiny.lineitem a, tpch.tiny.lineitem b, tpch.tiny.lineitem c"


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def java_of(server):
    return [child for child in psutil.Process(server.process.pid).children(recursive=True) if is_spark(child)]


def at_work(server, sql):
    """The address of the next page, once Spark has broadcast the small side of a join and runs the rest."""
    page = {"nextUri": server.submit(sql), "stats": {}}
    while not (page["stats"].get("runningSplits") and page["stats"]["completedSplits"]):
        page = server.http.get(page["nextUri"]).json()
        assert "nextUri" in page, page.get("error")
    return page["nextUri"]


def test_the_first_query_that_the_server_suggests_works(server):
    sql = server.log.partition("-d '")[2].partition("'")[0]
    assert ["AFRICA"] in server.rows(sql)
    assert server.http.get("/v1/info").json()["starting"] is False
    assert server.http.get("/readyz").status_code == 200


def test_statistics_count_the_rows_read(server):
    statistics = server.query("SELECT max(comment) FROM tpch.tiny.orders", **UNCACHED).pages[-1]["stats"]
    assert statistics["completedSplits"] == statistics["totalSplits"] > 0
    assert statistics["processedRows"] > 0


def test_cancelling_frees_every_core(server):
    """Each query holds a core until it is stopped, so more of them than there are cores could not all start."""
    java = java_of(server)
    for _ in range(psutil.cpu_count() + 1):
        uri = at_work(server, ENDLESS)
        assert server.http.delete(uri).status_code == 204
        assert server.follow(uri).error["errorName"] == "USER_CANCELED"
    assert server.rows("SELECT max(name) FROM tpch.tiny.region", **UNCACHED) == [["MIDDLE EAST"]]
    assert java_of(server) == java


def test_a_query_can_be_seen_and_killed_in_sql(server):
    uri = server.submit("SELECT 1", user="alice")
    listing = f"""SELECT state, "user" FROM system.runtime.queries WHERE query_id = '{query_id(uri)}'"""
    assert server.rows(listing) == [["QUEUED", "alice"]]
    server.query(f"CALL system.runtime.kill_query('{query_id(uri)}', 'enough')")
    assert server.follow(uri).error["message"] == "Query killed. Message: enough"


def test_sigterm_fails_queries_that_outlast_the_drain_and_leaves_no_jvm(tmp_path):
    with running_server(tmp_path, wait_for_spark=False) as server:
        at_work(server, ENDLESS)
        (java,) = java_of(server)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
        assert not is_running(java)
        assert "SERVER_SHUTTING_DOWN" in server.log
        assert "Traceback" not in server.log


def test_ctrl_c_while_spark_starts_leaves_no_jvm(tmp_path):
    with Issuer() as issuer, running_server(tmp_path, issuer.configuration, wait_for_spark=False) as server:
        assert server.http.get("/healthz").status_code == 200
        assert server.http.get("/readyz").status_code == 503
        token = issuer.token("alice")
        assert server.error("SELEC 'hunter2'", token=token)["errorName"] == "SYNTAX_ERROR"
        processes = wait_until(lambda: java_of(server), 600)
        for _ in range(2):
            server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
        assert not any(map(is_running, processes))
        assert not any(secret in server.log for secret in (token, "hunter2", "Traceback"))


@pytest.mark.services
def test_the_first_rows_of_a_scan_arrive_before_it_ends(server):
    # The table is about 40 MB, so this makes several tasks for each core.
    sql = " UNION ALL ".join(["SELECT shippriority FROM tpch.sf1.orders"] * (1 + psutil.cpu_count() // 4))
    pages = server.query(sql, query_data_encoding="json+zstd", **UNCACHED).pages
    tasks = [page["stats"]["totalSplits"] for page in pages if "data" in page]
    assert tasks[0] < tasks[-1] > psutil.cpu_count()


@pytest.mark.services
def test_ten_million_rows_reach_a_slow_client_in_bounded_memory(tmp_path):
    sql = """
    SELECT l.orderkey, l.extendedprice, l.shipdate, l.comment, n.name, r.regionkey
    FROM tpch.tiny.lineitem l, tpch.tiny.nation n, (VALUES 1, 2, 3, 4, 5, 6, 7) r (regionkey)
    """
    with running_server(tmp_path, heap="2GiB") as server:
        python = psutil.Process(server.process.pid)
        page, rows, pages, peak = {"nextUri": server.submit(sql)}, 0, 0, 0
        while "nextUri" in page:
            page = server.http.get(page["nextUri"]).json()
            rows += len(page.get("data", []))
            pages += 1
            time.sleep(10 if pages == 50 else 0.02)
            peak = max(peak, python.memory_info().rss)
    print(f"{rows} rows in {pages} pages, with Python at {peak / 10**6:.0f} MB")
    assert "error" not in page, page["error"]
    assert rows == 60_175 * 25 * 7
    assert peak < 600 * 10**6
