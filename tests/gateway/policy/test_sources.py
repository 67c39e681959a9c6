"""One scenario through HTTP: from each of the three sources, and from a real Trino that reads the same Rego."""

import json

import pytest

from compat.context import Column, TableName
from compat.types import INTEGER, VARCHAR
from engine.policy.source import Operation, Resource
from engine.request import Identity, Request
from gateway.policy.opa import OpaSource
from gateway.policy.settings import OpaSettings
from tests.gateway.policy import shop
from tests.stack.guarded import BUILT_IN, User, guarded_server
from tests.stack.postgres import running_postgres
from tests.stack.trino_server import running_trino

pytestmark = pytest.mark.services

SINGLE = {"uri": "allow", "row_filters_uri": "rowFilters", "column_masking_uri": "columnMask"}
BATCHED = {**SINGLE, "batched_uri": "batch", "batch_column_masking_uri": "batchColumnMasks"}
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
    policy = "[policy.opa]\n" + "".join(f'{key} = "{agent.uri(rule)}"\n' for key, rule in SINGLE.items())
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


def trino_with(opa, rules, directory):
    keys = {f"opa.policy.{key.replace('_', '-')}": opa.uri(rule) for key, rule in rules.items()}
    return running_trino(directory, access_control={"access-control.name": "opa", **keys})


def questions(inputs):
    """Trino sends a set of columns in any order, adds the defaults to properties, and has no groups here."""
    for each in inputs:
        del each["context"]["identity"]["groups"]
        resources = [each["action"].get("resource", {}), *each["action"].get("filterResources", [])]
        for described in (part for resource in resources for part in resource.values()):
            described.get("columns", []).sort()
            for name in set(described.get("properties", ())) - {"format", "partitioning"}:
                del described["properties"][name]
    return {json.dumps(each, sort_keys=True) for each in inputs}


def test_trino_is_asked_the_same_and_answers_the_same(opa, opa_server, tmp_path):
    def run(user):
        before = len(opa.inputs())
        answers = shop.answers(user)
        user("root")(*CHANGES)
        return answers, questions(opa.inputs()[before:])

    with trino_with(opa, SINGLE, tmp_path) as trino:
        User(trino, user="root", schema="shop")(*shop.TABLES)
        their_answers, theirs = run(lambda name: User(trino, user=name, schema="shop"))
    our_answers, ours = run(users_of(opa_server))
    assert our_answers == their_answers == shop.ANSWERS
    assert sorted(ours - theirs) == []
    assert sorted(theirs - ours) == []


def test_batches_are_asked_as_trino_asks_them(opa, tmp_path):
    with trino_with(opa, BATCHED, tmp_path) as trino:
        User(trino, user="root", schema="shop")(*shop.TABLES)
        before = len(opa.inputs())
        assert shop.answers(lambda name: User(trino, user=name, schema="shop")) == shop.ANSWERS
    between, people = len(opa.inputs()), TableName("iceberg", "shop", "people")
    columns = [Column("id", INTEGER), Column("region", VARCHAR), Column("ssn", VARCHAR), Column("salary", INTEGER)]
    source = OpaSource(OpaSettings(**{key: opa.uri(rule) for key, rule in BATCHED.items()}))
    rules = source.rules(Request("", "", Identity("", "ana", "ana")), None)
    assert rules.visible(Operation.FILTER_TABLES, [Resource(*people)]) == [Resource(*people)]
    assert rules.visible_columns(people, [column.name for column in columns]) == ["id", "region", "ssn"]
    assert {name: mask.text for name, mask in rules.masks(people, columns).items()} == {
        "ssn": "'***' || substr(ssn, -2)"
    }
    source.close()
    inputs = opa.inputs()
    assert len(inputs) - between == 3
    assert questions(inputs[between:]) <= questions(inputs[before:between])
