"""What goes wrong in production, on real processes. tests/engine/spark and tests/gateway/test_server.py have more."""

import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.stack.floegate import START_SECONDS, UNCACHED, running_server, wait_until

MEBIBYTE = 2**20
SMALL = "SELECT max(name) FROM tpch.tiny.region"
# Its rows are spooled, and they never end.
EXPLODING = "SELECT a.comment, b.comment, c.tax FROM tpch.tiny.lineitem a, tpch.tiny.lineitem b, tpch.tiny.lineitem c"
# 1.5 million rows of 1 kB: six times Comet's memory, and three times the heap.
WIDE = """(
    SELECT o.orderkey * 100 + n AS key, rpad(CAST(o.orderkey * 100 + n AS varchar), 1000, ' wide') AS text
    FROM tpch.tiny.orders o, UNNEST(sequence(0, 99)) AS copies (n)
)"""


def assert_serves(server):
    assert server.rows(SMALL, **UNCACHED) == [["MIDDLE EAST"]]


def readiness(server):
    return server.http.get("/readyz").status_code


def temporary_bytes(server):
    return sum(file.stat().st_size for file in server.data_dir.glob("spark/spark-scratch-*/blockmgr-*/*/rdd_*"))


def test_sigterm_lets_open_queries_and_their_segments_finish_and_takes_no_new_ones(tmp_path):
    environment = {"FLOEGATE_SERVER__DRAIN_SECONDS": "3600"}
    with running_server(tmp_path, environment=environment) as server:
        uri = server.submit("SELECT * FROM tpch.tiny.lineitem", query_data_encoding="json")
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: readiness(server) == 503)
        assert server.http.get("/healthz").status_code == 200
        assert server.http.get("/v1/info/state").json() == "SHUTTING_DOWN"
        assert server.error("SELECT 1")["errorName"] == "SERVER_SHUTTING_DOWN"
        segments = [each for page in server.follow(uri).pages if "data" in page for each in page["data"]["segments"]]
        assert sum(segment["metadata"]["rowsCount"] for segment in segments) == 60_175
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(0.5)
        for segment in segments:
            if segment["type"] == "spooled":
                assert len(server.http.get(segment["uri"]).json()) == segment["metadata"]["rowsCount"]
                server.http.get(segment["ackUri"])
        assert server.process.wait(60) == 0
        assert not list(server.data_dir.glob("spark/spark-scratch-*"))


@pytest.fixture(scope="class")
def small(tmp_path_factory):
    configuration = '[spark]\nmaster = "local[2]"\nnative_memory = "256MiB"\n'
    with running_server(tmp_path_factory.mktemp("small"), configuration, heap="512MiB") as server:
        yield server


@pytest.mark.services
class TestOnLittleMemory:
    def test_a_sort_larger_than_memory_spills(self, small):
        sql = f"SELECT count(*), max(place) FROM (SELECT row_number() OVER (ORDER BY text) AS place FROM {WIDE})"
        answer = small.query(sql)
        assert answer.rows == [[1_500_000, 1_500_000]]
        assert answer.pages[-1]["stats"]["spilledBytes"] > 0

    def test_a_join_larger_than_memory_finishes(self, small):
        sql = f"SELECT count(*), max(a.key - b.key) FROM {WIDE} a JOIN {WIDE} b ON a.text = b.text"
        assert small.rows(sql) == [[1_500_000, 0]]

    def test_a_query_that_cannot_spill_fails_and_the_next_one_runs(self, small):
        error = small.error(f"SELECT cardinality(array_sort(array_agg(text))) FROM {WIDE}")
        # The lack of memory may strike one of Spark's own threads first.
        assert error["errorName"] == "EXCEEDED_LOCAL_MEMORY_LIMIT" or error["message"].startswith("Spark stopped")
        assert_serves(small)

    def test_a_killed_jvm_fails_its_query_and_is_replaced(self, small):
        with ThreadPoolExecutor() as client:
            failure = client.submit(small.error, EXPLODING)
            wait_until(lambda: temporary_bytes(small), START_SECONDS)
            small.java.kill()
            assert failure.result()["message"] == "Spark stopped while running the query; run it again"
        wait_until(lambda: readiness(small) == 503)
        assert_serves(small)
        assert temporary_bytes(small) == 0


@pytest.mark.services
def test_a_query_is_stopped_at_its_disk_limit_and_a_crash_leaves_nothing_for_long(tmp_path):
    configuration = '[spark]\nmax_query_disk = "64MiB"\n'
    with running_server(tmp_path, configuration) as server:
        java = server.java
        assert server.error(EXPLODING)["errorName"] == "EXCEEDED_SPILL_LIMIT"
        assert_serves(server)
        assert server.java == java
        server.process.kill()
        wait_until(lambda: not java.is_running() or java.status() == psutil.STATUS_ZOMBIE)
        (abandoned,) = server.data_dir.glob("spark/spark-scratch-*")
    with running_server(tmp_path, wait_for_spark=False):
        wait_until(lambda: not abandoned.exists(), START_SECONDS)


@pytest.fixture
def small_disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.services
def test_a_full_disk_fails_the_query_and_not_the_server(small_disk):
    with running_server(small_disk) as server:
        assert_serves(server)
        server.query("CREATE TABLE iceberg.default.kept AS SELECT * FROM tpch.tiny.region")
        java = server.java
        assert server.error(EXPLODING)["message"] == "The server's disk is full"
        wait_until(lambda: shutil.disk_usage(small_disk).free > 100 * MEBIBYTE)
        insert = "INSERT INTO iceberg.default.kept SELECT * FROM tpch.tiny.region"
        with pytest.raises(OSError, match="No space"):
            (small_disk / "ballast").write_bytes(bytes(200 * MEBIBYTE))
        assert "disk is full" in server.error(insert)["message"]
        assert (readiness(server), server.rows("SELECT 1")) == (200, [[1]])
        (small_disk / "ballast").unlink()
        server.query(insert)
        assert server.rows("SELECT count(*) FROM iceberg.default.kept") == [[10]]
        assert server.java == java
