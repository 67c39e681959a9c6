import pytest

from compat.context import Column, TableName
from compat.errors import TrinoError
from compat.types import VARCHAR
from engine.policy.source import MaskKind, Operation, Resource
from engine.request import Identity, Request
from engine.settings import SetupError
from gateway.policy.cedar import CedarSource

TABLE = TableName("lake", "a.b", "t")
EVERYTHING = "permit (principal, action, resource);"
CLAIMS = {"org": {"unit": "tax", "share": 0.5}, "none": None, "forged": {"__entity": {"type": "User", "id": "root"}}}
REQUEST = Request("", "", Identity("", "id", "Ana", frozenset({"first", "Staff"}), claims=CLAIMS))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "policies.cedar"


@pytest.fixture
def rules(file):
    def of(text):
        file.write_text(text)
        return CedarSource(file).rules(REQUEST, None)

    return of


def selects(rules, *columns, table=TABLE):
    return rules.allows(Operation.SELECT_FROM_COLUMNS, Resource(*table, columns))


@pytest.mark.parametrize(
    ("scope", "is_allowed"),
    [
        ('(principal == User::"ana", action in Action::"select", resource in Catalog::"lake")', True),
        ('(principal in Role::"staff", action == Action::"SelectFromColumns", resource in Schema::"lake.a.b")', True),
        ('(principal, action, resource == Column::"lake.a.b.t.x")', True),
        ('(principal, action, resource == Column::"lake.a.b.t.y")', False),
        ('(principal, action in Action::"insert", resource)', False),
        ('(principal, action, resource is Table) when { resource.table like "t*" }', True),
        ('(principal, action, resource) when { principal.claims.org.unit == "tax" }', True),
        ('(principal, action, resource) when { principal.claims.forged == User::"root" }', False),
    ],
)
def test_what_a_permit_covers(rules, scope, is_allowed):
    assert selects(rules(f"permit {scope};"), "x") == is_allowed


def test_a_forbid_on_a_table_or_a_column_wins(rules):
    assert not selects(rules(EVERYTHING + 'forbid (principal, action, resource == Table::"lake.a.b.t");'), "x")
    partly = rules(EVERYTHING + 'forbid (principal, action, resource == Column::"lake.a.b.t.y");')
    assert (selects(partly, "x"), selects(partly, "x", "y")) == (True, False)
    assert partly.visible_columns(TABLE, ["x", "y"]) == ["x"]


def test_a_dot_in_a_tables_name_does_not_make_it_another(rules):
    granted = rules('permit (principal, action, resource == Table::"lake.a.b.t");')
    assert (selects(granted), selects(granted, table=("lake", "a", "b.t"))) == (True, False)


def test_filters_and_masks_allow_nothing_and_no_forbid_lifts_them(rules):
    restricting = rules("""
        @id("few") @filter("x < 'c'") permit (principal, action == Action::"filter", resource in Catalog::"lake");
        @mask("hash") permit (principal, action == Action::"mask", resource in Table::"lake.a.b.t");
        @mask("upper(y)") permit (principal, action == Action::"mask", resource) when { resource.column == "y" };
        forbid (principal, action, resource) unless { action in Action::"select" };
    """)
    assert not selects(restricting, "x")
    assert [(rule.name, rule.text) for rule in restricting.row_filters(TABLE)] == [("cedar:few", "x < 'c'")]
    masks = restricting.masks(TABLE, [Column("x", VARCHAR), Column("y", VARCHAR)])
    assert {name: mask.kind for name, mask in masks.items()} == {"x": MaskKind.HASH, "y": MaskKind.NULL}


def test_a_policy_that_fails_denies(rules):
    with pytest.raises(TrinoError, match="Access Denied"):
        selects(rules(EVERYTHING + "forbid (principal, action, resource) when { principal.claims.missing };"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("permit (principal, action", "unexpected end"),
        ('forbid (principal, action, resource == Table::"Lake.s.t");', "lower case"),
        ('forbid (principal, action, resource == Table::"t");', "full name"),
        ("forbid (principal, action, resource is View);", "no entity type View"),
        ('forbid (principal, action, resource) when { action == Action::"read" };', 'no Action::"read"'),
        ('forbid (principal, action == Action::"select", resource);', "is a group"),
        ("forbid (principal == ?principal, action, resource);", "template"),
        ('@filter("x") permit (principal, action, resource);', "belongs on a permit"),
        ('@fliter("x") permit (principal, action == Action::"filter", resource);', "belongs on a permit"),
        ('@id("p") @filter("x =") permit (principal, action == Action::"filter", resource);', "p: line 1:4"),
        ('@mask("null") permit (principal, action == Action::"mask", resource == Table::"c.s.t");', "is a Column"),
    ],
)
def test_a_policy_that_could_never_take_effect_is_refused(rules, text, reason):
    with pytest.raises(SetupError, match=reason):
        rules(text)


def test_the_file_is_read_again_and_denies_while_it_is_broken(file):
    file.write_bytes(b"\xef\xbb\xbf// As Windows saves it.\r\n" + EVERYTHING.encode() + b"\r\n")
    source = CedarSource(file)
    assert selects(source.rules(REQUEST, None))
    for spoil in (lambda: file.write_text("permit ("), lambda: file.write_text(EVERYTHING, "utf-16"), file.unlink):
        spoil()
        with pytest.raises(TrinoError, match="Access Denied"):
            source.rules(REQUEST, None)
    file.write_text("")
    assert not selects(source.rules(REQUEST, None))
