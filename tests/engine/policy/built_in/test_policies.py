"""Filters and masks through HTTP: how they are made and listed, and how they keep up with a changing catalog."""

import sqlite3
from contextlib import closing

import pytest

DENIED = "PERMISSION_DENIED"


@pytest.fixture
def bob(root, user, schema):
    """He sees one row of two, with its `ssn` masked."""
    root(
        "INSERT INTO t VALUES (1, 'eu', 'secret'), (2, 'us', 'secret')",
        f"GRANT SELECT ON SCHEMA {schema} TO bob",
        "CREATE POLICY own ON t FILTER (region = 'eu') TO bob",
        "CREATE POLICY hide ON t MASK ssn WITH (substr(ssn, 1, 1)) EXCEPT root",
    )
    return user("bob")


def change_from_outside(server, statement):
    """As another engine would, which shares the embedded catalog's file."""
    with closing(sqlite3.connect(server.data_dir / "iceberg" / "catalog.db")) as connection, connection:
        assert connection.execute(statement).rowcount == 1


def test_policies_are_listed_replaced_and_dropped(root, bob, schema):
    assert [row[2:] for row in root("SHOW POLICIES ON t")] == [
        ["t", "hide", "MASK", "ssn", "substr(ssn, 1, 1)", "ROLE public", "USER root", None],
        ["t", "own", "FILTER", None, "region = 'eu'", "USER bob", None, None],
    ]
    assert root("SHOW EFFECTIVE POLICY ON t FOR bob") == [
        ["SELECT", None, "allowed", None],
        *([privilege, None, "denied", None] for privilege in "UPDATE INSERT DELETE ALTER DROP MAINTAIN".split()),
        ["FILTER", None, "region = 'eu'", f"iceberg.{schema}.t.own"],
        ["MASK", "ssn", "substr(ssn, 1, 1)", f"iceberg.{schema}.t.hide"],
    ]
    assert bob("SELECT * FROM t") == [[1, "eu", "s"]]
    root(
        "CREATE OR REPLACE POLICY own ON t FILTER (id = 2)", "DROP POLICY hide ON t", "DROP POLICY IF EXISTS hide ON t"
    )
    assert bob("SELECT * FROM t") == root("SELECT * FROM t") == [[2, "us", "secret"]]


def test_masks_that_disagree_give_null_and_set_role_lifts_none(root, user, bob):
    root("CREATE ROLE interns", "CREATE POLICY more ON t MASK ssn WITH LAST_FOUR TO ROLE interns")
    assert user("bob", "other", "Interns").but(role="system=NONE")("SELECT ssn FROM t") == [[None]]
    assert ["MASK", "ssn", "NULL"] in [row[:3] for row in root("SHOW EFFECTIVE POLICY ON t FOR bob WITH ROLES interns")]
    assert "named by policy more" in root.error("DROP ROLE interns")


def test_policy_follows_every_rename(root, bob, schema):
    root("DENY SELECT (id) ON t TO bob", "CREATE TABLE places AS SELECT 'eu' AS region, 'bob' AS who")
    root("CREATE OR REPLACE POLICY own ON t FILTER (region IN (SELECT region FROM places WHERE who = current_user))")
    for old, new in (("region", "spare"), ("ssn", "region"), ("spare", "ssn"), ("id", "number")):
        root(f"ALTER TABLE t RENAME COLUMN {old} TO {new}")
    root(f"CREATE SCHEMA {schema}_a", f"ALTER TABLE t RENAME TO {schema}_a.u", f"GRANT SELECT ON {schema}_a.u TO bob")
    root(f"ALTER SCHEMA {schema}_a RENAME TO {schema}_b", f"ALTER SCHEMA {schema} RENAME TO {schema}_c")
    assert bob(f"SELECT ssn, region FROM {schema}_b.u") == [["eu", "s"]]
    assert bob.outcome(f"SELECT number FROM {schema}_b.u") == DENIED
    assert [row[-1] for row in root(f"SHOW POLICIES ON {schema}_b.u")] == ["ssn -> region", "region -> ssn"]
    # Without its own `region`, the subquery would compare the table's with itself.
    root(f"ALTER TABLE {schema}_c.places RENAME COLUMN region TO area")
    assert "dropped or replaced" in bob.error(f"SELECT ssn FROM {schema}_b.u")


def test_a_table_that_is_swapped_in_or_replaced_stays_protected(root, bob):
    root("CREATE TABLE fresh AS SELECT ssn, region, id + 10 AS id FROM t", "DENY SELECT (id) ON t TO bob")
    root("ALTER TABLE t RENAME TO backup", "ALTER TABLE fresh RENAME TO t", "DROP TABLE backup")
    assert (bob("SELECT ssn, region FROM t"), bob.outcome("SELECT id FROM t")) == ([["s", "eu"]], DENIED)
    root("CREATE OR REPLACE TABLE t (id integer, ssn varchar, region varchar)")
    assert [row[0] for row in root("SHOW EFFECTIVE POLICY ON t FOR bob")][-2:] == ["FILTER", "MASK"]
    root("ALTER TABLE t DROP COLUMN ssn", "ALTER TABLE t ADD COLUMN ssn varchar")
    assert "Policy hide on" in bob.error("SELECT region FROM t")
    assert root("DROP TABLE t", "CREATE TABLE t (x integer)", "SHOW POLICIES ON t") == []


def test_only_an_administrator_sheds_a_policy_by_rebuilding_its_table(root, user, bob, schema):
    etl = user("etl")
    root(f"GRANT OWNERSHIP ON SCHEMA {schema} TO etl", "DENY SELECT (id) ON t TO bob")
    root("CREATE OR REPLACE POLICY hide ON t MASK ssn WITH NULL TO bob")
    create = "CREATE TABLE {} (ssn varchar, id integer, region varchar)".format
    swap = [create("fresh"), "ALTER TABLE t RENAME TO old", "ALTER TABLE fresh RENAME TO t", "DROP TABLE old"]
    wanted = root("SHOW EFFECTIVE POLICY ON t FOR bob"), root("SHOW POLICIES ON t")
    for rebuild in (
        ["DROP TABLE t", create("t")],
        [create("fresh"), "DROP TABLE t", "ALTER TABLE fresh RENAME TO t"],
        ["ALTER TABLE t RENAME TO old", create("t"), "DROP TABLE old"],
        ["ALTER TABLE t RENAME TO old", "DROP TABLE old", create("t")],
        swap * 2,
    ):
        etl(*rebuild)
        assert sorted(root("SHOW EFFECTIVE POLICY ON t FOR bob"), key=str) == sorted(wanted[0], key=str), rebuild
        assert [row for row in root("SHOW POLICIES") if row[1] == schema] == wanted[1], rebuild
    etl("DROP TABLE t", "CREATE VIEW t AS SELECT 1 AS renamed")
    assert "dropped or replaced" in bob.error("SELECT * FROM t")


def test_what_may_not_be_dropped_is_not_replaced_or_dropped_with_its_schema(root, user, schema):
    etl, function = user("etl"), f"FUNCTION iceberg.{schema}.shown(x {{}}) RETURNS boolean RETURN true".format
    root(f"GRANT CREATE ON SCHEMA {schema} TO etl", f"CREATE {function('bigint')}")
    for sql in (f"CREATE OR REPLACE {function('bigint')}", f"CREATE {function('integer')}"):
        assert "Cannot drop function" in etl.error(sql)
    root(f"GRANT DROP ON SCHEMA {schema} TO etl", "DENY DROP ON t TO etl")
    assert "Cannot drop table" in etl.error(f"DROP SCHEMA {schema} CASCADE")
    root("REVOKE DROP ON t FROM etl")
    etl(f"DROP SCHEMA {schema} CASCADE")


def test_changes_from_outside_open_nothing(built_in_server, root, user, bob, schema):
    def rename(old, new):
        where = f"table_namespace = '{schema}' AND table_name = '{old}'"
        change_from_outside(built_in_server, f"UPDATE iceberg_tables SET table_name = '{new}' WHERE {where}")

    root("GRANT SELECT ON t TO ann", "CREATE TABLE other (id integer, region varchar, ssn varchar)")
    rename("t", "moved")
    rename("other", "t")
    assert bob("SELECT * FROM moved") == [[1, "eu", "s"]]
    assert "dropped or replaced" in bob.error("SELECT * FROM t")
    assert user("ann").outcome("SELECT id FROM t") == user("ann").outcome("SELECT id FROM moved") == DENIED
    root("DROP TABLE t")
    assert bob("SELECT * FROM moved") == [[1, "eu", "s"]]


def test_a_policy_is_checked_when_it_is_made(root, user):
    root("CREATE POLICY p ON t FILTER (true)", "GRANT OWNERSHIP ON t TO ann")
    for sql, error in {
        "CREATE POLICY p ON t FILTER (true)": "ALREADY_EXISTS",
        "CREATE POLICY q ON nope FILTER (true)": "TABLE_NOT_FOUND",
        "CREATE POLICY q ON t FILTER (nope = 1)": "INVALID_ROW_FILTER",
        "CREATE POLICY q ON t FILTER (id)": "INVALID_ROW_FILTER",
        "CREATE POLICY q ON t FILTER (id IN (SELECT id FROM nope))": "INVALID_ROW_FILTER",
        "CREATE POLICY q ON t FILTER (id = ?)": "NOT_SUPPORTED",
        "CREATE POLICY q ON t FILTER (true) TO ROLE nope": "ROLE_NOT_FOUND",
        "CREATE POLICY q ON t FILTER (true) TO public": "AMBIGUOUS_NAME",
        "CREATE POLICY q ON t MASK nope WITH NULL": "COLUMN_NOT_FOUND",
        "CREATE POLICY q ON t MASK id WITH ('text')": "INVALID_COLUMN_MASK",
        "CREATE POLICY q ON t MASK ssn WITH YEAR": "INVALID_COLUMN_MASK",
        "CREATE POLICY q ON t MASK ssn WITH BLUR": "SYNTAX_ERROR",
        "DROP POLICY q ON t": "NOT_FOUND",
    }.items():
        assert root.outcome(sql) == error, sql
    statements = ("CREATE POLICY q ON t FILTER (true)", "DROP POLICY p ON t", "SHOW POLICIES")
    for sql in (*statements, "SHOW EFFECTIVE POLICY ON t FOR ann"):
        assert user("ann").outcome(sql) == DENIED
