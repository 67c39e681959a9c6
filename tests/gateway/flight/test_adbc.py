"""Queries, parameters, ingest and metadata through ADBC, on a real server."""

import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from adbc_driver_flightsql.dbapi import Error
from pyarrow import flight

from tests.gateway.flight.clients import COOKIES, command, connect, fetch, refusal, rows
from tests.stack.floegate import wait_until

ID = uuid.UUID("12151fd2-7586-11e9-8f9e-2a86e4085a59")
MOMENT = datetime(2024, 5, 6, 7, 8, 9, 123456)
RESULTS = [
    ("true", pa.bool_(), True),
    ("TINYINT '-1'", pa.int8(), -1),
    ("SMALLINT '2'", pa.int16(), 2),
    ("3", pa.int32(), 3),
    ("BIGINT '4'", pa.int64(), 4),
    ("REAL '0.5'", pa.float32(), 0.5),
    ("1e0", pa.float64(), 1.0),
    ("1.50", pa.decimal128(3, 2), Decimal("1.50")),
    ("'é'", pa.string(), "é"),
    ("CAST('a' AS char(3))", pa.string(), "a  "),
    ("X'00ff'", pa.binary(), b"\0\xff"),
    ("JSON '{\"a\":1}'", pa.string(), '{"a":1}'),
    (f"UUID '{ID}'", pa.uuid(), ID),
    ("IPADDRESS '10.0.0.1'", pa.string(), "10.0.0.1"),
    ("DATE '1969-12-31'", pa.date32(), date(1969, 12, 31)),
    ("TIME '07:08:09.123'", pa.time64("us"), time(7, 8, 9, 123000)),
    ("TIME '07:08:09.123456789012'", pa.string(), "07:08:09.123456789012"),
    ("TIME '07:08:09+05:30'", pa.string(), "07:08:09+05:30"),
    ("TIMESTAMP '2024-05-06 07:08:09.123456'", pa.timestamp("us"), MOMENT),
    (
        "TIMESTAMP '2024-05-06 09:08:09.123456 Europe/Paris'",
        pa.timestamp("us", "UTC"),
        MOMENT.replace(tzinfo=UTC),
    ),
    ("INTERVAL '1' DAY", pa.duration("ms"), timedelta(1)),
    ("INTERVAL '-2' YEAR", pa.month_day_nano_interval(), (-24, 0, 0)),
    (f"ARRAY[UUID '{ID}', NULL]", pa.list_(pa.uuid()), [ID, None]),
    ("MAP(ARRAY['k'], ARRAY[TIME '01:00:00'])", pa.map_(pa.string(), pa.time64("us")), [("k", time(1))]),
    ("ROW(1, 'x')", pa.struct({"field0": pa.int32(), "field1": pa.string()}), {"field0": 1, "field1": "x"}),
    ("MAP()", pa.map_(pa.string(), pa.null()), []),
    ("NULL", pa.null(), None),
]
# What Iceberg stores as it is.
STORED = {
    "flag": pa.array([True, None]),
    "small": pa.array([1, None], pa.int32()),
    "Big Number": pa.array([-(2**63), None]),
    "ratio": pa.array([-0.5, None]),
    "price": pa.array([Decimal("-1.50"), None], pa.decimal128(5, 2)),
    "text": pa.array(["'); DROP TABLE t; --\\\0`", None]),
    "bytes": pa.array([b"\0\xff", None]),
    "id": pa.array([ID.bytes, None], pa.uuid()),
    "day": pa.array([date(1, 1, 1), None]),
    "clock": pa.array([time(7, 8, 9, 123456), None]),
    "local": pa.array([MOMENT, None]),
    "instant": pa.array([MOMENT, None], pa.timestamp("us", "UTC")),
    "list": pa.array([[1, None], None]),
    "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
    "row": pa.array([{"zip code": "x", "At": [date(2020, 1, 2)]}, None]),
}


@pytest.fixture(scope="module")
def schema(server):
    name = f"flight_{uuid.uuid4().hex[:8]}"
    server.query(f"CREATE SCHEMA iceberg.{name}")
    yield name
    server.query(f"DROP SCHEMA iceberg.{name} CASCADE")


@pytest.fixture(scope="module")
def connection(server, schema):
    with connect(server, user="tester", catalog="iceberg", schema=schema) as opened:
        yield opened


def ingest(connection, name, data, mode="create", **options):
    with connection.cursor() as cursor:
        return cursor.adbc_ingest(name, data, mode, **options)


def test_each_type_comes_as_arrow_users_expect(connection):
    items = ", ".join(f"IF(n = 1, {literal})" for literal, _, _ in RESULTS)
    table = fetch(connection, f"SELECT {items} FROM (VALUES 1, 2) t (n) ORDER BY n")
    assert table.schema.types == [type_ for _, type_, _ in RESULTS]
    assert [column.to_pylist() for column in table.columns] == [[value, None] for _, _, value in RESULTS]


def test_zones_that_differ_by_row_come_as_instants(connection):
    sql = "VALUES TIMESTAMP '2024-01-01 01:00:00 +01:00', TIMESTAMP '2024-01-01 00:00:00 UTC'"
    assert rows(connection, sql) == [[datetime(2024, 1, 1, tzinfo=UTC)]] * 2


def test_a_result_of_many_pages_and_one_of_no_rows(connection):
    table = fetch(connection, "SELECT * FROM tpch.tiny.lineitem")
    assert (table.num_rows, sum(table["quantity"].to_pylist())) == (60175, 1536127)
    assert fetch(connection, "SELECT * FROM tpch.tiny.lineitem LIMIT 0").schema == table.schema


@pytest.mark.parametrize(
    "sql",
    ["SHOW SECRETS", "SHOW SESSION", "DESCRIBE tpch.tiny.region", "EXECUTE IMMEDIATE 'SELECT ? AS n' USING 1"],
)
def test_a_statement_that_gives_rows_is_not_taken_for_an_update(server, connection, sql):
    with connection.cursor() as cursor:
        assert cursor.adbc_execute_schema(sql).names == server.query(sql).names
    assert fetch(connection, sql).column_names == server.query(sql).names


def test_an_error_has_trinos_name_and_place(server):
    assert "COLUMN_NOT_FOUND: line 1:8: Column 'x' cannot be resolved" in refusal(server, "SELECT x")


def test_parameters_keep_their_values(connection):
    given = pa.record_batch(STORED)
    for row in (given[:1], given[1:]):
        table = fetch(connection, f"SELECT {', '.join('?' * len(STORED))}", row)
        assert [column.chunk(0) for column in table.columns] == row.columns
    sql = "SELECT name FROM tpch.tiny.nation WHERE regionkey = ? AND name LIKE ? ORDER BY 1 LIMIT ?"
    assert rows(connection, sql, (3, "%R%", 2)) == [["FRANCE"], ["GERMANY"]]
    with pytest.raises(Error, match="expected 3 but found 1"):
        rows(connection, sql, (3,))


def test_many_rows_of_parameters_are_one_insert(connection):
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE many (n integer, label varchar)")
        cursor.executemany("INSERT INTO many VALUES (?, upper(?))", [(n, f"n'{n}") for n in range(1000)])
        assert cursor.rowcount == 1000
        assert rows(
            connection, 'SELECT total_records FROM (SELECT sum(record_count) total_records FROM "many$files")'
        ) == [[1000]]
        cursor.executemany("UPDATE many SET label = ? WHERE n = ?", [("a", 0), ("b", 1)])
        assert cursor.rowcount == 2
    assert rows(connection, "SELECT * FROM many WHERE n < 3 ORDER BY n") == [[0, "a"], [1, "b"], [2, "N'2"]]


def test_ingest_keeps_every_type(connection):
    data = pa.table(STORED)
    assert ingest(connection, 'odd " name', data) == 2
    table = fetch(connection, 'SELECT * FROM "odd "" name" ORDER BY flag')
    assert table.column_names == [name.lower() for name in STORED]
    assert [column.combine_chunks() for column in table.columns] == list(STORED.values())


def test_a_new_table_takes_columns_with_no_value_as_text(connection):
    assert ingest(connection, "valueless", pa.table({"n": [1], "note": [None], "tags": [[]]})) == 1
    assert ingest(connection, "valueless", pa.table({"n": [2], "note": ["x"], "tags": [["y"]]}), "append") == 1
    assert rows(connection, "SELECT * FROM valueless ORDER BY n") == [[1, None, []], [2, "x", ["y"]]]


def test_ingest_modes(server, connection, schema):
    def numbers(*values):
        labels = pa.array(["x"] * len(values), pa.string()).dictionary_encode()
        return pa.record_batch({"n": pa.array(values, pa.uint8()), "s": labels})

    with pytest.raises(Error, match="TABLE_NOT_FOUND"):
        ingest(connection, "modes", numbers(0), "append")
    assert ingest(connection, "modes", numbers(), "create_append") == 0
    with pytest.raises(Error, match="TABLE_ALREADY_EXISTS"):
        ingest(connection, "modes", numbers(0))
    assert ingest(connection, "modes", numbers(1), "replace", catalog_name="iceberg", db_schema_name=schema) == 1
    assert ingest(connection, "modes", pa.table({"s": [None], "N": [2]}), "append") == 1
    for data, message in (
        (pa.table({"other": [1]}), "COLUMN_NOT_FOUND"),
        (pa.table({"n": ["1"]}), "TYPE_MISMATCH"),
        (pa.table({"n": pa.array([(1, 1, 1)], pa.month_day_nano_interval())}), "NOT_SUPPORTED"),
    ):
        with pytest.raises(Error, match=message):
            ingest(connection, "modes", data, "append")
    with pytest.raises(Error, match="digits that the type cannot keep"):
        ingest(connection, "modes", pa.table({"t": pa.array([1], pa.timestamp("ns"))}), "replace")
    assert rows(connection, "SELECT * FROM modes ORDER BY n") == [[1, "x"], [2, None]]
    wait_until(lambda: not list((server.data_dir / "uploads").iterdir()))


def test_ingest_streams_batches_of_any_size(connection):
    generator, end, batches = random.Random(1), 0, []
    for _ in range(40):
        start, end = end, end + generator.choice([0, 1, 50_000])
        batches.append(pa.record_batch({"n": pa.arange(start, end)}))
    assert ingest(connection, "streamed", pa.RecordBatchReader.from_batches(batches[0].schema, batches)) == end
    assert rows(connection, "SELECT count(*), sum(n) FROM streamed") == [[end, end * (end - 1) // 2]]


def test_an_upload_that_breaks_off_commits_nothing(server, connection, schema):
    batch = pa.record_batch({"n": [1]})
    states = "SELECT state FROM system.runtime.queries WHERE query LIKE 'INSERT INTO %broken TABLE%'"

    def failing():
        yield batch
        wait_until(lambda: server.rows(states))
        raise OSError("the source failed")

    with pytest.raises(Error):
        ingest(connection, "broken", pa.RecordBatchReader.from_batches(batch.schema, failing()))
    target = {"catalog": "iceberg", "schema": schema, "table": "broken"}
    descriptor = command(
        "CommandStatementIngest", table_definition_options={"if_not_exist": 1, "if_exists": 2}, **target
    )
    with flight.connect(server.flight_url) as client:
        writer, _ = client.do_put(descriptor, batch.schema, flight.FlightCallOptions(timeout=0.5))
        writer.write_batch(batch)
        wait_until(lambda: server.rows(states) == [["FAILED"]] * 2)
    assert server.error(f"TABLE iceberg.{schema}.broken")["errorName"] == "TABLE_NOT_FOUND"


def test_a_session_is_kept_in_a_cookie_or_its_change_is_refused(server):
    assert "keeps cookies" in refusal(server, "USE tpch.tiny")
    with connect(server, options=COOKIES) as connection:
        for sql in ("USE tpch.sf1", "SET TIME ZONE 'Asia/Tokyo'", "PREPARE here FROM SELECT current_timezone()"):
            fetch(connection, sql)
        connection.adbc_current_db_schema = "tiny"
        assert connection.adbc_current_catalog == "tpch"
        assert rows(connection, "SELECT current_schema") == [["tiny"]]
        assert rows(connection, "EXECUTE here") == [["Asia/Tokyo"]]
    assert "INCOMPATIBLE_CLIENT" in refusal(server, "START TRANSACTION", options=COOKIES)


def test_metadata(server, connection, schema):
    server.query(f"CREATE TABLE iceberg.{schema}.listed (id bigint NOT NULL, price decimal(5, 2))")
    server.query(f'CREATE TABLE iceberg.{schema}.listed_row (r row("a b" date))')
    assert connection.adbc_get_info()["vendor_name"] == "Floegate"
    assert connection.adbc_get_table_types() == ["TABLE", "VIEW"]
    objects = connection.adbc_get_objects(catalog_filter="iceberg", db_schema_filter=schema, table_name_filter="list%")
    (catalog,) = objects.read_all().to_pylist()
    tables = catalog["catalog_db_schemas"][0]["db_schema_tables"]
    found = {table["table_name"]: [column["column_name"] for column in table["table_columns"]] for table in tables}
    assert found == {"listed": ["id", "price"], "listed_row": ["r"]}
    listed = connection.adbc_get_table_schema("listed", catalog_filter="iceberg", db_schema_filter=schema)
    assert listed == pa.schema([pa.field("id", pa.int64(), False), ("price", pa.decimal128(5, 2))])
    with connection.cursor() as cursor:
        assert cursor.adbc_execute_schema("SELECT price FROM listed").types == [pa.decimal128(5, 2)]
        assert cursor.adbc_prepare("INSERT INTO listed VALUES (?, ?)").types == listed.types
