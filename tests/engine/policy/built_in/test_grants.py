"""Privileges and roles through HTTP. A statement is explained where that shows its right as well as running it."""

import pytest

DENIED = "PERMISSION_DENIED"
PROBES = {
    "SELECT": "EXPLAIN (TYPE VALIDATE) SELECT * FROM t",
    "INSERT": "EXPLAIN (TYPE VALIDATE) INSERT INTO t VALUES (1, 'a', 'b')",
    "UPDATE": "EXPLAIN (TYPE VALIDATE) UPDATE t SET id = 1",
    "DELETE": "EXPLAIN (TYPE VALIDATE) DELETE FROM t",
    "ALTER": "COMMENT ON TABLE t IS 'mine'",
}


def rights(user):
    outcomes = {privilege: user.outcome(sql) for privilege, sql in PROBES.items()}
    assert all(outcome == DENIED or isinstance(outcome, list) for outcome in outcomes.values()), outcomes
    return {privilege for privilege, outcome in outcomes.items() if outcome != DENIED}


def reads(user, what="* FROM t"):
    outcome = user.outcome(f"EXPLAIN (TYPE VALIDATE) SELECT {what}")
    assert outcome in (DENIED, [[True]])
    return outcome != DENIED


def grants(user, on="t"):
    return [(row[2], row[7], row[8]) for row in user(f"SHOW GRANTS ON {on}")]


def test_each_privilege_is_granted_and_revoked_alone(root, user):
    bob = user("bob")
    assert rights(bob) == set()
    root("GRANT SELECT, INSERT, ALTER ON t TO bob")
    assert rights(bob) == {"SELECT", "INSERT", "ALTER"}
    root("REVOKE INSERT ON TABLE t FROM USER bob")
    assert rights(bob) == {"SELECT", "ALTER"}
    root("REVOKE ALL PRIVILEGES ON t FROM bob")
    assert rights(bob) == set()


def test_all_privileges_on_a_table_are_trinos_and_stay_on_that_table(root, user):
    root("CREATE TABLE other (x integer)", "GRANT ALL PRIVILEGES ON t TO bob")
    bob = user("bob")
    assert rights(bob) == {"SELECT", "INSERT", "UPDATE", "DELETE"}
    for sql in (
        "SELECT * FROM other",
        "DROP TABLE t",
        "CREATE TABLE mine (x integer)",
        "ALTER TABLE t EXECUTE optimize",
    ):
        assert bob.outcome(sql) == DENIED
    assert bob("SHOW TABLES") == [["t"]]


def test_a_grant_covers_what_is_inside_and_a_deny_wins(root, user, schema):
    cara = user("cara")
    assert cara("SHOW CATALOGS") == [["system"]]
    root("GRANT SELECT ON CATALOG iceberg TO cara")
    assert (reads(cara), cara("SHOW CATALOGS")) == (True, [["iceberg"], ["system"]])
    root(f"DENY SELECT ON SCHEMA {schema} TO cara", "GRANT SELECT ON t TO cara")
    assert (reads(cara), cara("SHOW TABLES")) == (False, [])
    root(f"REVOKE SELECT ON SCHEMA {schema} FROM cara", "REVOKE SELECT ON CATALOG iceberg FROM cara")
    assert (reads(cara), cara("SHOW SCHEMAS")) == (True, [["information_schema"], [schema]])


def test_columns(root, user):
    root("GRANT SELECT (id, region), UPDATE (region) ON t TO bob")
    root("GRANT SELECT ON t TO ann", "DENY SELECT (SSN) ON t TO ann")
    for each in (user("bob"), user("ann")):
        selections = ("id, region FROM t", "count(*) FROM t", "* FROM t", "id FROM t WHERE ssn = ''")
        assert [reads(each, what) for what in selections] == [True, True, False, False]
        assert [row[0] for row in each("DESCRIBE t")] == ["id", "region"]
    assert user("bob").outcome("EXPLAIN (TYPE VALIDATE) UPDATE t SET region = ''") == [[True]]
    assert user("bob").outcome("UPDATE t SET id = 1") == DENIED
    root("REVOKE SELECT ON t FROM bob", "REVOKE SELECT (ssn) ON t FROM ann")
    assert (reads(user("bob"), "id FROM t"), reads(user("ann"))) == (False, True)


def test_the_grant_option(root, user):
    ann, bob = user("ann"), user("bob")
    root("GRANT SELECT ON t TO ann WITH GRANT OPTION", "GRANT SELECT, INSERT ON t TO ann")
    ann("GRANT SELECT ON t TO bob")
    assert reads(bob)
    for sql in ("GRANT INSERT ON t TO bob", "DENY SELECT ON t TO bob", "GRANT OWNERSHIP ON t TO bob"):
        assert ann.outcome(sql) == DENIED
    assert "Cannot grant privilege SELECT on table iceberg." in bob.error("GRANT SELECT ON t TO eve")
    assert grants(ann) == [("ann", "INSERT", "NO"), ("ann", "SELECT", "YES"), ("bob", "SELECT", "NO")]
    assert grants(bob) == [("bob", "SELECT", "NO")]
    root("DENY SELECT ON t TO eve")
    ann("REVOKE SELECT ON t FROM eve", "GRANT SELECT ON t TO eve")
    assert not reads(user("eve"))
    root("REVOKE GRANT OPTION FOR SELECT ON t FROM ann")
    assert (reads(ann), ann.outcome("REVOKE SELECT ON t FROM bob")) == (True, DENIED)


def test_a_creator_owns_what_they_made_and_nothing_else(root, user, schema):
    ann = user("ann")
    root(f"GRANT CREATE ON SCHEMA {schema} TO ann")
    ann("CREATE TABLE mine AS SELECT 1 AS x", "CREATE VIEW seen AS SELECT * FROM mine", "GRANT SELECT ON mine TO bob")
    assert ann("ALTER TABLE mine RENAME TO kept", "SELECT * FROM kept") == [[1]]
    assert grants(root, "kept") == [("ann", "OWNERSHIP", "YES"), ("bob", "SELECT", "NO")]
    assert ann.outcome("CREATE OR REPLACE TABLE t (x integer)") == DENIED
    ann.outcome("CREATE TABLE IF NOT EXISTS t (x integer)")
    assert rights(ann) == set()
    ann("DROP VIEW seen", "DROP TABLE kept")
    root("CREATE TABLE kept (x integer)")
    assert grants(root, "kept") == [("root", "OWNERSHIP", "YES")]


def test_a_procedure_needs_the_right_to_maintain_its_table(root, user, schema):
    [[snapshot]] = root('SELECT snapshot_id FROM "t$snapshots"')
    rollback = f"CALL system.rollback_to_snapshot('{schema}', 't', {snapshot})"
    root("GRANT ALL PRIVILEGES ON t TO bob", "GRANT MAINTAIN ON t TO ann")
    assert (user("bob").outcome(rollback), user("ann").outcome(rollback)) == (DENIED, [])


def test_a_table_is_not_moved_to_where_the_mover_has_more_rights(root, user, schema):
    root(f"CREATE SCHEMA {schema}_own", f"GRANT OWNERSHIP ON SCHEMA {schema}_own TO bob", "GRANT ALTER ON t TO bob")
    assert user("bob").outcome(f"ALTER TABLE t RENAME TO {schema}_own.t") == DENIED


def test_roles_nest_and_come_from_tokens_too(root, user):
    root("CREATE ROLE Readers", "CREATE ROLE staff", "GRANT SELECT ON t TO ROLE readers")
    root("GRANT readers TO ROLE staff", "GRANT staff TO dana WITH ADMIN OPTION")
    dana = user("Dana")
    assert [reads(each) for each in (dana, user("eve", "first", "STAFF"), user("staff"))] == [True, True, False]
    assert dana("SHOW CURRENT ROLES") == [["public"], ["readers"], ["staff"]]
    assert dana("SHOW ROLE GRANTS") == [["staff"]]
    assert dana("SELECT * FROM information_schema.applicable_roles ORDER BY 3") == [
        ["staff", "ROLE", "readers", "NO"],
        ["dana", "USER", "staff", "YES"],
    ]
    dana("GRANT staff TO finn")
    assert (reads(user("finn")), dana.outcome("GRANT readers TO eve")) == (True, DENIED)
    assert "member of itself" in root.error("GRANT staff TO ROLE readers")
    root("REVOKE ADMIN OPTION FOR staff FROM dana", "REVOKE staff FROM finn")
    assert (reads(dana), reads(user("finn")), dana.outcome("GRANT staff TO finn")) == (True, False, DENIED)
    root("DROP ROLE readers", "DROP ROLE IF EXISTS readers", "CREATE ROLE readers")
    assert not reads(user("eve", "readers"))


def test_set_role_only_takes_away(root, user):
    root("CREATE ROLE a", "CREATE ROLE b", "CREATE ROLE c", "GRANT a, b TO gil")
    root("GRANT SELECT ON t TO ROLE a", "GRANT DELETE ON t TO ROLE c", "GRANT INSERT, UPDATE ON t TO gil")
    root("DENY UPDATE ON t TO ROLE b")
    gil = user("gil")
    assert gil.client.query("SET ROLE a", **gil.options).headers["X-Trino-Set-Role"] == "system=ROLE%7Ba%7D"
    assert (gil.outcome("SET ROLE c"), gil.outcome("SET ROLE nope")) == (DENIED, "ROLE_NOT_FOUND")
    assert rights(gil.but(role="system=ROLE{a}")) == {"SELECT", "INSERT"}
    assert rights(gil.but(role="system=NONE")) == rights(gil.but(role="system=ROLE{c}")) == {"INSERT"}
    assert gil.but(role="system=ROLE{b}")("SELECT * FROM information_schema.enabled_roles") == [["b"], ["public"]]
    assert gil("SELECT * FROM information_schema.roles WHERE role_name = 'c'") == [["c"]]


def test_table_privileges_lists_only_grants_on_whole_tables(root, schema):
    root("GRANT SELECT ON t TO ROLE public", "GRANT UPDATE (id) ON t TO bob", "DENY DELETE ON t TO bob")
    assert root(f"SELECT * FROM information_schema.table_privileges WHERE table_schema = '{schema}'") == [
        ["root", "USER", "public", "ROLE", "iceberg", schema, "t", "SELECT", "NO", None]
    ]
    assert [privilege for _, privilege, _ in grants(root)] == ["SELECT", "DENY DELETE", "UPDATE (id)", "OWNERSHIP"]


def test_a_look_alike_name_gets_nothing(root, user):
    root("GRANT SELECT ON t TO kate")
    assert (reads(user("KATE")), reads(user("\N{KELVIN SIGN}ate"))) == (True, False)


def test_what_is_refused(root, user):
    root("CREATE ROLE temps")
    for sql, error in {
        "GRANT FLY ON t TO bob": "INVALID_PRIVILEGE: line 1:1: Unknown privilege: 'FLY'",
        "GRANT CREATE ON t TO bob": "INVALID_PRIVILEGE",
        "GRANT DELETE (id) ON t TO bob": "INVALID_PRIVILEGE",
        "GRANT SELECT (nope) ON t TO bob": "COLUMN_NOT_FOUND",
        "REVOKE SELECT (nope) ON t FROM bob": "COLUMN_NOT_FOUND",
        "GRANT SELECT ON nope TO bob": "TABLE_NOT_FOUND",
        "REVOKE SELECT ON nope FROM bob": "TABLE_NOT_FOUND",
        "GRANT SELECT ON SCHEMA nope TO bob": "SCHEMA_NOT_FOUND",
        "GRANT SELECT ON CATALOG nope TO bob": "CATALOG_NOT_FOUND",
        "GRANT SELECT ON t TO ROLE nope": "ROLE_NOT_FOUND",
        "GRANT nope TO bob": "ROLE_NOT_FOUND",
        "GRANT SELECT TO bob": "SYNTAX_ERROR: line 1:7: May not use a privilege name as a role name",
        "DENY SELECT ON t TO temps": "AMBIGUOUS_NAME",
        "CREATE ROLE temps": "ROLE_ALREADY_EXISTS",
        "CREATE ROLE x IN iceberg": "NOT_SUPPORTED",
        "DROP ROLE public": "GENERIC_USER_ERROR",
    }.items():
        assert root.error(sql).startswith(error)
    for sql in ("CREATE ROLE mine", "DROP ROLE temps", "GRANT temps TO bob", "GRANT SELECT ON nope TO bob"):
        assert user("bob").outcome(sql) == DENIED


@pytest.mark.parametrize("sql", ["GRANT SELECT ON tpch.tiny.nation TO bob", "CREATE ROLE r", "SHOW POLICIES"])
def test_without_the_built_in_policy_the_error_says_what_to_configure(server, sql):
    error = server.error(sql)
    assert (error["errorName"], "[policy.built_in]" in error["message"]) == ("NOT_SUPPORTED", True)
