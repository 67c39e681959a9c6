"""A write changes no hidden row, makes none, and puts no masked value in the place of a real one."""

DENIED = "PERMISSION_DENIED"


def salaries(admin):
    return dict(admin("SELECT id, salary FROM staff"))


def test_the_source_of_a_write_is_protected(admin, ann, schema):
    admin(f"GRANT CREATE ON SCHEMA {schema} TO ann")
    ann(
        "CREATE TABLE copy AS SELECT id, ssn FROM staff WHERE id < 3",
        "INSERT INTO copy SELECT id, ssn FROM staff WHERE id >= 3",
        "MERGE INTO copy c USING staff s ON c.id = s.id WHEN MATCHED THEN UPDATE SET ssn = s.ssn || '!'"
        " WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.ssn)",
    )
    assert admin("TABLE copy ORDER BY id") == [[1, "xxx-xx-3333!"], [3, "xxx-xx-1111!"]]


def test_update_delete_and_truncate_reach_only_visible_rows(admin, ann):
    assert ann("UPDATE staff SET salary = salary + 1 WHERE 1 / (salary - 90000) = 0") == [[2]]
    assert ann("DELETE FROM staff WHERE ssn = '111-00-3333' OR id = 2") == [[0]]
    assert admin("SELECT salary, ssn FROM staff WHERE id < 3 ORDER BY id") == [
        [101, "111-00-3333"],
        [90000, "999-00-2222"],
    ]
    ann("TRUNCATE TABLE staff")
    assert salaries(admin) == {2: 90000, 4: 400}


def test_merge_does_not_match_a_hidden_row(admin, ann):
    merge = """MERGE INTO staff USING (VALUES (1, 7), (2, 9)) s(key, n) ON id = key AND CAST(code AS integer) = n
        WHEN MATCHED THEN UPDATE SET salary = 0 WHEN NOT MATCHED THEN INSERT (id, region) VALUES (key + 10, '{}')"""
    assert "row filter" in ann.error(merge.format("us"))
    assert ann(merge.format("eu")) == [[2]]
    assert salaries(admin) == {1: 0, 2: 90000, 3: 300, 4: 400, 12: None}


def test_no_row_is_written_that_its_author_could_not_see(admin, ann):
    admin("CREATE TABLE open AS SELECT id FROM (VALUES 1, 3, 5) v(id)")
    admin("CREATE POLICY listed ON staff FILTER (EXISTS (SELECT 1 FROM open WHERE open.id = staff.id)) TO ann")
    for sql in [
        "INSERT INTO staff (id, region) VALUES (5, 'eu'), (5, 'us')",
        "INSERT INTO staff (id) VALUES 5",
        "INSERT INTO staff (id, region) VALUES (6, 'eu')",
        "UPDATE staff SET id = id + 1",
    ]:
        assert "Cannot write a row that the row filter" in ann.error(sql), sql
    assert ann("INSERT INTO staff (id, region) VALUES (5, 'eu')") == [[1]]
    assert salaries(admin).keys() == {1, 2, 3, 4, 5}


def test_ways_round_a_policy_are_closed(admin, ann, schema):
    admin(f"GRANT CREATE ON SCHEMA {schema} TO ann", "GRANT ALTER, DROP ON staff TO ann")
    for sql, reason in {
        "UPDATE staff SET ssn = ssn": "masked column",
        "MERGE INTO staff USING (VALUES 1) s(n) ON id = n WHEN MATCHED THEN UPDATE SET ssn = ''": "masked column",
        "INSERT OVERWRITE staff TABLE staff": "row filter or a mask",
        "CREATE OR REPLACE TABLE staff AS TABLE staff": "row filter or a mask",
        "ALTER TABLE staff RENAME TO mine": "without seeing all",
        "ALTER TABLE staff RENAME COLUMN ssn TO open": "without seeing all",
        "ALTER TABLE staff DROP COLUMN ssn": "without seeing all",
        "ALTER TABLE staff SET PROPERTIES format = 'ORC'": "without seeing all",
    }.items():
        assert (error := ann.error(sql)).startswith(DENIED) and reason in error, (sql, error)


def test_a_table_is_not_registered_under_a_new_name(admin, user, schema):
    admin("GRANT MAINTAIN, CREATE ON CATALOG iceberg TO reg")
    [[location]] = admin("""SELECT regexp_replace(max(file), '/metadata/.*') FROM "staff$metadata_log_entries" """)
    assert "Cannot register" in user("reg").error(f"CALL system.register_table('{schema}', 'mine', '{location}')")
    assert "Cannot drop table" in user("reg").error(f"CALL system.unregister_table('{schema}', 'staff')")


def test_maintenance_needs_its_own_right_and_keeps_hidden_rows(admin, ann):
    admin("INSERT INTO staff VALUES (5, 'us', 500, '555-00-5555', '5')")
    for sql in ["ALTER TABLE staff EXECUTE optimize", "ANALYZE staff", "CREATE BRANCH draft IN TABLE staff"]:
        assert "Cannot execute table procedure" in ann.error(sql), sql
    admin("GRANT MAINTAIN ON staff TO ann")
    assert ann.outcome("ALTER TABLE staff EXECUTE optimize WHERE salary = 90000") == DENIED
    ann("ALTER TABLE staff EXECUTE optimize")
    assert admin('SELECT record_count FROM "staff$files"') == [[5]]
    assert admin("SELECT max(ssn) FROM staff") == [["999-00-2222"]]


def test_every_statement_needs_a_right(admin, user, schema):
    admin(
        "CREATE VIEW plain AS SELECT 1 one",
        "CREATE MATERIALIZED VIEW kept AS SELECT 1 one",
        f"CREATE FUNCTION iceberg.{schema}.one() RETURNS integer RETURN 1",
        "CREATE TABLE own (id integer)",
        "GRANT SELECT ON own TO nina",
    )
    for sql in [
        *("INSERT INTO own VALUES 1", "UPDATE own SET id = 1", "DELETE FROM own", "TRUNCATE TABLE own"),
        "MERGE INTO own USING (VALUES 1) s(n) ON false WHEN NOT MATCHED THEN INSERT VALUES (n)",
        *("EXPLAIN DELETE FROM own", "EXECUTE IMMEDIATE 'DROP TABLE own'", "DROP TABLE IF EXISTS own"),
        *("CREATE TABLE new (id integer)", "CREATE TABLE new AS TABLE own", "CREATE VIEW new AS TABLE own"),
        *("CREATE MATERIALIZED VIEW new AS TABLE own", "REFRESH MATERIALIZED VIEW kept", "DROP VIEW plain"),
        *("ALTER TABLE own RENAME TO new", "ALTER TABLE own ADD COLUMN more date", "ALTER TABLE own DROP COLUMN id"),
        *("ALTER TABLE own ALTER COLUMN id SET DATA TYPE bigint", "ALTER TABLE own SET PROPERTIES format = 'ORC'"),
        *("COMMENT ON TABLE own IS ''", "COMMENT ON COLUMN own.id IS ''", "COMMENT ON VIEW plain IS ''"),
        *("CREATE SCHEMA new", f"DROP SCHEMA {schema} CASCADE", f"ALTER SCHEMA {schema} RENAME TO new"),
        *(f"SELECT iceberg.{schema}.one()", f"DROP FUNCTION iceberg.{schema}.one()"),
        f"CREATE FUNCTION iceberg.{schema}.two() RETURNS integer RETURN 2",
        f"CALL system.create_tag('{schema}', 'own', 'tag')",
        *("DESCRIBE staff", "SHOW CREATE TABLE staff", "SHOW STATS FOR staff", "SHOW BRANCHES IN TABLE staff"),
        *('TABLE "staff$history"', "SHOW SCHEMAS FROM tpch", "USE tpch.tiny"),
    ]:
        assert user("nina").outcome(sql) == DENIED, sql
    user("nina")("DROP TABLE IF EXISTS missing")
