"""Names from headers, statements and catalogs are never read as SQL, by Floegate or by Spark."""

import pytest

NAMES = ["x' OR '1'='1", 'x" --', "x`; DROP TABLE t; --", "x\\' ${env:HOME} {0} */"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.mark.parametrize("name", NAMES)
def test_in_the_clients_catalog_and_schema(server, name):
    assert server.rows("SELECT current_catalog, current_schema", catalog=name, schema=name) == [[name.lower()] * 2]
    assert server.error("SHOW SCHEMAS", catalog=name)["errorName"] == "CATALOG_NOT_FOUND"
    assert server.error("SELECT * FROM region", catalog=name, schema="tiny")["errorName"] == "CATALOG_NOT_FOUND"
    assert server.error("SHOW TABLES", catalog="tpch", schema=name)["errorName"] == "SCHEMA_NOT_FOUND"


@pytest.mark.parametrize("name", NAMES)
def test_in_describe(lake, name):
    assert lake.failure(f"DESCRIBE {quoted(name)}") == "TABLE_NOT_FOUND"


def test_in_what_a_catalog_holds(lake):
    table, names = quoted(NAMES[2]), [name.lower() for name in NAMES]
    columns = ", ".join(f"{number} AS {quoted(name)}" for number, name in enumerate(names))
    lake.do(f"CREATE TABLE {table} AS SELECT {columns}", f"CREATE VIEW v AS SELECT * FROM {table}")
    answer = lake.query("TABLE v")
    assert (answer.names, answer.rows) == (names, [[0, 1, 2, 3]])
    assert lake.columns(table) == [f"{name} integer" for name in names]
    listing = "SELECT upper(column_name) FROM information_schema.columns WHERE table_schema = current_schema"
    assert sorted(lake.rows(listing)) == sorted([name.upper()] for name in names * 2)
