"""A protected table reads like one that holds only the user's rows and the masked values."""

import pytest

from tests.stack.guarded import User

DENIED = "PERMISSION_DENIED"
SEEN = [[1, "xxx-xx-3333"], [3, "xxx-xx-1111"]]


def snapshots(root, table="staff"):
    return [row[0] for row in root(f'SELECT snapshot_id FROM "{table}$history" ORDER BY made_current_at')]


def test_the_configured_policy_is_enforced(admin, ann, user):
    assert ann("SELECT id, ssn FROM staff ORDER BY id") == SEEN
    assert admin("SELECT count(*), max(ssn) FROM staff") == [[4, "999-00-2222"]]
    assert user("stranger").outcome("SELECT 1 FROM staff") == DENIED
    # Not COLUMN_NOT_FOUND, which would tell a stranger what columns there are.
    assert user("stranger").outcome("SELECT nothing FROM staff") == DENIED


def test_predicates_joins_and_order_see_masked_values_and_filters_real_ones(admin, ann):
    assert ann("SELECT id FROM staff WHERE ssn = '111-00-3333'") == []
    assert ann("SELECT id FROM staff JOIN (VALUES '111-00-3333', 'xxx-xx-1111') v(ssn) USING (ssn)") == [[3]]
    assert ann("SELECT id FROM staff ORDER BY ssn") == [[3], [1]]
    admin("CREATE POLICY real ON staff FILTER (ssn LIKE '111%') TO ann", "DENY SELECT (region) ON staff TO ann")
    assert ann("SELECT id FROM staff") == [[1]]


@pytest.mark.parametrize(
    "trap",
    [
        "SELECT id FROM staff WHERE 1 / (salary - 90000) = 0 AND CAST(code AS integer) > 0",
        "SELECT id FROM staff WHERE ARRAY[nullif(salary, 90000)] < ARRAY[1000]",
        "SELECT id FROM staff JOIN (VALUES 7, 8) v(n) ON CAST(code AS integer) = n",
        "SELECT id FROM staff WHERE CAST(code AS integer) IN (SELECT 6 + id FROM staff UNION SELECT 8)",
        "SELECT id FROM staff WHERE salary <> 90000 OR fail('found') IS NULL",
        "SELECT id FROM staff WHERE (SELECT n FROM (VALUES 90000, 90000) v(n) WHERE n = salary) IS NULL",
    ],
)
def test_an_error_is_no_oracle(staff, trap):
    assert sorted(staff(trap)) == [[1], [3]]


def test_a_constant_that_fails_is_no_oracle(staff):
    guess = "SELECT id FROM staff WHERE salary = {} AND id = CASE WHEN pi() > 3 THEN fail('found') ELSE 1 END"
    assert staff.outcome(guess.format(90000)) == staff.outcome(guess.format(90001)) == []
    assert staff.outcome(guess.format(100)) == "GENERIC_USER_ERROR"


def test_a_rule_that_fails_gives_null_and_quotes_nothing(admin, user):
    admin(
        "GRANT SELECT ON staff TO eve",
        "CREATE POLICY numbered ON staff FILTER (CAST(code AS integer) IS DISTINCT FROM 0) TO eve",
        "CREATE POLICY parsed ON staff MASK salary WITH (CAST(ssn AS integer)) TO eve",
    )
    assert user("eve")("SELECT id, salary FROM staff ORDER BY id") == [[1, None], [3, None], [4, None]]


def test_a_column_is_denied_only_where_it_is_used(admin, ann):
    admin("DENY SELECT (salary) ON staff TO ann", "CREATE VIEW everything AS TABLE staff")
    admin("GRANT SELECT ON everything TO ann")
    assert ann("SELECT max(id) FROM everything") == [[3]]
    for sql in [
        "TABLE everything",
        "SELECT id FROM staff ORDER BY salary",
        "SELECT count(*) FROM (SELECT DISTINCT salary FROM staff)",
        "SELECT 1 FROM staff a JOIN staff b USING (salary)",
        "SELECT 1 FROM (VALUES 1) v(n) WHERE EXISTS (SELECT 1 FROM staff WHERE salary > n)",
        "WITH w AS (TABLE staff) SELECT a.id FROM w a, w b WHERE b.salary > 0",
        "DELETE FROM staff WHERE salary > 0",
        "UPDATE staff SET id = salary",
        "MERGE INTO staff t USING staff s ON t.id = s.salary WHEN MATCHED THEN DELETE",
        "EXPLAIN SELECT salary FROM staff",
    ]:
        assert "Access Denied: Cannot select from columns" in ann.error(sql), sql


def test_filters_use_the_user_roles_claims_and_a_mapping_table(built_in_server, admin, user, schema):
    admin(
        "CREATE TABLE managers AS SELECT 'max' name, 'us' area",
        "GRANT SELECT ON staff TO ROLE public",
        """CREATE POLICY own ON staff FILTER (
            region IN (SELECT area FROM managers WHERE name = current_user) OR contains(current_groups(), region)
            OR code = token_claim('desk.code') OR contains(token_claims('regions'), region)) EXCEPT root""",
    )

    def ids(reader, prefix=""):
        return [row[0] for row in reader(prefix + "SELECT id FROM staff ORDER BY id")]

    def with_claims(**claims):
        return User(built_in_server, token=built_in_server.issuer.token("tom", **claims), schema=schema)

    assert ids(user("max")) == [2]
    assert user("max").outcome("TABLE managers") == DENIED
    assert ids(user("max"), "WITH managers(name, area) AS (VALUES ('max', 'eu')) ") == [2]
    # Not only the first role counts.
    assert ids(user("rita", "other", "asia")) == [4]
    assert ids(with_claims(desk={"code": 7}, regions=["us"])) == [1, 2]
    assert ids(with_claims(desk={"code": "' OR true OR '"})) == []


def test_views_and_materialized_views(admin, ann):
    admin(
        "CREATE VIEW plain AS SELECT id, ssn FROM staff",
        "CREATE MATERIALIZED VIEW kept AS TABLE plain",
        "REFRESH MATERIALIZED VIEW kept",
        "CREATE MATERIALIZED VIEW again AS TABLE kept",
        "REFRESH MATERIALIZED VIEW again",
        *(f"GRANT SELECT, MAINTAIN ON {name} TO ann" for name in ("plain", "kept", "again")),
    )
    assert ann("TABLE plain ORDER BY id") == ann("TABLE again ORDER BY id") == SEEN
    stored = snapshots(admin, "kept")[-1]
    for sql in ["REFRESH MATERIALIZED VIEW kept", f"TABLE kept FOR VERSION AS OF {stored}", 'TABLE "kept$files"']:
        assert ann.outcome(sql.replace("TABLE", "SELECT * FROM")) == DENIED, sql
    assert ann("SHOW STATS FOR again")[-1] == [None] * 7
    admin("CREATE POLICY first ON plain FILTER (id = 1) TO ann")
    assert ann("TABLE kept") == SEEN[:1]


def test_the_past_goes_by_the_ids_of_columns(admin, ann):
    admin(
        "CREATE BRANCH draft IN TABLE staff",
        "INSERT INTO staff VALUES (5, 'eu', 1, '555-00-5555', '5'), (6, 'us', 1, '', '')",
    )
    first, second = snapshots(admin)
    admin(
        "ALTER TABLE staff RENAME COLUMN ssn TO number",
        "ALTER TABLE staff RENAME COLUMN code TO ssn",
        "ALTER TABLE staff RENAME COLUMN region TO area",
        "ALTER TABLE staff DROP COLUMN salary",
    )
    assert ann(f"SELECT id, ssn FROM staff FOR VERSION AS OF {first} ORDER BY id") == SEEN
    assert ann("SELECT id, number FROM staff FOR VERSION AS OF 'draft' ORDER BY id") == SEEN
    changes = f"TABLE(system.table_changes(current_schema, 'staff', {first}, {second}))"
    assert ann(f"SELECT id, ssn, _change_type FROM {changes}") == [[5, "xxx-xx-5555", "insert"]]
    dropped = f"SELECT max(salary) FROM staff FOR VERSION AS OF {first}"
    assert (ann.outcome(dropped), admin(dropped)) == (DENIED, [[90000]])


def test_a_policy_fires_in_any_letter_case_in_a_nested_schema_and_after_renames(user, schema):
    root, ann = (user(name).but(schema=f"{schema}.inner") for name in ("root", "ann"))
    root(
        f'CREATE SCHEMA "{schema}.inner"',
        'CREATE TABLE "Mixed" AS SELECT * FROM (VALUES 1, 2) v("Id")',
        "GRANT SELECT ON MIXED TO ANN",
        'CREATE POLICY one ON "MIXED" FILTER ("ID" = 1) TO Ann',
    )
    assert ann(f'SELECT ID FROM ICEBERG."{schema.upper()}.INNER"."mIxEd"') == [[1]]
    root("ALTER TABLE mixed RENAME COLUMN id TO key", "ALTER TABLE mixed RENAME TO moved")
    assert ann("TABLE moved") == [[1]]


def test_a_grant_on_a_table_stays_there_and_a_revoke_takes_one_privilege(admin, user):
    admin("CREATE TABLE other (id integer)", "GRANT ALL PRIVILEGES ON staff TO gus", "REVOKE DELETE ON staff FROM gus")
    statements = ["TABLE other", "DELETE FROM staff", "SELECT max(id) FROM staff"]
    assert list(map(user("gus").outcome, statements)) == [DENIED, DENIED, [[4]]]


def test_a_filter_opens_no_more_files_than_the_same_where(built_in_server, user, schema):
    root, ann = user("root"), user("ann")
    root(
        """CREATE TABLE sales WITH (partitioning = ARRAY['region', 'day']) AS SELECT * FROM
            (VALUES 'eu', 'us') r(region),
            (VALUES DATE '2024-01-01', DATE '2024-02-01') d(day), (VALUES 5) a(amount)""",
        "GRANT SELECT ON sales TO ann",
        "CREATE POLICY europe ON sales FILTER (region = lower('EU')) TO ann",
    )

    def remove_files(partition):
        [path.unlink() for path in built_in_server.data_dir.glob(f"**/{schema}/sales*/**/{partition}/**/*.parquet")]

    remove_files("region=us")
    assert root.outcome("SELECT sum(amount) FROM sales") == "ICEBERG_FILESYSTEM_ERROR"
    assert ann("SELECT sum(amount) FROM sales") == root("SELECT sum(amount) FROM sales WHERE region = 'eu'") == [[10]]
    remove_files("day=2024-01-01")
    assert ann.outcome("SELECT max(amount) FROM sales") == "ICEBERG_FILESYSTEM_ERROR"
    recent = "day > date_add('day', 9, CAST('2024-01-01' AS date)) AND 10 / amount = 2"
    assert ann(f"SELECT sum(amount) FROM (TABLE sales) JOIN (VALUES 5) v(n) ON n = amount WHERE {recent}") == [[5]]
