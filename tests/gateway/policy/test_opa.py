"""What is made of each answer that a real OPA can give."""

import threading
from contextlib import closing

import pytest

from compat.context import Column, TableName
from compat.errors import TrinoError
from compat.types import VARCHAR
from engine.policy.guard import Guard
from engine.policy.source import Operation, Resource
from engine.policy.statements import admit
from engine.request import Identity, Request
from gateway.policy.opa import OpaSource
from gateway.policy.settings import OpaSettings
from tests.stack import java

pytestmark = pytest.mark.services

TABLE = TableName("c", "s", "t")
REQUEST = Request("", "", Identity("", "ana", "ana", frozenset({"b", "a"})))
QUESTIONS = {
    "uri": lambda rules: rules.allows(Operation.DROP_TABLE, Resource(*TABLE)),
    "batched_uri": lambda rules: rules.visible_columns(TABLE, ["x", "y"]),
    "row_filters_uri": lambda rules: rules.row_filters(TABLE),
    "column_masking_uri": lambda rules: rules.masks(TABLE, [Column("x", VARCHAR), Column("y", VARCHAR)]),
}
QUESTIONS["batch_column_masking_uri"] = QUESTIONS["column_masking_uri"]
MASK = '{"index": 0, "viewExpression": {"expression": "NULL"}}'


def ask(opa, key, rego):
    opa.load(f"package trino\n{rego}")
    with closing(OpaSource(OpaSettings(**{"uri": opa.uri("other"), key: opa.uri("answer")}))) as source:
        return QUESTIONS[key](source.rules(REQUEST, None))


@pytest.mark.parametrize("key", QUESTIONS)
@pytest.mark.parametrize("rego", ["answer if false", "answer := null"])
def test_no_answer_allows_nothing_and_restricts_nothing(opa, key, rego):
    assert not ask(opa, key, rego)


def test_without_batches_each_name_is_asked_about(opa):
    people, settings = TableName("iceberg", "shop", "people"), {"column_masking_uri": opa.uri("columnMask")}
    with closing(OpaSource(OpaSettings(uri=opa.uri("allow"), **settings))) as source:
        rules, tables = source.rules(REQUEST, None), [Resource(*TABLE), Resource(*people)]
        assert rules.visible(Operation.FILTER_TABLES, tables) == [Resource(*people)]
        assert rules.visible_columns(people, ["id", "salary", "ssn"]) == ["id", "ssn"]
        masks = rules.masks(people, [Column("region", VARCHAR), Column("ssn", VARCHAR)])
        assert {name: mask.text for name, mask in masks.items()} == {"ssn": "'***' || substr(ssn, -2)"}


def test_impersonation_is_asked_of_the_actor(opa):
    opa.load("""package trino
        allow if input.action.operation == "ExecuteQuery"
        allow if [input.context.identity, input.action] == [
            {"user": "bi", "groups": ["tools"]}, {"operation": "ImpersonateUser", "resource": {"user": {"user": "ana"}}}
        ]""")
    with closing(OpaSource(OpaSettings(uri=opa.uri("allow")))) as source:

        def become(name):
            identity = Identity("", name, name, actor="bi", actor_roles=frozenset({"tools"}))
            admit(Guard(source, b"", Request("", "", identity), None))

        become("ana")
        with pytest.raises(TrinoError, match="Cannot impersonate user root"):
            become("root")


def test_questions_are_asked_together_and_one_failure_fails_all(opa):
    meeting = threading.Barrier(2, timeout=60)
    with closing(OpaSource(OpaSettings(uri=opa.uri("allow")))) as source, pytest.raises(ZeroDivisionError):
        source.rules(REQUEST, None).together([meeting.wait, lambda: meeting.wait() / 0])


def test_roles_are_sent_as_groups(opa):
    assert ask(opa, "uri", 'answer if input.context.identity == {"user": "ana", "groups": ["a", "b"]}')


@pytest.mark.parametrize(
    ("key", "answer"),
    [
        ("uri", '"true"'),
        ("uri", "1"),
        ("uri", '{"allow": true}'),
        ("batched_uri", "[2]"),
        ("batched_uri", "[-1]"),
        ("batched_uri", "[true]"),
        ("row_filters_uri", "[null]"),
        ("row_filters_uri", '[{"identity": "root"}]'),
        ("row_filters_uri", '[{"expression": ""}]'),
        ("row_filters_uri", '{"expression": "false"}'),
        ("column_masking_uri", "{}"),
        ("column_masking_uri", '{"expression": null}'),
        ("column_masking_uri", "1 if true\nanswer := 2 if true"),
        ("batch_column_masking_uri", '[{"index": 0}]'),
        ("batch_column_masking_uri", f"[{MASK}, {MASK}]"),
        ("batch_column_masking_uri", f"[{MASK.replace('0', '2')}]"),
    ],
)
def test_an_answer_that_is_partial_or_of_the_wrong_form_denies(opa, key, answer):
    with pytest.raises(TrinoError, match="Access Denied: The policy agent gave no usable answer"):
        ask(opa, key, f"answer := {answer}")


@pytest.mark.parametrize("key", QUESTIONS)
def test_an_agent_that_is_down_denies(key):
    uri = f"http://127.0.0.1:{java.free_port()}/v1/data/trino/answer"
    with closing(OpaSource(OpaSettings(**{"uri": uri, key: uri}))) as source, pytest.raises(TrinoError, match="Denied"):
        QUESTIONS[key](source.rules(REQUEST, None))
