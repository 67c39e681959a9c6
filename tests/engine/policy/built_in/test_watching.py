"""What the audit log and the web page say of a user under a policy."""

from tests.stack.audit import entries
from tests.stack.floegate import wait_until


def test_the_audit_log_names_policies_and_the_page_shows_no_more_than_explain(built_in_server, root, user, schema):
    server, bob, table = built_in_server, user("bob"), f"iceberg.{schema}.t"
    root(
        "INSERT INTO t VALUES (1, 'hunter2', 'a'), (2, 'us', 'b')",
        "GRANT SELECT ON t TO bob",
        "CREATE POLICY own ON t FILTER (region = 'hunter2') TO bob",
    )
    last_page = server.query("SELECT id FROM t", **bob.options).pages[-1]
    assert bob.outcome("DELETE FROM t") == "PERMISSION_DENIED"

    [denial] = wait_until(
        lambda: [each for each in entries(server.data_dir, "denial") if each.get("tables_written") == [table]]
    )
    assert (denial["user"], denial["kind"]) == ("bob", "DELETE")
    [query] = [entry for entry in entries(server.data_dir, "query") if entry["query_id"] == last_page["id"]]
    assert (query["tables_read"], query["policies"], query["rows_returned"]) == ([table], [f"{table}.own"], 1)
    assert [entry["statement"] for entry in entries(server.data_dir, "grant") if entry.get("schema") == schema] == [
        "GRANT SELECT ON t TO bob",
        "CREATE POLICY own ON t FILTER (region = ?) TO bob",
    ]

    address, headers = f"/ui/api/queries/{last_page['id']}", {"Authorization": f"Bearer {bob.options['token']}"}
    shown = wait_until(lambda: (found := server.http.get(address, headers=headers).json())["isFinal"] and found)
    assert (shown["rowsRead"], shown["bytesRead"], shown["tasks"], last_page["stats"]["processedRows"]) == (0, 0, 0, 0)
    assert "job" not in [kind for kind, _, _ in shown["steps"]]
    for plan in ("logical", "distributed"):
        text = server.http.post(f"{address}/{plan}", headers=headers).json()["text"]
        assert [[text]] == bob(f"EXPLAIN (TYPE {plan}) SELECT id FROM t")
        assert "hunter2" not in text
