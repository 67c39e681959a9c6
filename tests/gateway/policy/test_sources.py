"""One scenario through HTTP: from each of the three sources, and from a real Trino that reads the same Rego."""

import json

import pytest

from tests.gateway.policy import shop
from tests.stack.guarded import BUILT_IN, User, guarded_server
from tests.stack.postgres import running_postgres
from tests.stack.trino_server import running_trino

pytestmark = pytest.mark.services

RULES = {
    "uri": "allow",
    "batched_uri": "batch",
    "row_filters_uri": "rowFilters",
    "batch_column_masking_uri": "batchColumnMasks",
}
# Between them, these ask about each kind of resource.
CHANGES = [
    "SET SESSION query_max_run_time = '1h'",
    "SET SESSION iceberg.compression_codec = 'ZSTD'",
    "CREATE SCHEMA spare",
    "ALTER SCHEMA spare RENAME TO extra",
    "CREATE TABLE extra.t (x integer, y integer) WITH (format = 'PARQUET', partitioning = ARRAY['x'])",
    "ALTER TABLE extra.t SET PROPERTIES format = 'ORC'",
    "ALTER TABLE extra.t RENAME TO extra.u",
    "ALTER TABLE extra.u ADD COLUMN z integer",
    "ALTER TABLE extra.u EXECUTE optimize",
    "UPDATE extra.u SET y = 1 WHERE x = 2",
    "SHOW CREATE TABLE extra.u",
    "CREATE VIEW extra.v SECURITY INVOKER AS SELECT 1 AS x",
    "DROP VIEW extra.v",
    "CALL system.unregister_table('extra', 'u')",
    "DROP SCHEMA extra",
]


def users_of(server):
    return lambda name: server.user(name, *shop.ROLES[name]).but(schema="shop")


def check_scenario(user):
    assert shop.answers(user) == shop.ANSWERS
    effects = [row[:3] for row in user("root")("SHOW EFFECTIVE POLICY ON people FOR nina WITH ROLES analysts")]
    assert ["SELECT", "salary", "denied"] in effects
    assert [kind for kind, _, _ in effects[-3:]] == ["FILTER", "FILTER", "MASK"]
    user("carl")("INSERT INTO people VALUES (4, 'eu', '1104', 5)")
    assert user("ana")("SELECT max(ssn) FROM people") == [["***04"]]
    user("root")("DELETE FROM people WHERE id = 4")


@pytest.fixture(scope="module")
def opa_server(agent, tmp_path_factory):
    agent.load(shop.REGO)
    policy = "[policy.opa]\n" + "".join(f'{key} = "{agent.uri(rule)}"\n' for key, rule in RULES.items())
    with guarded_server(tmp_path_factory.mktemp("opa_server"), policy) as server:
        users_of(server)("root")(*shop.TABLES)
        yield server


def test_built_in_on_postgres(tmp_path):
    with running_postgres() as postgres:
        policy = f'{BUILT_IN}database = "{postgres.uri(postgres.new_database())}"'
        with guarded_server(tmp_path, policy) as server:
            users_of(server)("root")(*shop.TABLES, *shop.SQL)
            check_scenario(users_of(server))


def test_cedar(tmp_path):
    with guarded_server(tmp_path, f'[policy.cedar]\npolicies = "{shop.CEDAR}"') as server:
        users_of(server)("root")(*shop.TABLES)
        check_scenario(users_of(server))


def test_opa(opa, opa_server):
    check_scenario(users_of(opa_server))


def questions(inputs):
    """Batches are taken apart. Trino alone has hidden columns and defaults of properties, and has no groups here."""
    found = set()
    for each in inputs:
        del each["context"]["identity"]["groups"]
        action = each["action"]
        for resource in action.get("filterResources") or [action.get("resource", {})]:
            for part in resource.values():
                if "columns" in part:
                    part["columns"] = sorted(name for name in part["columns"] if not name.startswith("$"))
                for name in set(part.get("properties", ())) - {"format", "partitioning"}:
                    del part["properties"][name]
            if "filterResources" in action:
                action["filterResources"] = [resource]
            found.add((action["operation"], json.dumps(each, sort_keys=True)))
    return found


# Each user is allowed everything but one thing that Trino asks about unbidden.
STRICT_REGO = """
package trino
user := input.context.identity.user
table := input.action.resource.table
allow if not denied
denied if {
    input.action.operation == "SelectFromColumns"
    [user, table.schemaName] == ["unlisted", "information_schema"]
}
denied if {
    input.action.operation == "SelectFromColumns"
    user in {"narrow", "filtered", "lent", "keeper"}
    {"salary", "$path", "made_current_at"}[table.columns[_]]
}
batch contains index if some index, _ in input.action.filterResources
batchColumnMasks := []
rowFilters contains {"expression": "salary > 2"} if [user, table.tableName] == ["filtered", "people"]
rowFilters contains {"expression": "salary > 2", "identity": "root"} if [user, table.tableName] == ["lent", "people"]
rowFilters contains {"expression": "salary > 2", "identity": "keeper"} if [user, table.tableName] == ["kept", "people"]
rowFilters contains {"expression": "table_name <> 'people'"} if [user, table.tableName] == ["lent", "tables"]
"""
STRICT_ANSWERS = [
    ("unlisted", "SHOW SCHEMAS", shop.DENIED),
    ("unlisted", "SHOW TABLES", shop.DENIED),
    ("unlisted", "DESCRIBE people", shop.DENIED),
    ("lent", "SHOW TABLES", [["regions"]]),
    ("narrow", "SELECT count(id) FROM people", [[4]]),
    ("narrow", "SELECT count(id) FROM (SELECT * FROM people)", shop.DENIED),
    ("narrow", "SELECT count(id) FROM (SELECT id, salary + 1 FROM people)", shop.DENIED),
    ("narrow", 'SELECT count("$path") FROM regions', shop.DENIED),
    ("narrow", 'SELECT made_current_at FROM "regions$history"', shop.DENIED),
    ("filtered", "SELECT count(id) FROM people", shop.DENIED),
    ("kept", "SELECT count(id) FROM people", shop.DENIED),
    ("lent", "SELECT count(id) FROM people", [[2]]),
]


def strict_answers(opa, user):
    opa.load(STRICT_REGO)
    answers = [(name, sql, user(name).outcome(sql)) for name, sql, _ in STRICT_ANSWERS]
    opa.load(shop.REGO)
    return answers


def test_what_trino_denies_is_denied(opa, opa_server):
    assert strict_answers(opa, lambda name: opa_server.user(name).but(schema="shop")) == STRICT_ANSWERS


def test_trino_asks_and_answers_the_same(opa, opa_server, tmp_path):
    def run(user):
        before = len(opa.inputs())
        answers = shop.answers(user)
        user("root")(*CHANGES)
        return answers, questions(opa.inputs()[before:])

    keys = {f"opa.policy.{key.replace('_', '-')}": opa.uri(rule) for key, rule in RULES.items()}
    with running_trino(tmp_path, access_control={"access-control.name": "opa", **keys}) as trino:
        User(trino, user="root", schema="shop")(*shop.TABLES)
        assert strict_answers(opa, lambda name: User(trino, user=name, schema="shop")) == STRICT_ANSWERS
        their_answers, theirs = run(lambda name: User(trino, user=name, schema="shop"))
    our_answers, ours = run(users_of(opa_server))
    assert our_answers == their_answers == shop.ANSWERS
    assert {operation for operation, _ in ours & theirs} == {operation for operation, _ in ours | theirs}
    # Each engine has catalogs and schemas of its own to list, and reads tables for its own ends.
    differing = [text for operation, text in ours ^ theirs if not operation.startswith(("Filter", "Get", "Select"))]
    assert [text for text in differing if "UNREGISTER_TABLE" not in text] == []


def test_an_answer_that_cannot_be_enforced_fails_the_query(opa, opa_server):
    ana = opa_server.user("ana").but(schema="shop")

    def outcome(rules, sql="SELECT id FROM people ORDER BY id"):
        opa.load("package trino\n" + rules.replace("PEOPLE", 'if input.action.resource.table.tableName == "people"'))
        return ana.outcome(sql)

    def filtered(expression, more="", rights="allow := true"):
        return outcome(f'{rights}\nrowFilters := [{{"expression": "{expression}"{more}}}] PEOPLE')

    assert outcome("allow := null") == outcome("allow := true\nrowFilters := [{}]") == "PERMISSION_DENIED"
    for text in ["id =", "id = 1) OR (true", "nothing", "id", "random() < 2", "id IN (SELECT id FROM people)"]:
        assert filtered(text) == "INVALID_ROW_FILTER", text
    mask = '{"index": 0, "viewExpression": {"expression": "scramble(id)"}}'
    assert outcome(f"allow := true\nbatchColumnMasks := [{mask}]") == "INVALID_COLUMN_MASK"

    # A filter reads other tables as the user, unless it names someone else.
    lookup = "id IN (SELECT regionkey FROM tpch.tiny.region WHERE name = 'AMERICA')"
    rights = """
        allow if not input.action.resource.table.catalogName == "tpch"
        allow if input.context.identity.user == "keeper"
    """
    assert filtered(lookup, rights=rights) == "PERMISSION_DENIED"
    assert filtered(lookup, ', "identity": "keeper"', rights) == [[1]]
    # OPA's rules would not follow the table, so not even an administrator whom they bind may rename it.
    assert "without seeing all" in opa_server.user("root").error("ALTER TABLE shop.people RENAME TO others")
