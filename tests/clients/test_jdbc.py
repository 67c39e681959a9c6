import subprocess
from pathlib import Path

import pytest

from tests.stack import java

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def seen(server, schema):
    """What Jdbc.java printed: the rows under each label."""
    command = [java.jdk(17, 21, 25), *java.QUICK_START, "-cp", java.artifact("io.trino:trino-jdbc:484")]
    command += [Path(__file__).with_name("Jdbc.java"), f"jdbc:trino://127.0.0.1:{server.port}", schema]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert outcome.returncode == 0, outcome.stderr
    rows = {}
    for line in outcome.stdout.splitlines():
        label, _, row = line.partition("=")
        rows.setdefault(label, []).append(row)
    return rows


def test_database_metadata(seen, schema):
    assert seen["product"] == ["Trino|476|tester"]
    assert {"iceberg", "system", "tpch"} <= set(seen["catalogs"])
    assert seen["schemas"] == [schema]
    assert seen["tables"] == ["pets|TABLE"]
    assert seen["table types"] == ["TABLE", "VIEW"]
    assert {"bigint|-5", "boolean|16", "date|91"} <= set(seen["types"])
    assert seen["unused"] == ["false|false|false|false"]


def test_column_metadata(seen):
    assert seen["columns"] == [
        "id|-5|bigint|19|NO|null",
        "name|12|varchar|2147483647|YES|As called",
        "weight|3|decimal(5,2)|5|YES|null",
        "born|91|date|14|YES|null",
        "seen|93|timestamp(6)|28|YES|null",
    ]


@pytest.mark.parametrize("way", ["prepared", "immediate"])
def test_prepared_statements(seen, way):
    assert seen[f"{way} shape"] == ["3|weight|decimal(5,2)|pets"]
    assert seen[way] == ["Rex|31.50|2024-05-06 07:08:09.123456"]


def test_transactions_commit_and_recover_from_a_failure(seen):
    assert seen["transaction"] == ["2", "1"]
    assert seen["failure"] == ["46"]


def test_batches(seen):
    assert seen["batch"] == ["1|1"]
    assert seen["meals"] == ["7", "null"]


@pytest.mark.parametrize("encoding", ["json+zstd", "json+lz4", "json"])
def test_spooled_segments(seen, server, encoding):
    [totals] = server.rows("SELECT count(*), sum(orderkey), sum(length(comment)) FROM tpch.tiny.lineitem")
    assert seen[encoding] == ["|".join(map(str, totals))]
    pages = server.query("SELECT orderkey, comment FROM tpch.tiny.lineitem", query_data_encoding=encoding).pages
    kinds = {segment["type"] for page in pages if "data" in page for segment in page["data"]["segments"]}
    assert kinds == {"inline", "spooled"}
