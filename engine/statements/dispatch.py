"""Which handler carries out which statement."""

from collections.abc import Callable
from typing import Any

from compat.errors import not_supported
from compat.syntax import access_statements, catalog_statements, nodes, statements
from engine.policy.statements import perform_guarded
from engine.request import Result
from engine.statements import (
    branches,
    catalogs,
    changes,
    columns,
    explain,
    files,
    functions,
    grants,
    policies,
    prepared,
    procedures,
    queries,
    relations,
    roles,
    schemas,
    session,
    show,
    show_create,
    table_statistics,
    tables,
    upkeep,
    views,
    writes,
)
from engine.statements.execution import Execution
from engine.statements.noting import kind_name, note_statement

_HANDLERS: dict[type, Callable[[Execution, Any], Result]] = {
    nodes.Query: queries.query,
    statements.Explain: explain.explain,
    statements.Copy: files.copy,
    statements.DescribeFiles: files.describe,
    statements.Insert: writes.insert,
    statements.Update: changes.change_rows,
    statements.Delete: changes.change_rows,
    statements.Merge: changes.change_rows,
    statements.Truncate: changes.truncate,
    statements.CreateFunction: functions.create_function,
    statements.DropFunction: functions.drop_function,
    statements.CallProcedure: procedures.call,
    catalog_statements.CreateSecret: catalogs.create_secret,
    catalog_statements.DropSecret: catalogs.drop_secret,
    catalog_statements.ShowSecrets: catalogs.show_secrets,
    catalog_statements.Attach: catalogs.attach,
    catalog_statements.Detach: catalogs.detach,
    catalog_statements.CreateCatalog: catalogs.create_catalog,
    catalog_statements.DropCatalog: catalogs.detach,
    statements.CreateSchema: schemas.create_schema,
    statements.DropSchema: schemas.drop_schema,
    statements.RenameSchema: schemas.rename_schema,
    statements.CreateTable: tables.create_table,
    statements.CreateTableAs: tables.create_table_as,
    statements.SetProperties: tables.set_table_properties,
    statements.CreateView: views.create_view,
    statements.CreateMaterializedView: views.create_materialized_view,
    statements.RefreshMaterializedView: views.refresh_materialized_view,
    statements.Drop: relations.drop,
    statements.Rename: relations.rename,
    statements.AddColumn: columns.add_column,
    statements.RenameColumn: columns.rename_column,
    statements.DropColumn: columns.drop_column,
    statements.SetColumnType: columns.set_column_type,
    statements.SetColumnDefault: columns.set_column_default,
    statements.DropNotNull: columns.drop_not_null,
    statements.Comment: columns.comment,
    statements.CreateBranch: branches.create_branch,
    statements.DropBranch: branches.drop_branch,
    statements.FastForwardBranch: branches.fast_forward,
    statements.TableExecute: upkeep.execute,
    statements.Analyze: table_statistics.analyze,
    statements.ShowStats: table_statistics.show_stats,
    statements.Show: show.show,
    statements.ShowRoles: roles.show_roles,
    access_statements.CreateRole: roles.create_role,
    access_statements.DropRole: roles.drop_role,
    access_statements.ChangeRoles: roles.change_roles,
    access_statements.ChangePrivileges: grants.change_privileges,
    access_statements.ShowGrants: grants.show_grants,
    access_statements.CreatePolicy: policies.create_policy,
    access_statements.DropPolicy: policies.drop_policy,
    access_statements.ShowPolicies: policies.show_policies,
    access_statements.ShowEffectivePolicy: policies.show_effective_policy,
    statements.ShowCreate: show_create.show_create,
    statements.Use: session.use,
    statements.SetSession: session.set_session,
    statements.ResetSession: session.reset_session,
    statements.SetTimeZone: session.set_time_zone,
    statements.SetPath: session.set_path,
    statements.SetRole: roles.set_role,
    statements.SetSessionAuthorization: session.set_session_authorization,
    statements.StartTransaction: session.start_transaction,
    statements.Commit: session.end_transaction,
    statements.Rollback: session.end_transaction,
    statements.Prepare: prepared.prepare,
    statements.Deallocate: prepared.deallocate,
    statements.Execute: prepared.execute,
    statements.ExecuteImmediate: prepared.execute,
    statements.DescribePrepared: prepared.describe,
}


def dispatch(execution: Execution, statement: statements.Statement) -> Result:
    handler = _HANDLERS.get(type(statement))
    if handler is None:
        raise not_supported(kind_name(statement), statement.position)
    note_statement(execution, statement)
    return perform_guarded(execution, statement, lambda: handler(execution, statement))
