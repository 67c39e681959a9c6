"""What is said about a protected table tells no more than its visible rows do."""

import orjson


def test_metadata_that_holds_values_or_counts_is_denied(staff):
    for kind in ["files", "partitions", "manifests", "entries", "all_entries", "all_manifests", "snapshots"]:
        assert "without seeing all" in staff.error(f'TABLE "staff${kind}"'), kind
    for column in ["$path", "$partition", "$file_modified_time"]:
        assert "without seeing all" in staff.error(f'SELECT id FROM staff WHERE "{column}" IS NULL'), column
    assert len(staff('TABLE "staff$history"')) == 1


def test_a_denied_column_alone_closes_metadata_and_leaves_listings(admin, user, schema):
    admin("GRANT SELECT (id, region) ON staff TO cy", "CREATE TABLE secret (id integer)")
    cy = user("cy")
    assert cy.outcome('TABLE "staff$files"') == cy.outcome("SHOW CREATE TABLE staff") == "PERMISSION_DENIED"
    assert cy("SHOW STATS FOR staff") == [[name, *[None] * 6] for name in ("id", "region", None)]
    assert [row[0] for row in cy("DESCRIBE staff")] == ["id", "region"]
    assert cy("SHOW TABLES") == [["staff"]]
    assert cy("SHOW CATALOGS") == cy("TABLE system.jdbc.catalogs") == [["iceberg"], ["system"]]
    # Other tests open their schemas to everyone.
    admin(f"CREATE SCHEMA {schema}_closed")
    assert {schema, f"{schema}_closed"} & {name for [name] in cy("SHOW SCHEMAS")} == {schema}
    for table, place in {"information_schema.columns": "table_schema", "system.jdbc.columns": "table_schem"}.items():
        for more in ["", "AND table_name IN ('staff', 'secret')"]:
            listed = cy(f"SELECT table_name, column_name FROM {table} WHERE {place} = '{schema}' {more}")
            assert listed == [["staff", "id"], ["staff", "region"]]
    for table in ["information_schema.tables", "system.jdbc.tables", "system.metadata.table_comments"]:
        assert cy(f"SELECT table_name FROM {table} WHERE table_name IN ('staff', 'secret')") == [["staff"]]


def test_counts_and_statistics(staff):
    answer = staff.client.query("SELECT count(*), max(salary) FROM staff", **staff.options)
    assert answer.rows == [[2, 300]]
    for page in answer.pages:
        assert [page["stats"][name] for name in ("processedRows", "processedBytes", "totalSplits")] == [0, 0, 0]
    assert {value for row in staff("SHOW STATS FOR staff") for value in row[1:]} == {None}


def test_explain_shows_neither_the_policy_nor_sizes(staff):
    query = "SELECT ssn FROM staff WHERE id > 1"
    [[plan]] = staff(f"EXPLAIN {query}")
    assert ".staff" in plan
    assert not any(word in plan for word in ("region", "'eu'", "regexp", "Scan"))
    assert staff(f"EXPLAIN (TYPE LOGICAL) {query}") == [[plan]]
    [[measured]] = staff(f"EXPLAIN ANALYZE {query}")
    assert measured.endswith(f"ms, Output: 1 rows\n\n{plan}")
    assert "'eu'" not in staff("EXPLAIN UPDATE staff SET salary = 1")[0][0]
    [table] = orjson.loads(staff(f"EXPLAIN (TYPE IO) {query}")[0][0])["inputTableColumnInfos"]
    assert set(table["estimate"].values()) == {"NaN"}


def test_an_error_quotes_the_masked_value(staff):
    assert "'xxx-xx-3333'" in staff.error("SELECT CAST(ssn AS integer) FROM staff WHERE id = 1")


def test_the_queries_of_others_are_not_listed(staff):
    assert staff("SELECT DISTINCT user FROM system.runtime.queries") == [["ann"]]
