"""The `information_schema` that every catalog has."""

from compat.context import Constraint
from compat.errors import ErrorCode, TrinoError
from engine.catalogs.stored import StoredView
from engine.catalogs.views import definition_of
from engine.policy.built_in import listings
from engine.policy.built_in.rules import BuiltInRules, built_in_rules
from engine.system.listing import Scope, only
from engine.system.tables import Reading, Rows, table


def _scope(reading: Reading) -> Scope:
    return Scope(only(reading.catalog), reading.wanted("table_schema"), reading.wanted("table_name"))


def _schemata(reading: Reading) -> Rows:
    schemas = reading.listing.schemas(reading.catalog, reading.wanted("schema_name"))
    return [(reading.catalog, schema) for schema in schemas]


def _tables(reading: Reading) -> Rows:
    for kind in filter(reading.wanted("table_type").allows, ("BASE TABLE", "VIEW")):
        for name in reading.listing.names(_scope(reading), views=kind == "VIEW"):
            yield *name, kind


def _columns(reading: Reading) -> Rows:
    for relation in reading.listing.relations(_scope(reading)):
        for position, column in enumerate(relation.visible_columns, 1):
            nullable = "YES" if column.nullable else "NO"
            type_ = str(column.type)
            yield *relation.name, column.name, position, None, nullable, type_, column.comment, None, column.comment


def _views(reading: Reading) -> Rows:
    for relation in reading.listing.relations(_scope(reading), tables=False):
        if isinstance(relation.stored, StoredView):
            yield *relation.name, definition_of(relation.stored).sql


def no_catalog_roles() -> TrinoError:
    return TrinoError(ErrorCode.NOT_SUPPORTED, "This connector does not support roles")


def _rules(reading: Reading) -> BuiltInRules:
    if rules := built_in_rules(reading.guard):
        return rules
    raise no_catalog_roles()


def _roles(reading: Reading) -> Rows:
    return [(name,) for name in listings.role_names(_rules(reading).known_roles)]


def _enabled_roles(reading: Reading) -> Rows:
    return [(name,) for name in listings.role_names(_rules(reading).enabled)]


def _applicable_roles(reading: Reading) -> Rows:
    for held in listings.memberships(_rules(reading)):
        yield held.member.name, held.member.kind, held.role, "YES" if held.is_admin else "NO"


def _table_privileges(reading: Reading) -> Rows:
    if (rules := built_in_rules(reading.guard)) is None:
        return ()
    scope, grants = _scope(reading), filter(listings.is_table_privilege, rules.snapshot.grants)
    wanted = (grant for grant in grants if all(map(Constraint.allows, scope, grant.place)))
    return map(listings.grant_row, listings.visible_grants(rules, wanted))


TABLES = {
    "schemata": table("catalog_name schema_name", _schemata),
    "tables": table("table_catalog table_schema table_name table_type", _tables),
    "columns": table(
        "table_catalog table_schema table_name column_name ordinal_position:bigint column_default is_nullable"
        " data_type",
        _columns,
        hidden="comment extra_info column_comment",
    ),
    "views": table("table_catalog table_schema table_name view_definition", _views),
    "table_privileges": table(
        "grantor grantor_type grantee grantee_type table_catalog table_schema table_name privilege_type is_grantable"
        " with_hierarchy",
        _table_privileges,
    ),
    "roles": table("role_name", _roles),
    "enabled_roles": table("role_name", _enabled_roles),
    "applicable_roles": table("grantee grantee_type role_name is_grantable", _applicable_roles),
}
